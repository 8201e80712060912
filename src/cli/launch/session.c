#include "cli/launch/session.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/process.h"
#include "cli/launch/protocol.h"

static const double LONGEST_DEATH = 5; /* seconds; a process stuck in a dead file system never ends */

/* The janitor waits for the end of its input, and removes the folder. The second try is for a rank that
 * was still making its files. */
static const char JANITOR_SCRIPT[] = "read -r _; rm -rf -- \"$" LS_SESSION_VARIABLE
                                     "\" || { sleep 1; rm -rf -- \"$" LS_SESSION_VARIABLE "\"; }";

static ls_status make_folder(ls_session *session) {
    const char *const places[] = {getenv("TMPDIR"), "/tmp", "/dev/shm"};
    for (size_t i = 0; i < LS_COUNT(places); i++) {
        if (!places[i] || *places[i] != '/') continue;
        const int length = snprintf(session->folder, sizeof session->folder, "%s/lockstep-XXXXXX", places[i]);
        if (length < (int)sizeof session->folder && mkdtemp(session->folder)) return LS_OK;
    }
    return ls_fail(LS_ERR_IO, "cannot make a temporary folder in TMPDIR, /tmp or /dev/shm: %s",
                   strerror(errno));
}

static void redirect(int stream, int to) {
    dup2(to >= 0 ? to : open("/dev/null", O_RDWR | O_CLOEXEC), stream);
}

static _Noreturn void become_janitor(int input) {
    setsid();
    signal(SIGTERM, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    signal(SIGUSR1, SIG_IGN);
    signal(SIGUSR2, SIG_IGN);
    signal(SIGHUP, SIG_IGN);

    redirect(STDIN_FILENO, input);
    redirect(STDOUT_FILENO, -1);
    redirect(STDERR_FILENO, -1);

    setenv("PATH", "/usr/bin:/bin", 1);
    execl("/bin/sh", "sh", "-c", JANITOR_SCRIPT, (char *)NULL);
    _exit(LS_EXIT_NOT_STARTED);
}

static ls_status list_children(pid_t **children, size_t *count) {
    DIR *processes = opendir("/proc");
    if (!processes) return ls_fail(LS_ERR_IO, "cannot list /proc: %s", strerror(errno));

    ls_status status = LS_OK;
    size_t capacity = 0;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        const pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id <= 0 || ls_process_look(id).parent != getpid()) continue;
        LS_TRY(LS_RESERVE(*children, capacity, *count + 1));
        (*children)[(*count)++] = id;
    }
done:
    closedir(processes);
    return status;
}

static bool has_children(void) {
    return waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0;
}

ls_status ls_session_open(ls_session *session) {
    *session = (ls_session){0};
    /* Orphaned descendants then become our children, so ls_session_close() can find and kill them. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    LS_CHECK(make_folder(session));

    int ends[2] = {-1, -1};
    ls_status status = LS_OK;
    if (has_children()) LS_TRY(list_children(&session->spared, &session->spared_count));

    if (setenv(LS_SESSION_VARIABLE, session->folder, 1) != 0 ||
        setenv(LS_SESSION_HOST_VARIABLE, ls_this_host().text, 1) != 0 || pipe2(ends, O_CLOEXEC) != 0 ||
        (session->janitor = fork()) < 0)
        LS_TRY(ls_fail(LS_ERR_IO, "cannot prepare the launch: %s", strerror(errno)));
    if (session->janitor == 0) become_janitor(ends[0]);
    session->leash = ends[1];
done:
    if (ends[0] >= 0) close(ends[0]);
    if (status == LS_OK) return LS_OK;
    if (ends[1] >= 0) close(ends[1]);
    rmdir(session->folder);
    free(session->spared);
    return status;
}

ls_status ls_session_spawn(const ls_session *session, const char *const *command, const sigset_t *blocked,
                           int output, pid_t *process) {
    const pid_t parent = getpid();
    *process = fork();
    if (*process < 0) return ls_fail(LS_ERR_IO, "cannot start %s: %s", command[0], strerror(errno));
    if (*process > 0) return LS_OK;

    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGTTOU, SIG_IGN);
    sigprocmask(SIG_SETMASK, blocked, NULL);
    fcntl(session->leash, F_SETFD, 0); /* the folder must stay for as long as it may write there */

    redirect(STDIN_FILENO, -1);
    if (output >= 0) redirect(STDOUT_FILENO, output);
    if (output >= 0) redirect(STDERR_FILENO, output);
    /* If the parent died before the prctl() above, no signal will come, so the command is not run. */
    if (getppid() == parent) execvp(command[0], (char *const *)command);
    _exit(LS_EXIT_NOT_STARTED);
}

static bool is_spared(const ls_session *session, pid_t child) {
    for (size_t i = 0; i < session->spared_count; i++)
        if (session->spared[i] == child) return true;
    return child == session->janitor;
}

/* Kills this process's children, whose orphans become its children in turn. Returns whether it found any. */
static bool kill_children(const ls_session *session) {
    pid_t *children = NULL;
    size_t count = 0, killed = 0;
    (void)list_children(&children, &count);
    for (size_t i = 0; i < count; i++) {
        if (is_spared(session, children[i])) continue;
        killed++;
        kill(children[i], SIGKILL);
        waitpid(children[i], NULL, WNOHANG);
    }
    free(children);
    return killed > 0;
}

void ls_session_close(ls_session *session) {
    const struct timespec moment = {.tv_nsec = 1000000};
    ls_awake_clock clock = {0};
    while (kill_children(session) && ls_awake_seconds(&clock) < LONGEST_DEATH)
        nanosleep(&moment, NULL);

    close(session->leash);
    while (waitpid(session->janitor, NULL, WNOHANG) == 0 && ls_awake_seconds(&clock) < LONGEST_DEATH)
        nanosleep(&moment, NULL);
    free(session->spared);
}
