/* Batch norm over coupling groups. Each unit measures its own sums in a fixed order. A group's sums are then
 * added exactly, so it does not matter which rank held which unit.
 *
 * A layer that is not coupled makes each unit a group by itself, and does everything in forward and backward.
 * A coupled one runs in halves, and between them the units' rows are shared among the ranks and pooled:
 *
 *     measure, pool_moments, forward          backward, pool_slopes, pass_back */
#ifndef LS_ENGINE_LAYERS_BATCH_NORM_H
#define LS_ENGINE_LAYERS_BATCH_NORM_H

#include "engine/layers/cut.h"
#include "lockstep/layers.h"

typedef struct {
    double mean, variance, scale; /* scale = 1 / sqrt(variance + epsilon) */
    double shift, slope;          /* the means of dy and of dy (x - mean) scale^2 */
} ls_channel;

typedef struct ls_batch_norm {
    ls_batch_norm_options options;
    size_t layer;
    struct ls_batch_norm *next; /* in its network */
    ls_dtype dtype;
    size_t spread; /* values of one channel in one sample */
    bool affine, coupled;

    const ls_cut *cut;
    size_t group_samples;
    double *rows;       /* [units, 2, channels]; the network lends them */
    ls_channel *groups; /* [groups, channels] */

    char *best_mean, *best_variance;
    int64_t best_batches;
} ls_batch_norm;

/* `cut` describes the largest batch now, and each batch in its turn later. */
ls_status ls_batch_norm_allocate(ls_batch_norm *norm, const ls_cut *cut, ls_pool *pool);

/* Of all the rows of the present batch. */
size_t ls_batch_norm_row_bytes(const ls_batch_norm *norm);

/* Every rank gets the same answer: whether each group of the batch has values enough for a variance. */
ls_status ls_batch_norm_check_batch(const ls_batch_norm *norm);

/* Before evaluation: normalise by the running statistics. */
void ls_batch_norm_use_running(const ls_batch_norm *norm);

/* These four are callbacks of a layer whose context is the ls_batch_norm. */
ls_status ls_batch_norm_measure(void *context, const ls_pass *pass);
ls_status ls_batch_norm_forward(void *context, const ls_pass *pass);
ls_status ls_batch_norm_backward(void *context, const ls_pass *pass);
ls_status ls_batch_norm_pass_back(void *context, const ls_pass *pass);

void ls_batch_norm_pool_moments(const ls_batch_norm *norm, size_t group, size_t channel);
void ls_batch_norm_pool_slopes(const ls_batch_norm *norm, size_t group, size_t channel);

/* Writes the first group's means and unbiased variances to moments[2, channels]. */
void ls_batch_norm_first_moments(const ls_batch_norm *norm, double *moments);

/* Moves the running statistics towards those. */
void ls_batch_norm_track(const ls_batch_norm *norm, const double *moments);

/* Copies the running statistics aside, and swaps them with that copy. */
void ls_batch_norm_keep_best(ls_batch_norm *norm);
void ls_batch_norm_swap_best(ls_batch_norm *norm);

#endif
