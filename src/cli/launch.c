#include "cli/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"

/* Set for the ranks that we start: our process id, and the width of our terminal or 0. */
static const char SUPERVISOR_VARIABLE[] = "LS_SUPERVISOR";
static const char COLUMNS_VARIABLE[] = "LS_SUPERVISOR_COLUMNS";

/* The first rank sends us its exit status with this signal. The launcher's own status will not do: Open MPI's
 * is now and then 0 when ranks end together with another, and its 1 may be the ranks' or its own. */
#define REPORT_SIGNAL SIGRTMIN

enum { EXIT_NOT_STARTED = 127, NO_REPORT = -1 };

/* Each MPI reads its own variables and passes over the others'. Those that the user has set stay. */
static const struct {
    const char *name, *value;
} settings[] = {
    /* Open MPI: run as root, beyond the core count, and unbound, so that threads and other jobs can spread.
     */
    {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
    {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
    {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
    {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
    {"OMPI_MCA_hwloc_base_binding_policy", "none"},
    {"PRTE_MCA_hwloc_default_binding_policy", "none"},
    /* Stay on this machine, which also saves the quarter of a second spent probing for networks. */
    {"OMPI_MCA_pml", "ob1"},
    {"OMPI_MCA_btl", "self,vader"},
    {"OMPI_MCA_btl_vader_single_copy_mechanism", "none"}, /* containers forbid the others */
    {"OMPI_MCA_oob_tcp_if_include", "lo"},
    {"OMPI_MCA_plm_rsh_agent", "false"}, /* or it insists on finding ssh */
    /* The first rank has already said what went wrong. */
    {"OMPI_MCA_orte_execute_quiet", "1"},
    {"OMPI_MCA_odls_base_sigkill_timeout", "0"},
    {"EVENT_NOEPOLL", "1"}, /* its event loop warns of closed pipes when a job ends abruptly */
    /* MPICH */
    {"HYDRA_LAUNCHER", "fork"},
    {"HYDRA_IFACE", "lo"},
    {"FI_TCP_IFACE", "lo"},
    {"UCX_TLS", "self,sm"},
};

bool ls_is_launched_rank(void) {
    return getenv(SUPERVISOR_VARIABLE) != NULL;
}

bool ls_is_in_job(void) {
    return ls_is_launched_rank() || getenv("OMPI_COMM_WORLD_SIZE");
}

void ls_follow_launcher(void) {
    if (ls_is_launched_rank()) prctl(PR_SET_PDEATHSIG, SIGKILL);
}

void ls_report_exit_status(int exit_status) {
    const char *given = getenv(SUPERVISOR_VARIABLE);
    const pid_t supervisor = given ? (pid_t)strtol(given, NULL, 10) : 0;
    if (supervisor > 0) sigqueue(supervisor, REPORT_SIGNAL, (union sigval){.sival_int = exit_status});
}

void ls_report_folder_claimed(void) {}

time_t ls_launch_time(void) {
    return time(NULL);
}

/* Open MPI makes every rank's standard output a terminal, wherever it leads, but never its standard error. */
size_t ls_terminal_columns(void) {
    const char *given = getenv(COLUMNS_VARIABLE), *kind = getenv("TERM");
    if (given) return strtoul(given, NULL, 10);
    if (!isatty(STDOUT_FILENO) || !isatty(STDERR_FILENO) || (kind && strcmp(kind, "dumb") == 0)) return 0;
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

static bool set_number(const char *name, size_t value) {
    char digits[24];
    snprintf(digits, sizeof digits, "%zu", value);
    return setenv(name, digits, 1) == 0;
}

static ls_status prepare_environment(void) {
    bool set = set_number(COLUMNS_VARIABLE, ls_terminal_columns()) &&
               set_number(SUPERVISOR_VARIABLE, (size_t)getpid());
    for (size_t i = 0; i < LS_COUNT(settings); i++)
        set = set && setenv(settings[i].name, settings[i].value, 0) == 0;
    return set ? LS_OK : ls_fail(LS_ERR_MEMORY, "cannot set the ranks' environment: %s", strerror(errno));
}

static ls_status build_command(ls_pool *pool, size_t ranks, char *const *argv, const char ***command) {
    char self[PATH_MAX];
    if (!realpath("/proc/self/exe", self))
        return ls_fail(LS_ERR_IO, "cannot find this program's own file: %s", strerror(errno));
    /* Naming the host keeps the ranks here inside a cluster's allocation too. */
    const char *head[] = {access(LOCKSTEP_MPIEXEC, X_OK) == 0 ? LOCKSTEP_MPIEXEC : "mpiexec",
                          "-host",
                          ls_pool_format(pool, "localhost:%zu", ranks),
                          "-n",
                          ls_pool_format(pool, "%zu", ranks),
                          ls_pool_format(pool, "%s", self)};
    size_t count = 0;
    for (argv++; argv[count]; count++)
        if (strcmp(argv[count], ":") == 0)
            return ls_fail(LS_ERR_INPUT,
                           "MPI's launcher cannot pass on the argument ':'; write ./: for that file");
    for (size_t i = 0; i < LS_COUNT(head); i++)
        if (!head[i]) return LS_ERR_MEMORY;
    LS_CHECK(LS_POOL_ALLOC(pool, *command, LS_COUNT(head) + count + 1));
    memcpy(*command, head, sizeof head);
    memcpy(*command + LS_COUNT(head), argv, count * sizeof *argv);
    return LS_OK;
}

/* The launcher gets a process group of its own, so that a Ctrl-C reaches it once, through us.
 * A second one would have it leave at once, without cleaning up. */
static _Noreturn void become_launcher(const char **command, const sigset_t *original_mask) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    signal(SIGTTOU, SIG_IGN);
    sigprocmask(SIG_SETMASK, original_mask, NULL);
    const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing >= 0) dup2(nothing, STDIN_FILENO);
    execvp(command[0], (char *const *)command);
    _exit(EXIT_NOT_STARTED);
}

typedef struct {
    int wait_status; /* of the launcher */
    int stop_signal; /* the last one that asked us to end, or 0 */
} outcome;

/* Passes signals on, until the launcher and any process that it orphaned have ended. */
static outcome supervise(pid_t launcher, const sigset_t *awaited) {
    outcome result = {0};
    for (;;) {
        int wait_status = 0;
        const pid_t ended = waitpid(-1, &wait_status, WNOHANG);
        if (ended < 0) return result;
        if (ended == launcher) {
            result.wait_status = wait_status;
            launcher = 0;
        }
        const int received = ended ? SIGCHLD : sigwaitinfo(awaited, NULL);
        if (received < 0 || received == SIGCHLD) continue;
        if (launcher) kill(launcher, received == SIGHUP ? SIGTERM : received);
        if (received == SIGTSTP)
            raise(SIGSTOP);
        else if (received != SIGCONT)
            result.stop_signal = received;
    }
}

/* A signal that we were told to ignore, as under nohup, stays ignored. */
static sigset_t signals_to_await(void) {
    static const int passed_on[] = {SIGINT, SIGTERM, SIGHUP, SIGTSTP, SIGCONT};
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < LS_COUNT(passed_on); i++) {
        struct sigaction action;
        if (sigaction(passed_on[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&awaited, passed_on[i]);
    }
    return awaited;
}

static ls_status explain_failure(const char *launcher, int wait_status) {
    if (WIFSIGNALED(wait_status))
        return ls_fail(LS_ERR_COMM, "%s was killed by signal %d", launcher, WTERMSIG(wait_status));
    const int code = WEXITSTATUS(wait_status);
    if (code == EXIT_NOT_STARTED)
        return ls_fail(LS_ERR_COMM, "cannot run %s, which --ranks needs: install Open MPI or MPICH",
                       launcher);
    if (code > 128 && code - 128 < NSIG)
        return ls_fail(LS_ERR_COMM, "a rank was killed by signal %d (%s)", code - 128, strsignal(code - 128));
    return ls_fail(LS_ERR_COMM, "the ranks did not finish: %s ended with status %d", launcher, code);
}

static ls_status run_launcher(const char **command, int *exit_status) {
    const sigset_t awaited = signals_to_await();
    sigset_t original, report;
    sigemptyset(&report);
    sigaddset(&report, REPORT_SIGNAL);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &awaited, &original);
    sigprocmask(SIG_BLOCK, &report, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const pid_t launcher = fork();
    if (launcher < 0) return ls_fail(LS_ERR_IO, "cannot start %s: %s", command[0], strerror(errno));
    if (launcher == 0) become_launcher(command, &original);

    const outcome result = supervise(launcher, &awaited);
    sigprocmask(SIG_UNBLOCK, &awaited, NULL);
    if (result.stop_signal) raise(result.stop_signal); /* end as a lone rank would */
    siginfo_t sent;
    *exit_status =
        sigtimedwait(&report, &sent, &(struct timespec){0}) > 0 ? sent.si_value.sival_int : NO_REPORT;
    if (*exit_status > 0 || (*exit_status == 0 && result.wait_status == 0)) return LS_OK;
    return explain_failure(command[0], result.wait_status);
}

ls_status ls_launch_ranks(size_t ranks, char *const *argv, int *exit_status) {
    if (!LOCKSTEP_HAS_MPI)
        return ls_fail(LS_ERR_INPUT, "--ranks %zu needs MPI, and this build has none: use --threads", ranks);
    ls_pool pool = {0};
    const char **command = NULL;
    ls_status status = LS_OK;
    LS_TRY(build_command(&pool, ranks, argv, &command));
    LS_TRY(prepare_environment());
    status = run_launcher(command, exit_status);
done:
    ls_pool_release(&pool);
    return status;
}
