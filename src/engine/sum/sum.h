/* One rank's part in order-independent sums of tensors.
 *
 * Workers add terms. The rank then surveys a tensor, and all ranks take the maximum of its use and of its
 * blocks' levels. From there each block is summed on its own: from the terms themselves if no rank has more
 * than one, and else from integer totals. A tensor with no term touches no memory. */
#ifndef LS_ENGINE_SUM_SUM_H
#define LS_ENGINE_SUM_SUM_H

#include <stddef.h>
#include <stdint.h>

#include "engine/sum/kernels.h"
#include "lockstep/dtype.h"

typedef struct ls_sum ls_sum;

typedef struct {
    const char *name;
    ls_dtype dtype;
    size_t count;
} ls_sum_tensor;

/* How a tensor is used in a step. The values rise, so that the maximum over the ranks suits all of them. */
enum {
    LS_UNUSED = 0,
    LS_USED_ONCE = 1,   /* its one term was kept */
    LS_USED_PACKED = 2, /* it needs one total an element */
    LS_USED_WIDE = 3,   /* it needs LS_LIMBS */
};

/* The names must outlive the sum. */
ls_status ls_sum_create(const ls_sum_tensor *tensors, size_t count, size_t workers, size_t ranks, ls_isa isa,
                        ls_sum **out);
void ls_sum_destroy(ls_sum *sum);

/* Drops every term. */
void ls_sum_clear(ls_sum *sum);

/* Workers may call the next two at once, with subnormals kept. A term that is not finite is LS_ERR_NUMERIC,
 * and spoils the tensor's sum. */

/* Adds a term to the worker's running sum. */
ls_status ls_sum_add(ls_sum *sum, size_t worker, size_t tensor, const void *terms);

/* Takes a term where it lies, and where it must stay until the tensor is summed. At most one a tensor. */
ls_status ls_sum_keep(ls_sum *sum, size_t tensor, const void *terms);

/* Counts `terms`, 1 to LS_MOST_TERMS, that were summed elsewhere. Before the tensor is surveyed the caller
 * fills limbs[blocks, LS_LIMBS, LS_BLOCK] and levels[blocks] with their sum. Workers may call at once. */
ls_status ls_sum_adopt(ls_sum *sum, size_t worker, size_t tensor, size_t terms, void **limbs,
                       int8_t **levels);

/* The term that was kept, or NULL. */
const void *ls_sum_kept(const ls_sum *sum, size_t tensor);

/* The use of this rank's terms, and their levels[blocks]. */
int8_t ls_sum_use(const ls_sum *sum, size_t tensor);
void ls_sum_levels(const ls_sum *sum, size_t tensor, int8_t *levels);

/* Sets `totals` to this rank's in one block, at a level above 0 that all ranks have agreed on. */
void ls_sum_pack(const ls_sum *sum, size_t tensor, size_t block, int level, bool packed, int64_t *totals);

/* Where no other rank has terms: sets `values` to the block's sum over `divisor`, as rounding those totals
 * would. */
void ls_sum_alone(const ls_sum *sum, size_t tensor, size_t block, int level, bool packed, double divisor,
                  void *values);

#endif
