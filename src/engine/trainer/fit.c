/* The stages: training, validation and the test. Every branch around a collective depends only on what all
 * ranks know alike.
 *
 * A checkpoint falls between batches, before anything that happens only because the run is ending. So a run
 * that is resumed with a later limit never sees those things, and one with the same limit does them again. */
#include <string.h>

#include "base/clock.h"
#include "base/team.h"
#include "engine/step/engine_state.h"
#include "engine/trainer/runner.h"
#include "engine/trainer/saving.h"

void ls_trainer_check_limits(ls_trainer *trainer, bool out_of_time) {
    const ls_trainer_options *options = &trainer->options;
    if (trainer->progress.steps >= options->max_steps)
        ls_trainer_stop(trainer, LS_STOP_MAX_STEPS, "reached max_steps = %zu", options->max_steps);
    if (out_of_time)
        ls_trainer_stop(trainer, LS_STOP_MAX_TIME, "reached max_time = %g s", options->max_seconds);
}

static bool has_all_epochs(const ls_trainer *trainer) {
    return trainer->progress.epochs >= trainer->options.max_epochs;
}

static void check_epoch_limit(ls_trainer *trainer) {
    if (has_all_epochs(trainer))
        ls_trainer_stop(trainer, LS_STOP_MAX_EPOCHS, "reached max_epochs = %zu", trainer->options.max_epochs);
}

/* Only a step's vote can find that the time is up. After a resume, the vote that counts is that of the
 * step before the checkpoint. */
static bool was_out_of_time(const ls_trainer *trainer) {
    const double limit = trainer->options.max_seconds;
    return trainer->saving.resumed_reason == LS_STOP_MAX_TIME && limit >= 0 &&
           trainer->saving.resumed_seconds >= limit;
}

bool ls_trainer_is_finished(const ls_trainer *trainer) {
    return has_all_epochs(trainer) || trainer->progress.steps >= trainer->options.max_steps ||
           trainer->progress.stop_reason == LS_STOP_MAX_TIME || was_out_of_time(trainer) ||
           ls_trainer_stops_early(trainer);
}

/* After `batches` of this epoch. */
static bool validation_is_due(const ls_trainer *trainer, size_t batches) {
    const ls_trainer_options *options = &trainer->options;
    const size_t epoch = trainer->progress.epoch, length = trainer->sampler.batches;
    const size_t period = options->validate_every_n_batches ? options->validate_every_n_batches : length;
    if (trainer->model.validation_sets == 0) return batches == length;
    if (options->validate_every_n_epochs == 0) return (epoch * length + batches) % period == 0;
    return (epoch + 1) % options->validate_every_n_epochs == 0 && batches % period == 0;
}

static bool ends_epoch(const ls_trainer *trainer) {
    return trainer->batches == trainer->sampler.batches;
}

static bool ends_step(const ls_trainer *trainer) {
    return trainer->batches % trainer->options.accumulation == 0 || ends_epoch(trainer);
}

/* Validates, if there is a set, and keeps the weights if they are the best. A signal leaves it undone. */
static ls_status judge(ls_trainer *trainer) {
    if (trainer->model.validation_sets > 0 && !ls_trainer_is_interrupted(trainer))
        LS_CHECK(ls_trainer_evaluate(trainer, LS_STAGE_VALIDATE, LS_WEIGHTS_AVERAGED));
    if (ls_trainer_is_interrupted(trainer)) return LS_OK;

    trainer->progress.validated = trainer->model.validation_sets > 0;
    trainer->monitors.judged_steps = trainer->progress.steps;
    return ls_trainer_check_best(trainer);
}

static void show_training(ls_trainer *trainer) {
    ls_progress *progress = &trainer->progress;
    progress->stage = LS_STAGE_TRAIN;
    progress->set = 0;
    progress->total = trainer->sampler.steps;
    progress->done = ends_epoch(trainer) ? progress->total : trainer->batches / trainer->options.accumulation;
}

static ls_status take_batch(ls_trainer *trainer) {
    trainer->batches++;
    trainer->is_unsettled = true;
    if (ends_step(trainer)) LS_CHECK(ls_trainer_take_step(trainer, trainer->progress.done));

    if (!ends_epoch(trainer)) return LS_OK;
    trainer->progress.epochs++;
    return ls_trainer_report_epoch(trainer);
}

/* Does what follows a batch: validation if it is due, and then the schedules, which may be watching it. As
 * in Lightning, validation counts batches, so it may fall between two batches of one step, before the
 * weights have moved. */
static ls_status settle_batch(ls_trainer *trainer) {
    if (validation_is_due(trainer, trainer->batches)) {
        LS_CHECK(judge(trainer));
        if (ls_trainer_is_interrupted(trainer)) return LS_OK;
        ls_trainer_check_early_stopping(trainer);
        if (!ends_epoch(trainer)) {
            ls_trainer_end_row(trainer, true);
            show_training(trainer);
        }
    }

    trainer->is_unsettled = false;
    if (ends_step(trainer)) LS_CHECK(ls_trainer_step_schedules(trainer, LS_EVERY_STEP, trainer->batches));
    return ends_epoch(trainer) ? ls_trainer_step_schedules(trainer, LS_EVERY_EPOCH, trainer->progress.epochs)
                               : LS_OK;
}

static ls_status save_if_due(ls_trainer *trainer) {
    ls_moment moment = {.stop_reason = trainer->progress.stop_reason};
    if (!trainer->is_unsettled) {
        moment.stepped = ends_step(trainer);
        moment.judged = validation_is_due(trainer, trainer->batches);
        moment.ends_epoch = ends_epoch(trainer);
        moment.is_overdue = moment.stepped && ls_engine_highest_vote(trainer->engine) == LS_VOTE_SAVE;
    }

    if (moment.stop_reason == LS_STOP_NONE && has_all_epochs(trainer))
        moment.stop_reason = LS_STOP_MAX_EPOCHS;
    return ls_trainer_save_if_due(trainer, moment);
}

/* The weights at which a limit stops the run are validated and may be the best, but that moves neither the
 * schedules nor early stopping. */
static ls_status end_epoch(ls_trainer *trainer) {
    ls_progress *progress = &trainer->progress;
    if (!ends_epoch(trainer)) {
        progress->epochs++;
        LS_CHECK(ls_trainer_report_epoch(trainer));
    }

    if (progress->stop_reason != LS_STOP_NONE && trainer->monitors.judged_steps != progress->steps)
        LS_CHECK(judge(trainer));
    if (ls_trainer_is_interrupted(trainer)) return LS_OK;

    ls_trainer_end_row(trainer, true);
    check_epoch_limit(trainer);
    ls_trainer_emit(trainer, LS_EVENT_EPOCH_END);
    return LS_OK;
}

/* Runs the epoch to its end, from wherever in it the trainer stands. */
static ls_status finish_epoch(ls_trainer *trainer) {
    ls_sampler_begin_epoch(&trainer->sampler, trainer->progress.epoch);
    show_training(trainer);

    while (trainer->is_unsettled || (!ends_epoch(trainer) && trainer->progress.stop_reason == LS_STOP_NONE)) {
        if (!trainer->is_unsettled) LS_CHECK(take_batch(trainer));
        LS_CHECK(settle_batch(trainer));
        LS_CHECK(save_if_due(trainer));
        if (ls_trainer_is_interrupted(trainer)) return LS_OK;
    }
    return end_epoch(trainer);
}

static ls_status train_epoch(ls_trainer *trainer) {
    ls_progress *progress = &trainer->progress;
    progress->epoch = progress->epochs;
    progress->validated = progress->is_best = false;
    trainer->batches = 0;
    ls_trainer_note_rates(trainer, LS_EVERY_EPOCH, true);
    return finish_epoch(trainer);
}

/* Goes on with the epoch in which a checkpoint was saved. This launch's limits are applied to the saved
 * state, in the order in which the run met them. */
static ls_status take_up_epoch(ls_trainer *trainer) {
    ls_values *values = &trainer->values;
    memcpy(values->entries, trainer->saving.resumed_values, values->count * sizeof *values->entries);

    ls_trainer_check_limits(trainer, was_out_of_time(trainer));
    ls_trainer_apply_early_stopping(trainer);
    if (!ends_epoch(trainer)) check_epoch_limit(trainer);
    return finish_epoch(trainer);
}

static ls_status run_epochs(ls_trainer *trainer) {
    if (trainer->saving.is_resumed) {
        LS_CHECK(take_up_epoch(trainer));
    } else {
        LS_CHECK(ls_trainer_try_validation(trainer));
        check_epoch_limit(trainer);
        ls_trainer_check_limits(trainer, false);
    }

    while (trainer->progress.stop_reason == LS_STOP_NONE)
        LS_CHECK(train_epoch(trainer));
    return LS_OK;
}

static ls_status train(ls_trainer *trainer) {
    if (trainer->sampler.samples == 0) return ls_fail(LS_ERR_INPUT, "there are no samples to train on");
    trainer->began = ls_now() - trainer->saving.resumed_seconds;
    if (!ls_trainer_is_interrupted(trainer)) LS_CHECK(run_epochs(trainer));

    if (trainer->runner->end_fit) LS_CHECK(trainer->runner->end_fit(trainer));
    LS_CHECK(ls_engine_use_weights(trainer->engine, LS_WEIGHTS_BEST));
    if (trainer->pending == LS_OK) trainer->pending = ls_engine_check_weights(trainer->engine);
    return LS_OK;
}

static ls_status evaluate(ls_trainer *trainer, ls_stage stage) {
    if (ls_trainer_is_interrupted(trainer)) return LS_OK;

    /* Before fitting, a resumed network has the running statistics of its latest weights. */
    const bool swaps = trainer->runner->swap_best && trainer->progress.has_best && !trainer->has_fitted;
    if (swaps) trainer->runner->swap_best(trainer);
    const ls_status status = ls_trainer_evaluate(trainer, stage, LS_WEIGHTS_BEST);
    if (swaps) trainer->runner->swap_best(trainer);
    LS_CHECK(status);

    const size_t sets = stage == LS_STAGE_TEST ? trainer->model.test_sets : trainer->model.validation_sets;
    ls_trainer_end_row(trainer, sets > 0 && !ls_trainer_is_interrupted(trainer));
    return LS_OK;
}

static ls_status begin_files(ls_trainer *trainer) {
    if (ls_trainer_is_interrupted(trainer)) return LS_OK;
    if (trainer->fitting) LS_CHECK(ls_trainer_begin_saving(trainer));
    return ls_trainer_begin_logs(trainer);
}

static ls_status run_stage(ls_trainer *trainer, ls_stage stage) {
    if (trainer->has_failed) return ls_fail(LS_ERR_ARG, "the trainer cannot go on after a stage has failed");

    const fenv_t modes = ls_float_modes_enter();
    trainer->has_run = true;
    trainer->fitting = stage == LS_STAGE_TRAIN;

    ls_status status;
    LS_TRY(ls_trainer_ask_for_signals(trainer));
    LS_TRY(ls_world_agree(trainer->world, begin_files(trainer)));
    LS_TRY(trainer->fitting ? train(trainer) : evaluate(trainer, stage));
    LS_TRY(ls_world_agree(trainer->world, trainer->pending));
done:
    trainer->has_failed = status != LS_OK;
    ls_float_modes_leave(&modes);
    return status;
}

ls_status ls_trainer_fit(ls_trainer *trainer) {
    if (trainer->has_fitted) return ls_fail(LS_ERR_ARG, "ls_trainer_fit() has been called already");
    trainer->has_fitted = true;
    return run_stage(trainer, LS_STAGE_TRAIN);
}

ls_status ls_trainer_validate(ls_trainer *trainer) {
    return run_stage(trainer, LS_STAGE_VALIDATE);
}

ls_status ls_trainer_test(ls_trainer *trainer) {
    return run_stage(trainer, LS_STAGE_TEST);
}
