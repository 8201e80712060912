/* Making the groups' working weights: on every rank, or once for all the ranks of a node. */
#include "base/team.h"
#include "engine/step/engine.h"

ls_status ls_engine_share_prepared(ls_engine *engine, size_t group, size_t bytes,
                                   void (*save)(void *context, size_t group, void *bytes),
                                   void (*load)(void *context, size_t group, const void *bytes)) {
    LS_CHECK(ls_engine_expect(engine, LS_DECLARING, __func__));
    if (group >= engine->group_count) return ls_fail(LS_ERR_ARG, "group %zu is not declared", group);
    if (!save || !load) return ls_fail(LS_ERR_ARG, "group %zu needs both save and load", group);
    if (bytes == 0 || bytes > LS_MOST_ELEMENTS)
        return ls_fail(LS_ERR_ARG, "group %zu would share %zu bytes; expected 1 to 2^40", group, bytes);

    ls_text_printf(&engine->declarations, "group %zu with %zu prepared bytes\n", group, bytes);
    engine->groups[group].prepared_bytes = bytes;
    engine->groups[group].save = save;
    engine->groups[group].load = load;
    return LS_OK;
}

static bool may_share(const ls_group *group) {
    return group->prepared_bytes > 0 && group->owner != LS_NONE;
}

static size_t room_for(const ls_group *group) {
    return ls_round_up(group->prepared_bytes, LS_ALIGNMENT);
}

/* Each owner's groups lie end to end in its part of the memory. */
static size_t bytes_before(const ls_engine *engine, size_t end, size_t owner) {
    size_t bytes = 0;
    for (const ls_group *group = engine->groups; group < engine->groups + end; group++)
        if (may_share(group) && group->owner == owner) bytes += room_for(group);
    return bytes;
}

/* Only the ranks of one node share. Sending the working weights between nodes would take longer than
 * making them. */
ls_status ls_engine_place_prepared(ls_engine *engine) {
    bool wanted = false;
    for (size_t g = 0; g < engine->group_count; g++)
        wanted |= may_share(&engine->groups[g]);
    if (!wanted || engine->stage_count > 1 || !engine->flow.reduction.direct) return LS_OK;

    const size_t rank = engine->layout.rank;
    LS_CHECK(
        ls_shared_create(engine->world, bytes_before(engine, engine->group_count, rank), &engine->prepared));
    if (!ls_shared_is_common(engine->prepared)) return LS_OK;

    for (size_t g = 0; g < engine->group_count; g++) {
        ls_group *group = &engine->groups[g];
        if (may_share(group))
            group->prepared = (char *)ls_shared_part(engine->prepared, group->owner) +
                              bytes_before(engine, g, group->owner);
    }
    engine->shares_preparing = true;
    return LS_OK;
}

bool ls_engine_is_read_by_owner_alone(const ls_engine *engine, size_t parameter) {
    const ls_sources *sources = &engine->sources[parameter];
    for (const ls_share *share = sources->shares; share; share = share->next) {
        const ls_group *group = &engine->groups[share->group];
        if (!group->prepared || group->owner != ls_layout_sole_owner(&engine->layout, sources->tensor))
            return false;
    }
    return sources->shares != NULL;
}

typedef struct {
    const ls_engine *engine;
    bool shared;
} preparing;

/* The groups go last to first: from the weights that the update has left in the cache, to those that a unit
 * reads first. */
static void prepare_group(void *context, size_t index) {
    const preparing *job = context;
    const ls_group *group = &job->engine->groups[index];
    const bool shared = job->shared && group->prepared;
    if (shared && !group->owned) return;

    for (size_t k = 0; k < group->options.parameter_count; k++)
        group->values[k] = ls_engine_weights(job->engine, group->options.parameters[k]);
    group->options.prepare(group->options.context, index, group->values);
    if (shared) group->save(group->options.context, index, group->prepared);
}

static void load_group(void *context, size_t index, size_t worker) {
    (void)worker;
    const ls_group *group = &((const ls_engine *)context)->groups[index];
    if (group->prepared && !group->owned) group->load(group->options.context, index, group->prepared);
}

/* The ranks meet again within the step, so all have read before an owner writes anew. */
ls_status ls_engine_prepare(ls_engine *engine, bool for_step) {
    preparing job = {engine, for_step && engine->shares_preparing};
    ls_engine_run_groups(engine, prepare_group, &job);
    if (!job.shared) return LS_OK;

    const ls_activity interrupted = ls_stopwatch_switch(&engine->flow.watch, LS_WAITING);
    LS_CHECK(ls_world_start_barrier(engine->flow.reduction.world, NULL));
    ls_stopwatch_switch(&engine->flow.watch, interrupted);
    ls_team_split(ls_world_threads(engine->world), engine->group_count, load_group, engine);
    return LS_OK;
}
