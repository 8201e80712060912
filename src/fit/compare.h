/* A frame's prediction against its labels: the errors, and the slopes of a loss on them. */
#ifndef LS_FIT_COMPARE_H
#define LS_FIT_COMPARE_H

#include "fit/terms.h"
#include "lockstep/statistics.h"
#include "potential/evaluator.h"

/* One worker's memory, which grows to the largest frame. Zero it before the first use. */
typedef struct {
    const ls_model_spec *spec;
    const ls_sample *sample;
    double energy_error, stress_errors[9]; /* An error is NaN where there is no label. */
    double *force_errors, *force_slopes;   /* [atoms, 3] */
    double *penalties;                     /* of one term's entries */
    int32_t *types;                        /* [atoms] */
    size_t error_capacity, slope_capacity, penalty_capacity, type_capacity;
} ls_comparison;

/* The entries of each label that are not NaN. */
typedef struct {
    size_t of[LS_LABEL_COUNT];
} ls_label_counts;

typedef struct {
    ls_label_counts labels;
    size_t forces_by_type[LS_MAX_TYPES];
    double replay_weight; /* of a batch of replayed frames, in place of the usual one; otherwise 0 */
} ls_batch_counts;

/* A label's entries in a sample. */
const double *ls_sample_label(const ls_sample *sample, ls_label label, size_t *count);

void ls_label_counts_add(ls_label_counts *counts, const ls_sample *sample);
void ls_batch_counts_add(ls_batch_counts *counts, const ls_model_spec *spec, const ls_sample *sample);

/* Every element of the sample must be one of the spec's. The spec and the sample must last, since the
 * calls below read them. */
ls_status ls_compare(ls_comparison *comparison, const ls_model_spec *spec, const ls_sample *sample,
                     const ls_prediction *prediction);
void ls_comparison_release(ls_comparison *comparison);

/* Fills the bins that plain terms share. */
ls_status ls_comparison_tally(const ls_comparison *comparison, ls_statistics *statistics);

/* Fills the bins of the table's other terms, which start at `first_bin`. */
ls_status ls_comparison_tally_own(const ls_comparison *comparison, const ls_terms *terms, size_t first_bin,
                                  ls_statistics *statistics);

/* LS_ERR_NUMERIC if the frame's part of the loss is not finite in the model's precision. */
ls_status ls_comparison_check_finite(const ls_comparison *comparison, const ls_terms *loss);

/* This frame's part of the derivative of weight * loss, where `batch` counts the labels of its whole batch.
 * The slopes of the forces last until the next call. */
ls_loss_slopes ls_comparison_slopes(ls_comparison *comparison, const ls_terms *loss,
                                    const ls_batch_counts *batch, double weight);

/* The factors of that derivative which do not depend on a prediction. A device's comparer uses them too. */

/* A term's errors in a frame are those of its label, times this. */
double ls_term_scale(const ls_term *term, const ls_frame *frame);

/* What multiplies the slopes of a term's penalties in a frame. For a term by type, shares[types]
 * multiplies them too. */
double ls_term_slope_weight(const ls_terms *loss, const ls_term *term, const ls_sample *sample,
                            const ls_batch_counts *batch, double weight);
void ls_term_type_shares(const ls_term *term, const ls_batch_counts *batch, size_t types, double *shares);

/* The largest penalty that counts as finite, and the failure for one above it. */
double ls_largest_loss(const ls_model_spec *spec);
ls_status ls_refuse_infinite_loss(const ls_term *term);

#endif
