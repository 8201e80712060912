#include "engine/step/engine_state.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "engine/checkpoint/folder.h"
#include "engine/step/engine.h"
#include "engine/step/transfer.h"

static bool is_moment(size_t kind) {
    return kind != LS_STATE_AVERAGE && kind != LS_STATE_BEST;
}

static void list_array(ls_manifest *manifest, const ls_engine *engine, size_t p, const char *kind,
                       void *owned) {
    ls_entry entry = {engine->optimizer.parameters[p].raw, LS_ENTRY_SHARDED, p};
    entry.array.values = owned;
    ls_manifest_add(manifest, entry, "%s/%s", kind, entry.array.name);
}

/* `source` is the checkpoint to load, or NULL for saving. Moments that never moved are left out. */
static void list_parameter(ls_manifest *manifest, ls_engine *engine, size_t p, const ls_checkpoint *source) {
    ls_parameter *parameter = &engine->optimizer.parameters[p];
    const char *name = parameter->raw.name;
    list_array(manifest, engine, p, "weights", ls_parameter_owned_raw(parameter));
    ls_manifest_add(manifest, ls_entry_setting(manifest, parameter->rule), "engine/optimizer_of/%s", name);
    ls_manifest_add(manifest, ls_entry_count(&parameter->steps), "engine/steps_of/%s", name);
    ls_manifest_add(manifest, ls_entry_flag(&parameter->frozen), "engine/frozen/%s", name);

    const uint8_t *saved_best =
        source ? ls_checkpoint_find(source, "engine/", "has_best", LS_U8, NULL) : NULL;
    const bool has_best = source ? saved_best && *saved_best : engine->has_best;
    const bool has_moved =
        (source ? ls_checkpoint_count(source, "engine/steps_of/", name) : parameter->steps) > 0;
    for (size_t kind = 0; kind < LS_STATE_KINDS; kind++)
        if (parameter->state[kind] && (is_moment(kind) ? has_moved : kind != LS_STATE_BEST || has_best))
            list_array(manifest, engine, p, ls_state_names[kind], parameter->state[kind]);
}

static void list_engine(ls_manifest *manifest, ls_engine *engine, const ls_checkpoint *source) {
    ls_optimizer *optimizer = &engine->optimizer;
    ls_manifest_add(manifest, ls_entry_setting(manifest, optimizer->ema_decay > 0), "engine/averages");

    for (size_t k = 0; k < optimizer->rule_count; k++) {
        ls_optimizer_options *rule = &optimizer->rules[k];
        ls_manifest_add(manifest, ls_entry_setting(manifest, rule->kind), "engine/optimizer/%zu/kind", k);
        ls_manifest_add(manifest, ls_entry_setting(manifest, rule->amsgrad), "engine/optimizer/%zu/amsgrad",
                        k);
        ls_manifest_add(manifest, ls_entry_amount(&rule->learning_rate), "engine/optimizer/%zu/learning_rate",
                        k);
        ls_manifest_add(manifest, ls_entry_amount(ls_is_adam(rule->kind) ? &rule->beta1 : &rule->momentum),
                        "engine/optimizer/%zu/momentum", k);
    }

    for (size_t p = 0; p < optimizer->parameter_count; p++)
        list_parameter(manifest, engine, p, source);

    ls_manifest_add(manifest, ls_entry_setting(manifest, optimizer->parameter_count), "engine/parameters");
    ls_manifest_add(manifest, ls_entry_count(&optimizer->steps), "engine/steps");
    ls_manifest_add(manifest, ls_entry_flag(&engine->has_best), "engine/has_best");

    if (!engine->scaler.enabled) return;
    ls_manifest_add(manifest, ls_entry_scalar(LS_ENTRY_OPTIONAL, LS_F64, &engine->scaler.scale),
                    "engine/loss_scale");
    ls_manifest_add(manifest, ls_entry_scalar(LS_ENTRY_OPTIONAL, LS_I64, &engine->scaler.good_steps),
                    "engine/loss_scale_steps");
}

/* Collective. In a pipeline, the buffer that is saved is that of the first stage that has changed it. Rank
 * s is the first rank that runs stage s. */
static ls_status fetch_buffer(const ls_engine *engine, const ls_extra *buffer, ls_manifest *manifest,
                              void **values) {
    ls_world *world = engine->world;
    const size_t rank = ls_world_rank(world), size = buffer->count * ls_dtype_size(buffer->dtype);
    int64_t nearness = rank < engine->stage_count && ls_extra_has_changed(buffer)
                           ? (int64_t)(engine->stage_count - rank)
                           : 0;
    LS_CHECK(ls_world_all_reduce(world, LS_MAX_I64, &nearness, 1));

    const size_t stage = (engine->stage_count - (size_t)nearness) % engine->stage_count;
    if (stage == 0) return LS_OK;
    if (rank != stage) *values = ls_manifest_alloc(manifest, size, 1);
    LS_CHECK(ls_world_agree(world, manifest->status));
    return ls_world_broadcast(world, *values, size, stage);
}

static ls_status list_extras(const ls_engine *engine, ls_manifest *manifest) {
    for (size_t i = 0; i < engine->extras.count; i++) {
        const ls_extra *item = &engine->extras.items[i];
        void *values = item->values;
        if (item->kind == LS_EXTRA_BUFFER && engine->stage_count > 1)
            LS_CHECK(fetch_buffer(engine, item, manifest, &values));
        ls_extra_list(item, values, manifest);
    }
    return LS_OK;
}

static bool all_finite(ls_dtype dtype, const void *values, size_t count) {
    int bad = 0;
    if (dtype == LS_F32)
        for (size_t i = 0; i < count; i++)
            bad |= !(fabsf(((const float *)values)[i]) <= FLT_MAX);
    else
        for (size_t i = 0; i < count; i++)
            bad |= !(fabs(((const double *)values)[i]) <= DBL_MAX);
    return !bad;
}

static ls_status not_finite(const ls_engine *engine, const char *name) {
    return ls_fail(LS_ERR_NUMERIC,
                   "%s is not finite after %zu updates; a lower learning rate or clipping may help", name,
                   engine->optimizer.steps);
}

/* Finite gradients can still overflow in an update. */
static ls_status check_finite(const ls_engine *engine, const ls_manifest *manifest) {
    LS_CHECK(manifest->status);
    if (engine->replicated && !ls_world_is_rank_zero(engine->world)) return LS_OK;
    for (size_t i = 0; i < manifest->count; i++) {
        const ls_entry *entry = &manifest->entries[i];
        if (entry->kind == LS_ENTRY_SHARDED &&
            !all_finite(entry->array.dtype, entry->array.values,
                        engine->optimizer.parameters[entry->parameter].owned.count))
            return not_finite(engine, entry->array.name);
    }
    return LS_OK;
}

ls_status ls_engine_check_weights(const ls_engine *engine) {
    for (size_t p = 0; p < engine->optimizer.parameter_count; p++) {
        const ls_named_array *raw = &engine->optimizer.parameters[p].raw;
        if (!all_finite(raw->dtype, engine->sources[p].in_use, raw->count))
            return not_finite(engine, raw->name);
    }
    return LS_OK;
}

ls_status ls_engine_write(ls_engine *engine, ls_manifest *manifest, const char *path, ls_draft *draft) {
    *draft = (ls_draft){0};
    LS_CHECK(ls_engine_enter(engine, LS_BETWEEN_STEPS, "ls_engine_save"));
    LS_CHECK(ls_engine_set_up_training(engine));
    const ls_status fetched = ls_engine_fetch_state(engine, LS_HOST_HAS_ALL);
    if (fetched != LS_OK) return ls_fail_within(fetched, "no checkpoint was saved");

    list_engine(manifest, engine, NULL);
    LS_CHECK(list_extras(engine, manifest));
    if (!path && ls_world_is_rank_zero(engine->world))
        manifest->status = ls_fail(LS_ERR_ARG, "the path is NULL");

    manifest->status = check_finite(engine, manifest);
    const ls_status status = ls_checkpoint_write(engine, manifest, path, draft);
    return status == LS_OK ? LS_OK : ls_fail_within(status, "no checkpoint was saved");
}

static ls_status save(ls_engine *engine, const char *path, const ls_checkpoint_folder *folder) {
    ls_manifest manifest = {0};
    ls_draft draft;
    const ls_status written = ls_engine_write(engine, &manifest, path, &draft);
    ls_status status = ls_draft_close(&draft, written);
    ls_manifest_release(&manifest);
    LS_CHECK(written);

    if (status == LS_OK && folder && ls_world_is_rank_zero(engine->world))
        status = ls_checkpoint_folder_tidy(folder, engine->optimizer.steps, folder->keep);
    return ls_world_agree(engine->world, status);
}

ls_status ls_engine_save(ls_engine *engine, const char *path) {
    return save(engine, path, NULL);
}

ls_status ls_checkpoint_folder_save(ls_checkpoint_folder *folder, ls_engine *engine) {
    return save(engine, ls_checkpoint_folder_name(folder, engine->optimizer.steps), folder);
}

static ls_status check_fit(const ls_engine *engine, const ls_manifest *manifest,
                           const ls_checkpoint *checkpoint, ls_status mine) {
    if (checkpoint->ranks != ls_world_size(engine->world))
        return ls_fail(LS_ERR_ARG, "to load a checkpoint on several ranks, open it with their world");
    if (mine == LS_OK) mine = ls_manifest_check(manifest, checkpoint);
    return mine == LS_ERR_INPUT
               ? ls_fail_within(mine, "checkpoint %s does not fit this run", checkpoint->path)
               : mine;
}

static void clear_moments(const ls_engine *engine) {
    for (size_t p = 0; p < engine->optimizer.parameter_count; p++) {
        const ls_parameter *parameter = &engine->optimizer.parameters[p];
        for (size_t kind = 0; kind < LS_STATE_KINDS && parameter->steps > 0; kind++)
            if (is_moment(kind) && parameter->state[kind])
                memset(parameter->state[kind], 0, ls_parameter_owned_bytes(parameter));
    }
}

ls_status ls_engine_read(ls_engine *engine, ls_manifest *manifest, const ls_checkpoint *checkpoint,
                         ls_status mine) {
    LS_CHECK(ls_engine_enter(engine, LS_BETWEEN_STEPS, "ls_engine_load"));
    LS_CHECK(ls_engine_set_up_training(engine));

    list_engine(manifest, engine, checkpoint);
    ls_extras_list_for_loading(&engine->extras, manifest);
    LS_CHECK(ls_world_agree(engine->world, check_fit(engine, manifest, checkpoint, mine)));

    engine->phase = LS_BROKEN;
    ls_engine_outdate_devices(engine);
    clear_moments(engine);
    ls_manifest_restore(manifest, checkpoint);

    LS_CHECK(ls_checkpoint_scatter(engine, manifest, checkpoint));
    LS_CHECK(ls_engine_publish(engine, true));
    engine->phase = LS_BETWEEN_STEPS;

    ls_extras_mark_shared(&engine->extras);
    const char *run = ls_safetensors_metadata(checkpoint->file, "run");
    if (run) snprintf(engine->extras.run, sizeof engine->extras.run, "%s", run);
    return ls_engine_use_weights(engine, LS_WEIGHTS_RAW);
}

ls_status ls_engine_load(ls_engine *engine, const ls_checkpoint *checkpoint) {
    if (!checkpoint) return ls_fail(LS_ERR_ARG, "the checkpoint to load is NULL");
    ls_manifest manifest = {0};
    const ls_status status = ls_engine_read(engine, &manifest, checkpoint, LS_OK);
    ls_manifest_release(&manifest);
    return status;
}
