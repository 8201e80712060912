#include "cli/launch/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "base/text.h"
#include "cli/launch/autopsy.h"
#include "cli/launch/protocol.h"
#include "cli/launch/rank.h"
#include "cli/terminal.h"
#include "lockstep/stop.h"

/* Waiting times, in seconds. */
static const double TEARDOWN = 3;   /* for MPI to end by itself once the job has */
static const double TESTIMONY = 1;  /* for the other ranks to say what they were doing when one died */
static const double SLOW_START = 6; /* the least that a launcher gets: longer than the ranks give MPI_Init */

static sigset_t while_waiting; /* at all other times our signals are blocked */
static volatile sig_atomic_t must_suspend;

typedef struct {
    const ls_launch_plan *plan;
    ls_launch_outcome *outcome;
    ls_launch_state state;
    struct pollfd *sockets; /* [1 + ranks]: the listener's, and one for each of state.ranks */
    pid_t launcher;         /* 0 once it has ended */
    bool wants_stop, has_ended, has_failed;
    double now, deadline;
} supervisor;

static void note_signal(int number) {
    if (number == SIGTSTP) must_suspend = true;
}

static bool is_ignored(int number) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

void ls_supervisor_start(void) {
    sigset_t ours = ls_stop_signals();
    sigaddset(&ours, SIGCHLD);
    sigaddset(&ours, SIGTSTP);
    sigprocmask(SIG_BLOCK, &ours, &while_waiting);
    sigdelset(&while_waiting, SIGCHLD);

    const struct sigaction action = {.sa_handler = note_signal};
    sigaction(SIGCHLD, &action, NULL);
    if (!is_ignored(SIGTSTP)) sigaction(SIGTSTP, &action, NULL);
}

static ls_status listen_in(const char *folder, int *listener) {
    struct sockaddr_un address;
    ls_session_address(folder, &address);
    *listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*listener >= 0 && bind(*listener, (struct sockaddr *)&address, sizeof address) == 0 &&
        listen(*listener, SOMAXCONN) == 0)
        return LS_OK;
    return ls_fail(LS_ERR_IO, "cannot listen for the ranks in %s: %s", folder, strerror(errno));
}

static void admit_rank(supervisor *s) {
    const int connection = accept4(s->sockets[0].fd, NULL, NULL, SOCK_CLOEXEC);
    if (connection < 0) return;

    struct ucred peer = {0};
    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    s->state.ranks[s->state.joined++] = (ls_rank_state){.process = peer.pid, .rank = -1, .lifeline = -1};
    s->sockets[s->state.joined] = (struct pollfd){connection, POLLIN, 0};
    if (s->state.joined == s->plan->ranks) s->sockets[0].events = 0;
}

static void signal_ranks(const supervisor *s, int number) {
    for (size_t i = 0; i < s->state.joined; i++)
        if (s->sockets[1 + i].fd >= 0 && s->state.ranks[i].process > 0)
            kill(s->state.ranks[i].process, number);
}

static void fail_job(supervisor *s, int exit_status, const char *error) {
    if (s->has_ended || s->has_failed) return;
    s->has_failed = true;
    s->outcome->exit_status = exit_status;
    ls_status_wipe_any(); /* the first rank's */
    ls_print_error(error);
}

static void heed(supervisor *s, ls_rank_state *rank, int connection, const ls_rank_message *message) {
    switch (message->kind) {
    case LS_RANK_STARTED:
        rank->rank = message->number;
        if (s->wants_stop && rank->process > 0) kill(rank->process, SIGUSR1);
        rank->lifeline = ls_welcome_send(connection, ls_launch_time());
        s->state.started++;
        if (!s->state.casualty &&
            (s->plan->has_own_launcher ? rank->rank == 0 : s->state.started == s->plan->ranks))
            s->deadline = INFINITY;
        break;
    case LS_RANK_CLAIMED: s->outcome->has_claimed_folder = true; break;
    case LS_RANK_CRASHED:
        rank->crash = message->number;
        s->outcome->is_final |= rank->crash == SIGPIPE; /* nobody reads the output any more */
        break;
    case LS_RANK_ENDED:
        rank->has_ended = true;
        if (rank->rank != 0 || s->has_failed) break;
        s->has_ended = true;
        s->outcome->exit_status = message->number;
        s->deadline = s->now + TEARDOWN;
        break;
    case LS_RANK_FAILED: fail_job(s, message->number, ls_autopsy(&s->state, message->text)); break;
    }
}

static void hear_rank(supervisor *s, size_t index) {
    ls_rank_state *rank = &s->state.ranks[index];
    int *connection = &s->sockets[1 + index].fd;
    ls_rank_message message;
    if (ls_rank_message_receive(*connection, &message)) {
        heed(s, rank, *connection, &message);
        return;
    }

    close(*connection);
    *connection = -1;
    if (rank->has_ended || s->has_ended || s->state.casualty) return;
    s->state.casualty = rank;
    s->deadline = s->now + TESTIMONY;
}

/* Returns whether there was anything to hear. */
static bool hear_ranks(supervisor *s, double seconds) {
    const struct timespec pause = {.tv_nsec = (long)(seconds * 1e9)};
    const size_t joined = s->state.joined;
    const bool heard = ppoll(s->sockets, 1 + joined, &pause, &while_waiting) > 0;
    for (size_t i = 0; heard && i < joined; i++)
        if (s->sockets[1 + i].revents) hear_rank(s, i);
    if (heard && s->sockets[0].revents) admit_rank(s);
    return heard;
}

/* Whether a stop signal is pending for MPI's launcher. It would answer one by killing the ranks, so it
 * runs with them blocked, and the supervisor answers in its place. */
static bool has_stop_pending(pid_t launcher) {
    static const char FIELD[] = "ShdPnd:";
    char path[32], line[256];
    snprintf(path, sizeof path, "/proc/%d/status", (int)launcher);
    FILE *status = fopen(path, "re");
    unsigned long long pending = 0;
    while (status && fgets(line, sizeof line, status))
        if (ls_starts_with(line, FIELD)) pending = strtoull(line + strlen(FIELD), NULL, 16);
    if (status) fclose(status);

    const sigset_t stops = ls_stop_signals();
    for (int number = 1; pending; number++, pending >>= 1)
        if ((pending & 1) && sigismember(&stops, number) == 1 && !is_ignored(number)) return true;
    return false;
}

/* Passes on a request to stop, and Ctrl-Z. Any one rank stops them all. They are sent SIGUSR1, so that no
 * Ctrl-C reaches them twice. */
static void pass_signals_on(supervisor *s) {
    if (!s->wants_stop && (ls_stop_signal() || (s->launcher && has_stop_pending(s->launcher)))) {
        s->wants_stop = s->outcome->is_final = true;
        signal_ranks(s, SIGUSR1);
    }

    if (!must_suspend) return;
    must_suspend = false;
    const bool has_far_ranks = s->plan->has_own_launcher && s->launcher;
    signal_ranks(s, SIGSTOP);
    if (has_far_ranks) kill(s->launcher, SIGTSTP);
    raise(SIGSTOP);
    if (has_far_ranks) kill(s->launcher, SIGCONT);
    signal_ranks(s, SIGCONT);
}

static void reap_launcher(supervisor *s) {
    if (waitpid(s->launcher, &s->state.launcher_status, WNOHANG) == s->launcher) s->launcher = 0;
}

/* Waits briefly for the user's launcher. Only it can clean up on the other hosts, but it never ends after
 * a cut link. */
static void let_launcher_end(supervisor *s) {
    const struct timespec pause = {.tv_nsec = (long)(LS_AWAKE_TICK * 1e9)};
    for (ls_awake_clock clock = {0}; s->launcher && !ls_must_quit() && ls_awake_seconds(&clock) < TEARDOWN;) {
        ppoll(NULL, 0, &pause, &while_waiting);
        reap_launcher(s);
    }
}

static void watch_over(supervisor *s) {
    ls_awake_clock clock = {0};
    s->deadline = fmax(SLOW_START, s->plan->timeout + 1);
    while (s->launcher && !s->has_failed && !ls_must_quit() &&
           (s->now = ls_awake_seconds(&clock)) < s->deadline) {
        hear_ranks(s, LS_AWAKE_TICK);
        pass_signals_on(s);
        reap_launcher(s);
    }

    s->state.launcher_has_ended = !s->launcher;
    /* Messages may still wait in the sockets. */
    for (size_t round = 0; round < LS_RANK_MESSAGE_KINDS && !ls_must_quit() && hear_ranks(s, 0); round++)
        continue;
    if (!ls_must_quit() && !s->has_ended && !s->has_failed)
        fail_job(s, EXIT_FAILURE, ls_autopsy(&s->state, NULL));
}

ls_status ls_supervise(const ls_session *session, const ls_launch_plan *plan, ls_launch_outcome *outcome) {
    supervisor s = {plan, outcome, .state = {plan, .log = -1}};
    const sigset_t stops = ls_stop_signals();
    ls_pool pool = {0};
    ls_status status = LS_OK;

    LS_TRY(LS_POOL_ALLOC(&pool, s.state.ranks, plan->ranks));
    LS_TRY(LS_POOL_ALLOC(&pool, s.sockets, 1 + plan->ranks));
    s.sockets[0].events = POLLIN;
    LS_TRY(listen_in(session->folder, &s.sockets[0].fd));

    if (!plan->has_own_launcher) s.state.log = memfd_create("launcher", MFD_CLOEXEC);
    LS_TRY(ls_session_spawn(session, plan->command, &stops, s.state.log, &s.launcher));
    watch_over(&s);
done:
    for (size_t i = 0; s.sockets && i <= s.state.joined; i++)
        if (s.sockets[i].fd >= 0) close(s.sockets[i].fd);
    for (size_t i = 0; i < s.state.joined; i++)
        if (s.state.ranks[i].lifeline >= 0) close(s.state.ranks[i].lifeline);
    if (plan->has_own_launcher && s.has_failed) let_launcher_end(&s);
    if (s.state.log >= 0) close(s.state.log);
    ls_pool_release(&pool);
    return status;
}
