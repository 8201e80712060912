/* What an engine carries into its checkpoints for others: buffers, declared state, notes and schedules. */
#ifndef LS_ENGINE_STEP_CARRIED_H
#define LS_ENGINE_STEP_CARRIED_H

#include "engine/checkpoint/reader.h"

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

/* Says that all ranks now have the same buffers. */
void ls_carried_mark_shared(ls_carried *carried);

void ls_carried_list_for_loading(const ls_carried *carried, ls_manifest *manifest);

/* Collective. In a pipeline, each buffer is that of the first stage that has changed it. */
ls_status ls_carried_list_for_saving(const ls_engine *engine, ls_manifest *manifest);

#endif
