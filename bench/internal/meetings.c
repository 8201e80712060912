/* Measures what it costs two threads to meet, on the two cores that it may use. It prints seconds:
 *
 *     line    a cache line's way from one core to the other
 *     share   ls_team_share() with one mate, there and back, beyond the time of its pieces
 *     team    ls_team_run(), from start to end, beyond the time of its tasks */
#include "../probe.h"
#include "base/team.h"
#include "base/threads.h"

enum { TRIALS = 101, REPEATS = 100 };

#define PIECE_SECONDS 2e-6 /* long enough for the mate to come before the leader could take its piece */

static void keep_busy(void *context, size_t index, size_t worker) {
    (void)context, (void)index, (void)worker;
    for (const double end = now() + PIECE_SECONDS; now() < end;) {
    }
}

static ls_status busy_task(void *context, size_t index, size_t worker) {
    keep_busy(context, index, worker);
    return LS_OK;
}

static void work_alone(void) {
    keep_busy(NULL, 0, 0);
}

static void share_once(void) {
    ls_team_share(2, keep_busy, NULL);
}

static void run_once(void) {
    check(ls_team_run(2, 2, busy_task, NULL));
}

static double seconds_of(void (*once)(void)) {
    double seconds[TRIALS];
    for (size_t trial = 0; trial < TRIALS; trial++) {
        const double began = now();
        for (size_t k = 0; k < REPEATS; k++)
            once();
        seconds[trial] = (now() - began) / REPEATS;
    }
    return median(seconds, TRIALS);
}

static ls_status time_shares(void *seconds, size_t index, size_t worker) {
    (void)index, (void)worker;
    *(double *)seconds = seconds_of(share_once);
    return LS_OK;
}

/* Thread 0 makes it odd, and thread 1 even. */
static _Alignas(64) atomic_size_t ball;

static void serve_ball(void) {
    ls_threads_await(&ball, ++ball);
}

static void play(void *seconds, size_t thread, size_t started) {
    if (started != 2) give_up("OpenMP did not start two threads");
    if (thread == 0) *(double *)seconds = seconds_of(serve_ball) / 2;
    for (size_t k = 0; thread == 1 && k < (size_t)TRIALS * REPEATS; k++)
        ball = ls_threads_await(&ball, 2 * k) + 1;
}

int main(void) {
    double line, share;
    ls_threads_run(2, play, &line);
    check(ls_team_run(2, 1, time_shares, &share));
    const double team = seconds_of(run_once), alone = seconds_of(work_alone);
    printf("{\"line\": %g, \"share\": %g, \"team\": %g}\n", line, share - alone, team - alone);
    return EXIT_SUCCESS;
}
