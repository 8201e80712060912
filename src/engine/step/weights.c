/* Bringing weights, buffers and state from the ranks that hold them to all. */
#include <string.h>

#include "base/team.h"
#include "engine/step/engine.h"
#include "engine/sum/wire.h"

const void *ls_engine_weights(const ls_engine *engine, size_t parameter) {
    const ls_parameter *found = ls_engine_parameter(engine, parameter);
    return found ? engine->sources[engine->roles[parameter].parameter].in_use : NULL;
}

size_t ls_engine_pack_buffers(ls_engine *engine) {
    size_t size = 0;
    for (size_t b = 0; b < engine->buffer_count; size += engine->buffers[b++].size)
        memcpy(engine->buffer_message + size, engine->buffers[b].bytes, engine->buffers[b].size);
    return size;
}

void ls_engine_unpack_buffers(ls_engine *engine) {
    for (size_t b = 0, at = 0; b < engine->buffer_count; at += engine->buffers[b++].size)
        memcpy(engine->buffers[b].bytes, engine->buffer_message + at, engine->buffers[b].size);
}

ls_status ls_engine_share_buffers(ls_engine *engine, ls_world *world) {
    if (engine->buffer_count == 0 || ls_world_size(world) == 1) return LS_OK;
    LS_CHECK(ls_world_broadcast(world, engine->buffer_message, ls_engine_pack_buffers(engine), 0));
    ls_engine_unpack_buffers(engine);
    return LS_OK;
}

/* The gather's list, with every tensor left out. */
static ls_gathered_tensor *empty_list(ls_engine *engine) {
    ls_gathered_tensor *list = engine->flow.reduction.gather.tensors;
    return memset(list, 0, engine->tensor_count * sizeof *list);
}

static ls_status gather_in_stage(ls_engine *engine, ls_wire_format format) {
    return ls_gather_run(&engine->flow.reduction.gather, 0, engine->tensor_count, format);
}

/* Rank s is the first that runs stage s. */
static ls_status fetch_from_stage(const ls_engine *engine, size_t p, void *whole) {
    if (engine->stage_count == 1) return LS_OK;
    return ls_world_broadcast(engine->world, whole, ls_parameter_bytes(&engine->optimizer.parameters[p]),
                              engine->roles[engine->sources[p].tensor].stage);
}

static ls_status round_slice(void *context, size_t index, size_t worker) {
    (void)worker;
    const ls_engine *engine = context;
    const ls_slice *slice = &engine->optimizer.slices[index];
    const ls_parameter *parameter = &engine->optimizer.parameters[slice->parameter];
    if (parameter->master)
        ls_wire_round(engine->weight_format, LS_F32, (float *)parameter->raw.values + slice->range.first,
                      ls_slice_within(slice, parameter, parameter->master), slice->range.count);
    return LS_OK;
}

ls_status ls_engine_publish(ls_engine *engine, bool all) {
    const ls_optimizer *optimizer = &engine->optimizer;
    if (engine->replicated) {
        if (engine->weight_format == LS_WIRE_FULL) return LS_OK;
        return ls_team_run(optimizer->threads, optimizer->slice_count, round_slice, engine);
    }

    ls_gathered_tensor *list = empty_list(engine);
    if (all) engine->withholds = false;
    for (size_t p = 0; p < optimizer->parameter_count; p++) {
        const ls_parameter *parameter = &optimizer->parameters[p];
        if (!all && !ls_optimizer_moves(optimizer, parameter)) continue;
        /* A parameter with a master is always gathered, since that is how even its owner's `values` get
         * rounded from it. */
        if (!all && !parameter->master && ls_engine_is_read_by_owner_alone(engine, p))
            engine->withholds = true;
        else
            list[engine->sources[p].tensor] =
                (ls_gathered_tensor){ls_parameter_owned_raw(parameter), parameter->raw.values};
    }
    return gather_in_stage(engine, engine->weight_format);
}

/* The owned elements of a set of weights, or NULL if the parameter's `values` are that set. */
static const void *owned_weights(const ls_engine *engine, const ls_parameter *parameter, ls_weights which) {
    if (which == LS_WEIGHTS_RAW || !engine->trains) return NULL;
    if (which == LS_WEIGHTS_BEST && engine->has_best) return parameter->state[LS_STATE_BEST];
    return parameter->state[LS_STATE_AVERAGE] ? parameter->state[LS_STATE_AVERAGE] : parameter->master;
}

static ls_status gather_weights(ls_engine *engine, ls_weights which) {
    const ls_optimizer *optimizer = &engine->optimizer;
    ls_gathered_tensor *list = empty_list(engine);
    for (size_t p = 0; p < optimizer->parameter_count; p++) {
        const void *owned = owned_weights(engine, &optimizer->parameters[p], which);
        if (owned) list[engine->sources[p].tensor] = (ls_gathered_tensor){owned, engine->sources[p].gathered};
    }

    LS_CHECK(gather_in_stage(engine, LS_WIRE_FULL));
    for (size_t p = 0; p < optimizer->parameter_count; p++) {
        void *whole = list[engine->sources[p].tensor].whole;
        LS_CHECK(fetch_from_stage(engine, p, whole ? whole : optimizer->parameters[p].raw.values));
    }
    return LS_OK;
}

ls_status ls_engine_put_in_use(ls_engine *engine, ls_weights which) {
    for (size_t p = 0; p < engine->optimizer.parameter_count; p++) {
        const ls_parameter *parameter = &engine->optimizer.parameters[p];
        ls_sources *sources = &engine->sources[p];
        const void *owned = owned_weights(engine, parameter, which);
        const void *whole = engine->replicated ? owned : sources->gathered;
        sources->in_use = owned ? whole : parameter->raw.values;
    }

    if (engine->strategy.broadcast_buffers && engine->trains)
        LS_CHECK(ls_engine_share_buffers(engine, engine->flow.reduction.world));
    return LS_OK;
}

ls_status ls_engine_use_weights(ls_engine *engine, ls_weights which) {
    LS_CHECK(ls_engine_enter(engine, LS_BETWEEN_STEPS, __func__));
    const bool known = which == LS_WEIGHTS_RAW || which == LS_WEIGHTS_AVERAGED || which == LS_WEIGHTS_BEST;
    LS_CHECK(ls_world_meet(engine->world,
                           known ? LS_OK : ls_fail(LS_ERR_ARG, "%d is no ls_weights", (int)which), "%s(%d)",
                           __func__, (int)which));

    LS_CHECK(ls_engine_fetch_state(engine, LS_HOST_HAS_WEIGHTS));
    if (engine->withholds) LS_CHECK(ls_engine_publish(engine, true));
    if (engine->trains && !engine->replicated) LS_CHECK(gather_weights(engine, which));
    LS_CHECK(ls_engine_put_in_use(engine, which));
    return ls_engine_prepare(engine, false);
}

ls_status ls_engine_keep_best(ls_engine *engine) {
    LS_CHECK(ls_engine_enter(engine, LS_BETWEEN_STEPS, __func__));
    LS_CHECK(ls_engine_set_up_training(engine));
    LS_CHECK(ls_engine_fetch_state(engine, LS_HOST_HAS_WEIGHTS));

    for (size_t p = 0; p < engine->optimizer.parameter_count; p++) {
        const ls_parameter *parameter = &engine->optimizer.parameters[p];
        const void *averaged = owned_weights(engine, parameter, LS_WEIGHTS_AVERAGED);
        memcpy(parameter->state[LS_STATE_BEST], averaged ? averaged : ls_parameter_owned_raw(parameter),
               ls_parameter_owned_bytes(parameter));
    }
    engine->has_best = true;
    return LS_OK;
}

static ls_status find_state(const ls_engine *engine, size_t tensor, const char *name, const void **owned) {
    const ls_parameter *parameter = ls_engine_parameter(engine, tensor);
    if (!parameter) return ls_fail(LS_ERR_ARG, "tensor %zu is not a declared parameter", tensor);

    bool exists = false;
    if (strcmp(name, "weights") == 0) {
        exists = true;
        *owned = ls_parameter_owned_raw(parameter);
    } else if (strcmp(name, "gradient") == 0) {
        exists = parameter->has_gradient && !parameter->is_deferred;
        *owned = parameter->gradient;
    }

    for (size_t kind = 0; kind < LS_STATE_KINDS; kind++) {
        if (strcmp(name, ls_state_names[kind]) != 0) continue;
        *owned = parameter->state[kind];
        exists = *owned && (kind != LS_STATE_BEST || engine->has_best);
    }
    return exists ? LS_OK : ls_fail(LS_ERR_ARG, "%s has no '%s'", parameter->raw.name, name);
}

ls_status ls_engine_consolidate(ls_engine *engine, size_t parameter, const char *state, void *whole,
                                size_t *steps) {
    LS_CHECK(ls_engine_enter(engine, engine->phase == LS_REDUCED ? LS_REDUCED : LS_BETWEEN_STEPS, __func__));
    LS_CHECK(ls_engine_set_up_training(engine));

    const void *owned = NULL;
    const ls_status found = state && whole ? find_state(engine, parameter, state, &owned)
                                           : ls_fail(LS_ERR_ARG, "%s() needs a name and a buffer", __func__);
    LS_CHECK(ls_world_meet(engine->world, found, "%s(%zu, %s)", __func__, parameter, state ? state : ""));

    const size_t p = engine->roles[parameter].parameter;
    if (steps) *steps = engine->optimizer.parameters[p].steps;
    const bool is_gradient = state && strcmp(state, "gradient") == 0;
    LS_CHECK(is_gradient ? ls_engine_fetch_gradient(engine, p, whole)
                         : ls_engine_fetch_state(engine, LS_HOST_HAS_ALL));

    if (engine->replicated) {
        if (owned && whole) memmove(whole, owned, ls_parameter_bytes(&engine->optimizer.parameters[p]));
        return LS_OK;
    }
    empty_list(engine)[parameter] = (ls_gathered_tensor){owned, whole};
    LS_CHECK(gather_in_stage(engine, LS_WIRE_FULL));
    return fetch_from_stage(engine, p, whole);
}
