#include "engine/world/environment.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/c_locale.h"
#include "base/memory.h"
#include "base/variable.h"
#include "engine/options.h"

const char *ls_read_number(const char *text, size_t *number) {
    if (!text) return NULL;
    text += strspn(text, " \t");
    if (!isdigit((unsigned char)*text)) return NULL;

    char *end;
    *number = strtoull(text, &end, 10);
    return end + strspn(end, " \t");
}

ls_status ls_threads_asked(size_t *threads) {
    static const char *const variables[] = {"OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK"};
    *threads = 0;
    for (size_t i = 0; i < LS_COUNT(variables); i++) {
        const char *text = ls_variable(variables[i]);
        if (!text) continue;

        const char *rest = ls_read_number(text, threads);
        /* OpenMP allows a list, whose first entry is for the outer team. */
        if (rest && *threads > 0 && (*rest == '\0' || *rest == ',')) return LS_OK;
        return ls_fail(LS_ERR_INPUT, "%s=%s, but it must be a number of threads above 0", variables[i], text);
    }
    return LS_OK;
}

ls_status ls_timeout_asked(double given, double *timeout) {
    *timeout = 0;
    const char *text = ls_variable("LS_TIMEOUT");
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

    /* Without an affinity mask, the rank may run on any core. */
    for (long core = 0, online = sysconf(_SC_NPROCESSORS_ONLN); core < online && core < CPU_SETSIZE; core++)
        CPU_SET(core, &seat->cores);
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
