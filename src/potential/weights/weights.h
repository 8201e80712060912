/* Where the parts of a model declare their tensors and weight groups, which model.h explains. */
#ifndef LS_POTENTIAL_WEIGHTS_WEIGHTS_H
#define LS_POTENTIAL_WEIGHTS_WEIGHTS_H

#include "potential/program/call.h"
#include "potential/weights/tensors.h"

typedef enum { LS_DRAW_NOTHING, LS_DRAW_NORMAL, LS_DRAW_UNIFORM } ls_draw;

/* Working weights, constants, or room for the steps between those and the parameters. It starts as zeros. */
typedef struct {
    void *values; /* on the host */
    size_t bytes;
} ls_working_array;

/* What ls_model_prepare() and ls_model_pullback() do for one group. */
typedef struct {
    ls_calls prepare, pullback;
    bool is_by_type;                /* all of `prepare` has a key for each type, which only its frames need */
    const struct ls_radial *radial; /* a network whose table is fitted after `prepare`, or NULL */
} ls_group_calls;

/* Which of a tensor's entries belong to an atom type, so that a model can lose and gain types. */
typedef enum {
    LS_NO_TYPE_AXIS,
    LS_TYPES_FIRST,      /* [type, rest] */
    LS_TYPE_PAIRS_FIRST, /* [type, type, rest] */
    LS_TYPES_IN_BLOCKS,  /* its `blocks` are [inputs, type, outputs] */
} ls_type_axis;

/* A tensor that is saved with the model. A matrix has `columns`; a flat array has 0. */
typedef struct {
    const char *module, *name; /* nequip calls it model.func.MODULE.NAME */
    ls_dtype dtype;
    size_t rows, columns;
    ls_draw draw;
    bool constant;
    bool scalar;                   /* one row, stored with no axis */
    size_t fan_in;                 /* if set, fresh values have variance 1 / fan_in, and not 1 */
    const ls_weight_block *blocks; /* they last as long as the model */
    size_t block_count;
    ls_type_axis type_axis;
    bool has_types_in_fan_in; /* the network divides it by the root of weights->fan_in_types */
} ls_tensor_request;

typedef struct ls_weights {
    ls_dtype dtype;
    size_t type_count;
    size_t fan_in_types; /* stands for type_count in every fan-in; see ls_model_spec */
    ls_tensor_gate gate; /* while the model is built */
    ls_pool pool;        /* for everything that lives as long as the model */

    ls_named_array *parameters, *constants;
    ls_tensor_request *requests, *constant_requests; /* by parameter, and by constant */
    ls_derived_tensor *derived;
    size_t *derived_starts, derived_bytes; /* where each lies in a set of gradients */
    ls_weight_group *groups;
    ls_group_calls *group_calls;
    ls_working_array *working;
    size_t parameter_count, constant_count, derived_count, group_count, working_count;
    struct {
        size_t parameters, constants, requests, constant_requests, derived, derived_starts, groups,
            group_calls, working;
    } capacity;
} ls_weights;

typedef struct {
    void *values;
    size_t count;
    size_t parameter; /* its index, unless it is constant */
} ls_model_tensor;

ls_status ls_weights_add_tensor(ls_weights *weights, ls_tensor_request request, ls_model_tensor *tensor);

/* Starts a group. The derived tensors and the calls that are added until the next one belong to it. */
ls_status ls_weights_add_group(ls_weights *weights, const ls_model_tensor *parameters, size_t count);

static inline ls_group_calls *ls_open_group(const ls_weights *weights) {
    return &weights->group_calls[weights->group_count - 1];
}

ls_status ls_weights_prepare_by(ls_weights *weights, ls_call call);
ls_status ls_weights_pull_back_by(ls_weights *weights, ls_call call);

/* Zeroes the gradients of the open group's parameters. */
ls_status ls_weights_clear_gradients(ls_weights *weights, ls_calls *calls);

/* The sum of all frames' terms for a derived tensor of the open group. */
ls_operand ls_weights_sum_of(const ls_weights *weights, ls_operand term);

/* `name` is in the pool; NULL means that making it failed. */
ls_status ls_weights_add_derived(ls_weights *weights, const char *name, ls_dtype dtype, size_t count,
                                 ls_operand *term);

/* Says that no frame touches both of the last two derived tensors, so their gradients can share memory. */
void ls_weights_overlay_derived(ls_weights *weights);

/* A working array in the model's precision, or in float64. */
ls_status ls_weights_add_working(ls_weights *weights, size_t count, ls_operand *array);
ls_status ls_weights_add_doubles(ls_weights *weights, size_t count, ls_operand *array);

/* One that holds `values` for good, in the model's precision. */
ls_status ls_weights_add_constants(ls_weights *weights, const double *values, size_t count,
                                   ls_operand *array);

static inline void *ls_working_values(const ls_weights *weights, ls_operand array) {
    return weights->working[array.index].values;
}

void ls_weights_release(ls_weights *weights);

#endif
