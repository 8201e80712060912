/* The layout of running statistics. Each bin has integers that merge by sum, followed by integers that
 * merge by maximum. A model's kernels compile this text too, so they can fill bins for
 * ls_statistics_set_state(). */
#ifndef LS_ENGINE_METRICS_BINS_H
#define LS_ENGINE_METRICS_BINS_H

#include "engine/sum/limbs.h"

#define LS_HUGE_VALUE 0x1p512 /* from here on, a square is not finite */

typedef struct {
    int64_t count, nans;
    int64_t infinities[2];  /* by sign bit */
    int64_t huge;           /* finite values whose squares are not */
    ls_accumulator size[2]; /* of the finite values' magnitudes, by sign bit */
    ls_accumulator squares;
} ls_bin_sums;

/* Integers in the order of the doubles that they stand for. `lowest` is negated. */
typedef struct {
    int64_t highest, lowest;
} ls_bin_extremes;

enum {
    LS_BIN_SUM_WORDS = sizeof(ls_bin_sums) / sizeof(int64_t),
    LS_BIN_EXTREME_WORDS = sizeof(ls_bin_extremes) / sizeof(int64_t),
    LS_BIN_WORDS = LS_BIN_SUM_WORDS + LS_BIN_EXTREME_WORDS,
};

/* Turns a double's bits into an integer of the same order, with -0 below +0. It is its own inverse. */
LS_FORMULA int64_t ls_flip_negatives(int64_t bits) {
    return bits < 0 ? bits ^ 0x7fffffffffffffff : bits;
}

#endif
