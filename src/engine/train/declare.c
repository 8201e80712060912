/* An engine's life before its first step, and its end. */
#include <string.h>

#include "base/random.h"
#include "engine/options.h"
#include "engine/train/engine.h"

ls_status ls_engine_create(ls_world *world, const ls_engine_options *options, ls_engine **out) {
    *out = NULL;
    ls_engine_options read = LS_ENGINE_DEFAULTS;
    ls_engine engine = {.world = world};
    LS_CHECK(ls_options_read(&read, options, "ls_engine_options"));
    LS_CHECK(ls_strategy_find_ops(read.strategy, &engine.strategy_ops));
    LS_CHECK(ls_isa_choose(&engine.isa));
    ls_status status = ls_optimizer_configure(&engine.optimizer, &read);
    if (status == LS_OK) status = LS_ALLOC(*out, 1);
    if (status != LS_OK) {
        ls_optimizer_release(&engine.optimizer);
        return status;
    }
    **out = engine;
    return LS_OK;
}

void ls_engine_destroy(ls_engine *engine) {
    if (!engine) return;
    ls_sum_destroy(engine->sum);
    free(engine->tensors);
    free(engine->roles);
    free(engine->sources);
    free(engine->groups);
    ls_optimizer_release(&engine->optimizer);
    ls_pool_release(&engine->pool);
    free(engine);
}

static void fingerprint(ls_engine *engine, const size_t *numbers, size_t count) {
    engine->fingerprint = ls_random_derive(engine->fingerprint, count);
    for (size_t i = 0; i < count; i++)
        engine->fingerprint = ls_random_derive(engine->fingerprint, numbers[i]);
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

    fingerprint(engine, (size_t[]){declared.dtype, declared.count, parameter}, 3);
    for (const char *letter = declared.name; *letter; letter++)
        fingerprint(engine, &(size_t){(unsigned char)*letter}, 1);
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
    fingerprint(engine, shape, rank);
    raw.name = engine->tensors[t].name;
    engine->sources[p] = (ls_sources){.tensor = t};
    return ls_optimizer_add_parameter(optimizer, raw);
}

ls_status ls_engine_declare_derived(ls_engine *engine, const char *name, ls_dtype dtype, size_t count,
                                    size_t *tensor) {
    LS_CHECK(check_declaring(engine, name, __func__));
    return declare_tensor(engine, (ls_sum_tensor){name, dtype, count}, LS_NONE, tensor);
}

static ls_status check_members(const ls_engine *engine, const size_t *tensors, size_t count, bool derived) {
    for (size_t i = 0; i < count; i++) {
        const size_t t = tensors[i];
        if (t >= engine->tensor_count) return ls_fail(LS_ERR_ARG, "tensor %zu is not declared", t);
        const char *name = engine->tensors[t].name;
        if ((engine->roles[t].parameter == LS_NONE) != derived)
            return ls_fail(LS_ERR_ARG, "%s is not a %s", name, derived ? "derived tensor" : "parameter");
        if (derived && engine->roles[t].grouped) return ls_fail(LS_ERR_ARG, "%s is in a group already", name);
    }
    return LS_OK;
}

static ls_status check_group(const ls_engine *engine, const ls_group_options *group) {
    if (!group->prepare || !group->pullback) return ls_fail(LS_ERR_ARG, "it needs both prepare and pullback");
    LS_CHECK(check_members(engine, group->parameters, group->parameter_count, false));
    return check_members(engine, group->derived, group->derived_count, true);
}

ls_status ls_engine_declare_group(ls_engine *engine, const ls_group_options *options) {
    LS_CHECK(ls_engine_expect(engine, LS_DECLARING, __func__));
    ls_group_options group = LS_GROUP_DEFAULTS;
    LS_CHECK(ls_options_read(&group, options, "ls_group_options"));
    if (check_group(engine, &group) != LS_OK)
        return ls_fail_within(LS_ERR_ARG, "group %zu", engine->group_count);
    LS_CHECK(ls_options_copy_list(&engine->pool, &group.parameters, group.parameter_count));
    LS_CHECK(ls_options_copy_list(&engine->pool, &group.derived, group.derived_count));
    LS_CHECK(LS_RESERVE(engine->groups, engine->group_capacity, engine->group_count + 1));

    fingerprint(engine, group.parameters, group.parameter_count);
    fingerprint(engine, group.derived, group.derived_count);
    for (size_t j = 0; j < group.derived_count; j++)
        engine->roles[group.derived[j]].grouped = true;
    engine->groups[engine->group_count++] = (ls_group){.options = group};
    return LS_OK;
}

/* Puts the group's shares in front of its parameters' others, so groups must come last to first. */
static ls_status allocate_group(ls_engine *engine, size_t index) {
    ls_pool *pool = &engine->pool;
    ls_group *group = &engine->groups[index];
    LS_CHECK(LS_POOL_ALLOC(pool, group->values, group->options.parameter_count));
    LS_CHECK(LS_POOL_ALLOC(pool, group->gradients, group->options.parameter_count));
    LS_CHECK(LS_POOL_ALLOC(pool, group->derived, group->options.derived_count));
    for (size_t k = 0; k < group->options.parameter_count; k++) {
        const size_t p = engine->roles[group->options.parameters[k]].parameter;
        const ls_parameter *parameter = &engine->optimizer.parameters[p];
        ls_sources *sources = &engine->sources[p];
        ls_share *share;
        LS_CHECK(LS_POOL_ALLOC(pool, share, 1));
        LS_CHECK(ls_parameter_allocate_like(parameter, pool, &group->gradients[k]));
        if (!sources->total) LS_CHECK(ls_parameter_allocate_like(parameter, pool, &sources->total));
        *share = (ls_share){.group = index, .gradient = group->gradients[k], .next = sources->shares};
        sources->shares = share;
    }
    return LS_OK;
}

static ls_status allocate(ls_engine *engine) {
    for (size_t t = 0; t < engine->tensor_count; t++)
        if (engine->roles[t].parameter == LS_NONE && !engine->roles[t].grouped)
            return ls_fail(LS_ERR_ARG, "the derived tensor %s is in no group", engine->tensors[t].name);
    const size_t threads = ls_world_threads(engine->world);
    LS_CHECK(ls_optimizer_allocate(&engine->optimizer, &engine->pool, engine->isa, threads));
    for (size_t g = engine->group_count; g-- > 0;)
        LS_CHECK(allocate_group(engine, g));
    LS_CHECK(ls_sum_create(engine->tensors, engine->tensor_count, threads, ls_world_size(engine->world),
                           engine->isa, &engine->sum));
    engine->strategy =
        (ls_strategy){.world = engine->world, .sum = engine->sum, .optimizer = &engine->optimizer};
    return engine->strategy_ops->allocate(&engine->strategy, &engine->pool);
}

static ls_status check_same_declarations(ls_engine *engine) {
    engine->fingerprint ^= ls_optimizer_fingerprint(&engine->optimizer);
    uint64_t first = engine->fingerprint;
    LS_CHECK(ls_world_broadcast(engine->world, &first, sizeof first, 0));
    ls_status status = LS_OK;
    if (first != engine->fingerprint)
        status = ls_fail(LS_ERR_ARG, "the declared tensors or groups differ from the first rank's");
    return ls_world_agree(engine->world, status);
}

ls_status ls_engine_start(ls_engine *engine) {
    LS_CHECK(ls_engine_expect(engine, LS_DECLARING, __func__));
    engine->phase = LS_BROKEN;
    LS_CHECK(ls_world_agree(engine->world, allocate(engine)));
    LS_CHECK(check_same_declarations(engine));
    LS_CHECK(engine->strategy_ops->share_weights(&engine->strategy));
    ls_optimizer_start(&engine->optimizer);
    engine->phase = LS_BETWEEN_STEPS;
    return LS_OK;
}
