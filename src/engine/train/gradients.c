/* From summed tensors to parameter gradients: the groups' pullbacks, then each parameter's sources in order.
 */
#include "base/team.h"
#include "engine/train/engine.h"

static ls_status pull_back_group(void *context, size_t index, size_t worker) {
    (void)worker;
    const ls_engine *engine = context;
    ls_group *group = &engine->groups[index];
    group->active = false;
    for (size_t j = 0; j < group->options.derived_count; j++) {
        group->derived[j] = ls_sum_result(engine->sum, group->options.derived[j]);
        group->active |= group->derived[j] != NULL;
    }
    if (group->active)
        group->options.pullback(group->options.context, index, group->values, group->derived,
                                group->gradients);
    return LS_OK;
}

/* Returns the parameter's gradient, or NULL. A single source serves as it is. Several are added into `total`,
 * over `count` elements from the byte `offset`. */
static const char *combine(const ls_engine *engine, size_t p, size_t offset, size_t count) {
    const ls_sources *sources = &engine->sources[p];
    const char *gradient = ls_sum_result(engine->sum, sources->tensor);
    for (const ls_share *share = sources->shares; share; share = share->next) {
        if (!engine->groups[share->group].active) continue;
        if (gradient)
            engine->optimizer.parameters[p].kernels->add((char *)sources->total + offset, gradient + offset,
                                                         (const char *)share->gradient + offset, count);
        gradient = gradient ? sources->total : share->gradient;
    }
    return gradient;
}

static ls_status assemble_slice(void *context, size_t index, size_t worker) {
    (void)worker;
    const ls_engine *engine = context;
    const ls_slice *slice = &engine->optimizer.slices[index];
    ls_parameter *parameter = &engine->optimizer.parameters[slice->parameter];
    if (parameter->frozen) return LS_OK;
    const size_t offset = slice->range.first * ls_dtype_size(parameter->raw.dtype);
    const char *gradient = combine(engine, slice->parameter, offset, slice->range.count);
    if (offset == 0) {
        parameter->gradient = gradient;
        parameter->has_gradient = gradient != NULL;
    }
    return LS_OK;
}

ls_status ls_engine_assemble_gradients(ls_engine *engine) {
    const size_t threads = ls_world_threads(engine->world);
    LS_CHECK(ls_team_run(threads, engine->group_count, pull_back_group, engine));
    LS_CHECK(ls_team_run(threads, engine->optimizer.slice_count, assemble_slice, engine));
    engine->norm = ls_optimizer_measure(&engine->optimizer);
    return ls_optimizer_check_norm(&engine->optimizer, &engine->norm);
}
