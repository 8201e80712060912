#include "engine/world/environment.h"

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "lockstep/world.h"

/* Innermost first: mpirun may run inside a Slurm step. A batch script is no step, so SLURM_NTASKS is not
 * here. */
static const struct {
    const char *name, *marker, *rank, *size;
} launchers[] = {
    {"torchrun", "TORCHELASTIC_RUN_ID", "RANK", "WORLD_SIZE"},
    {"Open MPI", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"a PMI launcher", "PMI_SIZE", "PMI_RANK", "PMI_SIZE"},
    {"Slurm", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
};

/* Reads the whole number that `text` starts with, and returns what follows it; NULL if there is none. */
static const char *read_number(const char *text, size_t *number) {
    if (!text) return NULL;
    text += strspn(text, " \t");
    if (!isdigit((unsigned char)*text)) return NULL;
    char *end;
    *number = strtoull(text, &end, 10);
    return end + strspn(end, " \t");
}

ls_launch ls_launch_detect(void) {
    ls_launch launch = {.size = 1};
    for (size_t i = 0; i < LS_COUNT(launchers); i++) {
        if (!getenv(launchers[i].marker) || !read_number(getenv(launchers[i].size), &launch.size)) continue;
        launch.name = launchers[i].name;
        launch.size_variable = launchers[i].size;
        read_number(getenv(launchers[i].rank), &launch.rank);
        break;
    }
    return launch;
}

size_t ls_launcher_rank(void) {
    return ls_launch_detect().rank;
}

ls_status ls_threads_asked(size_t *threads) {
    static const char *const variables[] = {"OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK"};
    *threads = 0;
    for (size_t i = 0; i < LS_COUNT(variables); i++) {
        const char *text = getenv(variables[i]);
        if (!text || !*text) continue;
        const char *rest = read_number(text, threads);
        /* OpenMP allows a list, whose first entry is for the outer team. */
        if (rest && *threads > 0 && (*rest == '\0' || *rest == ',')) return LS_OK;
        return ls_fail(LS_ERR_INPUT, "%s=%s, but it must be a number of threads above 0", variables[i], text);
    }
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
    return ls_max_size(1, ls_min_size(cores / on_cores, quota / on_host));
}
