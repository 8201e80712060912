#include "base/threads.h"

#include <omp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>

#include "base/clock.h"

enum { SPINS = 64 }; /* between looks at the clock */

/* How long a waiting thread spins before it naps. It never yields: beside another busy program, that gives
 * the core away for milliseconds. */
#define SPIN_SECONDS 2e-3
#define CROWDED_SPIN_SECONDS 2e-5
#define NAP_NANOSECONDS 50000

static _Thread_local double spin_seconds;

/* Whether threads outnumber cores. The variable is how a launcher says so of a whole node. */
static bool is_crowded(size_t threads) {
    static atomic_size_t cores; /* 0 until it has been looked up */
    if (cores == 0) {
        const char *policy = getenv("OMP_WAIT_POLICY");
        cores = policy && strcasecmp(policy, "passive") == 0 ? 1 : (size_t)omp_get_num_procs();
    }
    return threads > cores;
}

void ls_threads_run(size_t count, ls_thread_body body, void *context) {
    const double patience = is_crowded(count) ? CROWDED_SPIN_SECONDS : SPIN_SECONDS;
#pragma omp parallel num_threads((int)count)
    {
        spin_seconds = patience;
        body(context, (size_t)omp_get_thread_num(), (size_t)omp_get_num_threads());
    }
}

size_t ls_threads_await(const atomic_size_t *word, size_t seen) {
    double since = 0;
    for (size_t spins = 1;; spins++) {
        const size_t value = *word;
        if (value != seen) return value;

        ls_spin_pause();
        if (spins % SPINS) continue;
        if (spins == SPINS) since = ls_now();
        if (ls_now() - since > spin_seconds) nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    }
}
