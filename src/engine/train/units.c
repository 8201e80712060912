/* Cutting work into units, running them on the threads, and pooling their statistics. */
#include <math.h>

#include "base/team.h"
#include "engine/train/trainer.h"

enum { UNITS_BETWEEN_EVENTS = 32 }; /* for each thread; the threads wait for each other at an event */

typedef struct {
    const ls_trainer *trainer;
    ls_stage stage;
    size_t set;
    const size_t *samples;
    const ls_work *units;
    bool reported;
} job;

static double cost_of(const job *work, size_t first, size_t count) {
    const ls_trainer_model *model = &work->trainer->model;
    if (!model->cost) return (double)count;
    double cost = 0;
    for (size_t i = first; i < first + count; i++)
        cost += model->cost(model->context, work->stage, work->set, work->samples[i]);
    return fmax(cost, 0); /* which is 0 for a NaN too */
}

/* Cuts each batch into units, and returns how many of them are this rank's. */
static size_t deal_units(const job *work, const size_t *batch_starts, size_t batches) {
    const ls_trainer *trainer = work->trainer;
    size_t units = 0;
    for (size_t b = 0; b < batches; b++)
        for (size_t first = batch_starts[b], count; first < batch_starts[b + 1]; first += count) {
            count = ls_min_size(trainer->options.unit_samples, batch_starts[b + 1] - first);
            trainer->units[units++] = (ls_work){first, count, b, cost_of(work, first, count)};
        }
    return ls_deal(trainer->units, units, ls_world_rank(trainer->world), ls_world_size(trainer->world),
                   trainer->loads);
}

static ls_status name_samples(const ls_trainer_model *model, const ls_unit *unit, ls_status status) {
    static const char *const stages[] = {"training", "validation", "test"};
    char cause[LS_ERROR_CAPACITY], sample[LS_ERROR_CAPACITY] = "";
    snprintf(cause, sizeof cause, "%s", ls_last_error());
    if (model->describe)
        model->describe(model->context, unit->stage, unit->set, unit->samples[0], sample, sizeof sample);
    else if (unit->stage == LS_STAGE_TRAIN)
        snprintf(sample, sizeof sample, "training sample %zu", unit->samples[0]);
    else
        snprintf(sample, sizeof sample, "%s set %zu, sample %zu", stages[unit->stage], unit->set,
                 unit->samples[0]);
    if (unit->sample_count == 1) return ls_fail(status, "%s: %s", sample, cause);
    return ls_fail(status, "the unit of %zu samples that starts with %s: %s", unit->sample_count, sample,
                   cause);
}

static ls_status run_unit(void *context, size_t index, size_t worker) {
    const job *work = context;
    const ls_trainer *trainer = work->trainer;
    const ls_worker_tallies *tallies = &trainer->tallies[worker];
    const ls_unit unit = {.stage = work->stage,
                          .set = work->set,
                          .samples = work->samples + work->units[index].first,
                          .sample_count = work->units[index].count,
                          .batch = work->units[index].batch,
                          .worker = worker,
                          .engine = trainer->engine,
                          .statistics = work->reported ? tallies->of_report : tallies->of_epoch};
    const ls_status status = trainer->model.run_unit(trainer->model.context, &unit);
    return status == LS_OK ? LS_OK : name_samples(&trainer->model, &unit, status);
}

ls_status ls_trainer_run_step(ls_trainer *trainer, const ls_step *step, bool reported) {
    LS_CHECK(trainer->pending);
    if (trainer->model.begin_step) LS_CHECK(trainer->model.begin_step(trainer->model.context, step));
    job work = {trainer, LS_STAGE_TRAIN, 0, step->samples, trainer->units, reported};
    return ls_team_run(trainer->threads, deal_units(&work, step->batch_starts, step->batch_count), run_unit,
                       &work);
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

    const ls_tally tally = {.stage = stage, .set = set, .is_step = is_step, .statistics = trainer->pooled};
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

/* The whole set is dealt at once, so ranks meet only at its end. */
static ls_status evaluate_set(ls_trainer *trainer, ls_stage stage, size_t set, size_t samples) {
    job work = {trainer, stage, set, trainer->in_order, trainer->units, true};
    ls_progress *progress = &trainer->progress;
    progress->stage = stage;
    progress->set = set;
    progress->done = 0;
    progress->total = deal_units(&work, (size_t[]){0, samples}, 1);
    while (progress->done < progress->total && trainer->pending == LS_OK) {
        const size_t count =
            ls_min_size(UNITS_BETWEEN_EVENTS * trainer->threads, progress->total - progress->done);
        work.units = trainer->units + progress->done;
        trainer->pending = ls_team_run(trainer->threads, count, run_unit, &work);
        progress->done += count;
        ls_trainer_emit(trainer, LS_EVENT_EVALUATING);
    }
    return ls_world_agree(trainer->world, trainer->pending);
}

ls_status ls_trainer_evaluate(ls_trainer *trainer, ls_stage stage, ls_weights weights) {
    const ls_trainer_model *model = &trainer->model;
    const bool is_test = stage == LS_STAGE_TEST;
    LS_CHECK(ls_engine_use_weights(trainer->engine, weights));
    for (size_t set = 0; set < (is_test ? model->test_sets : model->validation_sets); set++) {
        LS_CHECK(evaluate_set(trainer, stage, set,
                              (is_test ? model->test_samples : model->validation_samples)[set]));
        LS_CHECK(report(trainer, stage, set, false));
        ls_trainer_emit(trainer, LS_EVENT_SET_END);
    }
    return LS_OK;
}

ls_status ls_trainer_try_validation(ls_trainer *trainer) {
    const size_t most = trainer->options.trial_samples;
    if (most == 0) return LS_OK;
    LS_CHECK(ls_engine_use_weights(trainer->engine, LS_WEIGHTS_AVERAGED));
    for (size_t set = 0; set < trainer->model.validation_sets; set++)
        LS_CHECK(evaluate_set(trainer, LS_STAGE_VALIDATE, set,
                              ls_min_size(most, trainer->model.validation_samples[set])));
    for (size_t w = 0; w < trainer->threads; w++)
        ls_statistics_clear(trainer->tallies[w].of_report);
    return LS_OK;
}
