/* Handing steps and sets to the runner, and merging their statistics. */
#include "engine/trainer/runner.h"

static ls_status begin_step(ls_trainer *trainer, const ls_step *step) {
    ls_trainer_emit(trainer, LS_EVENT_BEFORE_FORWARD);
    LS_CHECK(trainer->pending);
    return trainer->model.begin_step ? trainer->model.begin_step(trainer->model.context, step) : LS_OK;
}

ls_status ls_trainer_run_step(ls_trainer *trainer, const ls_step *step, bool reported) {
    const ls_workload workload = {trainer, LS_STAGE_TRAIN, 0, step->samples, trainer->units, reported};
    trainer->failed_place = INT64_MAX;
    return trainer->runner->run_step(workload, step, begin_step(trainer, step));
}

static ls_status report(ls_trainer *trainer, ls_stage stage, size_t set, bool is_step) {
    const bool is_epoch = stage == LS_STAGE_TRAIN && !is_step;
    ls_statistics_clear(trainer->merged);
    for (size_t w = 0; w < trainer->threads; w++) {
        ls_statistics *added = is_epoch ? trainer->tallies[w].of_epoch : trainer->tallies[w].of_report;
        LS_CHECK(ls_statistics_merge(trainer->merged, added));
        ls_statistics_clear(added);
    }

    if (is_step) LS_CHECK(ls_statistics_merge(trainer->tallies[0].of_epoch, trainer->merged));
    LS_CHECK(ls_statistics_merge_ranks(trainer->merged, trainer->world));

    const ls_tally tally = {.stage = stage,
                            .set = set,
                            .is_step = is_step,
                            .statistics = trainer->merged,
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

static ls_status evaluate_set(ls_trainer *trainer, ls_stage stage, size_t set, size_t samples) {
    const ls_workload workload = {trainer, stage, set, trainer->in_order, trainer->units, true};
    trainer->progress.stage = stage;
    trainer->progress.set = set;
    trainer->progress.done = 0;

    LS_CHECK(trainer->runner->run_set(workload, samples));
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
