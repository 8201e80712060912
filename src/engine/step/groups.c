/* Which rank pulls each group back, and where its gradients go. */
#include "engine/step/engine.h"

/* Groups that share a parameter get the same owner, unless the parameter is this small. Its gradients are
 * then relayed to its own owner. Otherwise an embedding that every layer reads would leave the work of all
 * layers to one rank. */
enum { MOST_RELAYED_ELEMENTS = 4096 };

static bool is_relayed(const ls_engine *engine, size_t tensor) {
    return !engine->replicated && engine->roles[tensor].group_count > 1 &&
           engine->tensors[tensor].count <= MOST_RELAYED_ELEMENTS;
}

static size_t member_count(const ls_group_options *group) {
    return group->parameter_count + group->derived_count;
}

static size_t member(const ls_group_options *group, size_t k) {
    return k < group->parameter_count ? group->parameters[k] : group->derived[k - group->parameter_count];
}

/* The clusters are a union-find forest. This finds a tensor's root, and halves the path on the way. */
static size_t cluster_of(ls_tensor_traits *traits, size_t tensor) {
    while (traits[tensor].cluster != tensor)
        tensor = traits[tensor].cluster = traits[traits[tensor].cluster].cluster;
    return tensor;
}

static ls_status join_group(const ls_engine *engine, const ls_group_options *group,
                            ls_tensor_traits *traits) {
    size_t leader = LS_NONE;
    for (size_t k = 0; k < member_count(group); k++) {
        const size_t t = member(group, k), first = member(group, 0);
        if (engine->roles[t].stage != engine->roles[first].stage)
            return ls_fail(LS_ERR_ARG, "%s and %s are in one group, but in different stages",
                           engine->tensors[first].name, engine->tensors[t].name);
        if (is_relayed(engine, t)) continue;
        if (leader == LS_NONE) leader = t;
        traits[cluster_of(traits, t)].cluster = cluster_of(traits, leader);
    }
    return LS_OK;
}

ls_status ls_engine_cluster_groups(const ls_engine *engine, ls_tensor_traits *traits) {
    for (size_t t = 0; t < engine->tensor_count; t++)
        traits[t].cluster = t;
    for (size_t g = 0; g < engine->group_count; g++)
        LS_CHECK(join_group(engine, &engine->groups[g].options, traits));

    for (size_t t = 0; t < engine->tensor_count; t++)
        traits[t].cluster = cluster_of(traits, t);
    return LS_OK;
}

static size_t room_in_relay(const ls_engine *engine, size_t tensor) {
    if (!is_relayed(engine, tensor)) return 0;
    return ls_round_up(ls_parameter_bytes(ls_engine_parameter(engine, tensor)), LS_ALIGNMENT);
}

/* Puts the group's shares at the front of its parameters' lists, so the groups must be allocated from last
 * to first. */
static ls_status allocate_group(ls_engine *engine, size_t index) {
    ls_pool *pool = &engine->pool;
    ls_group *group = &engine->groups[index];
    group->owner = LS_NONE;
    for (size_t k = 0; k < member_count(&group->options); k++) {
        const size_t t = member(&group->options, k);
        if (!engine->replicated && !is_relayed(engine, t) && group->owner == LS_NONE)
            group->owner = ls_layout_sole_owner(&engine->layout, t);
    }

    group->owned = engine->replicated || group->owner == engine->layout.rank;
    LS_CHECK(LS_POOL_ALLOC(pool, group->values, group->options.parameter_count));
    LS_CHECK(LS_POOL_ALLOC(pool, group->gradients, group->options.parameter_count));
    LS_CHECK(LS_POOL_ALLOC(pool, group->derived, group->options.derived_count));

    for (size_t k = 0; k < group->options.parameter_count; k++) {
        const size_t t = group->options.parameters[k], p = engine->roles[t].parameter;
        const ls_parameter *parameter = &engine->optimizer.parameters[p];
        ls_sources *sources = &engine->sources[p];
        ls_share *share;
        LS_CHECK(LS_POOL_ALLOC(pool, share, 1));

        if (is_relayed(engine, t))
            group->gradients[k] = engine->relay + engine->relay_bytes;
        else
            LS_CHECK(ls_parameter_allocate_like(parameter, pool, &group->gradients[k]));
        engine->relay_bytes += room_in_relay(engine, t);

        if (!sources->total) LS_CHECK(ls_parameter_allocate_like(parameter, pool, &sources->total));
        *share =
            (ls_share){.group = index, .member = k, .gradient = group->gradients[k], .next = sources->shares};
        sources->shares = share;
    }
    return LS_OK;
}

ls_status ls_engine_allocate_groups(ls_engine *engine) {
    size_t relay_bytes = 0;
    for (size_t t = 0; t < engine->tensor_count; t++)
        relay_bytes += engine->roles[t].group_count * room_in_relay(engine, t);
    LS_CHECK(LS_POOL_ALLOC(&engine->pool, engine->relay, relay_bytes));
    for (size_t g = engine->group_count; g-- > 0;)
        LS_CHECK(allocate_group(engine, g));

    for (size_t g = 0, elements = 0; g < engine->group_count; g++) {
        ls_group *group = &engine->groups[g];
        for (size_t k = 0; k < group->options.parameter_count && group->owned; k++)
            elements += engine->tensors[group->options.parameters[k]].count;
        group->end_element = elements;
    }
    return LS_POOL_ALLOC(&engine->pool, engine->groups_taken, engine->group_count);
}
