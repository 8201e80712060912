#include "engine/world/launcher.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/variable.h"
#include "engine/options.h"
#include "engine/world/environment.h"

#define USE_OUR_MPIRUN                                                                                       \
    "launch with the mpiexec that `lockstep --version` shows, or name yours with LS_MPIEXEC"
#define ROW(...)                                                                                             \
    { sizeof(ls_cluster), __VA_ARGS__ }

/* Innermost first: mpirun may run inside a Slurm step. */
enum { TORCHRUN, OPEN_MPI, HYDRA, PRRTE, PMI, SLURM, PALS, PMIX, LAUNCHERS };

/* A batch script is not a step, so SLURM_NTASKS is left out. A row that has no size applies if its rank is
 * set. */
static const ls_cluster launchers[LAUNCHERS] = {
    [TORCHRUN] =
        ROW("torchrun", "TORCHELASTIC_RUN_ID", "WORLD_SIZE", "RANK", "GROUP_RANK",
            "torchrun does not start MPI, so launch with mpirun or srun, or give the world a transport"),
    [OPEN_MPI] = ROW("Open MPI", NULL, "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", NULL, USE_OUR_MPIRUN),
    [HYDRA] = ROW("MPICH", "MPI_LOCALNRANKS", "PMI_SIZE", "PMI_RANK", NULL, USE_OUR_MPIRUN),
    [PRRTE] = ROW("prterun", "PRTE_LAUNCHED", NULL, "PMIX_RANK", NULL, USE_OUR_MPIRUN),
    [PMI] = ROW("MPICH or another PMI launcher", NULL, "PMI_SIZE", "PMI_RANK", NULL,
                USE_OUR_MPIRUN ", or for Open MPI with srun --mpi=pmix"),
    [SLURM] = ROW("Slurm", NULL, "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_NODEID",
                  "launch with srun --mpi=pmix (Open MPI), with srun --mpi=pmi2 (MPICH), or with mpirun"),
    [PALS] =
        ROW("PALS", NULL, NULL, "PALS_RANKID", "PALS_NODEID", "name the site's own MPI with LS_MPI_LIBRARY"),
    [PMIX] = ROW("a PMIx launcher", NULL, NULL, "PMIX_RANK", NULL, USE_OUR_MPIRUN),
};

static bool is_set_to(const char *variable, const char *value) {
    const char *text = getenv(variable);
    return text && strcmp(text, value) == 0;
}

/* The process that srun started as a step's first task, if this one is a command under it. Otherwise 0. */
static size_t first_task_above(void) {
    size_t task = 0;
    ls_read_number(getenv("SLURM_TASK_PID"), &task);
    return is_set_to("SLURM_PROCID", "0") && task != (size_t)getpid() ? task : 0;
}

/* `srun --pty` gives its first task a terminal. The step's other tasks never see what is typed there. */
static bool is_in_slurms_terminal(void) {
    static const char TERMINALS[] = "/dev/pts/";
    char path[64], input[sizeof TERMINALS] = "";
    snprintf(path, sizeof path, "/proc/%zu/fd/0", first_task_above());
    return readlink(path, input, sizeof input - 1) > 0 && strcmp(input, TERMINALS) == 0;
}

/* Whether this may be a Slurm shell whose terminal cannot be seen, as from a container. These are the job
 * names that Lightning goes by. They prove nothing, since a real step that is started from such a shell
 * inherits them. */
static bool may_be_in_slurms_shell(void) {
    const bool is_named = is_set_to("SLURM_JOB_NAME", "bash") || is_set_to("SLURM_JOB_NAME", "interactive");
    return is_named && (first_task_above() || !getenv("SLURM_TASK_PID"));
}

static bool applies(const ls_cluster *cluster) {
    const char *sign = cluster->world_size ? cluster->world_size : cluster->rank;
    return ls_variable(sign) && (!cluster->marker || getenv(cluster->marker));
}

/* Whether a row's variables are those that srun gave its first task, and not a launcher's inside that. */
static bool tells_of_first_task(size_t row) {
    const char *tasks = getenv(launchers[SLURM].world_size);
    return (row == PMI || row == SLURM) && tasks && is_set_to(launchers[row].world_size, tasks) &&
           is_set_to(launchers[row].rank, "0");
}

/* LAUNCHERS if there is none. */
static size_t find_built_in(void) {
    size_t row = 0;
    while (row < LAUNCHERS && !applies(&launchers[row]))
        row++;

    /* A lone program of Open MPI 4, such as LAMMPS, leaves PMIx's variables to the commands that it runs. */
    if (row == PMIX && is_set_to("OMPI_MCA_ess", "singleton")) return LAUNCHERS;
    return tells_of_first_task(row) && is_in_slurms_terminal() ? LAUNCHERS : row;
}

/* Leaves *number alone if the variable is not set. */
static ls_status read_variable(const ls_cluster *cluster, const char *variable, size_t *number) {
    const char *text = ls_variable(variable), *rest = ls_read_number(text, number);
    if (!text || (rest && !*rest)) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "%s=%s, but under %s it must be a whole number", variable, text,
                   cluster->name);
}

ls_status ls_launch_detect(const ls_cluster *own, ls_launch *launch) {
    *launch = (ls_launch){.size = 1};
    ls_cluster users = LS_CLUSTER_DEFAULTS;
    LS_CHECK(ls_options_read(&users, own, "ls_cluster"));
    if (own && !(users.name && users.world_size && users.rank))
        return ls_fail(LS_ERR_ARG, "an ls_cluster needs a name, a world_size and a rank");

    launch->is_users = applies(&users);
    const size_t row = launch->is_users ? LAUNCHERS : find_built_in();
    if (!launch->is_users && row == LAUNCHERS) return LS_OK;

    const ls_cluster *found = launch->is_users ? &users : &launchers[row];
    launch->cluster = *found;
    launch->lacks_mpi = row == TORCHRUN;
    launch->hides_size = !found->world_size;

    LS_CHECK(read_variable(found, found->rank, &launch->rank));
    launch->may_be_alone = tells_of_first_task(row) && may_be_in_slurms_shell();
    launch->size = launch->rank + 1;
    LS_CHECK(read_variable(found, found->world_size, &launch->size));
    return read_variable(found, found->node_rank, &launch->node);
}

size_t ls_launcher_rank(void) {
    ls_launch launch;
    (void)ls_launch_detect(NULL, &launch); /* ls_world_create() reports it */
    return launch.rank;
}
