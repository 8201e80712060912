#include "base/clock.h"

#include <math.h>
#include <stdatomic.h>
#include <time.h>

#include "base/background.h"

/* No signal tells of SIGSTOP or of a frozen cgroup. So a thread ticks, and the clock may run only a little
 * ahead of its last tick. What it loses in a longer gap is taken off all later readings. */
static const struct timespec TICK = {.tv_nsec = 100000000};
static const double LONGEST_GAP = 0.3;

static _Atomic double suspended, ceiling = INFINITY;

static double system_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* It reads in the opposite order to tick()'s writes, so it never has a new ceiling with an old loss. */
double ls_now(void) {
    const double most = ceiling, lost = suspended;
    return fmin(system_seconds() - lost, most);
}

static void *tick(void *unused) {
    for (;; nanosleep(&TICK, NULL)) {
        const double system = system_seconds();
        if (system - suspended > ceiling) suspended = system - ceiling;
        ceiling = system - suspended + LONGEST_GAP;
    }
    return unused;
}

void ls_clock_leave_out_suspensions(void) {
    pthread_t thread;
    if (ls_thread_start(&thread, tick, NULL) == LS_OK) pthread_detach(thread);
}
