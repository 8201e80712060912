/* What watches the named values: the schedule, early stopping and the best model. The values are the same on
 * every rank, so each decides alone and all decide alike. */
#include "engine/optim/goal.h"
#include "engine/options.h"
#include "engine/train/trainer.h"

static ls_status watch(ls_trainer *trainer, const char *name, const char *user, size_t *monitor) {
    if (trainer->has_fitted) return ls_fail(LS_ERR_ARG, "%s must be set before ls_trainer_fit()", user);
    LS_CHECK(ls_values_require(&trainer->values, trainer->fit_names, name, user, monitor));
    /* The first value is the learning rate, which an epoch's report has too. */
    trainer->monitors.watch_steps |= *monitor > 0 && *monitor < trainer->step_names;
    return LS_OK;
}

ls_status ls_trainer_set_schedule(ls_trainer *trainer, ls_schedule *schedule, const char *monitor,
                                  ls_interval interval, size_t frequency) {
    if (interval != LS_EVERY_EPOCH && interval != LS_EVERY_STEP)
        return ls_fail(LS_ERR_ARG, "%d is no ls_interval", (int)interval);
    LS_CHECK(ls_option_positive("the schedule's frequency", (double)frequency));
    size_t index;
    LS_CHECK(watch(trainer, monitor, "the learning-rate schedule", &index));
    trainer->monitors.schedule = (ls_scheduling){schedule, index, frequency, interval};
    return LS_OK;
}

ls_status ls_trainer_step_schedule(ls_trainer *trainer, ls_interval interval, size_t count) {
    const ls_scheduling *schedule = &trainer->monitors.schedule;
    if (!schedule->rule || schedule->interval != interval || count % schedule->frequency != 0) return LS_OK;
    const ls_value *monitored = &trainer->values.entries[schedule->monitor];
    if (!monitored->known) return LS_OK;
    const double rate =
        ls_schedule_step(schedule->rule, ls_engine_learning_rate(trainer->engine, 0), monitored->value);
    return ls_engine_set_learning_rate(trainer->engine, 0, rate);
}

ls_status ls_trainer_track_best(ls_trainer *trainer, const char *monitor, ls_goal goal) {
    LS_CHECK(ls_goal_check(goal));
    size_t index;
    LS_CHECK(watch(trainer, monitor, "best-model tracking", &index));
    trainer->monitors.best = (ls_tracking){true, index, goal};
    return LS_OK;
}

ls_status ls_trainer_check_best(ls_trainer *trainer) {
    const ls_tracking *best = &trainer->monitors.best;
    if (!best->tracked) return LS_OK;
    ls_progress *progress = &trainer->progress;
    const ls_value *monitored = &trainer->values.entries[best->monitor];
    const double to_beat = progress->has_best ? progress->best_value : ls_goal_worst(best->goal);
    if (!monitored->known || !ls_goal_prefers(best->goal, monitored->value, to_beat, 0)) return LS_OK;
    progress->is_best = progress->has_best = true;
    progress->best_epoch = progress->epoch;
    progress->best_value = monitored->value;
    return ls_engine_keep_best(trainer->engine);
}

ls_status ls_trainer_add_early_stopping(ls_trainer *trainer, const ls_early_stopping_options *options) {
    ls_monitors *monitors = &trainer->monitors;
    ls_stopper stopper = {.options = LS_EARLY_STOPPING_DEFAULTS};
    LS_CHECK(ls_options_read(&stopper.options, options, "ls_early_stopping_options"));
    LS_CHECK(ls_goal_check(stopper.options.goal));
    LS_CHECK(ls_option_not_negative("early stopping's min_delta", stopper.options.min_delta));
    LS_CHECK(watch(trainer, stopper.options.monitor, "early stopping", &stopper.monitor));
    LS_CHECK(LS_RESERVE(monitors->stoppers, monitors->stopper_capacity, monitors->stopper_count + 1));
    stopper.options.monitor = ls_values_name(&trainer->values, stopper.monitor);
    stopper.best = ls_goal_worst(stopper.options.goal);
    monitors->stoppers[monitors->stopper_count++] = stopper;
    return LS_OK;
}

static void check_stopper(ls_trainer *trainer, ls_stopper *stopper, double value) {
    const ls_early_stopping_options *rule = &stopper->options;
    if (rule->check_finite && !isfinite(value)) {
        ls_trainer_stop(trainer, LS_STOP_NOT_FINITE, "%s is not finite", rule->monitor);
    } else if (rule->has_stopping_threshold &&
               ls_goal_prefers(rule->goal, value, rule->stopping_threshold, 0)) {
        ls_trainer_stop(trainer, LS_STOP_THRESHOLD, "%s = %g has passed the stopping threshold %g",
                        rule->monitor, value, rule->stopping_threshold);
    } else if (rule->has_divergence_threshold &&
               ls_goal_prefers(rule->goal, rule->divergence_threshold, value, 0)) {
        ls_trainer_stop(trainer, LS_STOP_DIVERGED, "%s = %g has passed the divergence threshold %g",
                        rule->monitor, value, rule->divergence_threshold);
    } else if (ls_goal_prefers(rule->goal, value, stopper->best, rule->min_delta)) {
        stopper->best = value;
        stopper->waited = 0;
    } else if (++stopper->waited >= rule->patience) {
        ls_trainer_stop(trainer, LS_STOP_PATIENCE, "%s has not improved on %g in %zu check%s", rule->monitor,
                        stopper->best, stopper->waited, stopper->waited == 1 ? "" : "s");
    }
}

void ls_trainer_check_early_stopping(ls_trainer *trainer) {
    for (size_t i = 0; i < trainer->monitors.stopper_count; i++) {
        ls_stopper *stopper = &trainer->monitors.stoppers[i];
        const ls_value *monitored = &trainer->values.entries[stopper->monitor];
        if (monitored->known) check_stopper(trainer, stopper, monitored->value);
    }
}
