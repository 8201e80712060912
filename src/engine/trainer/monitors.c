/* What watches the named values: the schedule, early stopping and the best model. The values are the same on
 * every rank, so each decides alone and all decide alike. */
#include "engine/optim/goal.h"
#include "engine/options.h"
#include "engine/trainer/runner.h"

ls_status ls_trainer_watch(ls_trainer *trainer, const char *name, const char *user, size_t *monitor) {
    if (trainer->has_fitted) return ls_fail(LS_ERR_ARG, "%s must be set before ls_trainer_fit()", user);
    LS_CHECK(ls_values_require(&trainer->values, trainer->fit_names, name, user, monitor));
    /* An epoch's report has the learning rates too, so watching one of those needs no report of each step. */
    trainer->monitors.watch_steps |= *monitor >= trainer->rate_names && *monitor < trainer->step_names;
    return LS_OK;
}

static ls_status check_scheduling(const ls_trainer *trainer, const ls_scheduling *added) {
    if (trainer->has_fitted) return ls_fail(LS_ERR_ARG, "a schedule must be set before ls_trainer_fit()");
    if (added->interval != LS_EVERY_EPOCH && added->interval != LS_EVERY_STEP)
        return ls_fail(LS_ERR_ARG, "%d is no ls_interval", (int)added->interval);
    return ls_option_positive("the schedule's frequency", (double)added->frequency);
}

ls_status ls_trainer_add_schedule(ls_trainer *trainer, size_t optimizer, const ls_schedule_options *options,
                                  const char *monitor, ls_interval interval, size_t frequency) {
    ls_scheduling added = {.frequency = frequency, .interval = interval};
    LS_CHECK(check_scheduling(trainer, &added));
    if (optimizer >= trainer->rate_names)
        return ls_fail(LS_ERR_ARG, "there is no optimizer %zu among %zu", optimizer, trainer->rate_names);
    ls_scheduling *place = &trainer->monitors.schedules[optimizer];
    if (place->rule) return ls_fail(LS_ERR_ARG, "optimizer %zu has a schedule already", optimizer);

    added.monitors = !options || options->kind == LS_SCHEDULE_PLATEAU;
    if (added.monitors)
        LS_CHECK(ls_trainer_watch(trainer, monitor, "the learning-rate schedule", &added.monitor));
    else if (monitor)
        return ls_fail(LS_ERR_ARG, "only a plateau schedule can monitor '%s'", monitor);
    LS_CHECK(ls_schedule_create(trainer->engine, optimizer, options, &added.rule));
    *place = added;
    return LS_OK;
}

ls_status ls_trainer_step_schedules(ls_trainer *trainer, ls_interval interval, size_t count) {
    for (size_t optimizer = 0; optimizer < trainer->rate_names; optimizer++) {
        const ls_scheduling *schedule = &trainer->monitors.schedules[optimizer];
        if (!schedule->rule || schedule->interval != interval || count % schedule->frequency != 0) continue;
        const ls_value *monitored = &trainer->values.entries[schedule->monitor];
        if (!schedule->monitors || monitored->known)
            LS_CHECK(ls_schedule_step(schedule->rule, monitored->value));
    }
    return LS_OK;
}

ls_status ls_trainer_track_best(ls_trainer *trainer, const char *monitor, ls_goal goal) {
    LS_CHECK(ls_goal_check(goal));
    size_t index;
    LS_CHECK(ls_trainer_watch(trainer, monitor, "best-model tracking", &index));
    trainer->monitors.best = (ls_tracking){true, index, goal};
    return LS_OK;
}

ls_status ls_trainer_check_best(ls_trainer *trainer) {
    const ls_tracking *best = &trainer->monitors.best;
    ls_progress *progress = &trainer->progress;
    if (!best->tracked || (progress->epoch + 1) % trainer->options.best_every_n_epochs != 0) return LS_OK;

    const ls_value *monitored = &trainer->values.entries[best->monitor];
    const double to_beat = progress->has_best ? progress->best_value : ls_goal_worst(best->goal);
    if (!monitored->known || !ls_goal_prefers(best->goal, monitored->value, to_beat, 0)) return LS_OK;

    progress->is_best = progress->has_best = true;
    progress->best_epoch = progress->epoch;
    progress->best_value = monitored->value;
    if (trainer->runner->keep_best) trainer->runner->keep_best(trainer);
    return ls_engine_keep_best(trainer->engine);
}

ls_status ls_trainer_add_early_stopping(ls_trainer *trainer, const ls_early_stopping_options *options) {
    ls_monitors *monitors = &trainer->monitors;
    ls_stopper stopper = {.options = LS_EARLY_STOPPING_DEFAULTS};
    LS_CHECK(ls_options_read(&stopper.options, options, "ls_early_stopping_options"));
    LS_CHECK(ls_goal_check(stopper.options.goal));
    LS_CHECK(ls_option_not_negative("early stopping's min_delta", stopper.options.min_delta));
    LS_CHECK(ls_trainer_watch(trainer, stopper.options.monitor, "early stopping", &stopper.monitor));

    LS_CHECK(LS_RESERVE(monitors->stoppers, monitors->stopper_capacity, monitors->stopper_count + 1));
    stopper.options.monitor = ls_values_name(&trainer->values, stopper.monitor);
    stopper.best = ls_goal_worst(stopper.options.goal);
    monitors->stoppers[monitors->stopper_count++] = stopper;
    return LS_OK;
}

/* Whether a stopper calls for a stop. That depends only on the saved state and on this launch's options,
 * so a run that is resumed with more patience goes on. */
static ls_stop_reason verdict(const ls_stopper *stopper) {
    const ls_early_stopping_options *rule = &stopper->options;
    const double value = stopper->latest;
    if (stopper->checks == 0) return LS_STOP_NONE;
    if (rule->check_finite && !isfinite(value)) return LS_STOP_NOT_FINITE;
    if (rule->has_stopping_threshold && ls_goal_prefers(rule->goal, value, rule->stopping_threshold, 0))
        return LS_STOP_THRESHOLD;
    if (rule->has_divergence_threshold && ls_goal_prefers(rule->goal, rule->divergence_threshold, value, 0))
        return LS_STOP_DIVERGED;
    return stopper->waited > 0 && stopper->waited >= rule->patience ? LS_STOP_PATIENCE : LS_STOP_NONE;
}

static void apply_stopper(ls_trainer *trainer, const ls_stopper *stopper) {
    const ls_early_stopping_options *rule = &stopper->options;
    const ls_stop_reason reason = verdict(stopper);
    if (reason == LS_STOP_NOT_FINITE)
        ls_trainer_stop(trainer, reason, "%s is not finite", rule->monitor);
    else if (reason == LS_STOP_THRESHOLD)
        ls_trainer_stop(trainer, reason, "%s = %g has passed the stopping threshold %g", rule->monitor,
                        stopper->latest, rule->stopping_threshold);
    else if (reason == LS_STOP_DIVERGED)
        ls_trainer_stop(trainer, reason, "%s = %g has passed the divergence threshold %g", rule->monitor,
                        stopper->latest, rule->divergence_threshold);
    else if (reason == LS_STOP_PATIENCE)
        ls_trainer_stop(trainer, reason, "%s has not improved on %g in %zu check%s", rule->monitor,
                        stopper->best, stopper->waited, stopper->waited == 1 ? "" : "s");
}

void ls_trainer_apply_early_stopping(ls_trainer *trainer) {
    for (size_t i = 0; i < trainer->monitors.stopper_count; i++)
        apply_stopper(trainer, &trainer->monitors.stoppers[i]);
}

bool ls_trainer_stops_early(const ls_trainer *trainer) {
    for (size_t i = 0; i < trainer->monitors.stopper_count; i++)
        if (verdict(&trainer->monitors.stoppers[i]) != LS_STOP_NONE) return true;
    return false;
}

void ls_trainer_check_early_stopping(ls_trainer *trainer) {
    for (size_t i = 0; i < trainer->monitors.stopper_count; i++) {
        ls_stopper *stopper = &trainer->monitors.stoppers[i];
        const ls_value *monitored = &trainer->values.entries[stopper->monitor];
        if (!monitored->known) continue;

        stopper->checks++;
        stopper->latest = monitored->value;
        const bool improves = ls_goal_prefers(stopper->options.goal, stopper->latest, stopper->best,
                                              stopper->options.min_delta);
        if (improves) stopper->best = stopper->latest;
        stopper->waited = improves ? 0 : stopper->waited + 1;
    }
    ls_trainer_apply_early_stopping(trainer);
}
