/* A frame's prediction against its labels: the errors, and the slopes of a loss on them. */
#ifndef LS_FIT_COMPARE_H
#define LS_FIT_COMPARE_H

#include "fit/terms.h"
#include "lockstep/statistics.h"
#include "potential/evaluator.h"

/* One worker's memory, which grows to the largest frame. Zero it before the first use. */
typedef struct {
    size_t atom_count;
    double energy_errors[2]; /* total, and per atom. An error is NaN where there is no label. */
    double stress_errors[9];
    double *force_errors, *force_slopes; /* [atoms, 3] */
    int32_t *types;                      /* [atoms] */
    size_t error_capacity, slope_capacity, type_capacity;
} ls_comparison;

/* The entries of each label that are not NaN. */
typedef struct {
    size_t of[LS_LABEL_COUNT];
} ls_label_counts;

/* A label's entries in a sample. */
const double *ls_sample_label(const ls_sample *sample, ls_label label, size_t *count);

void ls_label_counts_add(ls_label_counts *counts, const ls_sample *sample);

/* Every element of the sample must be one of the spec's. */
ls_status ls_compare(ls_comparison *comparison, const ls_model_spec *spec, const ls_sample *sample,
                     const ls_prediction *prediction);
void ls_comparison_release(ls_comparison *comparison);

/* Errors go to the bin that their field numbers, and those of forces to LS_FIELD_FORCES + type. */
static inline size_t ls_error_bins(const ls_model_spec *spec) {
    return LS_FIELD_FORCES + spec->type_count;
}
ls_status ls_comparison_tally(const ls_comparison *comparison, ls_statistics *statistics);

/* This frame's part of the derivative of weight * loss, where `batch` counts the labels of its whole batch.
 * The slopes of the forces last until the next call. */
ls_loss_slopes ls_comparison_slopes(ls_comparison *comparison, const ls_terms *loss, ls_label_counts batch,
                                    double weight);

#endif
