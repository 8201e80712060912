#include "engine/step/carried.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/random.h"
#include "engine/optim/schedule.h"
#include "engine/step/engine.h"

void ls_carried_init(ls_carried *carried) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const uint64_t time = ls_random_derive((uint64_t)now.tv_sec, (uint64_t)now.tv_nsec);
    snprintf(carried->run, sizeof carried->run, "%016" PRIx64, ls_random_derive(time, (uint64_t)getpid()));
}

void ls_carried_release(ls_carried *carried) {
    for (size_t i = 0; i < carried->count; i++)
        if (carried->items[i].kind == LS_CARRIED_NOTE) free(carried->items[i].values);
    free(carried->items);
    ls_pool_release(&carried->pool);
}

static ls_carried_item *find(const ls_carried *carried, ls_carried_kind kind, const char *name) {
    for (size_t i = 0; i < carried->count; i++)
        if (carried->items[i].kind == kind && strcmp(carried->items[i].name, name) == 0)
            return &carried->items[i];
    return NULL;
}

ls_status ls_carried_add(ls_carried *carried, ls_carried_item item) {
    LS_CHECK(LS_RESERVE(carried->items, carried->capacity, carried->count + 1));
    item.name = ls_pool_format(&carried->pool, "%s", item.name);
    if (!item.name) return LS_ERR_MEMORY;
    carried->items[carried->count++] = item;
    return LS_OK;
}

ls_status ls_engine_declare_state(ls_engine *engine, const char *name, ls_dtype dtype, size_t count,
                                  void *values) {
    if (!name || !*name) return ls_fail(LS_ERR_ARG, "the state has no name");
    if (!values) return ls_fail(LS_ERR_ARG, "state %s has no values", name);
    if (ls_dtype_size(dtype) == 0)
        return ls_fail(LS_ERR_ARG, "state %s: %d is no ls_dtype", name, (int)dtype);
    if (find(&engine->carried, LS_CARRIED_STATE, name))
        return ls_fail(LS_ERR_ARG, "state %s is declared twice", name);
    return ls_carried_add(&engine->carried,
                          (ls_carried_item){LS_CARRIED_STATE, name, dtype, count, values, 0});
}

ls_status ls_engine_set_note(ls_engine *engine, const char *name, const char *text) {
    if (!name || !*name || !text) return ls_fail(LS_ERR_ARG, "a note needs a name and a text");
    ls_carried *carried = &engine->carried;
    ls_carried_item *note = find(carried, LS_CARRIED_NOTE, name);
    if (!note) {
        LS_CHECK(ls_carried_add(carried,
                                (ls_carried_item){.kind = LS_CARRIED_NOTE, .name = name, .dtype = LS_U8}));
        note = &carried->items[carried->count - 1];
    }
    char *copy = strdup(text);
    if (!copy) return ls_fail(LS_ERR_MEMORY, "out of memory");
    free(note->values);
    note->values = copy;
    note->count = strlen(copy);
    return LS_OK;
}

ls_status ls_engine_keep_schedule(ls_engine *engine, size_t optimizer, ls_schedule_state **state) {
    ls_carried *carried = &engine->carried;
    char name[96];
    size_t number = 0;
    do
        snprintf(name, sizeof name, "optimizer/%zu/schedule/%zu/counts", optimizer, number++);
    while (find(carried, LS_CARRIED_SCHEDULE, name));
    LS_CHECK(LS_POOL_ALLOC(&carried->pool, *state, 1));
    LS_CHECK(ls_carried_add(carried, (ls_carried_item){LS_CARRIED_SCHEDULE, name, LS_I64, LS_SCHEDULE_COUNTS,
                                                       (*state)->counts, 0}));
    snprintf(name, sizeof name, "optimizer/%zu/schedule/%zu/best", optimizer, number - 1);
    return ls_carried_add(carried,
                          (ls_carried_item){LS_CARRIED_SCHEDULE, name, LS_F64, 1, &(*state)->best, 0});
}

static uint64_t hash_of(const ls_carried_item *item) {
    return XXH3_64bits(item->values, item->count * ls_dtype_size(item->dtype));
}

void ls_carried_mark_shared(ls_carried *carried) {
    for (size_t i = 0; i < carried->count; i++)
        if (carried->items[i].kind == LS_CARRIED_BUFFER)
            carried->items[i].shared = hash_of(&carried->items[i]);
}

/* A run that only evaluates makes no schedules, and one that is given a new schedule starts it from 0. */
static void list(const ls_carried_item *item, const void *values, ls_manifest *manifest) {
    static const char *const prefixes[] = {[LS_CARRIED_BUFFER] = "buffer",
                                           [LS_CARRIED_STATE] = "state",
                                           [LS_CARRIED_NOTE] = "note",
                                           [LS_CARRIED_SCHEDULE] = "engine"};
    const ls_entry_kind kind = item->kind == LS_CARRIED_BUFFER ? LS_ENTRY_REQUIRED : LS_ENTRY_OPTIONAL;
    ls_manifest_add(manifest, ls_entry_list(kind, item->dtype, item->count, values), "%s/%s",
                    prefixes[item->kind], item->name);
}

void ls_carried_list_for_loading(const ls_carried *carried, ls_manifest *manifest) {
    for (size_t i = 0; i < carried->count; i++)
        if (carried->items[i].kind != LS_CARRIED_NOTE)
            list(&carried->items[i], carried->items[i].values, manifest);
}

/* From the first stage that has changed it. Rank s is the first that runs stage s. */
static ls_status fetch_buffer(const ls_engine *engine, const ls_carried_item *buffer, ls_manifest *manifest,
                              void **values) {
    ls_world *world = engine->world;
    const size_t rank = ls_world_rank(world), size = buffer->count * ls_dtype_size(buffer->dtype);
    int64_t nearness = rank < engine->stage_count && hash_of(buffer) != buffer->shared
                           ? (int64_t)(engine->stage_count - rank)
                           : 0;
    LS_CHECK(ls_world_all_reduce(world, LS_MAX_I64, &nearness, 1));
    const size_t stage = (engine->stage_count - (size_t)nearness) % engine->stage_count;
    if (stage == 0) return LS_OK;
    if (rank != stage) *values = ls_manifest_alloc(manifest, size, 1);
    LS_CHECK(ls_world_agree(world, manifest->status));
    return ls_world_broadcast(world, *values, size, stage);
}

ls_status ls_carried_list_for_saving(const ls_engine *engine, ls_manifest *manifest) {
    for (size_t i = 0; i < engine->carried.count; i++) {
        const ls_carried_item *item = &engine->carried.items[i];
        void *values = item->values;
        if (item->kind == LS_CARRIED_BUFFER && engine->stage_count > 1)
            LS_CHECK(fetch_buffer(engine, item, manifest, &values));
        list(item, values, manifest);
    }
    return LS_OK;
}
