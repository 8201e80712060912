/* From declarations to a running engine. What only training needs waits for the first step. */
#include <inttypes.h>
#include <string.h>

#include "engine/step/engine.h"
#include "engine/sum/wire.h"

/* What must be the same on every rank, beyond the tensors. */
static void describe_options(ls_engine *engine) {
    const ls_strategy_options *strategy = &engine->strategy;
    const ls_optimizer *optimizer = &engine->optimizer;
    const ls_loss_scaler_options *scaler = &engine->scaler.options;
    ls_text *text = &engine->declarations;

    ls_text_printf(text,
                   "no more tensors\nstrategy %s (placement %d, flags %d%d%d%d, buckets of %zu or %zu)\n",
                   strategy->name, (int)strategy->placement, strategy->automatic, strategy->overlap,
                   strategy->node_first, strategy->broadcast_buffers, strategy->bucket_bytes,
                   strategy->reduce_buffer_size);
    ls_text_printf(text, "gradient_format %d\nweight_format %d\n", (int)engine->gradient_format,
                   (int)engine->weight_format);
    ls_text_printf(text, "loss scaler %d (%.17g, %.17g, %.17g, %zu)\n", engine->scaler.enabled,
                   scaler->initial_scale, scaler->growth_factor, scaler->backoff_factor,
                   scaler->growth_interval);
    ls_text_printf(text, "clipping %d at %.17g of order %.17g\nema_decay %.17g\n", (int)optimizer->clipping,
                   optimizer->clip_limit, optimizer->clip_order, optimizer->ema_decay);

    ls_text_printf(text, "optimizers and frozen tensors with the hash %016" PRIx64 "\n%zu stages\n",
                   ls_optimizer_fingerprint(optimizer), engine->stage_count);
    for (size_t t = 0; t < engine->tensor_count && engine->stage_count > 1; t++)
        ls_text_printf(text, "%s in stage %zu\n", engine->tensors[t].name, engine->roles[t].stage);
}

static ls_status compare_lines(const char *mine, const char *first) {
    for (;;) {
        const size_t length = strcspn(mine, "\n"), first_length = strcspn(first, "\n");
        if (length != first_length || memcmp(mine, first, length) != 0)
            return ls_fail(LS_ERR_ARG,
                           "the declarations differ from the first rank's: it has %.*s in place of %.*s",
                           (int)first_length, first, (int)length, mine);
        if (!mine[length] || !first[length]) return LS_OK;
        mine += length + 1;
        first += length + 1;
    }
}

static ls_status check_same_declarations(ls_engine *engine) {
    describe_options(engine);
    const char *mine = ls_text_string(&engine->declarations);
    void *first;
    size_t size;
    LS_CHECK(ls_world_broadcast_copy(engine->world, mine, strlen(mine) + 1, 0, &first, &size));

    ls_status status = ls_text_status(&engine->declarations);
    if (status == LS_OK) status = compare_lines(mine, first);
    free(first);
    return ls_world_agree(engine->world, status);
}

static ls_status find_traits(const ls_engine *engine, ls_tensor_traits *traits) {
    for (size_t t = 0; t < engine->tensor_count; t++) {
        const size_t p = engine->roles[t].parameter;
        const bool grouped = engine->roles[t].group_count > 0;
        if (p == LS_NONE && !grouped)
            return ls_fail(LS_ERR_ARG, "the derived tensor %s is in no group", engine->tensors[t].name);
        traits[t] = (ls_tensor_traits){.absent = engine->roles[t].stage != engine->stage,
                                       .frozen = p != LS_NONE && engine->optimizer.parameters[p].frozen,
                                       .grouped = grouped,
                                       .derived = p == LS_NONE};
    }

    LS_CHECK(ls_engine_cluster_groups(engine, traits));
    for (size_t t = 0; t < engine->tensor_count; t++) {
        const bool whole =
            traits[t].grouped || ls_optimizer_needs_whole(&engine->optimizer, engine->roles[t].parameter);
        if (engine->replicated || !whole) traits[t].cluster = LS_NONE;
    }
    return LS_OK;
}

static ls_status lay_out(ls_engine *engine) {
    const size_t rank = ls_world_rank(engine->world), ranks = ls_world_size(engine->world);
    size_t bytes = 0;
    for (const ls_sum_tensor *tensor = engine->tensors; tensor < engine->tensors + engine->tensor_count;
         tensor++) {
        if (tensor->count > LS_MOST_ELEMENTS)
            return ls_fail(LS_ERR_ARG, "tensor %s has %zu elements; the limit is 2^40", tensor->name,
                           tensor->count);
        bytes += tensor->count * ls_dtype_size(tensor->dtype);
    }

    LS_CHECK(ls_strategy_settle(&engine->strategy, engine->world, bytes));
    engine->replicated =
        engine->strategy.placement == LS_REPLICATED || ranks == 1 || engine->devices.are_in_job;
    engine->stage = rank % engine->stage_count;

    ls_layout *layout = &engine->layout;
    *layout = (ls_layout){.tensors = engine->tensors, .tensor_count = engine->tensor_count, .ranks = 1};
    if (!engine->strategy.node_first) { /* under which every rank rounds every total */
        layout->rank = rank / engine->stage_count;
        layout->ranks = ranks / engine->stage_count;
    }

    ls_tensor_traits *traits;
    LS_CHECK(LS_POOL_ALLOC(&engine->pool, traits, engine->tensor_count));
    LS_CHECK(find_traits(engine, traits));
    return ls_layout_make(layout, traits, &engine->strategy, &engine->pool);
}

/* No page of this is touched before the first step. */
static ls_status reserve(ls_engine *engine) {
    ls_pool *pool = &engine->pool;
    LS_CHECK(lay_out(engine));
    for (size_t p = 0; p < engine->optimizer.parameter_count && !engine->replicated; p++) {
        ls_parameter *parameter = &engine->optimizer.parameters[p];
        const ls_tensor_place *place = &engine->layout.places[engine->sources[p].tensor];
        parameter->owned = (ls_extent){place->owned_first, place->owned_count};
        LS_CHECK(ls_parameter_allocate_like(parameter, pool, &engine->sources[p].gathered));
    }

    LS_CHECK(ls_optimizer_allocate(&engine->optimizer, pool, engine->isa, ls_world_threads(engine->world)));
    LS_CHECK(ls_engine_allocate_groups(engine));

    size_t buffer_bytes = 0;
    for (size_t b = 0; b < engine->buffer_count; b++)
        buffer_bytes += engine->buffers[b].size;
    return LS_POOL_ALLOC(pool, engine->buffer_message, buffer_bytes);
}

ls_status ls_engine_start(ls_engine *engine) {
    LS_CHECK(ls_engine_enter(engine, LS_DECLARING, __func__));
    engine->phase = LS_BROKEN;
    LS_CHECK(check_same_declarations(engine));
    LS_CHECK(ls_world_agree(engine->world, reserve(engine)));

    for (size_t p = 0; p < engine->optimizer.parameter_count; p++) {
        const ls_parameter *parameter = &engine->optimizer.parameters[p];
        LS_CHECK(ls_world_broadcast(engine->world, parameter->raw.values, ls_parameter_bytes(parameter), 0));
    }

    LS_CHECK(ls_engine_share_buffers(engine, engine->world));
    ls_extras_mark_shared(&engine->extras);
    engine->phase = LS_BETWEEN_STEPS;
    return LS_OK;
}

static ls_status allocate_training(ls_engine *engine) {
    ls_pool *pool = &engine->pool;
    const size_t threads = ls_world_threads(engine->world), ranks = ls_world_size(engine->world);
    LS_CHECK(LS_POOL_ALLOC(pool, engine->terms, engine->tensor_count));
    LS_CHECK(LS_POOL_ALLOC(pool, engine->lenders, threads));
    LS_CHECK(LS_POOL_ALLOC(pool, engine->norms, engine->replicated ? 0 : ranks));
    LS_CHECK(LS_POOL_ALLOC(pool, engine->unused, engine->optimizer.parameter_count));

    for (size_t p = 0; p < engine->optimizer.parameter_count; p++) {
        ls_parameter *parameter = &engine->optimizer.parameters[p];
        if (ls_wire_format_for(engine->weight_format, parameter->raw.dtype) == LS_WIRE_FULL) continue;
        float *master;
        LS_CHECK(LS_POOL_ALLOC(pool, master, parameter->owned.count));
        parameter->master =
            memcpy(master, ls_parameter_owned_raw(parameter), ls_parameter_owned_bytes(parameter));
    }

    const size_t workers = ls_max_size(threads, engine->devices.model.device_count);
    return ls_sum_create(engine->tensors, engine->tensor_count, workers, ranks / engine->stage_count,
                         engine->isa, &engine->sum);
}

ls_status ls_engine_set_up_training(ls_engine *engine) {
    if (engine->trains) return LS_OK;
    engine->phase = LS_BROKEN;
    const ls_status allocated = allocate_training(engine);
    LS_CHECK(ls_world_agree(engine->world, allocated));

    ls_reduction *reduction = &engine->flow.reduction;
    *reduction = (ls_reduction){.layout = &engine->layout,
                                .sum = engine->sum,
                                .replicated = engine->replicated,
                                .node_first = engine->strategy.node_first && ls_world_size(engine->world) > 1,
                                .format = engine->gradient_format};
    LS_CHECK(ls_world_split(engine->world, engine->stage, 0, &reduction->world));
    LS_CHECK(ls_world_agree(engine->world, ls_flow_init(&engine->flow, engine->isa, &engine->pool)));

    LS_CHECK(ls_engine_place_prepared(engine));
    ls_optimizer_start(&engine->optimizer);
    if (engine->weight_format != LS_WIRE_FULL) LS_CHECK(ls_engine_publish(engine, true));

    engine->trains = true;
    engine->phase = LS_BETWEEN_STEPS;
    return LS_OK;
}
