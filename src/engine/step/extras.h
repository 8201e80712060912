/* An engine's extras: the buffers, declared state, notes and schedules that it keeps in its checkpoints
 * for others. */
#ifndef LS_ENGINE_STEP_EXTRAS_H
#define LS_ENGINE_STEP_EXTRAS_H

#include "engine/checkpoint/manifest.h"

typedef enum { LS_EXTRA_BUFFER, LS_EXTRA_STATE, LS_EXTRA_NOTE, LS_EXTRA_SCHEDULE } ls_extra_kind;

typedef struct {
    ls_extra_kind kind;
    const char *name;
    ls_dtype dtype;
    size_t count;
    void *values;    /* a note's are for free() */
    uint64_t shared; /* the hash of a buffer when all ranks last had the same */
} ls_extra;

typedef struct {
    ls_pool pool;
    ls_extra *items;
    size_t count, capacity;
    char run[LS_RUN_NAME_CAPACITY]; /* tells this run's files from another's; resuming keeps it */
} ls_extras;

void ls_extras_init(ls_extras *extras);
void ls_extras_release(ls_extras *extras);

/* The name is copied. */
ls_status ls_extras_add(ls_extras *extras, ls_extra item);

/* NULL if there is none. */
ls_extra *ls_extras_find(const ls_extras *extras, ls_extra_kind kind, const char *name);

/* Says that all ranks now have the same buffers. */
void ls_extras_mark_shared(ls_extras *extras);

/* Whether this rank has changed a buffer since then. */
bool ls_extra_has_changed(const ls_extra *buffer);

void ls_extra_list(const ls_extra *item, const void *values, ls_manifest *manifest);
void ls_extras_list_for_loading(const ls_extras *extras, ls_manifest *manifest);

#endif
