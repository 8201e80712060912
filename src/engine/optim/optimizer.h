/* Parameters, the state of the elements that this rank owns, and the update: clip, descend, average.
 *
 *     configure, list the parameters, narrow `owned` if the state is sharded, allocate, start
 *     each step: set has_gradient and gradient, measure, merge the owners' norms, update
 *
 * Nothing here depends on where the shards are cut. */
#ifndef LS_ENGINE_OPTIM_OPTIMIZER_H
#define LS_ENGINE_OPTIM_OPTIMIZER_H

#include "base/memory.h"
#include "base/safetensors.h"
#include "base/team.h"
#include "engine/deferral.h"
#include "engine/optim/kernels.h"
#include "engine/sum/accumulator.h"
#include "lockstep/engine.h"

enum { LS_SHARD_GRAIN = LS_NORM_BLOCK }; /* a parameter may be cut only at multiples of this many elements */

typedef enum {
    LS_STATE_MOMENTUM,
    LS_STATE_EXP_AVG,
    LS_STATE_EXP_AVG_SQ,
    LS_STATE_MAX_EXP_AVG_SQ,
    LS_STATE_AVERAGE,
    LS_STATE_BEST,
    LS_STATE_KINDS
} ls_state_kind;

/* torch's names, then "average" and "best". */
extern const char *const ls_state_names[LS_STATE_KINDS];

typedef struct {
    size_t first, count; /* elements */
} ls_extent;

/* The calls, with their first two arguments. */
typedef struct {
    ls_deferral calls;
    void *context;
    size_t group;
} ls_deferred_source;

typedef struct {
    ls_named_array raw; /* whole on every rank, but only the owned elements are updated */
    size_t rule;        /* among the optimizer's */
    bool frozen;
    const ls_matrix_shape *matrices; /* as declared, or NULL */
    size_t matrix_count;
    const ls_optim_kernels *kernels;

    ls_extent owned;
    void *master; /* the owned weights unrounded, if `raw` is kept in 16 bits; else NULL */
    /* With `steps`, this is all that outlasts a step. Each array holds only the owned elements. One that
     * the rule has no use for is NULL on every rank, and the others are NULL on none. */
    void *state[LS_STATE_KINDS];
    size_t steps; /* those that moved it; the same on every rank */

    bool has_gradient;    /* in this step; the same on every rank, owner or not */
    const void *gradient; /* this step's, from element owned.first on */

    ls_deferred_source source; /* zeros if it has none */
    bool is_deferred;          /* this step's gradient is finite, and comes from that source instead */
} ls_parameter;

/* A thread's task: some owned elements, or one of Muon's matrices. */
typedef struct {
    size_t parameter;
    ls_extent range;
    ls_matrix_shape matrix;
} ls_slice;

/* What some elements add to the gradient's norm. It holds no pointer, so ranks can send it as bytes. */
typedef struct {
    ls_accumulator powers;
    double largest;
    size_t not_finite; /* the first parameter whose gradient is not, or SIZE_MAX */
} ls_norm;

typedef struct {
    ls_optimizer_options *rules; /* with their current rates and momenta */
    size_t rule_count, rule_capacity;
    ls_clipping clipping;
    double clip_limit, clip_order, ema_decay;
    size_t steps;
    double clip_scale, average_weight; /* of the latest step */
    ls_parameter *parameters;
    size_t parameter_count, parameter_capacity;
    ls_slice *slices; /* Muon's come first, by falling size */
    size_t slice_count, matrix_count;
    size_t threads;
    ls_norm *norms; /* [threads] */
    void **scratch; /* [threads], for Muon */
} ls_optimizer;

static inline size_t ls_parameter_bytes(const ls_parameter *parameter) {
    return parameter->raw.count * ls_dtype_size(parameter->raw.dtype);
}

static inline size_t ls_parameter_owned_bytes(const ls_parameter *parameter) {
    return parameter->owned.count * ls_dtype_size(parameter->raw.dtype);
}

/* The raw weights from element owned.first on. */
static inline void *ls_parameter_owned_raw(const ls_parameter *parameter) {
    if (parameter->master) return parameter->master;
    return (char *)parameter->raw.values + parameter->owned.first * ls_dtype_size(parameter->raw.dtype);
}

/* The slice's part of an array that starts at element owned.first, or NULL if the array is. */
static inline void *ls_slice_within(const ls_slice *slice, const ls_parameter *parameter, const void *owned) {
    const size_t skipped = slice->range.first - parameter->owned.first;
    return owned ? (char *)owned + skipped * ls_dtype_size(parameter->raw.dtype) : NULL;
}

static inline bool ls_is_adam(ls_optimizer_kind kind) {
    return kind != LS_SGD && kind != LS_MUON;
}

/* Zeros in the parameter's whole shape. */
ls_status ls_parameter_allocate_like(const ls_parameter *parameter, ls_pool *pool, void **array);

/* optimizer.c */

/* Checks and copies the options, which give rule 0. Release the optimizer even if this fails. */
ls_status ls_optimizer_configure(ls_optimizer *optimizer, const ls_engine_options *options);
void ls_optimizer_release(ls_optimizer *optimizer);

ls_status ls_optimizer_add_rule(ls_optimizer *optimizer, const ls_optimizer_options *options);

/* Appends a parameter that follows rule 0 and is wholly owned. */
ls_status ls_optimizer_add_parameter(ls_optimizer *optimizer, ls_named_array raw);

/* Whether its rule is not elementwise, so that one rank must own all of it. */
static inline bool ls_optimizer_needs_whole(const ls_optimizer *optimizer, size_t parameter) {
    return optimizer->rules[optimizer->parameters[parameter].rule].kind == LS_MUON;
}

/* Whether this step's update changes the parameter. */
static inline bool ls_optimizer_moves(const ls_optimizer *optimizer, const ls_parameter *parameter) {
    return !parameter->frozen &&
           (parameter->has_gradient || optimizer->rules[parameter->rule].missing_is_zero);
}

/* A hash of each parameter's rule, matrices and whether it is frozen, for ranks to compare. */
uint64_t ls_optimizer_fingerprint(const ls_optimizer *optimizer);

/* Whether the parameter has that kind of state, or will have. */
bool ls_optimizer_keeps(const ls_optimizer *optimizer, const ls_parameter *parameter, ls_state_kind kind);

/* Makes the state and the slices of what is owned. */
ls_status ls_optimizer_allocate(ls_optimizer *optimizer, ls_pool *pool, ls_isa isa, size_t threads);

/* Starts the averages from the raw weights. */
void ls_optimizer_start(ls_optimizer *optimizer);

/* norm.c */

/* Over the owned gradients. Unless they are clipped by it, the norm may say only whether they are finite.
 * `complete`, unless it is NULL, is called for each slice just before that is measured. */
ls_norm ls_optimizer_measure(ls_optimizer *optimizer, ls_piece complete, void *context);

/* Whether the update could take the parameter's gradient in short runs, if that is known to be finite. */
bool ls_optimizer_may_defer(const ls_optimizer *optimizer, size_t parameter);

/* Exact, so the order does not matter. Each element must have been measured once. */
void ls_norm_merge(ls_norm *norm, const ls_norm *other);

/* LS_ERR_NUMERIC, naming the parameter, if a gradient is not finite. */
ls_status ls_optimizer_check_norm(const ls_optimizer *optimizer, const ls_norm *norm);

/* Of order clip_order. */
double ls_optimizer_norm_value(const ls_optimizer *optimizer, const ls_norm *norm);

/* update.c */

/* Moves the owned weights and their averages. `norm` is of all the gradients, and has been checked. */
void ls_optimizer_update(ls_optimizer *optimizer, const ls_norm *norm);

/* The same in parts, for an update that runs elsewhere. Both need our floating-point modes. */
void ls_optimizer_count_step(ls_optimizer *optimizer, const ls_norm *norm);
ls_coefficients ls_optimizer_coefficients(const ls_optimizer *optimizer, const ls_parameter *parameter);

#endif
