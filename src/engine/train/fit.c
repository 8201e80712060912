/* The stages. Every branch around a collective rests on what all ranks know alike. */
#include "base/clock.h"
#include "base/team.h"
#include "engine/train/engine.h"
#include "engine/train/layers/network.h"

enum { OUT_OF_TIME = 1 }; /* a vote */

static void check_step_limits(ls_trainer *trainer) {
    const ls_trainer_options *options = &trainer->options;
    if (trainer->progress.steps >= options->max_steps)
        ls_trainer_stop(trainer, LS_STOP_MAX_STEPS, "reached max_steps = %zu", options->max_steps);
    if (ls_engine_highest_vote(trainer->engine) == OUT_OF_TIME)
        ls_trainer_stop(trainer, LS_STOP_MAX_TIME, "reached max_time = %g s", options->max_seconds);
}

static void check_epoch_limit(ls_trainer *trainer) {
    if (trainer->progress.epochs >= trainer->options.max_epochs)
        ls_trainer_stop(trainer, LS_STOP_MAX_EPOCHS, "reached max_epochs = %zu", trainer->options.max_epochs);
}

static ls_status move_weights(ls_trainer *trainer, const ls_step *step, bool reported) {
    LS_CHECK(ls_engine_begin_step(trainer->engine));
    const ls_status mine = ls_trainer_run_step(trainer, step, reported);
    if (trainer->options.max_seconds >= 0 && ls_now() - trainer->began >= trainer->options.max_seconds)
        ls_engine_vote(trainer->engine, OUT_OF_TIME);
    const ls_status status = ls_engine_reduce(trainer->engine, mine);
    if (status == LS_ERR_NUMERIC)
        return ls_fail_within(status, "epoch %zu, step %zu", step->epoch, trainer->progress.steps + 1);
    LS_CHECK(status);
    ls_trainer_emit(trainer, LS_EVENT_AFTER_BACKWARD);
    return ls_engine_update(trainer->engine);
}

static void add_step_costs(ls_progress *progress, ls_flow *flow) {
    ls_stopwatch_switch(&flow->watch, LS_COMPUTING);
    progress->timed_steps++;
    progress->compute_seconds += flow->watch.seconds[LS_COMPUTING];
    progress->sync_seconds += flow->watch.seconds[LS_SYNCING];
    progress->optimizer_seconds += flow->watch.seconds[LS_OPTIMIZING];
    progress->waiting_seconds += flow->watch.seconds[LS_WAITING];
    progress->gradient_bytes += (double)flow->gradient_bytes;
}

static ls_status train_step(ls_trainer *trainer, size_t index) {
    ls_progress *progress = &trainer->progress;
    const size_t log_every = trainer->options.log_every_n_steps;
    const bool logged = log_every > 0 && (progress->steps + 1) % log_every == 0;
    const bool reported = logged || trainer->monitors.watch_steps;
    const double began = ls_now();
    trainer->engine->flow.watch = (ls_stopwatch){.activity = LS_COMPUTING, .since = began};

    ls_step step = ls_sampler_step(&trainer->sampler, index);
    step.steps = progress->steps;
    ls_trainer_note_rates(trainer, LS_EVERY_STEP, logged);
    LS_CHECK(move_weights(trainer, &step, reported));
    progress->steps++;
    progress->done = index + 1;
    progress->train_samples += step.batch_starts[step.batch_count];
    if (reported) {
        LS_CHECK(ls_trainer_report_step(trainer));
        ls_trainer_end_row(trainer, logged);
    }
    add_step_costs(progress, &trainer->engine->flow);
    progress->train_seconds += trainer->engine->flow.watch.since - began;

    check_step_limits(trainer);
    ls_trainer_emit(trainer, LS_EVENT_STEP_END);
    return LS_OK;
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

/* Validates, if there is a set, and keeps the weights if they are the best. */
static ls_status judge(ls_trainer *trainer) {
    trainer->monitors.judged_steps = trainer->progress.steps;
    if (trainer->model.validation_sets > 0) {
        LS_CHECK(ls_trainer_evaluate(trainer, LS_STAGE_VALIDATE, LS_WEIGHTS_AVERAGED));
        trainer->progress.validated = true;
    }
    return ls_trainer_check_best(trainer);
}

static ls_status validate_within_epoch(ls_trainer *trainer) {
    ls_progress *progress = &trainer->progress;
    const size_t done = progress->done;
    LS_CHECK(judge(trainer));
    ls_trainer_check_early_stopping(trainer);
    ls_trainer_end_row(trainer, true);
    progress->stage = LS_STAGE_TRAIN;
    progress->set = 0;
    progress->done = done;
    progress->total = trainer->sampler.steps;
    return LS_OK;
}

/* The weights at which a limit stops the run are validated and may be the best, but that moves neither the
 * schedules nor early stopping: they stay as a longer run would have them. */
static ls_status end_epoch(ls_trainer *trainer, bool whole) {
    ls_progress *progress = &trainer->progress;
    progress->epochs++;
    LS_CHECK(ls_trainer_report_epoch(trainer));
    if (whole && validation_is_due(trainer, trainer->sampler.batches)) {
        LS_CHECK(judge(trainer));
        ls_trainer_check_early_stopping(trainer);
    }
    if (whole) {
        LS_CHECK(ls_trainer_step_schedules(trainer, LS_EVERY_STEP, trainer->sampler.batches));
        LS_CHECK(ls_trainer_step_schedules(trainer, LS_EVERY_EPOCH, progress->epochs));
    }
    if (progress->stop_reason != LS_STOP_NONE && trainer->monitors.judged_steps != progress->steps)
        LS_CHECK(judge(trainer));
    ls_trainer_end_row(trainer, true);
    check_epoch_limit(trainer);
    ls_trainer_emit(trainer, LS_EVENT_EPOCH_END);
    return LS_OK;
}

/* As in Lightning, validation counts batches, and so may fall between two of one step, whose weights have yet
 * to move. It comes before the schedules, which may be watching it. */
static ls_status train_epoch(ls_trainer *trainer) {
    ls_progress *progress = &trainer->progress;
    progress->stage = LS_STAGE_TRAIN;
    progress->set = 0;
    progress->epoch = progress->epochs;
    progress->done = 0;
    progress->total = trainer->sampler.steps;
    progress->validated = progress->is_best = false;
    ls_sampler_begin_epoch(&trainer->sampler, progress->epoch);
    ls_trainer_note_rates(trainer, LS_EVERY_EPOCH, true);
    for (size_t batches = 1; batches < trainer->sampler.batches; batches++) {
        const bool ends_step = batches % trainer->options.accumulation == 0;
        if (ends_step) LS_CHECK(train_step(trainer, progress->done));
        if (validation_is_due(trainer, batches)) LS_CHECK(validate_within_epoch(trainer));
        if (ends_step) LS_CHECK(ls_trainer_step_schedules(trainer, LS_EVERY_STEP, batches));
        if (progress->stop_reason != LS_STOP_NONE) return end_epoch(trainer, false);
    }
    LS_CHECK(train_step(trainer, progress->done));
    return end_epoch(trainer, true);
}

static ls_status train(ls_trainer *trainer) {
    if (trainer->sampler.samples == 0) return ls_fail(LS_ERR_INPUT, "there are no samples to train on");
    trainer->began = ls_now();
    LS_CHECK(ls_trainer_try_validation(trainer));
    check_epoch_limit(trainer);
    check_step_limits(trainer);
    while (trainer->progress.stop_reason == LS_STOP_NONE)
        LS_CHECK(train_epoch(trainer));
    if (trainer->model.network)
        LS_CHECK(ls_network_end_fit(trainer->model.network, trainer->progress.has_best));
    return ls_engine_use_weights(trainer->engine, LS_WEIGHTS_BEST);
}

static ls_status evaluate(ls_trainer *trainer, ls_stage stage) {
    LS_CHECK(ls_trainer_evaluate(trainer, stage, LS_WEIGHTS_BEST));
    ls_trainer_end_row(
        trainer, (stage == LS_STAGE_TEST ? trainer->model.test_sets : trainer->model.validation_sets) > 0);
    return LS_OK;
}

static ls_status run_stage(ls_trainer *trainer, ls_stage stage) {
    if (trainer->has_failed) return ls_fail(LS_ERR_ARG, "the trainer cannot go on after a stage has failed");
    const fenv_t modes = ls_float_modes_enter();
    trainer->fitting = stage == LS_STAGE_TRAIN;
    ls_status status = ls_trainer_begin_logs(trainer);
    LS_TRY(ls_world_agree(trainer->world, status));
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
