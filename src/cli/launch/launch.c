#include "cli/launch/launch.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/launch/protocol.h"
#include "cli/launch/rank.h"
#include "cli/launch/supervisor.h"

/* Each MPI reads its own variables and passes over the others'. Those that the user has set stay. */
static const struct {
    const char *name, *value;
    bool is_local; /* it holds only if all ranks are on this machine */
} settings[] = {
    /* hwloc, with which every MPI maps the machine, would open each OpenCL driver, and those built on LLVM
     * take over the process's signals. */
    {"HWLOC_COMPONENTS", "-opencl", false},
    {"HWLOC_LIBXML", "0", false}, /* it would get our libxml2, and warn if that is older than its own */
    /* Open MPI: allow root and more ranks than cores. Bind no rank, so that threads and other jobs can
     * spread. */
    {"OMPI_ALLOW_RUN_AS_ROOT", "1", false},
    {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1", false},
    {"OMPI_MCA_rmaps_base_oversubscribe", "1", true},
    {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe", true},
    {"OMPI_MCA_hwloc_base_binding_policy", "none", false},
    {"PRTE_MCA_hwloc_default_binding_policy", "none", false},
    /* Stay on this machine, which also saves the quarter of a second spent probing for networks. */
    {"OMPI_MCA_pml", "ob1", true},
    {"OMPI_MCA_btl", "self,vader", true},
    {"OMPI_MCA_btl_vader_single_copy_mechanism", "none", true}, /* containers forbid the others */
    {"OMPI_MCA_smsc", "^cma,knem,xpmem", true},
    {"OMPI_MCA_oob_tcp_if_include", "lo", true},
    {"OMPI_MCA_plm_rsh_agent", "false", true}, /* or it insists on finding ssh */
    /* MPICH */
    {"HYDRA_LAUNCHER", "fork", true},
    {"HYDRA_IFACE", "lo", true},
    {"I_MPI_HYDRA_IFACE", "lo", true},
    {"FI_TCP_IFACE", "lo", true},
    {"UCX_TLS", "self,sm", true},
    {"UCX_ERROR_SIGNALS", "", true}, /* a crash is ours to report */
};

bool ls_should_launch(const ls_arguments *arguments) {
    if (arguments->help || getenv(LS_SESSION_VARIABLE)) return false;
    if (arguments->ranks > 1 || arguments->launcher)
        return !getenv("OMPI_COMM_WORLD_SIZE"); /* it does not nest */
    return arguments->restarts > 0;
}

/* `threads` is what a lone rank would take. That is the number that was asked for, or else all the cores,
 * which the ranks then divide. */
static bool workers_outnumber_cores(const ls_arguments *arguments, size_t threads) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return false;
    const bool is_asked = arguments->threads || getenv("OMP_NUM_THREADS") || getenv("SLURM_CPUS_PER_TASK");
    return is_asked ? arguments->ranks * threads > (size_t)CPU_COUNT(&allowed) : arguments->ranks > threads;
}

static ls_status prepare_environment(const ls_arguments *arguments, size_t threads) {
    bool set = true;
    for (size_t i = 0; i < LS_COUNT(settings); i++)
        if (!(settings[i].is_local && arguments->launcher))
            set &= setenv(settings[i].name, settings[i].value, 0) == 0;

    /* With epoll, Open MPI 4 warns of closed pipes when a job ends abruptly. Version 5 needs epoll. */
    const char *mpi = arguments->ranks > 1 && !arguments->launcher ? ls_mpi_library() : NULL;
    if (mpi && strstr(mpi, "Open MPI v4.")) set &= setenv("EVENT_NOEPOLL", "1", 0) == 0;

    /* A thread that spins for work would take the core from one that has some. */
    if (!arguments->launcher && workers_outnumber_cores(arguments, threads))
        set &= setenv("OMP_WAIT_POLICY", "passive", 0) == 0;
    return set ? LS_OK : ls_fail(LS_ERR_MEMORY, "cannot set the ranks' environment: %s", strerror(errno));
}

/* Puts Open MPI's own temporary files in the folder. This suits only a launch on one machine, since it
 * would look for the same folder on every host. */
static void keep_files_in(const char *folder) {
    setenv("OMPI_MCA_orte_tmpdir_base", folder, 1);
    setenv("PRTE_MCA_prte_tmpdir_base", folder, 1);
}

enum { MOST_LAUNCHER_WORDS = 8 };

/* Appends the words of the command that come before the program: the user's launcher, or else MPI's. */
static ls_status name_launcher(ls_pool *pool, const ls_arguments *arguments, const char **words,
                               size_t *count) {
    if (arguments->launcher) {
        words[(*count)++] = "/bin/sh";
        words[(*count)++] = "-c";
        words[(*count)++] = ls_pool_format(pool, "exec %s \"$@\"", arguments->launcher);
        words[(*count)++] = "--launcher";
    } else {
        const char *mpiexec = ls_mpi_launcher();
        if (!mpiexec)
            return ls_fail(LS_ERR_INPUT, "--ranks %zu needs MPI, which --threads does not, and %s",
                           arguments->ranks, ls_last_error());
        words[(*count)++] = mpiexec;

        /* MPICH's would kill the other ranks before they can say what they were doing. */
        const bool is_hydra = strstr(strrchr(mpiexec, '/'), "hydra");
        if (is_hydra) words[(*count)++] = "-disable-auto-cleanup";

        /* Naming the host keeps the ranks here inside a cluster's allocation too. Intel's takes no count. */
        words[(*count)++] = "-host";
        words[(*count)++] = is_hydra ? "localhost" : ls_pool_format(pool, "localhost:%zu", arguments->ranks);
    }

    words[(*count)++] = "-n";
    words[(*count)++] = ls_pool_format(pool, "%zu", ls_max_size(arguments->ranks, 1));
    for (size_t i = 0; i < *count; i++)
        if (!words[i]) return LS_ERR_MEMORY;
    return LS_OK;
}

/* Builds the launcher's command, which runs this program with the user's arguments. --fresh is left out
 * once it has done its work, so that a restart resumes. */
static ls_status build_command(ls_pool *pool, const ls_arguments *arguments, bool keeps_fresh,
                               ls_launch_plan *plan) {
    size_t given = 0, count = 0;
    while (arguments->argv[given])
        given++;

    const char **words;
    char *self;
    LS_CHECK(LS_POOL_ALLOC(pool, words, MOST_LAUNCHER_WORDS + given + 1));
    LS_CHECK(LS_POOL_ALLOC(pool, self, PATH_MAX));
    if (!realpath("/proc/self/exe", self))
        return ls_fail(LS_ERR_IO, "cannot find this program's own file: %s", strerror(errno));

    if (plan->ranks > 1 || plan->has_own_launcher) LS_CHECK(name_launcher(pool, arguments, words, &count));
    const bool uses_mpi = count > 0;
    words[count++] = self;

    bool flags_ended = false;
    for (char *const *word = arguments->argv + 1; *word; word++) {
        if (uses_mpi && strcmp(*word, ":") == 0)
            return ls_fail(LS_ERR_INPUT,
                           "MPI's launcher cannot pass on the argument ':'; write ./: for that file");
        flags_ended |= strcmp(*word, "--") == 0;
        if (keeps_fresh || flags_ended || strcmp(*word, "--fresh") != 0) words[count++] = *word;
    }

    plan->command = words;
    plan->name = plan->has_own_launcher ? arguments->launcher : words[0];
    return LS_OK;
}

static ls_status launch_once(const ls_arguments *arguments, double timeout, ls_launch_outcome *outcome) {
    ls_launch_plan plan = {.ranks = ls_max_size(arguments->ranks, 1),
                           .has_own_launcher = arguments->launcher,
                           .timeout = timeout};
    ls_pool pool = {0};
    ls_session session;
    ls_status status = LS_OK;

    LS_TRY(build_command(&pool, arguments, !outcome->has_claimed_folder, &plan));
    LS_TRY(ls_session_open(&session));
    if (!plan.has_own_launcher) keep_files_in(session.folder);
    status = ls_supervise(&session, &plan, outcome);
    ls_session_close(&session);
done:
    ls_pool_release(&pool);
    return status;
}

ls_status ls_launch_ranks(const ls_arguments *arguments, size_t threads, double timeout, int *exit_status) {
    if (arguments->launcher && !arguments->ranks)
        return ls_fail(LS_ERR_INPUT, "--launcher needs --ranks, to say how many it should start");

    LS_CHECK(prepare_environment(arguments, threads));
    ls_supervisor_start();

    ls_launch_outcome outcome = {0};
    for (size_t restart = 1;; restart++) {
        LS_CHECK(launch_once(arguments, timeout, &outcome));
        const sigset_t stops = ls_stop_signals();
        if (ls_must_quit()) sigprocmask(SIG_UNBLOCK, &stops, NULL);
        if (outcome.exit_status != EXIT_FAILURE || outcome.is_final || restart > arguments->restarts) break;
        ls_log(LS_LOG_NOTICE, "restart %zu of %zu, from the last checkpoint", restart, arguments->restarts);
    }

    *exit_status = outcome.exit_status;
    return LS_OK;
}
