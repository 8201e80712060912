/* The engine's calls that give it more to carry: state, notes and schedules. */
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
    if (ls_carried_find(&engine->carried, LS_CARRIED_STATE, name))
        return ls_fail(LS_ERR_ARG, "state %s is declared twice", name);
    return ls_carried_add(&engine->carried,
                          (ls_carried_item){LS_CARRIED_STATE, name, dtype, count, values, 0});
}

ls_status ls_engine_set_note(ls_engine *engine, const char *name, const char *text) {
    if (!name || !*name || !text) return ls_fail(LS_ERR_ARG, "a note needs a name and a text");
    ls_carried *carried = &engine->carried;
    ls_carried_item *note = ls_carried_find(carried, LS_CARRIED_NOTE, name);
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
    while (ls_carried_find(carried, LS_CARRIED_SCHEDULE, name));
    LS_CHECK(LS_POOL_ALLOC(&carried->pool, *state, 1));
    LS_CHECK(ls_carried_add(carried, (ls_carried_item){LS_CARRIED_SCHEDULE, name, LS_I64, LS_SCHEDULE_COUNTS,
                                                       (*state)->counts, 0}));
    snprintf(name, sizeof name, "optimizer/%zu/schedule/%zu/best", optimizer, number - 1);
    return ls_carried_add(carried,
                          (ls_carried_item){LS_CARRIED_SCHEDULE, name, LS_F64, 1, &(*state)->best, 0});
}
