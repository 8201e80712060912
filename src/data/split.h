/* Random splits that select the frames that torch's random_split, and so nequip, selects. */
#ifndef LS_DATA_SPLIT_H
#define LS_DATA_SPLIT_H

#include "base/memory.h"
#include "data/dataset.h"

/* Cuts one permutation of the data set into parts[count], in order. shares[count] are fractions if they
 * add up to 1, and otherwise whole numbers that add up to its size; anything else is LS_ERR_INPUT.
 * A part may be empty. The indices live in `pool`. */
ls_status ls_dataset_split(const ls_dataset *dataset, uint64_t seed, const double *shares, size_t count,
                           ls_pool *pool, ls_subset *parts);

#endif
