/* Running statistics, as the engine sees them. */
#ifndef LS_ENGINE_METRICS_STATISTICS_H
#define LS_ENGINE_METRICS_STATISTICS_H

#include "engine/metrics/bins.h"
#include "engine/sum/accumulator.h"
#include "lockstep/statistics.h"

struct ls_statistics {
    size_t bins;
    ls_bin_sums *sums;
    ls_bin_extremes *extremes;
};

/* Carries every accumulator, which makes room to add the sums of up to 2^30 ranks. */
void ls_statistics_carry(ls_statistics *statistics);

/* Sets the first few bins from the words of a file, and empties the rest. Returns false if the words
 * cannot be such a state. */
bool ls_statistics_take_bins(ls_statistics *statistics, const int64_t *words, size_t count);

#endif
