#include "engine/trainer/rounds.h"

#include "base/clock.h"
#include "engine/trainer/poll.h"
#include "lockstep/stop.h"

static const double ROUND_SECONDS = 0.25; /* of evaluation between polls */

/* Runs a few units, and adapts how many that is. Cheap units should run many at once, since threads wait
 * for each other at the end and a device must be filled. Slow ones should not, since they would delay a
 * stop. */
static void run_some_units(ls_workload workload, ls_pace pace) {
    ls_trainer *trainer = workload.trainer;
    ls_progress *progress = &trainer->progress;

    const size_t count = ls_min_size(trainer->units_at_once * pace.hands, progress->total - progress->done);
    const double began = ls_now();
    workload.units = trainer->units + progress->done;
    trainer->pending = pace.run_units(workload, count);

    const double seconds = ls_now() - began;
    if (seconds < ROUND_SECONDS / 2 && trainer->units_at_once < pace.most) trainer->units_at_once *= 2;
    if (seconds > ROUND_SECONDS * 2 && trainer->units_at_once > 1) trainer->units_at_once /= 2;

    progress->done += count;
    ls_trainer_emit(trainer, LS_EVENT_EVALUATING);
}

static bool is_busy(const ls_trainer *trainer) {
    return trainer->progress.done < trainer->progress.total && trainer->pending == LS_OK && !ls_stop_signal();
}

/* The whole set is dealt at once. A rank leaves its share undone only if one has failed or had a signal. */
ls_status ls_run_in_rounds(ls_workload workload, size_t samples, ls_pace pace) {
    ls_trainer *trainer = workload.trainer;
    ls_poll poll = {.world = trainer->world};
    trainer->progress.total = ls_workload_deal(&workload, (size_t[]){0, samples}, 1, 1);

    for (bool goes_on = true; goes_on;) {
        for (const double began = ls_now(); is_busy(trainer) && ls_now() - began < ROUND_SECONDS;)
            run_some_units(workload, pace);
        LS_CHECK(ls_poll_round(&poll, is_busy(trainer), trainer->pending != LS_OK, &goes_on));
    }
    return LS_OK;
}
