#include "fit/compare.h"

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

/* A prediction of NaN is infinitely wrong: it must not pass for a missing label. */
static void subtract(const double *predicted, const ls_sample *sample, ls_label label, double *errors) {
    size_t count;
    const double *labels = ls_sample_label(sample, label, &count);
    for (size_t k = 0; k < count; k++)
        errors[k] = (isnan(predicted[k]) ? INFINITY : predicted[k]) - labels[k];
}

ls_status ls_compare(ls_comparison *comparison, const ls_model_spec *spec, const ls_sample *sample,
                     const ls_prediction *prediction) {
    const size_t atoms = comparison->atom_count = sample->frame.atom_count;
    LS_CHECK(LS_RESERVE(comparison->force_errors, comparison->error_capacity, 3 * atoms));
    LS_CHECK(LS_RESERVE(comparison->force_slopes, comparison->slope_capacity, 3 * atoms));
    LS_CHECK(LS_RESERVE(comparison->types, comparison->type_capacity, atoms));
    for (size_t i = 0; i < atoms; i++)
        comparison->types[i] = spec->type_of_element[sample->frame.atomic_numbers[i]];
    subtract(&prediction->energy, sample, LS_ENERGY, comparison->energy_errors);
    comparison->energy_errors[1] = comparison->energy_errors[0] / (double)atoms;
    subtract(prediction->forces, sample, LS_FORCES, comparison->force_errors);
    subtract((const double *)prediction->stress, sample, LS_STRESS, comparison->stress_errors);
    return LS_OK;
}

void ls_comparison_release(ls_comparison *comparison) {
    free(comparison->force_errors);
    free(comparison->force_slopes);
    free(comparison->types);
    *comparison = (ls_comparison){0};
}

static const double *errors_of(const ls_comparison *comparison, ls_field field, size_t *count) {
    switch (field) {
    case LS_FIELD_FORCES: *count = 3 * comparison->atom_count; return comparison->force_errors;
    case LS_FIELD_STRESS: *count = 9; return comparison->stress_errors;
    default: *count = 1; return &comparison->energy_errors[field == LS_FIELD_PER_ATOM_ENERGY];
    }
}

ls_status ls_comparison_tally(const ls_comparison *comparison, ls_statistics *statistics) {
    for (ls_field field = 0; field < LS_FIELD_FORCES; field++) {
        size_t count;
        const double *errors = errors_of(comparison, field, &count);
        LS_CHECK(ls_statistics_add(statistics, field, errors, count, LS_SKIP_NAN));
    }
    return ls_statistics_add_rows(statistics, LS_FIELD_FORCES, comparison->types, comparison->force_errors,
                                  comparison->atom_count, 3, LS_SKIP_NAN);
}

static double slope_of(ls_measure measure, double error) {
    return measure == LS_MSE ? 2 * error : (error > 0) - (error < 0);
}

ls_loss_slopes ls_comparison_slopes(ls_comparison *comparison, const ls_terms *loss, ls_label_counts batch,
                                    double weight) {
    ls_loss_slopes slopes = {0};
    double *by_label[LS_LABEL_COUNT] = {&slopes.energy, comparison->force_slopes, (double *)slopes.stress};
    memset(comparison->force_slopes, 0, 3 * comparison->atom_count * sizeof *comparison->force_slopes);
    const double total = ls_terms_total_coefficient(loss);
    for (const ls_term *term = loss->terms; term < loss->terms + loss->count; term++) {
        const ls_label label = ls_field_label(term->field);
        if (term->coefficient == 0 || batch.of[label] == 0) continue;
        if (label == LS_FORCES) slopes.forces = comparison->force_slopes;
        double scale = weight * (term->coefficient / total) / (double)batch.of[label];
        if (term->field == LS_FIELD_PER_ATOM_ENERGY) scale /= (double)comparison->atom_count;
        size_t count;
        const double *errors = errors_of(comparison, term->field, &count);
        for (size_t k = 0; k < count; k++)
            if (!isnan(errors[k])) by_label[label][k] += scale * slope_of(term->measure, errors[k]);
    }
    return slopes;
}
