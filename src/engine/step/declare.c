/* Making an engine, declaring what it trains, and ending it. */
#include <string.h>

#include "engine/options.h"
#include "engine/step/engine.h"

static ls_status check_format(ls_wire_format format) {
    if (format == LS_WIRE_FULL || format == LS_WIRE_FLOAT16 || format == LS_WIRE_BFLOAT16) return LS_OK;
    return ls_fail(LS_ERR_ARG, "%d is no ls_wire_format", (int)format);
}

static ls_status configure(ls_engine *engine, ls_world *world, const ls_engine_options *given) {
    ls_engine_options options = LS_ENGINE_DEFAULTS;
    ls_strategy_options preset = LS_STRATEGY_DEFAULTS;
    engine->world = world;
    engine->stage_count = 1;
    ls_extras_init(&engine->extras);

    LS_CHECK(ls_options_read(&options, given, "ls_engine_options"));
    if (!options.strategy_options) LS_CHECK(ls_strategy_find(options.strategy, &preset));
    LS_CHECK(ls_strategy_read(&engine->strategy,
                              options.strategy_options ? options.strategy_options : &preset, &engine->pool));

    LS_CHECK(check_format(options.gradient_format));
    LS_CHECK(check_format(options.weight_format));
    engine->gradient_format = options.gradient_format;
    engine->weight_format = options.weight_format;

    LS_CHECK(ls_scaler_configure(&engine->scaler, options.loss_scaler));
    LS_CHECK(ls_isa_choose(&engine->isa));
    return ls_optimizer_configure(&engine->optimizer, &options);
}

ls_status ls_engine_create(ls_world *world, const ls_engine_options *options, ls_engine **out) {
    ls_status status = LS_ALLOC(*out, 1);
    status = ls_world_agree(world, status == LS_OK ? configure(*out, world, options) : status);
    if (status != LS_OK) {
        ls_engine_destroy(*out);
        *out = NULL;
    }
    return status;
}

void ls_engine_destroy(ls_engine *engine) {
    if (!engine) return;

    ls_engine_release_devices(engine);
    ls_reduction_release(&engine->flow.reduction);
    ls_shared_destroy(engine->prepared);
    ls_world_destroy(engine->flow.reduction.world);
    for (size_t w = 0; engine->lenders && w < engine->optimizer.threads; w++)
        ls_pool_release(&engine->lenders[w].pool);

    ls_sum_destroy(engine->sum);
    ls_text_release(&engine->declarations);
    ls_extras_release(&engine->extras);
    free(engine->buffers);
    free(engine->tensors);
    free(engine->roles);
    free(engine->sources);
    free(engine->groups);
    ls_optimizer_release(&engine->optimizer);
    ls_pool_release(&engine->pool);
    free(engine);
}

static void describe_list(ls_engine *engine, const size_t *numbers, size_t count, const char *after) {
    ls_text_printf(&engine->declarations, "[");
    for (size_t i = 0; i < count; i++)
        ls_text_printf(&engine->declarations, "%s%zu", i ? ", " : "", numbers[i]);
    ls_text_printf(&engine->declarations, "]%s", after);
}

static void describe(ls_engine *engine, const char *kind, const char *name, ls_dtype dtype, size_t rank,
                     const size_t *shape) {
    ls_text_printf(&engine->declarations, "%s %s %s", kind, name, ls_dtype_name(dtype));
    describe_list(engine, shape, rank, "\n");
}

static ls_status declare_tensor(ls_engine *engine, ls_sum_tensor declared, size_t parameter, size_t *tensor) {
    if (declared.dtype != LS_F32 && declared.dtype != LS_F64)
        return ls_fail(LS_ERR_ARG, "tensor %s is %s, but must be float32 or float64", declared.name,
                       ls_dtype_name(declared.dtype));
    for (size_t t = 0; t < engine->tensor_count; t++)
        if (strcmp(engine->tensors[t].name, declared.name) == 0)
            return ls_fail(LS_ERR_ARG, "tensor %s is declared twice", declared.name);

    LS_CHECK(LS_RESERVE(engine->tensors, engine->tensor_capacity, engine->tensor_count + 1));
    LS_CHECK(LS_RESERVE(engine->roles, engine->role_capacity, engine->tensor_count + 1));
    declared.name = ls_pool_format(&engine->pool, "%s", declared.name);
    if (!declared.name) return LS_ERR_MEMORY;

    if (tensor) *tensor = engine->tensor_count;
    engine->roles[engine->tensor_count] = (ls_tensor_role){.parameter = parameter};
    engine->tensors[engine->tensor_count++] = declared;
    return LS_OK;
}

static ls_status check_declaring(const ls_engine *engine, const char *name, const char *call) {
    LS_CHECK(ls_engine_expect(engine, LS_DECLARING, call));
    return name && *name ? LS_OK : ls_fail(LS_ERR_ARG, "tensor %zu has no name", engine->tensor_count);
}

ls_status ls_engine_declare_parameter(ls_engine *engine, const char *name, ls_dtype dtype, size_t rank,
                                      const size_t *shape, void *values, size_t *tensor) {
    LS_CHECK(check_declaring(engine, name, __func__));
    if (rank > LS_MAX_RANK)
        return ls_fail(LS_ERR_ARG, "parameter %s has %zu axes; the limit is %d", name, rank, LS_MAX_RANK);
    if (rank > 0 && !shape) return ls_fail(LS_ERR_ARG, "parameter %s has no shape", name);
    if (!values) return ls_fail(LS_ERR_ARG, "parameter %s has no values", name);

    ls_named_array raw = {.dtype = dtype, .rank = rank, .count = 1, .values = values};
    for (size_t axis = 0; axis < rank; axis++) {
        raw.shape[axis] = shape[axis];
        if (__builtin_mul_overflow(raw.count, shape[axis], &raw.count))
            return ls_fail(LS_ERR_ARG, "the shape of parameter %s overflows", name);
    }

    ls_optimizer *optimizer = &engine->optimizer;
    const size_t p = optimizer->parameter_count, t = engine->tensor_count;
    LS_CHECK(LS_RESERVE(engine->sources, engine->source_capacity, p + 1));
    LS_CHECK(declare_tensor(engine, (ls_sum_tensor){name, dtype, raw.count}, p, tensor));
    describe(engine, "parameter", name, dtype, rank, shape);

    raw.name = engine->tensors[t].name;
    engine->sources[p] = (ls_sources){.tensor = t, .in_use = values};
    return ls_optimizer_add_parameter(optimizer, raw);
}

ls_status ls_engine_declare_derived(ls_engine *engine, const char *name, ls_dtype dtype, size_t count,
                                    size_t *tensor) {
    LS_CHECK(check_declaring(engine, name, __func__));
    LS_CHECK(declare_tensor(engine, (ls_sum_tensor){name, dtype, count}, LS_NONE, tensor));
    describe(engine, "derived tensor", name, dtype, 1, &count);
    return LS_OK;
}

ls_status ls_engine_declare_buffer(ls_engine *engine, const char *name, ls_dtype dtype, size_t count,
                                   void *values) {
    LS_CHECK(ls_engine_expect(engine, LS_DECLARING, __func__));
    if (!name || !*name) return ls_fail(LS_ERR_ARG, "buffer %zu has no name", engine->buffer_count);
    if (!values) return ls_fail(LS_ERR_ARG, "buffer %s has no values", name);
    if (ls_dtype_size(dtype) == 0)
        return ls_fail(LS_ERR_ARG, "buffer %s: %d is no ls_dtype", name, (int)dtype);

    LS_CHECK(LS_RESERVE(engine->buffers, engine->buffer_capacity, engine->buffer_count + 1));
    LS_CHECK(ls_extras_add(&engine->extras, (ls_extra){LS_EXTRA_BUFFER, name, dtype, count, values, 0}));
    engine->buffers[engine->buffer_count++] = (ls_byte_span){values, count * ls_dtype_size(dtype)};
    describe(engine, "buffer", name, dtype, 1, &count);
    return LS_OK;
}

ls_status ls_engine_set_stage_count(ls_engine *engine, size_t count) {
    LS_CHECK(ls_engine_expect(engine, LS_DECLARING, __func__));
    const size_t ranks = ls_world_size(engine->world);
    if (engine->strategy.placement != LS_STAGED || engine->strategy.automatic)
        return ls_fail(LS_ERR_ARG, "strategy %s has no stages; use pipeline", engine->strategy.name);
    if (engine->stage_count != 1) return ls_fail(LS_ERR_ARG, "the number of stages has been set already");
    if (count == 0 || ranks % count != 0)
        return ls_fail(LS_ERR_INPUT, "%zu stages do not divide %zu ranks", count, ranks);

    engine->stage_count = count;
    return LS_OK;
}

ls_status ls_engine_set_stage(ls_engine *engine, size_t tensor, size_t stage) {
    LS_CHECK(ls_engine_expect(engine, LS_DECLARING, __func__));
    if (tensor >= engine->tensor_count) return ls_fail(LS_ERR_ARG, "tensor %zu is not declared", tensor);
    if (stage >= engine->stage_count)
        return ls_fail(LS_ERR_ARG, "there is no stage %zu among %zu", stage, engine->stage_count);
    engine->roles[tensor].stage = stage;
    return LS_OK;
}

static ls_status check_members(const ls_engine *engine, const size_t *tensors, size_t count, bool derived) {
    for (size_t i = 0; i < count; i++) {
        const size_t t = tensors[i];
        if (t >= engine->tensor_count) return ls_fail(LS_ERR_ARG, "tensor %zu is not declared", t);
        const char *name = engine->tensors[t].name;
        if ((engine->roles[t].parameter == LS_NONE) != derived)
            return ls_fail(LS_ERR_ARG, "%s is not a %s", name, derived ? "derived tensor" : "parameter");
        if (derived && engine->roles[t].group_count > 0)
            return ls_fail(LS_ERR_ARG, "%s is in a group already", name);
    }
    return LS_OK;
}

/* Checks the group, and points it at copies of its lists. */
static ls_status adopt_group(ls_engine *engine, ls_group_options *group) {
    if (!group->prepare || !group->pullback) return ls_fail(LS_ERR_ARG, "it needs both prepare and pullback");
    LS_CHECK(ls_options_copy_list(&engine->pool, &group->parameters, group->parameter_count));
    LS_CHECK(ls_options_copy_list(&engine->pool, &group->derived, group->derived_count));
    LS_CHECK(check_members(engine, group->parameters, group->parameter_count, false));
    return check_members(engine, group->derived, group->derived_count, true);
}

ls_status ls_engine_declare_group(ls_engine *engine, const ls_group_options *options) {
    LS_CHECK(ls_engine_expect(engine, LS_DECLARING, __func__));
    ls_group_options group = LS_GROUP_DEFAULTS;
    LS_CHECK(ls_options_read(&group, options, "ls_group_options"));
    const ls_status status = adopt_group(engine, &group);
    if (status != LS_OK) return ls_fail_within(status, "group %zu", engine->group_count);
    LS_CHECK(LS_RESERVE(engine->groups, engine->group_capacity, engine->group_count + 1));

    ls_text_printf(&engine->declarations, "a group of the tensors ");
    describe_list(engine, group.parameters, group.parameter_count, " and ");
    describe_list(engine, group.derived, group.derived_count, "\n");

    for (size_t k = 0; k < group.parameter_count; k++)
        engine->roles[group.parameters[k]].group_count++;
    for (size_t j = 0; j < group.derived_count; j++)
        engine->roles[group.derived[j]].group_count++;
    engine->groups[engine->group_count++] = (ls_group){.options = group};
    return LS_OK;
}
