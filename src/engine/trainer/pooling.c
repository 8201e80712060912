#include "engine/trainer/pooling.h"

#include "base/team.h"
#include "engine/step/engine.h"

/* Ranks with several threads keep to the deal. Their threads even out the last units, which works only if
 * each rank has its due share. */
ls_status ls_trainer_pool_units(ls_trainer *trainer) {
    bool has_threads;
    LS_CHECK(ls_world_any(trainer->world, trainer->threads > 1, &has_threads));
    const bool is_dealt = has_threads || trainer->model.network || trainer->engine->devices.are_in_job;
    return is_dealt ? LS_OK : ls_unit_queue_open(trainer->world, &trainer->queue);
}

/* With one unit a rank there is nothing to balance, and the deal lets its terms wait in the ring. */
bool ls_step_is_pooled(const ls_trainer *trainer, const ls_step *step) {
    return trainer->queue.next_ticket && step->batch_starts[step->batch_count] * trainer->model.members >
                                             ls_world_size(trainer->world) * trainer->options.unit_samples;
}

typedef struct {
    ls_workload *workload;
    size_t count;
} pooled_units;

/* An earlier step had at most one unit for each sample and member. So the samples trained so far, times
 * the members, are past all earlier tickets. */
static ls_status run_from_queue(void *context, size_t index, size_t worker) {
    const pooled_units *pooled = context;
    ls_trainer *trainer = pooled->workload->trainer;
    const size_t first_ticket = trainer->progress.train_samples * trainer->model.members;
    ls_status status = LS_OK;
    while (status == LS_OK && ls_unit_queue_take(&trainer->queue, first_ticket, pooled->count, &index))
        status = ls_workload_run_unit(pooled->workload, index, worker);
    if (status != LS_OK) trainer->failed_place = (int64_t)index;
    return status;
}

/* The units are dealt as if to a single copy of the model, which only sorts them from the costliest down. */
ls_status ls_run_pooled_units(ls_workload *workload, const ls_step *step) {
    const ls_trainer *trainer = workload->trainer;
    pooled_units pooled = {workload, ls_workload_deal(workload, step->batch_starts, step->batch_count,
                                                      ls_world_size(trainer->world))};
    LS_CHECK(ls_engine_expect_units(trainer->engine, step->batch_starts[step->batch_count]));
    return ls_team_run(1, 1, run_from_queue, &pooled);
}

ls_status ls_blame_first_pooled_unit(ls_trainer *trainer, const ls_step *step, ls_status agreed,
                                     ls_status mine, const char *my_message) {
    const ls_flow *flow = &trainer->engine->flow;
    if (!ls_step_is_pooled(trainer, step) || flow->broken != LS_OK || !flow->flags[LS_FLAG_FAILED])
        return agreed;

    int64_t negated = -trainer->failed_place;
    LS_CHECK(ls_world_all_reduce(trainer->world, LS_MAX_I64, &negated, 1));
    if (-negated == INT64_MAX) return agreed;
    return ls_world_agree(trainer->world,
                          -negated == trainer->failed_place ? ls_raise(mine, my_message) : LS_OK);
}
