#include "engine/step/extras.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/random.h"

void ls_extras_init(ls_extras *extras) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const uint64_t time = ls_random_derive((uint64_t)now.tv_sec, (uint64_t)now.tv_nsec);
    snprintf(extras->run, sizeof extras->run, "%016" PRIx64, ls_random_derive(time, (uint64_t)getpid()));
}

void ls_extras_release(ls_extras *extras) {
    for (size_t i = 0; i < extras->count; i++)
        if (extras->items[i].kind == LS_EXTRA_NOTE) free(extras->items[i].values);
    free(extras->items);
    ls_pool_release(&extras->pool);
}

ls_extra *ls_extras_find(const ls_extras *extras, ls_extra_kind kind, const char *name) {
    for (size_t i = 0; i < extras->count; i++)
        if (extras->items[i].kind == kind && strcmp(extras->items[i].name, name) == 0)
            return &extras->items[i];
    return NULL;
}

ls_status ls_extras_add(ls_extras *extras, ls_extra item) {
    LS_CHECK(LS_RESERVE(extras->items, extras->capacity, extras->count + 1));
    item.name = ls_pool_format(&extras->pool, "%s", item.name);
    if (!item.name) return LS_ERR_MEMORY;
    extras->items[extras->count++] = item;
    return LS_OK;
}

static uint64_t hash_of(const ls_extra *item) {
    return XXH3_64bits(item->values, item->count * ls_dtype_size(item->dtype));
}

void ls_extras_mark_shared(ls_extras *extras) {
    for (size_t i = 0; i < extras->count; i++)
        if (extras->items[i].kind == LS_EXTRA_BUFFER) extras->items[i].shared = hash_of(&extras->items[i]);
}

bool ls_extra_has_changed(const ls_extra *buffer) {
    return hash_of(buffer) != buffer->shared;
}

/* Only buffers must be in the checkpoint. A run that only evaluates makes no schedules, and one that is
 * given a new schedule starts it from 0. */
void ls_extra_list(const ls_extra *item, const void *values, ls_manifest *manifest) {
    static const char *const prefixes[] = {[LS_EXTRA_BUFFER] = "buffer",
                                           [LS_EXTRA_STATE] = "state",
                                           [LS_EXTRA_NOTE] = "note",
                                           [LS_EXTRA_SCHEDULE] = "engine"};
    const ls_entry_kind kind = item->kind == LS_EXTRA_BUFFER ? LS_ENTRY_REQUIRED : LS_ENTRY_OPTIONAL;
    ls_manifest_add(manifest, ls_entry_list(kind, item->dtype, item->count, values), "%s/%s",
                    prefixes[item->kind], item->name);
}

void ls_extras_list_for_loading(const ls_extras *extras, ls_manifest *manifest) {
    for (size_t i = 0; i < extras->count; i++)
        if (extras->items[i].kind != LS_EXTRA_NOTE)
            ls_extra_list(&extras->items[i], extras->items[i].values, manifest);
}
