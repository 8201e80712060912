/* Running units on the threads, and pooling their statistics. */
#include "base/clock.h"
#include "base/team.h"
#include "engine/layers/network.h"
#include "engine/trainer/poll.h"
#include "engine/trainer/pooling.h"
#include "lockstep/stop.h"

enum { MOST_UNITS_AT_ONCE = 32 };
static const double ROUND_SECONDS = 0.25; /* of evaluation between polls */

static ls_status begin_step(ls_trainer *trainer, const ls_step *step) {
    ls_trainer_emit(trainer, LS_EVENT_BEFORE_FORWARD);
    LS_CHECK(trainer->pending);
    return trainer->model.begin_step ? trainer->model.begin_step(trainer->model.context, step) : LS_OK;
}

ls_status ls_trainer_run_step(ls_trainer *trainer, const ls_step *step, bool reported) {
    ls_workload workload = {trainer, LS_STAGE_TRAIN, 0, step->samples, trainer->units, reported};
    trainer->failed_place = INT64_MAX;
    const ls_status begun = begin_step(trainer, step);
    if (trainer->model.network) return ls_network_run_step(trainer->model.network, workload, step, begun);
    LS_CHECK(begun);
    ls_trainer_emit(trainer, LS_EVENT_BEFORE_BACKWARD);
    LS_CHECK(trainer->pending);
    if (ls_step_is_pooled(trainer, step)) return ls_run_pooled_units(&workload, step);
    const size_t units = ls_workload_deal(&workload, step->batch_starts, step->batch_count, 1);
    size_t samples = 0;
    for (size_t u = 0; u < units; u++)
        samples += workload.units[u].count;
    LS_CHECK(ls_engine_expect_units(trainer->engine, samples));
    return ls_team_run(trainer->threads, units, ls_workload_run_unit, &workload);
}

static ls_status report(ls_trainer *trainer, ls_stage stage, size_t set, bool is_step) {
    const bool is_epoch = stage == LS_STAGE_TRAIN && !is_step;
    ls_statistics_clear(trainer->pooled);
    for (size_t w = 0; w < trainer->threads; w++) {
        ls_statistics *added = is_epoch ? trainer->tallies[w].of_epoch : trainer->tallies[w].of_report;
        LS_CHECK(ls_statistics_merge(trainer->pooled, added));
        ls_statistics_clear(added);
    }
    if (is_step) LS_CHECK(ls_statistics_merge(trainer->tallies[0].of_epoch, trainer->pooled));
    LS_CHECK(ls_statistics_merge_ranks(trainer->pooled, trainer->world));

    const ls_tally tally = {.stage = stage,
                            .set = set,
                            .is_step = is_step,
                            .statistics = trainer->pooled,
                            .epoch = trainer->progress.epoch,
                            .steps = trainer->progress.steps};
    if (trainer->model.report) trainer->model.report(trainer->model.context, &tally, &trainer->values);
    if (trainer->pending == LS_OK) trainer->pending = trainer->values.status;
    return LS_OK;
}

ls_status ls_trainer_report_step(ls_trainer *trainer) {
    return report(trainer, LS_STAGE_TRAIN, 0, true);
}

ls_status ls_trainer_report_epoch(ls_trainer *trainer) {
    return report(trainer, LS_STAGE_TRAIN, 0, false);
}

/* Cheap units run many at once, since the threads then wait for each other. Slow ones must not delay a stop.
 */
static void run_some_units(ls_workload workload) {
    ls_trainer *trainer = workload.trainer;
    ls_progress *progress = &trainer->progress;
    const size_t count =
        ls_min_size(trainer->units_at_once * trainer->threads, progress->total - progress->done);
    const double began = ls_now();
    workload.units = trainer->units + progress->done;
    trainer->pending = ls_team_run(trainer->threads, count, ls_workload_run_unit, &workload);
    const double seconds = ls_now() - began;
    if (seconds < ROUND_SECONDS / 2 && trainer->units_at_once < MOST_UNITS_AT_ONCE)
        trainer->units_at_once *= 2;
    if (seconds > ROUND_SECONDS * 2 && trainer->units_at_once > 1) trainer->units_at_once /= 2;
    progress->done += count;
    ls_trainer_emit(trainer, LS_EVENT_EVALUATING);
}

static bool is_busy(const ls_trainer *trainer) {
    return trainer->progress.done < trainer->progress.total && trainer->pending == LS_OK && !ls_stop_signal();
}

/* The whole set is dealt at once. A rank leaves its share undone only if one has failed or had a signal. */
static ls_status run_set(ls_workload workload, size_t samples) {
    ls_trainer *trainer = workload.trainer;
    ls_poll poll = {.world = trainer->world};
    trainer->progress.total = ls_workload_deal(&workload, (size_t[]){0, samples}, 1, 1);
    for (bool goes_on = true; goes_on;) {
        for (const double began = ls_now(); is_busy(trainer) && ls_now() - began < ROUND_SECONDS;)
            run_some_units(workload);
        LS_CHECK(ls_poll_round(&poll, is_busy(trainer), trainer->pending != LS_OK, &goes_on));
    }
    return LS_OK;
}

static ls_status evaluate_set(ls_trainer *trainer, ls_stage stage, size_t set, size_t samples) {
    const ls_workload workload = {trainer, stage, set, trainer->in_order, trainer->units, true};
    trainer->progress.stage = stage;
    trainer->progress.set = set;
    trainer->progress.done = 0;
    if (trainer->model.network)
        trainer->pending = ls_network_run_set(trainer->model.network, workload, samples, trainer->pending);
    else
        LS_CHECK(run_set(workload, samples));
    LS_CHECK(ls_world_agree(trainer->world, trainer->pending));
    return ls_trainer_ask_for_signals(trainer);
}

ls_status ls_trainer_evaluate(ls_trainer *trainer, ls_stage stage, ls_weights weights) {
    const ls_trainer_model *model = &trainer->model;
    const bool is_test = stage == LS_STAGE_TEST;
    LS_CHECK(ls_engine_use_weights(trainer->engine, weights));
    for (size_t set = 0; set < (is_test ? model->test_sets : model->validation_sets); set++) {
        LS_CHECK(evaluate_set(trainer, stage, set,
                              (is_test ? model->test_samples : model->validation_samples)[set]));
        if (ls_trainer_is_interrupted(trainer)) break;
        LS_CHECK(report(trainer, stage, set, false));
        ls_trainer_emit(trainer, LS_EVENT_SET_END);
    }
    return LS_OK;
}

ls_status ls_trainer_try_validation(ls_trainer *trainer) {
    const size_t most = trainer->options.trial_samples;
    if (most == 0) return LS_OK;
    LS_CHECK(ls_engine_use_weights(trainer->engine, LS_WEIGHTS_AVERAGED));
    for (size_t set = 0; set < trainer->model.validation_sets && !ls_trainer_is_interrupted(trainer); set++)
        LS_CHECK(evaluate_set(trainer, LS_STAGE_VALIDATE, set,
                              ls_min_size(most, trainer->model.validation_samples[set])));
    for (size_t w = 0; w < trainer->threads; w++)
        ls_statistics_clear(trainer->tallies[w].of_report);
    return LS_OK;
}
