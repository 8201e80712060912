/* One step of the trainer, and the votes that ride on it. */
#include "base/clock.h"
#include "base/log.h"
#include "engine/step/engine.h"
#include "engine/trainer/pooling.h"
#include "engine/trainer/runner.h"
#include "engine/trainer/saving.h"
#include "lockstep/stop.h"

static void vote(ls_trainer *trainer) {
    const double limit = trainer->options.max_seconds;
    if (ls_trainer_save_is_overdue(trainer)) ls_engine_vote(trainer->engine, LS_VOTE_SAVE);
    if (limit >= 0 && ls_now() - trainer->began >= limit)
        ls_engine_vote(trainer->engine, LS_VOTE_OUT_OF_TIME);
    if (ls_stop_signal()) ls_engine_vote(trainer->engine, LS_VOTE_SIGNAL);
}

/* Collective. Skips a step that is not finite. Which units ran before the bad one depends on the launch,
 * so everything that they left behind is undone. */
static ls_status skip(ls_trainer *trainer, ls_status mine, const char *my_message) {
    ls_log(LS_LOG_WARNING, "%s; the step is skipped", ls_last_error());
    ls_engine_unpack_buffers(trainer->engine);

    for (size_t w = 0; w < trainer->threads; w++)
        ls_statistics_clear(trainer->tallies[w].of_report);
    trainer->progress.skipped_steps++;

    /* Another kind of failure may have been hidden behind a lower rank's. */
    const bool is_grave = mine != LS_OK && (mine != LS_ERR_NUMERIC || trainer->pending != LS_OK);
    return ls_world_agree(trainer->world, is_grave ? ls_raise(mine, my_message) : LS_OK);
}

static ls_status move_weights(ls_trainer *trainer, const ls_step *step, bool reported, bool *skipped) {
    const bool may_skip = trainer->options.skip_non_finite;
    LS_CHECK(ls_engine_open_step(trainer->engine, trainer->runner == &ls_device_runner));
    if (may_skip) ls_engine_pack_buffers(trainer->engine);

    const ls_status mine = ls_trainer_run_step(trainer, step, reported || may_skip);
    char my_message[LS_ERROR_CAPACITY];
    snprintf(my_message, sizeof my_message, "%s", mine == LS_OK ? "" : ls_last_error());
    vote(trainer);

    const ls_status status =
        ls_blame_first_pooled_unit(trainer, step, ls_engine_reduce(trainer->engine, mine), mine, my_message);
    if (status == LS_ERR_NUMERIC) ls_prefix_error("epoch %zu, step %zu", step->epoch, step->steps + 1);
    *skipped = status == LS_ERR_NUMERIC && may_skip;
    trainer->progress.failed_on_step = status == LS_ERR_NUMERIC && !may_skip;
    if (*skipped) return skip(trainer, mine, my_message);
    LS_CHECK(status);

    for (size_t w = 0; may_skip && !reported && w < trainer->threads; w++) {
        LS_CHECK(ls_statistics_merge(trainer->tallies[w].of_epoch, trainer->tallies[w].of_report));
        ls_statistics_clear(trainer->tallies[w].of_report);
    }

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

ls_status ls_trainer_take_step(ls_trainer *trainer, size_t index) {
    ls_progress *progress = &trainer->progress;
    const size_t log_every = trainer->options.log_every_n_steps;
    const bool logged = log_every > 0 && (progress->steps + 1) % log_every == 0;
    const bool reported = logged || trainer->monitors.watch_steps;
    const double began = ls_now();
    trainer->engine->flow.watch = (ls_stopwatch){.activity = LS_COMPUTING, .since = began};

    ls_step step = ls_sampler_step(&trainer->sampler, index);
    step.steps = progress->steps;
    ls_trainer_note_rates(trainer, LS_EVERY_STEP, logged);
    bool skipped;
    LS_CHECK(move_weights(trainer, &step, reported, &skipped));

    progress->steps++;
    progress->done = index + 1;
    progress->train_samples += step.batch_starts[step.batch_count];

    if (reported && !skipped) {
        LS_CHECK(ls_trainer_report_step(trainer));
        ls_trainer_end_row(trainer, logged);
    }

    add_step_costs(progress, &trainer->engine->flow);
    progress->train_seconds += trainer->engine->flow.watch.since - began;

    const uint8_t highest = ls_engine_highest_vote(trainer->engine);
    ls_trainer_check_limits(trainer, highest == LS_VOTE_OUT_OF_TIME);
    if (highest == LS_VOTE_SIGNAL) ls_trainer_interrupt(trainer);
    ls_trainer_emit(trainer, LS_EVENT_STEP_END);
    return LS_OK;
}
