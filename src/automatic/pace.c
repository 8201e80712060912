#include "automatic/pace.h"

#include <unistd.h>

#include "base/clock.h"
#include "run/optimizers.h"

/* The first steps fill caches and touch memory, so the timing starts at the last step that ends before
 * `warm_from`. */
typedef struct {
    double warm_from;
    double first_time, last_time;
    size_t first_step, last_step;
} stopwatch;

static ls_status time_step(void *context, ls_event event, const ls_progress *progress) {
    stopwatch *watch = context;
    if (event != LS_EVENT_STEP_END) return LS_OK;
    watch->last_time = ls_now();
    watch->last_step = progress->steps;
    if (watch->last_time < watch->warm_from) {
        watch->first_time = watch->last_time;
        watch->first_step = watch->last_step;
    }
    return LS_OK;
}

/* The run's own trainer would write logs and validate. */
static ls_status replace_trainer(ls_run *run, double seconds, stopwatch *watch) {
    ls_trainer_model model = *ls_fit_trainer_model(run->fit);
    model.validation_sets = model.test_sets = 0;
    ls_trainer_options options = run->plan->training;
    options.max_epochs = options.max_steps = LS_UNLIMITED;
    options.max_seconds = seconds;
    options.validate_every_n_epochs = 1;
    options.skip_non_finite = true;
    options.observe = time_step;
    options.observer_context = watch;

    ls_trainer_destroy(run->trainer);
    LS_CHECK(ls_trainer_create(run->engine, &model, &options, &run->trainer));
    LS_CHECK(ls_trainer_pool_units(run->trainer));
    return run->plan->schedule.monitor
               ? LS_OK
               : ls_world_agree(run->world, ls_add_schedules(run->plan, run->trainer));
}

ls_status ls_measure_pace(ls_world *world, const ls_run_request *request, double seconds, ls_pace *pace) {
    ls_run_request dry = *request;
    dry.is_dry = dry.fresh = true;
    /* The run may be a resumed one, whose labels are never refused. */
    dry.trusts_labels = !request->fresh && access(request->folder, F_OK) == 0;
    dry.observe = NULL;

    const double began = ls_now();
    ls_status status;
    ls_run run;
    stopwatch watch = {0};
    LS_TRY(ls_run_prepare(world, &dry, &run));
    LS_TRY(replace_trainer(&run, seconds, &watch));

    watch.first_time = ls_now();
    watch.warm_from = watch.first_time + seconds / 4;
    pace->setup_seconds = watch.first_time - began;
    LS_TRY(ls_trainer_fit(run.trainer));

    pace->was_stopped = ls_run_was_stopped(&run);
    pace->step_seconds =
        (watch.last_time - watch.first_time) / (double)ls_max_size(watch.last_step - watch.first_step, 1);
    status = ls_world_broadcast(world, pace, sizeof *pace, 0);
done:
    ls_run_release(&run);
    return status;
}
