/* The layout of running statistics: integers that merge by sum, and integers that merge by maximum. */
#ifndef LS_ENGINE_METRICS_STATISTICS_H
#define LS_ENGINE_METRICS_STATISTICS_H

#include "engine/sum/accumulator.h"
#include "lockstep/statistics.h"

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

struct ls_statistics {
    size_t bins;
    ls_bin_sums *sums;
    ls_bin_extremes *extremes;
};

/* Carries every accumulator, which makes room to add the sums of up to 2^30 ranks. */
void ls_statistics_carry(ls_statistics *statistics);

/* Takes the state of the first few bins, from a file, and empties the rest. False if it cannot be that. */
bool ls_statistics_take_bins(ls_statistics *statistics, const int64_t *words, size_t count);

#endif
