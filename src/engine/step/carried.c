#include "engine/step/carried.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/random.h"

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

ls_carried_item *ls_carried_find(const ls_carried *carried, ls_carried_kind kind, const char *name) {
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

static uint64_t hash_of(const ls_carried_item *item) {
    return XXH3_64bits(item->values, item->count * ls_dtype_size(item->dtype));
}

void ls_carried_mark_shared(ls_carried *carried) {
    for (size_t i = 0; i < carried->count; i++)
        if (carried->items[i].kind == LS_CARRIED_BUFFER)
            carried->items[i].shared = hash_of(&carried->items[i]);
}

bool ls_carried_has_changed(const ls_carried_item *buffer) {
    return hash_of(buffer) != buffer->shared;
}

/* A run that only evaluates makes no schedules, and one that is given a new schedule starts it from 0. */
void ls_carried_list(const ls_carried_item *item, const void *values, ls_manifest *manifest) {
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
            ls_carried_list(&carried->items[i], carried->items[i].values, manifest);
}
