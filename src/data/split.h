/* Splits of a data set: at random, into the frames that torch's random_split and so nequip selects, or by
 * hash. */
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

/* The same parts by a hash of each frame's elements, positions and cell, and of the seed. So a frame's part
 * depends neither on the other frames, nor on its labels or the order of its atoms. shares[count] are
 * fractions, which the parts' sizes only approach. Each part is in the order of the hashes.
 * An isolated atom, which is a reference and not a sample, goes to the part `anchor` if there is one. */
ls_status ls_subset_split_by_hash(ls_subset whole, uint64_t seed, const double *shares, size_t count,
                                  size_t anchor, ls_pool *pool, ls_subset *parts);

/* The hash of that split. Stored runs and models rest on it, so it must never change. */
uint64_t ls_hash_geometry(const ls_frame *frame, uint64_t seed);

#endif
