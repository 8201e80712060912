/* The runner that gives each of the rank's devices all its units at once. Every device has its work before
 * the first is waited for, so one thread can keep several busy. */
#include "base/team.h"
#include "engine/step/engine.h"
#include "engine/trainer/rounds.h"
#include "engine/trainer/runner.h"

enum { FIRST_UNITS_AT_ONCE = 16, MOST_UNITS_AT_ONCE = 1024 };

static ls_status start(ls_trainer *trainer) {
    trainer->units_at_once = FIRST_UNITS_AT_ONCE;
    return LS_OK;
}

/* Worker w drives the devices w, w + drivers, and so on. */
static size_t driver_count(const ls_trainer *trainer) {
    return ls_max_size(1, ls_min_size(trainer->threads, trainer->hands.count));
}

static ls_unit_list *list_of(const ls_trainer *trainer, size_t device, bool is_next) {
    return is_next ? &trainer->device_work[device].next : &trainer->device_work[device].now;
}

static ls_status sort_units(const ls_workload *workload, size_t count, bool are_next) {
    const ls_trainer *trainer = workload->trainer;
    for (size_t d = 0; d < trainer->hands.count; d++)
        list_of(trainer, d, are_next)->count = 0;

    for (size_t member = 0; member < trainer->model.members; member++)
        for (size_t u = 0; u < count; u++) {
            if (workload->units[u].member != member) continue;
            const size_t device = workload->units[u].hand;
            ls_unit_list *list = list_of(trainer, device, are_next);
            LS_CHECK(LS_RESERVE(list->units, list->capacity, list->count + 1));
            list->units[list->count++] = ls_workload_unit(workload, u, device % driver_count(trainer));
        }
    return LS_OK;
}

static void note(ls_device_work *work, ls_status status) {
    work->status = status;
    if (status != LS_OK) snprintf(work->message, sizeof work->message, "%s", ls_last_error());
}

static ls_status queue_units(void *context, size_t driver, size_t worker) {
    (void)worker;
    const ls_workload *workload = context;
    const ls_trainer *trainer = workload->trainer;
    const ls_device_model *model = &trainer->engine->devices.model;
    for (size_t d = driver; d < model->device_count; d += driver_count(trainer)) {
        ls_device_work *work = &trainer->device_work[d];
        note(work, workload->stage == LS_STAGE_TRAIN
                       ? ls_engine_queue_units(trainer->engine, d, work->now.units, work->now.count)
                       : model->run_units(model->context, d, work->now.units, work->now.count));
        ls_device_flush(model->devices[d]);
    }
    return LS_OK;
}

static ls_status announce_units(void *context, size_t driver, size_t worker) {
    (void)worker;
    const ls_trainer *trainer = context;
    const ls_device_model *model = &trainer->engine->devices.model;
    for (size_t d = driver; d < model->device_count; d += driver_count(trainer)) {
        const ls_device_work *work = &trainer->device_work[d];
        if (work->status == LS_OK) model->expect_units(model->context, d, work->next.units, work->next.count);
    }
    return LS_OK;
}

/* Tells the model which units the next step has. The devices have their own copy of this step's, so the
 * workload's list can be dealt anew. */
static ls_status look_ahead(ls_workload workload) {
    ls_trainer *trainer = workload.trainer;
    const size_t index = trainer->progress.done + 1;
    if (workload.stage != LS_STAGE_TRAIN || index >= trainer->sampler.steps) return LS_OK;

    const ls_step next = ls_sampler_step(&trainer->sampler, index);
    workload.samples = next.samples;
    LS_CHECK(
        sort_units(&workload, ls_workload_deal(&workload, next.batch_starts, next.batch_count, 1), true));
    return ls_team_run(trainer->threads, driver_count(trainer), announce_units, trainer);
}

static ls_status finish_on(const ls_workload *workload, size_t device) {
    ls_engine *engine = workload->trainer->engine;
    const ls_device_model *model = &engine->devices.model;
    const ls_device_work *work = &workload->trainer->device_work[device];
    LS_CHECK(ls_device_wait(model->devices[device]));
    if (work->status != LS_OK) return ls_raise(work->status, work->message);

    LS_CHECK(model->finish_units(model->context, device, work->now.units, work->now.count));
    if (workload->stage != LS_STAGE_TRAIN) return LS_OK;

    size_t unit = SIZE_MAX;
    const ls_status status = ls_engine_check_device_terms(engine, device, &unit);
    return unit < work->now.count ? ls_workload_blame(workload, &work->now.units[unit], status) : status;
}

static ls_status finish_units(void *context, size_t driver, size_t worker) {
    (void)worker;
    const ls_workload *workload = context;
    const ls_trainer *trainer = workload->trainer;
    for (size_t d = driver; d < trainer->hands.count; d += driver_count(trainer))
        note(&trainer->device_work[d], finish_on(workload, d));
    return LS_OK;
}

/* The first failure among the devices. A numeric one, for which a step may be skipped, must not hide a
 * graver one. */
static ls_status outcome(const ls_trainer *trainer) {
    const ls_device_work *worst = trainer->device_work;
    for (const ls_device_work *work = worst; work < trainer->device_work + trainer->hands.count; work++)
        if (work->status != LS_OK &&
            (worst->status == LS_OK || (worst->status == LS_ERR_NUMERIC && work->status != LS_ERR_NUMERIC)))
            worst = work;
    return worst->status == LS_OK ? LS_OK : ls_raise(worst->status, worst->message);
}

/* Spare threads may help to queue the units, but are left out of the wait, through which they would spin. */
static ls_status run_units(ls_workload workload, size_t count) {
    const ls_trainer *trainer = workload.trainer;
    const size_t drivers = driver_count(trainer);

    LS_CHECK(sort_units(&workload, count, false));
    LS_CHECK(ls_team_run(trainer->threads, drivers, queue_units, &workload));
    const ls_status looked = look_ahead(workload);

    LS_CHECK(ls_team_run(drivers, drivers, finish_units, &workload));
    LS_CHECK(looked);
    return outcome(trainer);
}

static ls_status run_step(ls_workload workload, const ls_step *step, ls_status begun) {
    ls_trainer *trainer = workload.trainer;
    LS_CHECK(begun);
    ls_trainer_emit(trainer, LS_EVENT_BEFORE_BACKWARD);
    LS_CHECK(trainer->pending);
    LS_CHECK(ls_engine_ready_devices(trainer->engine));
    return run_units(workload, ls_workload_deal(&workload, step->batch_starts, step->batch_count, 1));
}

static ls_status run_set(ls_workload workload, size_t samples) {
    return ls_run_in_rounds(workload, samples,
                            (ls_pace){workload.trainer->hands.count, MOST_UNITS_AT_ONCE, run_units});
}

const ls_runner ls_device_runner = {.start = start, .run_step = run_step, .run_set = run_set};
