#include "engine/world/environment.h"

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/c_locale.h"
#include "base/memory.h"
#include "engine/options.h"

#define USE_OUR_MPIRUN "launch with the mpirun of the MPI that Lockstep was built with"

/* Innermost first: mpirun may run inside a Slurm step. A batch script is no step, so SLURM_NTASKS is not
 * here. */
static const ls_cluster launchers[] = {
    {sizeof(ls_cluster), "torchrun", "TORCHELASTIC_RUN_ID", "WORLD_SIZE", "RANK", "GROUP_RANK",
     "torchrun does not start MPI, so launch with mpirun or srun, or give the world a transport"},
    {sizeof(ls_cluster), "Open MPI", NULL, "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", NULL,
     USE_OUR_MPIRUN},
    {sizeof(ls_cluster), "MPICH or another PMI launcher", NULL, "PMI_SIZE", "PMI_RANK", NULL,
     USE_OUR_MPIRUN ", or for Open MPI with srun --mpi=pmix"},
    {sizeof(ls_cluster), "Slurm", NULL, "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_NODEID",
     "launch with srun --mpi=pmix (Open MPI), with srun --mpi=pmi2 (MPICH), or with mpirun"},
};
static const ls_cluster *const torchrun = &launchers[0];

/* Reads the whole number that `text` starts with, and returns what follows it; NULL if there is none. */
static const char *read_number(const char *text, size_t *number) {
    if (!text) return NULL;
    text += strspn(text, " \t");
    if (!isdigit((unsigned char)*text)) return NULL;
    char *end;
    *number = strtoull(text, &end, 10);
    return end + strspn(end, " \t");
}

static const char *value_of(const char *variable) {
    const char *text = variable ? getenv(variable) : NULL;
    return text && *text ? text : NULL;
}

static bool applies(const ls_cluster *cluster) {
    return value_of(cluster->world_size) && (!cluster->marker || getenv(cluster->marker));
}

/* Leaves *number alone if the variable is not set. */
static ls_status read_variable(const ls_cluster *cluster, const char *variable, size_t *number) {
    const char *text = value_of(variable), *rest = read_number(text, number);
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

    const ls_cluster *found = applies(&users) ? &users : NULL;
    for (size_t i = 0; !found && i < LS_COUNT(launchers); i++)
        if (applies(&launchers[i])) found = &launchers[i];
    if (!found) return LS_OK;
    *launch = (ls_launch){.cluster = *found, .is_users = found == &users, .lacks_mpi = found == torchrun};
    LS_CHECK(read_variable(found, found->rank, &launch->rank));
    LS_CHECK(read_variable(found, found->world_size, &launch->size));
    return read_variable(found, found->node_rank, &launch->node);
}

size_t ls_launcher_rank(void) {
    ls_launch launch;
    (void)ls_launch_detect(NULL, &launch); /* ls_world_create() reports it */
    return launch.rank;
}

ls_status ls_threads_asked(size_t *threads) {
    static const char *const variables[] = {"OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK"};
    *threads = 0;
    for (size_t i = 0; i < LS_COUNT(variables); i++) {
        const char *text = value_of(variables[i]);
        if (!text) continue;
        const char *rest = read_number(text, threads);
        /* OpenMP allows a list, whose first entry is for the outer team. */
        if (rest && *threads > 0 && (*rest == '\0' || *rest == ',')) return LS_OK;
        return ls_fail(LS_ERR_INPUT, "%s=%s, but it must be a number of threads above 0", variables[i], text);
    }
    return LS_OK;
}

ls_status ls_timeout_asked(double given, double *timeout) {
    *timeout = 0;
    const char *text = value_of("LS_TIMEOUT");
    if (given == 0 && !text) return LS_OK;
    if (given == 0) {
        char *end;
        locale_t hosts = ls_use_c_locale();
        given = strtod(text, &end);
        uselocale(hosts);
        if (*end || !(given > 0))
            return ls_fail(LS_ERR_INPUT, "LS_TIMEOUT=%s, but it must be a number of seconds above 0, or inf",
                           text);
    }
    LS_CHECK(ls_option_check(given > 0, "the world's timeout", given, "a number of seconds above 0"));
    *timeout = given;
    return LS_OK;
}

void ls_seat_find(ls_seat *seat) {
    memset(seat, 0, sizeof *seat);
    gethostname(seat->host, sizeof seat->host - 1);
    if (sched_getaffinity(0, sizeof seat->cores, &seat->cores) == 0) return;
    for (long core = 0, online = sysconf(_SC_NPROCESSORS_ONLN); core < online && core < CPU_SETSIZE; core++)
        CPU_SET(core, &seat->cores);
}

size_t ls_quota_in_cores(void) {
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "r");
    if (!file) return SIZE_MAX;
    char line[64];
    size_t quota = 0, period = 0;
    read_number(read_number(fgets(line, sizeof line, file), &quota), &period);
    fclose(file);
    return period ? ls_divide_up(quota, period) : SIZE_MAX;
}

size_t ls_share_of_cores(const ls_seat *seats, size_t ranks, size_t rank, size_t quota) {
    size_t on_host = 1, on_cores = 1;
    for (size_t other = 0; other < ranks; other++) {
        if (other == rank || strcmp(seats[other].host, seats[rank].host) != 0) continue;
        cpu_set_t common;
        CPU_AND(&common, &seats[other].cores, &seats[rank].cores);
        on_host++;
        on_cores += CPU_COUNT(&common) > 0;
    }
    const size_t cores = (size_t)CPU_COUNT(&seats[rank].cores);
    return ls_min_size(cores / on_cores, quota / on_host);
}
