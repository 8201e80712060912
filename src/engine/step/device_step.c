/* A step on devices. A lone device goes from its terms to the norm with no wait in between. Otherwise each
 * device hands its limbs to the host's sum, the strategy sums them as it does any worker's, and every
 * device gets the results. */
#include "base/team.h"
#include "engine/step/engine.h"

static ls_device_tensors tensors_on(const ls_engine_devices *devices, size_t device) {
    return (ls_device_tensors){devices->replicas[device].buffer, devices->values, devices->sums,
                               (const size_t *const *)devices->shares};
}

ls_status ls_engine_ready_devices(ls_engine *engine) {
    ls_engine_devices *devices = &engine->devices;
    LS_CHECK(ls_engine_send_state(engine));
    for (size_t p = 0; p < engine->optimizer.parameter_count; p++)
        devices->is_frozen[engine->sources[p].tensor] = engine->optimizer.parameters[p].frozen;
    for (size_t d = 0; d < devices->model.device_count; d++)
        ls_replica_clear_terms(&devices->replicas[d], devices->hand_count == 1);
    return LS_OK;
}

ls_status ls_engine_add_device_terms(ls_engine *engine, size_t device, const ls_buffer *terms,
                                     const size_t *places, size_t count, bool is_last) {
    const ls_engine_devices *devices = &engine->devices;
    LS_CHECK(ls_engine_expect(engine, LS_ADDING, __func__));
    ls_status status;
    if (!devices->take_step || !devices->are_open || device >= devices->model.device_count)
        status = ls_fail(LS_ERR_ARG, "this step does not run on a device %zu", device);
    else if (count > 0 && (!terms || !places))
        status = ls_fail(LS_ERR_ARG, "the terms of %zu units are NULL", count);
    else
        status = ls_replica_add_terms(&devices->replicas[device], terms, places, count, is_last);
    return ls_engine_note(engine, status);
}

/* Works out from the tensors' uses where their sums lie, and which of them make up each parameter's
 * gradient. */
static void list_sources(ls_engine *engine) {
    ls_engine_devices *devices = &engine->devices;
    for (size_t t = 0; t < engine->tensor_count; t++)
        devices->sums[t] =
            engine->flow.reduction.uses[t] == LS_UNUSED ? LS_NO_PLACE : devices->arena.sum_places[t].sum;
    ls_engine_mark_active_groups(engine);

    const size_t parameters = engine->optimizer.parameter_count;
    int64_t *list = devices->sources, end = (int64_t)parameters + 1;
    for (size_t p = 0; p < parameters; p++) {
        const ls_sources *sources = &engine->sources[p];
        list[p] = end;
        if (engine->optimizer.parameters[p].frozen) continue;

        if (devices->sums[sources->tensor] != LS_NO_PLACE)
            list[end++] = (int64_t)devices->sums[sources->tensor];
        for (const ls_share *share = sources->shares; share; share = share->next)
            if (engine->groups[share->group].active)
                list[end++] = (int64_t)devices->shares[share->group][share->member];
    }
    list[parameters] = end;
}

static ls_status pull_back_and_measure(const ls_engine_devices *devices, size_t device) {
    const ls_device_tensors tensors = tensors_on(devices, device);
    LS_CHECK(devices->model.pullback(devices->model.context, device, &tensors));
    ls_replica_measure(&devices->replicas[device], devices->sources);
    return LS_OK;
}

/* Notes the uses and bytes that the flow would have found. The levels stay on the device, so blocks of
 * zeros are counted too. */
static void note_uses(ls_engine *engine, const ls_replica *replica) {
    for (size_t t = 0; t < engine->tensor_count; t++) {
        const bool is_used = replica->term_counts[t] > 0, is_wide = engine->tensors[t].dtype == LS_F64;
        engine->flow.reduction.uses[t] = (int8_t)(!is_used  ? LS_UNUSED
                                                  : is_wide ? LS_USED_WIDE
                                                            : LS_USED_PACKED);
        if (is_used)
            engine->flow.gradient_bytes +=
                engine->tensors[t].count * (is_wide ? LS_LIMBS : 1) * sizeof(int64_t);
    }
}

ls_status ls_engine_queue_units(ls_engine *engine, size_t device, const ls_unit *units, size_t count) {
    ls_engine_devices *devices = &engine->devices;
    ls_replica *replica = &devices->replicas[device];
    const ls_device_tensors tensors = tensors_on(devices, device);
    LS_CHECK(devices->model.prepare(devices->model.context, device, &tensors));
    LS_CHECK(devices->model.run_units(devices->model.context, device, units, count));

    /* The model must finish its units now, so what fails from here on is kept for the reduction. */
    ls_status status = replica->has_all_terms ? LS_OK : ls_replica_add_terms(replica, NULL, NULL, 0, true);
    if (status == LS_OK && replica->keeps_sums) {
        devices->keep_sums = true;
        note_uses(engine, replica);
        list_sources(engine);
        status = pull_back_and_measure(devices, device);
    }
    ls_engine_note(engine, status);
    return LS_OK;
}

ls_status ls_engine_check_device_terms(ls_engine *engine, size_t device, size_t *unit) {
    return ls_replica_check_terms(&engine->devices.replicas[device], unit);
}

static ls_status assemble_on(void *context, size_t device, size_t worker) {
    (void)worker;
    const ls_engine_devices *devices = context;
    ls_replica_take_sums(&devices->replicas[device], devices->host_sums);
    return pull_back_and_measure(devices, device);
}

static ls_status assemble_from_host(ls_engine *engine) {
    ls_engine_devices *devices = &engine->devices;
    const ls_reduction *reduction = &engine->flow.reduction;
    for (size_t t = 0; t < engine->tensor_count; t++)
        devices->host_sums[t] = reduction->uses[t] == LS_UNUSED ? NULL : reduction->tensors[t].result;
    list_sources(engine);

    const size_t count = devices->model.device_count;
    LS_CHECK(ls_team_run(ls_min_size(engine->optimizer.threads, count), count, assemble_on, devices));
    for (size_t d = 0; d < count; d++)
        LS_CHECK(ls_device_wait(devices->replicas[d].device));
    return LS_OK;
}

ls_status ls_engine_assemble_on_devices(ls_engine *engine) {
    if (!engine->devices.keep_sums) LS_CHECK(assemble_from_host(engine));
    engine->norm = ls_replica_norm(engine->devices.replicas);
    return LS_OK;
}

void ls_engine_update_on_devices(ls_engine *engine) {
    ls_engine_devices *devices = &engine->devices;
    const fenv_t modes = ls_float_modes_enter();
    ls_optimizer_count_step(&engine->optimizer, &engine->norm);
    for (size_t d = 0; d < devices->model.device_count; d++)
        ls_replica_update(&devices->replicas[d]);
    ls_float_modes_leave(&modes);
    devices->host = LS_HOST_HAS_NOTHING;
}
