#include "engine/trainer/workload.h"

#include <math.h>

static double cost_of(const ls_workload *workload, size_t first, size_t count) {
    const ls_trainer_model *model = &workload->trainer->model;
    if (!model->cost) return (double)count;

    double cost = 0;
    for (size_t i = first; i < first + count; i++)
        cost += model->cost(model->context, workload->stage, workload->set, workload->samples[i]);
    return fmax(cost, 0); /* which is 0 for a NaN too */
}

size_t ls_workload_deal(const ls_workload *workload, const size_t *batch_starts, size_t batches,
                        size_t stages) {
    const ls_trainer *trainer = workload->trainer;
    const size_t members = workload->stage == LS_STAGE_TRAIN ? trainer->model.members : 1;
    size_t units = 0;
    for (size_t b = 0; b < batches; b++)
        for (size_t first = batch_starts[b], count; first < batch_starts[b + 1]; first += count) {
            count = ls_min_size(trainer->options.unit_samples, batch_starts[b + 1] - first);
            const double cost = cost_of(workload, first, count);
            for (size_t member = 0; member < members; member++)
                workload->units[units++] = (ls_work){first, count, b, member, cost, 0};
        }

    const ls_hands all = trainer->hands;
    const ls_hands copies = {all.first / stages, all.count, all.total / stages};
    return ls_deal(workload->units, units, copies, trainer->loads);
}

ls_unit ls_workload_unit(const ls_workload *workload, size_t index, size_t worker) {
    const ls_worker_tallies *tallies = &workload->trainer->tallies[worker];
    return (ls_unit){.stage = workload->stage,
                     .set = workload->set,
                     .samples = workload->samples + workload->units[index].first,
                     .sample_count = workload->units[index].count,
                     .batch = workload->units[index].batch,
                     .worker = worker,
                     .engine = workload->trainer->engine,
                     .statistics = workload->reported ? tallies->of_report : tallies->of_epoch,
                     .member = workload->units[index].member};
}

ls_status ls_workload_blame(const ls_workload *workload, const ls_unit *unit, ls_status status) {
    const ls_trainer_model *model = &workload->trainer->model;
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

ls_status ls_workload_run_unit(void *context, size_t index, size_t worker) {
    const ls_workload *workload = context;
    const ls_trainer_model *model = &workload->trainer->model;
    const ls_unit unit = ls_workload_unit(workload, index, worker);
    const ls_status status = model->run_unit(model->context, &unit);
    return status == LS_OK ? LS_OK : ls_workload_blame(workload, &unit, status);
}
