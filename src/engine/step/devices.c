/* Which ranks have devices, and how the state gets to them and back. A device that has failed fails every
 * later wait, so the host is never taken to be up to date after a fetch that was cut short. */
#include "engine/step/engine.h"

static ls_status check_options(const ls_engine *engine) {
    if (engine->gradient_format != LS_WIRE_FULL || engine->weight_format != LS_WIRE_FULL)
        return ls_fail(LS_ERR_INPUT, "devices train with no 16-bit gradient_format or weight_format");
    if (engine->scaler.enabled) return ls_fail(LS_ERR_INPUT, "devices train with no loss scaler");
    if (engine->optimizer.clip_order != 2)
        return ls_fail(LS_ERR_INPUT, "devices take the gradient's norm of order 2, not %g",
                       engine->optimizer.clip_order);
    if (engine->strategy.placement == LS_STAGED)
        return ls_fail(LS_ERR_INPUT, "strategy %s has stages, which devices cannot run",
                       engine->strategy.name);
    return LS_OK;
}

static ls_status adopt_model(ls_engine *engine, const ls_device_model *model, size_t **counts) {
    LS_CHECK(LS_POOL_ALLOC(&engine->pool, *counts, ls_world_size(engine->world)));
    if (!model) return ls_fail(LS_ERR_ARG, "the model for devices is NULL");
    if (model->device_count == 0) return LS_OK;
    if (!model->devices || !model->prepare || !model->run_units || !model->pullback || !model->finish_units)
        return ls_fail(LS_ERR_ARG, "a model for devices needs their list, and all four callbacks");
    return check_options(engine);
}

ls_status ls_engine_use_devices(ls_engine *engine, const ls_device_model *model) {
    LS_CHECK(ls_engine_enter(engine, LS_DECLARING, __func__));
    size_t *counts = NULL;
    const ls_status adopted = adopt_model(engine, model, &counts);
    LS_CHECK(ls_first_failure(ls_world_agree(engine->world, adopted), adopted));
    LS_CHECK(ls_world_all_gather(engine->world, &model->device_count, sizeof *counts, counts));

    ls_engine_devices *devices = &engine->devices;
    *devices = (ls_engine_devices){.model = *model};
    for (size_t r = 0; r < ls_world_size(engine->world); r++) {
        if (r == ls_world_rank(engine->world)) devices->first_hand = devices->hand_count;
        devices->hand_count += ls_max_size(counts[r], 1);
        devices->are_in_job |= counts[r] > 0;
    }
    return LS_OK;
}

static ls_arena_shape shape_of(const ls_engine *engine) {
    ls_arena_shape shape = {
        .tensors = engine->tensors, .tensor_count = engine->tensor_count, .optimizer = &engine->optimizer};
    for (size_t g = 0; g < engine->group_count; g++) {
        const ls_group_options *group = &engine->groups[g].options;
        shape.share_count += group->parameter_count;
        for (size_t k = 0; k < group->parameter_count; k++)
            shape.share_bytes += ls_tensor_aligned_bytes(&engine->tensors[group->parameters[k]]);
    }
    return shape;
}

size_t ls_engine_device_bytes(const ls_engine *engine) {
    return ls_arena_bytes(shape_of(engine));
}

static ls_status place_shares(ls_engine *engine) {
    ls_engine_devices *devices = &engine->devices;
    LS_CHECK(LS_POOL_ALLOC(&engine->pool, devices->shares, engine->group_count));

    size_t place = (size_t)devices->arena.regions.shares;
    for (size_t g = 0; g < engine->group_count; g++) {
        const ls_group_options *group = &engine->groups[g].options;
        LS_CHECK(LS_POOL_ALLOC(&engine->pool, devices->shares[g], group->parameter_count));
        for (size_t k = 0; k < group->parameter_count; k++) {
            devices->shares[g][k] = place;
            place += ls_tensor_aligned_bytes(&engine->tensors[group->parameters[k]]);
        }
    }
    return LS_OK;
}

static ls_status place_tensors(ls_engine *engine) {
    ls_engine_devices *devices = &engine->devices;
    ls_pool *pool = &engine->pool;
    const ls_arena *arena = &devices->arena;
    LS_CHECK(ls_arena_make(&devices->arena, shape_of(engine), pool));
    LS_CHECK(LS_POOL_ALLOC(pool, devices->values, engine->tensor_count));
    LS_CHECK(LS_POOL_ALLOC(pool, devices->sums, engine->tensor_count));
    LS_CHECK(LS_POOL_ALLOC(pool, devices->is_frozen, engine->tensor_count));
    LS_CHECK(LS_POOL_ALLOC(pool, devices->host_sums, engine->tensor_count));
    LS_CHECK(LS_POOL_ALLOC(pool, devices->sources, ls_arena_most_sources(arena->shape)));

    for (size_t t = 0; t < engine->tensor_count; t++) {
        const size_t p = engine->roles[t].parameter;
        devices->values[t] = p == LS_NONE ? LS_NO_PLACE : (size_t)arena->regions.values + arena->in_plane[p];
        devices->sums[t] = LS_NO_PLACE;
    }
    return place_shares(engine);
}

static ls_status open_devices(ls_engine *engine) {
    ls_engine_devices *devices = &engine->devices;
    ls_engine_release_devices(engine); /* what an earlier attempt left */
    LS_CHECK(place_tensors(engine));

    LS_CHECK(LS_POOL_ALLOC(&engine->pool, devices->replicas, devices->model.device_count));
    for (size_t d = 0; d < devices->model.device_count; d++) {
        devices->replicas[d] = (ls_replica){.device = devices->model.devices[d],
                                            .arena = &devices->arena,
                                            .is_frozen = devices->is_frozen,
                                            .host_sum = engine->sum,
                                            .worker = d};
        LS_CHECK(ls_replica_open(&devices->replicas[d], &engine->pool));
    }
    devices->are_open = true;
    return LS_OK;
}

void ls_engine_release_devices(ls_engine *engine) {
    ls_engine_devices *devices = &engine->devices;
    for (size_t d = 0; devices->replicas && d < devices->model.device_count; d++)
        ls_replica_release(&devices->replicas[d]);
    devices->replicas = NULL;
}

ls_status ls_engine_send_state(ls_engine *engine) {
    ls_engine_devices *devices = &engine->devices;
    if (!devices->are_open) LS_CHECK(open_devices(engine));
    for (size_t d = 0; d < devices->model.device_count && !devices->have_state; d++)
        ls_replica_send_state(&devices->replicas[d]);
    devices->have_state = true;
    return LS_OK;
}

void ls_engine_outdate_devices(ls_engine *engine) {
    engine->devices.have_state = false;
    engine->devices.host = LS_HOST_HAS_ALL;
}

/* All of a rank's devices have the same bits, so the first serves. */
ls_status ls_engine_fetch_own_state(ls_engine *engine, ls_host_holding wanted) {
    ls_engine_devices *devices = &engine->devices;
    if (devices->host <= wanted) return LS_OK;

    if (devices->host == LS_HOST_HAS_NOTHING) ls_replica_fetch_weights(devices->replicas);
    if (wanted == LS_HOST_HAS_ALL) ls_replica_fetch_moments(devices->replicas);
    LS_CHECK(ls_device_wait(devices->replicas->device));
    devices->host = wanted;
    return LS_OK;
}

ls_status ls_engine_fetch_state(ls_engine *engine, ls_host_holding wanted) {
    if (!engine->devices.are_in_job) return LS_OK;
    return ls_world_agree(engine->world, ls_engine_fetch_own_state(engine, wanted));
}

ls_status ls_engine_fetch_gradient(ls_engine *engine, size_t parameter, void *whole) {
    const ls_engine_devices *devices = &engine->devices;
    if (!devices->are_in_job) return LS_OK;
    if (!devices->take_step) return ls_world_agree(engine->world, LS_OK);
    ls_replica_fetch_gradient(devices->replicas, parameter, whole);
    return ls_world_agree(engine->world, ls_device_wait(devices->replicas->device));
}
