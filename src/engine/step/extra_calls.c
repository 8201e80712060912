/* The engine's calls that give it extras: state, notes and schedules. */
#include <stdio.h>
#include <string.h>

#include "engine/optim/schedule.h"
#include "engine/step/engine.h"

ls_status ls_engine_declare_state(ls_engine *engine, const char *name, ls_dtype dtype, size_t count,
                                  void *values) {
    if (!name || !*name) return ls_fail(LS_ERR_ARG, "the state has no name");
    if (!values) return ls_fail(LS_ERR_ARG, "state %s has no values", name);
    if (ls_dtype_size(dtype) == 0)
        return ls_fail(LS_ERR_ARG, "state %s: %d is no ls_dtype", name, (int)dtype);
    if (ls_extras_find(&engine->extras, LS_EXTRA_STATE, name))
        return ls_fail(LS_ERR_ARG, "state %s is declared twice", name);
    return ls_extras_add(&engine->extras, (ls_extra){LS_EXTRA_STATE, name, dtype, count, values, 0});
}

ls_status ls_engine_set_note(ls_engine *engine, const char *name, const char *text) {
    if (!name || !*name || !text) return ls_fail(LS_ERR_ARG, "a note needs a name and a text");
    ls_extras *extras = &engine->extras;
    ls_extra *note = ls_extras_find(extras, LS_EXTRA_NOTE, name);
    if (!note) {
        LS_CHECK(ls_extras_add(extras, (ls_extra){.kind = LS_EXTRA_NOTE, .name = name, .dtype = LS_U8}));
        note = &extras->items[extras->count - 1];
    }

    char *copy = strdup(text);
    if (!copy) return ls_fail(LS_ERR_MEMORY, "out of memory");
    free(note->values);
    note->values = copy;
    note->count = strlen(copy);
    return LS_OK;
}

ls_status ls_engine_keep_schedule(ls_engine *engine, size_t optimizer, ls_schedule_state **state) {
    ls_extras *extras = &engine->extras;
    /* An optimizer's schedules are numbered in the order in which they are made. */
    char name[96];
    size_t number = 0;
    do
        snprintf(name, sizeof name, "optimizer/%zu/schedule/%zu/counts", optimizer, number++);
    while (ls_extras_find(extras, LS_EXTRA_SCHEDULE, name));

    LS_CHECK(LS_POOL_ALLOC(&extras->pool, *state, 1));
    LS_CHECK(ls_extras_add(
        extras, (ls_extra){LS_EXTRA_SCHEDULE, name, LS_I64, LS_SCHEDULE_COUNTS, (*state)->counts, 0}));
    snprintf(name, sizeof name, "optimizer/%zu/schedule/%zu/best", optimizer, number - 1);
    return ls_extras_add(extras, (ls_extra){LS_EXTRA_SCHEDULE, name, LS_F64, 1, &(*state)->best, 0});
}
