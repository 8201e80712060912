/* Parameters, their optimizer state, and the update that clips, descends and averages in one sweep. */
#ifndef LS_ENGINE_OPTIM_OPTIMIZER_H
#define LS_ENGINE_OPTIM_OPTIMIZER_H

#include "base/memory.h"
#include "base/safetensors.h"
#include "engine/optim/kernels.h"
#include "lockstep/engine.h"

/* All that outlasts a step is here, in arrays of the parameter's own shape and dtype. */
typedef struct {
    ls_named_array raw;
    const ls_optim_kernels *kernels;
    void *exp_avg, *exp_avg_sq;
    void *max_exp_avg_sq; /* NULL without amsgrad */
    void *average;        /* NULL without EMA */
    void *best;
    size_t steps;         /* those in which it had a gradient */
    const void *gradient; /* this step's, or NULL */
} ls_parameter;

/* A thread's task. The cuts depend on the parameters alone, so a sum within a slice has one order. */
typedef struct {
    size_t parameter;
    size_t offset; /* in bytes */
    size_t count;
    double squares; /* of this step's gradient */
} ls_slice;

typedef struct {
    ls_optimizer_options rule; /* with the current learning rate */
    ls_clipping clipping;
    double clip_limit, ema_decay;
    size_t steps;
    ls_parameter *parameters;
    size_t parameter_count;
    ls_slice *slices;
    size_t slice_count;
} ls_optimizer;

static inline size_t ls_parameter_bytes(const ls_parameter *parameter) {
    return parameter->raw.count * ls_dtype_size(parameter->raw.dtype);
}

/* Zeros in the parameter's shape. */
ls_status ls_parameter_allocate_like(const ls_parameter *parameter, ls_pool *pool, void **array);

/* Checks and copies the options. The caller then lists the parameters, with their `raw` set. */
ls_status ls_optimizer_configure(ls_optimizer *optimizer, const ls_engine_options *options);

/* Makes the state and the slices. */
ls_status ls_optimizer_allocate(ls_optimizer *optimizer, ls_pool *pool, ls_isa isa);

/* Takes a step from each parameter's `gradient` and each slice's `squares`, which must be finite. */
void ls_optimizer_update(ls_optimizer *optimizer, size_t threads);

#endif
