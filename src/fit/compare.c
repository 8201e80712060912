#include "fit/compare.h"

#include <float.h>
#include <math.h>
#include <string.h>

const double *ls_sample_label(const ls_sample *sample, ls_label label, size_t *count) {
    *count = label == LS_ENERGY ? 1 : label == LS_FORCES ? 3 * sample->frame.atom_count : 9;
    return label == LS_ENERGY   ? &sample->energy
           : label == LS_FORCES ? sample->forces
                                : (const double *)sample->stress;
}

void ls_label_counts_add(ls_label_counts *counts, const ls_sample *sample) {
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++) {
        size_t count;
        const double *values = ls_sample_label(sample, label, &count);
        for (size_t k = 0; k < count; k++)
            counts->of[label] += !isnan(values[k]);
    }
}

void ls_batch_counts_add(ls_batch_counts *counts, const ls_model_spec *spec, const ls_sample *sample) {
    ls_label_counts_add(&counts->labels, sample);
    for (size_t k = 0; k < 3 * sample->frame.atom_count; k++)
        counts->forces_by_type[spec->type_of_element[sample->frame.atomic_numbers[k / 3]]] +=
            !isnan(sample->forces[k]);
}

static void subtract(const double *predicted, const ls_sample *sample, ls_label label, double *errors) {
    size_t count;
    const double *labels = ls_sample_label(sample, label, &count);
    for (size_t k = 0; k < count; k++)
        errors[k] = ls_error_of(predicted[k], labels[k]);
}

ls_status ls_compare(ls_comparison *comparison, const ls_model_spec *spec, const ls_sample *sample,
                     const ls_prediction *prediction) {
    const size_t atoms = sample->frame.atom_count;
    comparison->spec = spec;
    comparison->sample = sample;
    LS_CHECK(LS_RESERVE(comparison->penalties, comparison->penalty_capacity, ls_max_size(3 * atoms, 9)));
    LS_CHECK(LS_RESERVE(comparison->force_errors, comparison->error_capacity, 3 * atoms));
    LS_CHECK(LS_RESERVE(comparison->force_slopes, comparison->slope_capacity, 3 * atoms));
    LS_CHECK(LS_RESERVE(comparison->types, comparison->type_capacity, atoms));

    for (size_t i = 0; i < atoms; i++)
        comparison->types[i] = spec->type_of_element[sample->frame.atomic_numbers[i]];

    subtract(&prediction->energy, sample, LS_ENERGY, &comparison->energy_error);
    subtract(prediction->forces, sample, LS_FORCES, comparison->force_errors);
    subtract((const double *)prediction->stress, sample, LS_STRESS, comparison->stress_errors);
    return LS_OK;
}

void ls_comparison_release(ls_comparison *comparison) {
    free(comparison->force_errors);
    free(comparison->force_slopes);
    free(comparison->penalties);
    free(comparison->types);
    *comparison = (ls_comparison){0};
}

ls_status ls_comparison_tally(const ls_comparison *comparison, ls_statistics *statistics) {
    const size_t atoms = comparison->sample->frame.atom_count;
    const double per_atom = comparison->energy_error / (double)atoms;
    LS_CHECK(ls_statistics_add(statistics, LS_FIELD_TOTAL_ENERGY, &comparison->energy_error, 1, LS_SKIP_NAN));
    LS_CHECK(ls_statistics_add(statistics, LS_FIELD_PER_ATOM_ENERGY, &per_atom, 1, LS_SKIP_NAN));
    LS_CHECK(ls_statistics_add(statistics, LS_FIELD_STRESS, comparison->stress_errors, 9, LS_SKIP_NAN));
    return ls_statistics_add_rows(statistics, LS_FIELD_FORCES, comparison->types, comparison->force_errors,
                                  atoms, 3, LS_SKIP_NAN);
}

/* A term's errors in this frame are scale * errors[k]. */
typedef struct {
    const double *errors;
    size_t count;
    double scale;
} entries;

double ls_term_scale(const ls_term *term, const ls_frame *frame) {
    double scale = term->factor == 0 ? 1 : term->factor;
    if (term->field == LS_FIELD_PER_ATOM_ENERGY || term->field == LS_FIELD_PER_ATOM_VIRIAL)
        scale /= (double)frame->atom_count;
    if (term->field == LS_FIELD_VIRIAL || term->field == LS_FIELD_PER_ATOM_VIRIAL)
        scale *= -ls_frame_volume(frame);
    return scale;
}

static entries entries_of(const ls_comparison *comparison, const ls_term *term) {
    const ls_frame *frame = &comparison->sample->frame;
    const double scale = ls_term_scale(term, frame);
    switch (ls_field_label(term->field)) {
    case LS_FORCES: return (entries){comparison->force_errors, 3 * frame->atom_count, scale};
    case LS_STRESS: return (entries){comparison->stress_errors, 9, scale};
    default: return (entries){&comparison->energy_error, 1, scale};
    }
}

static ls_penalty penalty_of(const ls_comparison *comparison, const ls_term *term, size_t entry,
                             double error) {
    if (term->measure != LS_HUBER) return ls_penalty_of(term->measure, 0, error);
    const size_t axes = term->field == LS_FIELD_FORCES ? 3 : 0;
    const double *force = axes ? comparison->sample->forces + entry / 3 * 3 : NULL;
    return ls_penalty_of(LS_HUBER, ls_huber_delta(term->strata, term->stratum_count, force, axes), error);
}

double ls_largest_loss(const ls_model_spec *spec) {
    return spec->dtype == LS_F32 ? FLT_MAX : DBL_MAX;
}

ls_status ls_refuse_infinite_loss(const ls_term *term) {
    return ls_fail(LS_ERR_NUMERIC, "the loss %s is not finite", term->name);
}

/* An error of NaN stands for a missing label, and passes. */
ls_status ls_comparison_check_finite(const ls_comparison *comparison, const ls_terms *loss) {
    const double largest = ls_largest_loss(comparison->spec);
    for (const ls_term *term = loss->terms; term < loss->terms + loss->count; term++) {
        const entries e = entries_of(comparison, term);
        for (size_t k = 0; k < e.count && term->coefficient != 0; k++)
            if (penalty_of(comparison, term, k, e.scale * e.errors[k]).value > largest)
                return ls_refuse_infinite_loss(term);
    }
    return LS_OK;
}

ls_status ls_comparison_tally_own(const ls_comparison *comparison, const ls_terms *terms, size_t first_bin,
                                  ls_statistics *statistics) {
    double *penalties = comparison->penalties;
    for (const ls_term *term = terms->terms; term < terms->terms + terms->count; term++) {
        const size_t bins = ls_term_own_bins(terms, term, comparison->spec->type_count);
        if (!bins) continue;

        const double weight =
            ls_label_weight(&terms->weights, comparison->sample, ls_field_label(term->field));
        const entries e = entries_of(comparison, term);
        for (size_t k = 0; k < e.count; k++)
            penalties[k] = weight * penalty_of(comparison, term, k, e.scale * e.errors[k]).value;
        LS_CHECK(term->per_type ? ls_statistics_add_rows(statistics, first_bin, comparison->types, penalties,
                                                         e.count / 3, 3, LS_SKIP_NAN)
                                : ls_statistics_add(statistics, first_bin, penalties, e.count, LS_SKIP_NAN));
        first_bin += bins;
    }
    return LS_OK;
}

/* A mean over no entries is left out of the average over types, but a sum over none is 0 and counts. */
void ls_term_type_shares(const ls_term *term, const ls_batch_counts *batch, size_t types, double *shares) {
    double total = 0;
    for (size_t type = 0; type < types; type++)
        if (term->is_sum || batch->forces_by_type[type]) total += ls_term_type_weight(term, type);
    for (size_t type = 0; type < types; type++)
        shares[type] = ls_term_type_weight(term, type) / total /
                       (term->is_sum ? 1 : (double)ls_max_size(batch->forces_by_type[type], 1));
}

double ls_term_slope_weight(const ls_terms *loss, const ls_term *term, const ls_sample *sample,
                            const ls_batch_counts *batch, double weight) {
    const ls_label label = ls_field_label(term->field);
    if (batch->replay_weight > 0) weight = batch->replay_weight;
    weight *= ls_label_weight(&loss->weights, sample, label);
    weight *= term->coefficient / ls_terms_total_coefficient(loss);
    return term->per_type || term->is_sum ? weight : weight / (double)ls_max_size(batch->labels.of[label], 1);
}

static void add_slopes(const ls_comparison *comparison, const ls_term *term, const ls_batch_counts *batch,
                       double weight, double *slopes) {
    const entries e = entries_of(comparison, term);
    double shares[LS_MAX_TYPES];
    if (term->per_type) ls_term_type_shares(term, batch, comparison->spec->type_count, shares);

    for (size_t k = 0; k < e.count; k++) {
        if (isnan(e.errors[k])) continue;
        const double share = term->per_type ? weight * shares[comparison->types[k / 3]] : weight;
        slopes[k] += share * e.scale * penalty_of(comparison, term, k, e.scale * e.errors[k]).slope;
    }
}

/* d(loss)/d(prediction[k]) = the sum over terms of weight * share * scale * penalty'(scale * error[k]),
 * where `share` is 1 unless the term is by type. */
ls_loss_slopes ls_comparison_slopes(ls_comparison *comparison, const ls_terms *loss,
                                    const ls_batch_counts *batch, double weight) {
    ls_loss_slopes slopes = {0};
    double *by_label[LS_LABEL_COUNT] = {&slopes.energy, comparison->force_slopes, (double *)slopes.stress};
    memset(comparison->force_slopes, 0,
           3 * comparison->sample->frame.atom_count * sizeof *comparison->force_slopes);

    for (const ls_term *term = loss->terms; term < loss->terms + loss->count; term++) {
        const ls_label label = ls_field_label(term->field);
        if (term->coefficient == 0 || batch->labels.of[label] == 0) continue;
        if (label == LS_FORCES) slopes.forces = comparison->force_slopes;
        add_slopes(comparison, term, batch,
                   ls_term_slope_weight(loss, term, comparison->sample, batch, weight), by_label[label]);
    }
    return slopes;
}
