/* Dealing the groups to threads. The sums and the update give each thread an even range of the elements, the
 * same one in every step. So a thread takes the groups in its range first, whose weights are in its cache. */
#include "base/team.h"
#include "engine/step/engine.h"

typedef struct {
    const ls_engine *engine;
    void (*work)(void *context, size_t group);
    void *context;
} dealing;

/* The last group whose middle lies before the end of the worker's range, or else the first. */
static size_t last_group_of(const ls_engine *engine, size_t worker) {
    const size_t end = engine->groups[engine->group_count - 1].end_element * (worker + 1) / ls_team_size();
    size_t index = engine->group_count - 1;
    while (index > 0 && engine->groups[index - 1].end_element + engine->groups[index].end_element > 2 * end)
        index--;
    return index;
}

/* There are as many tasks as groups, so each finds one. */
static ls_status take_group(void *context, size_t task, size_t worker) {
    (void)task;
    const dealing *job = context;
    const ls_engine *engine = job->engine;
    size_t index = last_group_of(engine, worker);
    while (engine->groups_taken[index] || atomic_exchange(&engine->groups_taken[index], true))
        index = (index ? index : engine->group_count) - 1;

    job->work(job->context, index);
    return LS_OK;
}

void ls_engine_run_groups(const ls_engine *engine, void (*work)(void *context, size_t group), void *context) {
    for (size_t index = 0; index < engine->group_count; index++)
        atomic_store_explicit(&engine->groups_taken[index], false, memory_order_relaxed);
    (void)ls_team_run(ls_world_threads(engine->world), engine->group_count, take_group,
                      &(dealing){engine, work, context});
}
