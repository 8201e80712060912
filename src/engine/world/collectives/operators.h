/* The arithmetic of the reductions that have names. */
#ifndef LS_ENGINE_WORLD_COLLECTIVES_OPERATORS_H
#define LS_ENGINE_WORLD_COLLECTIVES_OPERATORS_H

#include <stddef.h>

#include "base/status.h"
#include "lockstep/dtype.h"

typedef enum {
    LS_OPERATOR_SUM,
    LS_OPERATOR_MEAN,
    LS_OPERATOR_MIN,
    LS_OPERATOR_MAX,
    LS_OPERATOR_PRODUCT,
    LS_OPERATOR_AND,
    LS_OPERATOR_OR,
    LS_OPERATOR_XOR,
} ls_operator;

/* LS_ERR_ARG unless there is such a reduction from `dtype` to `result_dtype`. */
ls_status ls_operator_find(const char *name, ls_dtype dtype, ls_dtype result_dtype, ls_operator *found);

const char *ls_operator_name(ls_operator op);

/* Reduces terms[rows, count] to result[count]. An integer that overflows is LS_ERR_NUMERIC. */
ls_status ls_operator_apply(ls_operator op, ls_dtype dtype, const void *terms, size_t rows, size_t count,
                            void *result);

#endif
