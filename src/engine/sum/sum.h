/* Order-independent sums of tensors, whose terms arrive one by one on any worker of any rank.
 *
 * Add terms, then survey. A lone rank then finishes. Several take the maximum of the uses and of the used
 * tensors' levels, pack, add up their totals, and round. A tensor with no term touches no memory. */
#ifndef LS_ENGINE_SUM_SUM_H
#define LS_ENGINE_SUM_SUM_H

#include <stddef.h>
#include <stdint.h>

#include "base/isa.h"
#include "lockstep/dtype.h"

typedef struct ls_sum ls_sum;

typedef struct {
    const char *name;
    ls_dtype dtype;
    size_t count;
} ls_sum_tensor;

/* Rising, so that the maximum over ranks is what suits all. */
enum { LS_UNUSED = 0, LS_USED_PACKED = 1, LS_USED_WIDE = 2 };

/* The names must outlive the sum. */
ls_status ls_sum_create(const ls_sum_tensor *tensors, size_t count, size_t workers, size_t ranks, ls_isa isa,
                        ls_sum **out);
void ls_sum_destroy(ls_sum *sum);

size_t ls_sum_tensor_count(const ls_sum *sum);
size_t ls_sum_blocks(const ls_sum *sum, size_t tensor);

/* Drops every term. */
void ls_sum_clear(ls_sum *sum);

/* Workers may call at once, with subnormals kept. After a failure, only ls_sum_clear() makes the sum good
 * again. */
ls_status ls_sum_add(ls_sum *sum, size_t worker, size_t tensor, const void *terms);

/* Finds the uses and levels of this rank's terms, and returns uses[tensors]. */
int8_t *ls_sum_survey(ls_sum *sum);

/* After the survey, these copy a tensor's levels[blocks] out and in, and return `blocks`. */
size_t ls_sum_get_levels(const ls_sum *sum, size_t tensor, int8_t *levels);
size_t ls_sum_set_levels(ls_sum *sum, size_t tensor, const int8_t *levels);

/* This rank's totals[*count] at the agreed levels. Blocks of zeros are left out. */
int64_t *ls_sum_pack(ls_sum *sum, size_t *count);

/* Turns those totals into the results. */
void ls_sum_round(ls_sum *sum);

/* Packs and rounds in one pass, for a lone rank. */
void ls_sum_finish(ls_sum *sum);

/* NULL if no worker of any rank had a term. */
const void *ls_sum_result(const ls_sum *sum, size_t tensor);

#endif
