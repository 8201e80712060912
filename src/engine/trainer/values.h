/* The table of named values. */
#ifndef LS_ENGINE_TRAINER_VALUES_H
#define LS_ENGINE_TRAINER_VALUES_H

#include "base/memory.h"
#include "lockstep/trainer.h"

typedef struct {
    const char *name;
    double value;
    bool known; /* it has had a value */
    bool fresh; /* it has had one since the last row of the log */
} ls_value;

/* A zeroed table is open: setting a value only learns its name. Once closed, it takes values and no new
 * names. */
struct ls_values {
    ls_pool pool;
    ls_value *entries;
    size_t count, capacity;
    size_t cursor; /* names tend to come in the same order, so a search starts after the last one set */
    bool closed;
    ls_status status; /* of the first ls_values_set() that failed */
};

void ls_values_release(ls_values *values);

/* The index of `name`, or the count if it is not there. */
size_t ls_values_find(const ls_values *values, const char *name);

/* The same among the first `count` names, but a missing one is LS_ERR_INPUT. `user` is who wants it. */
ls_status ls_values_require(const ls_values *values, size_t count, const char *name, const char *user,
                            size_t *index);

#endif
