/* From summed tensors to parameter gradients: the groups' pullbacks, then each parameter's sources in order.
 * Owners do the arithmetic, and every rank knows which parameters have a gradient. */
#include <float.h>
#include <string.h>

#include "base/log.h"
#include "engine/step/engine.h"

enum { NAMES_IN_A_WARNING = 12 };

/* The owned elements of a tensor's sum, or NULL if it got no term. */
static const char *summed(const ls_engine *engine, size_t tensor) {
    const ls_reduction *reduction = &engine->flow.reduction;
    return reduction->uses[tensor] == LS_UNUSED ? NULL : reduction->tensors[tensor].result;
}

void ls_engine_mark_active_groups(ls_engine *engine) {
    for (ls_group *group = engine->groups; group < engine->groups + engine->group_count; group++) {
        group->active = false;
        for (size_t j = 0; j < group->options.derived_count; j++) {
            group->derived[j] = summed(engine, group->options.derived[j]);
            group->active |= group->derived[j] != NULL;
        }
    }
}

/* Its first parameter, or NULL if it has none. */
static ls_parameter *first_of(const ls_engine *engine, const ls_group *group) {
    if (group->options.parameter_count == 0) return NULL;
    return &engine->optimizer.parameters[engine->roles[group->options.parameters[0]].parameter];
}

ls_status ls_engine_defer_gradient(ls_engine *engine, size_t group, ls_deferral deferral) {
    LS_CHECK(ls_engine_expect(engine, LS_DECLARING, __func__));
    if (group >= engine->group_count) return ls_fail(LS_ERR_ARG, "group %zu is not declared", group);
    ls_parameter *parameter = first_of(engine, &engine->groups[group]);
    if (!parameter || !deferral.bound || !deferral.write)
        return ls_fail(LS_ERR_ARG, "to defer a gradient, group %zu needs a parameter, bound and write",
                       group);

    parameter->source = (ls_deferred_source){deferral, engine->groups[group].options.context, group};
    return LS_OK;
}

/* Only if the group is the gradient's one source. */
static bool may_defer(const ls_engine *engine, const ls_group *group) {
    const ls_parameter *parameter = first_of(engine, group);
    if (!parameter || !parameter->source.calls.write) return false;

    const size_t tensor = group->options.parameters[0];
    return engine->roles[tensor].group_count == 1 && !summed(engine, tensor) &&
           ls_optimizer_may_defer(&engine->optimizer, engine->roles[tensor].parameter);
}

/* The groups go last to first. The sums before and the update after go the other way, so each sweep starts on
 * what the one before it has left in the cache. */
static void pull_back_group(void *context, size_t index) {
    const ls_engine *engine = context;
    const ls_group *group = &engine->groups[index];
    if (!group->active || !group->owned) return;

    void *const unwritten = may_defer(engine, group) ? group->gradients[0] : NULL;
    if (unwritten) group->gradients[0] = NULL;
    group->options.pullback(group->options.context, index, group->values, group->derived, group->gradients);
    if (!unwritten) return;

    /* One that might not be finite is written out after all, to be checked like any other. */
    ls_parameter *parameter = first_of(engine, group);
    const ls_deferred_source *source = &parameter->source;
    group->gradients[0] = unwritten;
    parameter->is_deferred = source->calls.bound(source->context, index) <= FLT_MAX;
    if (!parameter->is_deferred)
        source->calls.write(source->context, index, 0, parameter->raw.count, unwritten);
}

/* Each share in the relay is written by one rank, and the others leave zeros there. So a sum of integers
 * copies it to all. */
static ls_status pull_back(ls_engine *engine) {
    ls_engine_mark_active_groups(engine);
    memset(engine->relay, 0, engine->relay_bytes);
    ls_engine_run_groups(engine, pull_back_group, engine);

    ls_stopwatch_switch(&engine->flow.watch, LS_WAITING);
    LS_CHECK(ls_world_all_reduce(engine->flow.reduction.world, LS_SUM_I64, engine->relay,
                                 engine->relay_bytes / sizeof(int64_t)));
    ls_stopwatch_switch(&engine->flow.watch, LS_OPTIMIZING);
    return LS_OK;
}

/* Returns the parameter's gradient, or NULL if it has no source. A single source serves as it is. Several
 * are added into `total`, for `count` elements from the byte `offset` on. A parameter with several sources
 * is in a group, and so is never cut into shards. */
static const char *combine(const ls_engine *engine, size_t p, size_t offset, size_t count) {
    const ls_sources *sources = &engine->sources[p];
    const char *gradient = summed(engine, sources->tensor);
    for (const ls_share *share = sources->shares; share; share = share->next) {
        if (!engine->groups[share->group].active) continue;
        if (gradient)
            engine->optimizer.parameters[p].kernels->add((char *)sources->total + offset, gradient + offset,
                                                         (const char *)share->gradient + offset, count);
        gradient = gradient ? sources->total : share->gradient;
    }
    return gradient;
}

static void combine_slice(void *context, size_t index, size_t worker) {
    (void)worker;
    const ls_engine *engine = context;
    const ls_slice *slice = &engine->optimizer.slices[index];
    const ls_parameter *parameter = &engine->optimizer.parameters[slice->parameter];
    combine(engine, slice->parameter, slice->range.first * ls_dtype_size(parameter->raw.dtype),
            slice->range.count);
}

static void warn_of_unused(ls_engine *engine) {
    ls_text names = {0};
    size_t count = 0;
    for (size_t i = 0; i < engine->unused_count; i++) {
        ls_sources *sources = &engine->sources[engine->unused[i]];
        if (!sources->reported && count++ < NAMES_IN_A_WARNING)
            ls_text_printf(&names, "%s%s", count > 1 ? ", " : "", engine->tensors[sources->tensor].name);
        sources->reported = true;
    }

    if (count > NAMES_IN_A_WARNING) ls_text_printf(&names, " and %zu more", count - NAMES_IN_A_WARNING);
    if (count > 0)
        ls_log(LS_LOG_WARNING,
               "step %zu gave no gradient to %s; if that is meant, use a strategy that ends in "
               "_find_unused_parameters_true",
               engine->optimizer.steps + 1, ls_text_string(&names));
    ls_text_release(&names);
}

/* The norm is over the shards of all ranks, and taking it finds a gradient that is not finite. */
static ls_status measure(ls_engine *engine) {
    engine->norm = ls_optimizer_measure(&engine->optimizer, combine_slice, engine);
    if (!engine->replicated) {
        ls_stopwatch_switch(&engine->flow.watch, LS_WAITING);
        LS_CHECK(ls_world_all_gather(engine->world, &engine->norm, sizeof engine->norm, engine->norms));
        for (size_t r = 0; r < ls_world_size(engine->world); r++)
            if (r != ls_world_rank(engine->world)) ls_norm_merge(&engine->norm, &engine->norms[r]);
    }
    return ls_optimizer_check_norm(&engine->optimizer, &engine->norm);
}

static void find_gradients(ls_engine *engine) {
    for (size_t p = 0; p < engine->optimizer.parameter_count; p++) {
        ls_parameter *parameter = &engine->optimizer.parameters[p];
        const char *gradient = parameter->frozen ? NULL : combine(engine, p, 0, 0);
        parameter->has_gradient = gradient != NULL;
        parameter->gradient = engine->devices.take_step || parameter->is_deferred ? NULL : gradient;
        if (!parameter->has_gradient && !parameter->frozen) engine->unused[engine->unused_count++] = p;
    }
    if (!engine->strategy.find_unused_parameters) warn_of_unused(engine);
}

ls_status ls_engine_assemble_gradients(ls_engine *engine) {
    ls_optimizer *optimizer = &engine->optimizer;
    const bool on_devices = engine->devices.take_step, has_groups = engine->group_count > 0;
    for (size_t p = 0; p < optimizer->parameter_count; p++)
        optimizer->parameters[p].is_deferred = false;

    const ls_status mine = on_devices ? ls_engine_assemble_on_devices(engine) : pull_back(engine);
    /* Only a device can fail alone here. */
    LS_CHECK(engine->devices.are_in_job ? ls_world_agree(engine->world, mine) : mine);

    find_gradients(engine);
    if (on_devices) return ls_optimizer_check_norm(optimizer, &engine->norm);

    /* Unless one of these holds, the levels have shown that every sum is finite, which saves a pass over
     * them all. */
    const bool must_measure = has_groups || engine->flow.may_overflow || optimizer->clipping == LS_CLIP_NORM;
    return must_measure ? measure(engine) : LS_OK;
}

const void *ls_engine_gradient(const ls_engine *engine, size_t parameter) {
    const ls_parameter *found = ls_engine_parameter(engine, parameter);
    return found && found->has_gradient && found->owned.count == found->raw.count ? found->gradient : NULL;
}

const char *ls_engine_unused_parameter(const ls_engine *engine, size_t index) {
    return index < engine->unused_count ? engine->optimizer.parameters[engine->unused[index]].raw.name : NULL;
}
