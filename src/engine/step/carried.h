/* What an engine carries into its checkpoints for others: buffers, declared state, notes and schedules. */
#ifndef LS_ENGINE_STEP_CARRIED_H
#define LS_ENGINE_STEP_CARRIED_H

#include "engine/checkpoint/manifest.h"

typedef enum { LS_CARRIED_BUFFER, LS_CARRIED_STATE, LS_CARRIED_NOTE, LS_CARRIED_SCHEDULE } ls_carried_kind;

typedef struct {
    ls_carried_kind kind;
    const char *name;
    ls_dtype dtype;
    size_t count;
    void *values;    /* a note's are for free() */
    uint64_t shared; /* the hash of a buffer when all ranks last had the same */
} ls_carried_item;

typedef struct {
    ls_pool pool;
    ls_carried_item *items;
    size_t count, capacity;
    char run[LS_RUN_NAME_CAPACITY]; /* tells this run's files from another's; resuming keeps it */
} ls_carried;

void ls_carried_init(ls_carried *carried);
void ls_carried_release(ls_carried *carried);

/* The name is copied. */
ls_status ls_carried_add(ls_carried *carried, ls_carried_item item);

/* NULL if there is none. */
ls_carried_item *ls_carried_find(const ls_carried *carried, ls_carried_kind kind, const char *name);

/* Says that all ranks now have the same buffers. */
void ls_carried_mark_shared(ls_carried *carried);

/* Whether this rank has changed a buffer since then. */
bool ls_carried_has_changed(const ls_carried_item *buffer);

void ls_carried_list(const ls_carried_item *item, const void *values, ls_manifest *manifest);
void ls_carried_list_for_loading(const ls_carried *carried, ls_manifest *manifest);

#endif
