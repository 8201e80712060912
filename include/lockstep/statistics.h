/* Running statistics in numbered bins. Sums are exact, so no order of adding or merging changes a bit.
 * One thread at a time may change an object: give each its own, and merge them. */
#ifndef LOCKSTEP_STATISTICS_H
#define LOCKSTEP_STATISTICS_H

#include <stddef.h>
#include <stdint.h>

#include "lockstep/world.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ls_statistics ls_statistics;

typedef enum {
    LS_STAT_COUNT = 0,
    LS_STAT_SUM = 1,
    LS_STAT_MEAN = 2,
    LS_STAT_MEAN_ABS = 3,
    LS_STAT_MEAN_SQUARE = 4,
    LS_STAT_RMS = 5,
    LS_STAT_STD = 6,            /**< Divides by count - 1, as torch.std does. */
    LS_STAT_POPULATION_STD = 7, /**< Divides by count. */
    LS_STAT_MIN = 8,
    LS_STAT_MAX = 9,
    LS_STAT_MAX_ABS = 10,
} ls_statistic;

/** A NaN that is kept makes everything but its bin's count NaN. One that is skipped is not counted. */
typedef enum { LS_KEEP_NAN = 0, LS_SKIP_NAN = 1 } ls_nan_rule;

/** Makes empty bins, of under 2 kB each. On failure *out is NULL. */
LS_API ls_status ls_statistics_create(size_t bins, ls_statistics **out);

/** Accepts NULL. */
LS_API void ls_statistics_destroy(ls_statistics *statistics);

LS_API void ls_statistics_clear(ls_statistics *statistics);

/** Adds values[count] to one bin. A bin that does not exist is LS_ERR_ARG, here and below. */
LS_API ls_status ls_statistics_add(ls_statistics *statistics, size_t bin, const double *values, size_t count,
                                   ls_nan_rule rule);

/** Adds row r of values[rows, width] to the bin first_bin + labels[r]: forces by atom type, for instance. */
LS_API ls_status ls_statistics_add_rows(ls_statistics *statistics, size_t first_bin, const int32_t *labels,
                                        const double *values, size_t rows, size_t width, ls_nan_rule rule);

/** A statistic of the values of `bins` bins from first_bin on, pooled. With no values, the count and the sum
 *  are 0 and the rest NaN. Bins that do not exist give NaN. */
LS_API double ls_statistics_get(const ls_statistics *statistics, size_t first_bin, size_t bins,
                                ls_statistic which);

/** Adds the values of `other`, which must have as many bins. */
LS_API ls_status ls_statistics_merge(ls_statistics *statistics, const ls_statistics *other);

/** Collective. Leaves every rank with the values of all ranks. */
LS_API ls_status ls_statistics_merge_ranks(ls_statistics *statistics, ls_world *world);

/** The whole state as integers, to save or to send. Equal values give equal words. */
LS_API size_t ls_statistics_state_words(const ls_statistics *statistics);
LS_API void ls_statistics_get_state(const ls_statistics *statistics, int64_t *words);

/** Takes what ls_statistics_get_state() gave for as many bins. Another count is LS_ERR_ARG. */
LS_API ls_status ls_statistics_set_state(ls_statistics *statistics, const int64_t *words, size_t count);

#ifdef __cplusplus
}
#endif
#endif
