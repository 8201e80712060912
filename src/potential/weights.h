/* Where the parts of a model declare their tensors and weight groups, which model.h explains. */
#ifndef LS_POTENTIAL_WEIGHTS_H
#define LS_POTENTIAL_WEIGHTS_H

#include <stdatomic.h>

#include "potential/kernels/kernels.h"
#include "potential/model.h"

typedef enum { LS_DRAW_NOTHING, LS_DRAW_NORMAL, LS_DRAW_UNIFORM } ls_draw;

/* Copies a group's arrays, end to end, `to` some bytes or back `from` them. */
typedef struct {
    char *to;
    const char *from;
    size_t done;
} ls_carrier;

void ls_carry(ls_carrier *carrier, void *array, size_t bytes);

/* ls_model_prepare() and ls_model_pullback(), for one group. */
typedef struct {
    void *part;
    void (*prepare)(void *part, const void *const *values);
    void (*pullback)(void *part, const void *const *values, const void *const *derived,
                     void *const *gradients);
    /* Optional: takes all that `prepare` makes for the frames through the carrier, in at most so many bytes.
     */
    void (*carry)(void *part, ls_carrier *carrier);
    size_t carried_bytes;
} ls_group_owner;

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
} ls_tensor_request;

/* May turn a tensor down before it has memory, so that a small file cannot claim a huge model. */
typedef struct {
    ls_status (*check)(const void *context, const ls_named_array *tensor); /* or NULL */
    const void *context;
} ls_tensor_gate;

typedef struct {
    ls_kernels kernels;
    ls_tensor_gate gate; /* while the model is built */
    ls_pool pool;        /* for everything that lives as long as the model */

    atomic_size_t preparations; /* of any group, so far */

    ls_named_array *parameters, *constants;
    ls_tensor_request *requests; /* by parameter */
    ls_derived_tensor *derived;
    size_t *derived_starts, derived_bytes; /* where each lies in a set of gradients */
    ls_weight_group *groups;
    ls_group_owner *owners; /* by group */
    size_t parameter_count, constant_count, derived_count, group_count;
    struct {
        size_t parameters, constants, requests, derived, derived_starts, groups, owners;
    } capacity;
} ls_weights;

typedef struct {
    void *values;
    size_t count;
    size_t parameter; /* its index, unless it is constant */
} ls_model_tensor;

ls_status ls_weights_add_tensor(ls_weights *weights, ls_tensor_request request, ls_model_tensor *tensor);

/* Starts a group. Derived tensors that are added until the next one belong to it. */
ls_status ls_weights_add_group(ls_weights *weights, ls_group_owner owner, const ls_model_tensor *parameters,
                               size_t count);

/* `name` is in the pool; NULL means that making it failed. */
ls_status ls_weights_add_derived(ls_weights *weights, const char *name, ls_dtype dtype, size_t count,
                                 size_t *index);

/* Says that no frame touches both of the last two derived tensors, so that their gradients can share memory.
 */
void ls_weights_overlay_derived(ls_weights *weights);

/* Zeroed memory for `count` elements of the model's precision. */
ls_status ls_weights_alloc(ls_weights *weights, size_t count, void **values);

void ls_weights_release(ls_weights *weights);

#endif
