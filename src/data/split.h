/* Random splits that select the frames that torch's random_split, and so nequip, selects. */
#ifndef LS_DATA_SPLIT_H
#define LS_DATA_SPLIT_H

#include "base/memory.h"
#include "data/dataset.h"

/* Cuts one permutation of `whole` into parts[count], in order. shares[count] are fractions if they
 * add up to 1, and otherwise whole numbers that add up to its size; anything else is LS_ERR_INPUT.
 * A part may be empty. The indices live in `pool`. */
ls_status ls_subset_split(ls_subset whole, uint64_t seed, const double *shares, size_t count, ls_pool *pool,
                          ls_subset *parts);

/* `length` frames of that permutation, from `start` on, as nequip's SubsetByRandomSlice takes them. */
ls_status ls_subset_slice(ls_subset whole, uint64_t seed, size_t start, size_t length, ls_pool *pool,
                          ls_subset *slice);

#endif
