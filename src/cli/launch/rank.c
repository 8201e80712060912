#include "cli/launch/rank.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cli/launch/protocol.h"
#include "cli/terminal.h"
#include "lockstep/stop.h"

static int supervisor = -1; /* the connection to it */
static time_t launch_time;
static bool has_stopped, has_failed_check;
static struct sigaction library_handler; /* the handler of SIGINT that answer_interrupt() wraps */

bool ls_is_launched_rank(void) {
    return supervisor >= 0;
}

time_t ls_launch_time(void) {
    return launch_time;
}

void ls_rank_note_claim(void) {
    if (ls_is_launched_rank()) ls_rank_message_send(supervisor, LS_RANK_CLAIMED, 0, "");
}

static void report_crash(int number) {
    ls_rank_message_send(supervisor, LS_RANK_CRASHED, number, "");
    raise(number);
}

/* Has a crash reported to the supervisor. A sanitizer's or a debugger's handler has more to tell, so it
 * stays. */
static void report_crashes(void) {
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPIPE, SIGHUP, SIGXCPU};
    const struct sigaction action = {.sa_handler = report_crash, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < LS_COUNT(crashes); i++) {
        struct sigaction earlier;
        if (sigaction(crashes[i], NULL, &earlier) == 0 && earlier.sa_handler == SIG_DFL)
            sigaction(crashes[i], &action, NULL);
    }
}

/* Nothing is ever written to the lifeline, so its only event is that the supervisor's end closes. The
 * kernel then kills this process, even if it is frozen. The read finds an end that has closed already. */
static bool hang_on(int lifeline) {
    return fcntl(lifeline, F_SETOWN, getpid()) == 0 && fcntl(lifeline, F_SETSIG, SIGKILL) == 0 &&
           fcntl(lifeline, F_SETFL, O_ASYNC | O_NONBLOCK) == 0 && read(lifeline, &(char){0}, 1) < 0;
}

/* A rank on another host has no supervisor to join. A rank on this host that finds none has been
 * abandoned. */
static void join_supervisor(void) {
    const char *folder = getenv(LS_SESSION_VARIABLE), *host = getenv(LS_SESSION_HOST_VARIABLE);
    struct sockaddr_un address;
    if (!folder || !host || !ls_session_address(folder, &address)) return;

    supervisor = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (supervisor < 0 || connect(supervisor, (struct sockaddr *)&address, sizeof address) != 0) {
        if (strcmp(host, ls_this_host().text) != 0) {
            close(supervisor);
            supervisor = -1;
            return;
        }
        fprintf(stderr, "cannot reach the supervisor in %s: %s\n", folder, strerror(errno));
        _exit(EXIT_FAILURE);
    }

    ls_rank_message_send(supervisor, LS_RANK_STARTED, (int)ls_launcher_rank(), "");
    if (!hang_on(ls_welcome_receive(supervisor, &launch_time))) _exit(EXIT_FAILURE);

    signal(SIGTTOU, SIG_IGN); /* it writes to the terminal from outside the foreground */
    report_crashes();

    /* Open MPI's shared segments go in the session's folder, since a killed rank would leave them in
     * /dev/shm. */
    setenv("OMPI_MCA_btl_vader_backing_directory", folder, 0);
    setenv("OMPI_MCA_btl_sm_backing_directory", folder, 0);
}

/* Tells the user at once that the first Ctrl-C was heard. SI_KERNEL means that the signal came from the
 * terminal. */
static void answer_interrupt(int number, siginfo_t *info, void *context) {
    static const char answer[] = "\nStopping at the next step, to save. Ctrl-C again quits at once.\n";
    const int error = errno;
    if (info->si_code == SI_KERNEL && !ls_stop_signal())
        (void)!write(STDERR_FILENO, answer, sizeof answer - 1);
    library_handler.sa_sigaction(number, info, context);
    errno = error;
}

bool ls_must_quit(void) {
    struct sigaction action;
    return ls_stop_signal() && sigaction(SIGINT, NULL, &action) == 0 && action.sa_handler == SIG_DFL;
}

/* The number of a closed standard stream would go to the next file that is opened, and so would text that
 * is meant for the stream. The stand-in is read-only, so writing to it still fails. */
static void fill_closed_streams(void) {
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
}

/* `ulimit -t` makes the soft and hard limits on CPU time equal, and the kernel then kills without a
 * SIGXCPU first. A lower soft limit leaves a twentieth of the time for saving. */
static void ask_for_notice_of_cpu_limit(void) {
    enum { SHARE_TO_SAVE_IN = 20 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_CPU, &limit) != 0 || limit.rlim_max == RLIM_INFINITY || limit.rlim_max < 2) return;
    const rlim_t latest = limit.rlim_max - ls_divide_up(limit.rlim_max, SHARE_TO_SAVE_IN);
    if (limit.rlim_cur > latest) setrlimit(RLIMIT_CPU, &(struct rlimit){latest, limit.rlim_max});
}

static void prepare_to_save(void) {
    ls_catch_stop_signals();
    ask_for_notice_of_cpu_limit();
    signal(SIGPIPE, SIG_IGN);          /* training goes on without its reader */
    setenv("UCX_DEBUG_SIGNO", "0", 0); /* or MPI's UCX would take HUP, to turn on its tracing */
    ls_clock_leave_out_suspensions();

    sigaction(SIGINT, NULL, &library_handler);
    if (library_handler.sa_handler == SIG_IGN) return;
    struct sigaction action = library_handler;
    action.sa_sigaction = answer_interrupt;
    sigaction(SIGINT, &action, NULL);
}

void ls_rank_start(bool can_stop) {
    launch_time = time(NULL);
    fill_closed_streams();
    if (can_stop) prepare_to_save();
    const sigset_t stops = ls_stop_signals(); /* the supervisor shields MPI's launcher from them */
    sigprocmask(SIG_UNBLOCK, &stops, NULL);
    join_supervisor();
}

void ls_rank_note_stop(void) {
    has_stopped = true;
}

void ls_rank_note_failed_check(void) {
    has_failed_check = true;
}

bool ls_rank_has_failed_check(void) {
    return has_failed_check;
}

bool ls_rank_has_stopped(void) {
    return has_stopped;
}

static int exit_status_of(ls_status status) {
    return status == LS_ERR_INPUT ? LS_EXIT_BAD_INPUT : EXIT_FAILURE;
}

/* Under a supervisor, the exit status goes only to the supervisor. MPI's launcher would take it for a
 * crash, and sometimes loses it. */
int ls_rank_conclude(ls_status status, int exit_status_if_ok, bool is_first_rank) {
    const int exit_status = status == LS_OK ? exit_status_if_ok : exit_status_of(status);
    if (is_first_rank && status != LS_OK) ls_print_error(ls_last_error());
    if (!ls_is_launched_rank()) return exit_status;
    ls_rank_message_send(supervisor, LS_RANK_ENDED, exit_status, "");
    return EXIT_SUCCESS;
}

int ls_rank_fail_to_join(ls_status status) {
    const size_t rank = ls_launcher_rank();
    if (status != LS_ERR_COMM && !ls_is_launched_rank()) return ls_rank_conclude(status, 0, rank == 0);
    ls_rank_break_off(NULL, status, ls_last_error(),
                      rank == 0   ? LS_VOICE_SPEAKER
                      : rank == 1 ? LS_VOICE_STAND_IN
                                  : LS_VOICE_SILENT);
}

/* A launcher ends all ranks when one exits, so each rank waits for those that should speak before it. */
_Noreturn void ls_rank_break_off(void *context, ls_status status, const char *message, ls_voice voice) {
    static const unsigned turns[] = {[LS_VOICE_SPEAKER] = 0, [LS_VOICE_STAND_IN] = 2, [LS_VOICE_SILENT] = 3};
    enum { LAST_RESORT = 5 }; /* seconds, should the output be blocked */
    (void)context;

    signal(SIGTERM, SIG_DFL); /* there is nothing to save any more */
    alarm(LAST_RESORT);
    if (ls_is_launched_rank()) {
        ls_rank_message_send(supervisor, LS_RANK_FAILED, exit_status_of(status), message);
        voice = LS_VOICE_SILENT;
    }

    for (unsigned left = turns[voice]; left;)
        left = sleep(left);
    if (voice != LS_VOICE_SILENT) {
        flockfile(stderr);
        ls_release_messages(false);
        ls_print_error(message);
    }
    _exit(exit_status_of(status));
}
