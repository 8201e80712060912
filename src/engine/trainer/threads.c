/* The runner that gives each unit to one of the rank's threads. */
#include "base/team.h"
#include "engine/trainer/pooling.h"
#include "engine/trainer/rounds.h"
#include "engine/trainer/runner.h"

enum { MOST_UNITS_AT_ONCE = 32 };

static ls_status run_units(ls_workload workload, size_t count) {
    return ls_team_run(workload.trainer->threads, count, ls_workload_run_unit, &workload);
}

static ls_status run_step(ls_workload workload, const ls_step *step, ls_status begun) {
    ls_trainer *trainer = workload.trainer;
    LS_CHECK(begun);
    ls_trainer_emit(trainer, LS_EVENT_BEFORE_BACKWARD);
    LS_CHECK(trainer->pending);
    if (ls_step_is_pooled(trainer, step)) return ls_run_pooled_units(&workload, step);

    const size_t units = ls_workload_deal(&workload, step->batch_starts, step->batch_count, 1);
    size_t samples = 0;
    for (size_t u = 0; u < units; u++)
        samples += workload.units[u].count;
    LS_CHECK(ls_engine_expect_units(trainer->engine, samples));
    return run_units(workload, units);
}

static ls_status run_set(ls_workload workload, size_t samples) {
    return ls_run_in_rounds(workload, samples,
                            (ls_pace){workload.trainer->threads, MOST_UNITS_AT_ONCE, run_units});
}

const ls_runner ls_thread_runner = {.run_step = run_step, .run_set = run_set};
