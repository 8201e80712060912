/* Exact sums, buckets and shards for a program that keeps its own weights and optimizer, such as PyTorch.
 *
 *     create, declare ..., start
 *     each step: add ..., reduce, update this rank's shards from the sums, publish
 *
 * One thread at a time may use a reducer. The sums have the bits of the engine's. */
#ifndef LOCKSTEP_REDUCER_H
#define LOCKSTEP_REDUCER_H

#include <stdbool.h>
#include <stddef.h>

#include "lockstep/dtype.h"
#include "lockstep/world.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ls_reducer ls_reducer;

/** Local. `strategy` names a preset of lockstep/strategy.h that has no stages. `bucket_bytes` replaces the
 *  size of its buckets, unless it is 0. The world must outlive the reducer. On failure *out is NULL. */
LS_API ls_status ls_reducer_create(ls_world *world, const char *strategy, size_t bucket_bytes,
                                   ls_reducer **out);

/** Collective. Accepts NULL. */
LS_API void ls_reducer_destroy(ls_reducer *reducer);

enum {
    LS_TENSOR_WHOLE = 1, /**< Its optimizer is not elementwise, so one rank must own all of it. */
    LS_TENSOR_IDLE = 2,  /**< It is expected to get no gradient, so the others are shared out without it. */
};

/** Local, and alike on every rank. Declares an LS_F32 or LS_F64 tensor, with any of those flags. Tensors are
 *  numbered from 0 in the order declared, which should be that of the forward pass. */
LS_API ls_status ls_reducer_declare(ls_reducer *reducer, const char *name, ls_dtype dtype, size_t count,
                                    unsigned flags);

/** Collective. Ends the declarations. It is LS_ERR_ARG on all ranks if theirs differ. */
LS_API ls_status ls_reducer_start(ls_reducer *reducer);

/** This rank's shard of a tensor: *count elements from *first, which is a multiple of 256. It may be empty.
 *  Under a strategy that does not shard, it is the whole tensor on every rank. */
LS_API ls_status ls_reducer_shard(const ls_reducer *reducer, size_t tensor, size_t *first, size_t *count);

/** Adds one unit's gradient of a whole tensor, or none if it is NULL. The caller may free it at once.
 *
 *  `last` says that this rank has no more for the tensor in this step. Buckets then leave, last tensor first,
 *  and the call may wait for the other ranks. Last terms that come in that order need no running sum. */
LS_API ls_status ls_reducer_add(ls_reducer *reducer, size_t tensor, const void *gradient, bool last);

/** Collective. Ends the step. If any term or sum is not finite, *finite is false on every rank and there are
 *  no sums. */
LS_API ls_status ls_reducer_reduce(ls_reducer *reducer, bool *finite);

/** This rank's shard of a tensor's sum, until the next add or reduce. It is NULL on every rank if none gave a
 *  term. Under a strategy that does not shard, ranks may share the memory. */
LS_API const void *ls_reducer_sum(const ls_reducer *reducer, size_t tensor);

/** Local, between steps, under a strategy that shards. Has a tensor's sums written to the caller's `shard`
 *  from now on, which saves a copy. It must outlive the reducer. */
LS_API ls_status ls_reducer_sum_into(ls_reducer *reducer, size_t tensor, void *shard);

/** Collective, between steps. The Euclidean norm of some tensors, however they are cut. shards[t] is this
 *  rank's shard of tensor t, or NULL to leave it out. The norm is NaN if an element is not finite. */
LS_API ls_status ls_reducer_norm(ls_reducer *reducer, const void *const *shards, double *norm);

/** Collective, between steps. Copies each rank's shard of every whole tensors[t] to all the others. One that
 *  is NULL, as it must then be on every rank, is left out. */
LS_API ls_status ls_reducer_publish(ls_reducer *reducer, void *const *tensors);

#ifdef __cplusplus
}
#endif
#endif
