#include "fit/terms.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *const field_names[] = {"total_energy", "per_atom_energy", "stress", "forces"};
static const char *const measure_names[] = {"mse", "rmse", "mae", "maxabserr"};

ls_label ls_field_label(ls_field field) {
    if (field == LS_FIELD_TOTAL_ENERGY || field == LS_FIELD_PER_ATOM_ENERGY) return LS_ENERGY;
    return field == LS_FIELD_FORCES ? LS_FORCES : LS_STRESS;
}

/* Names the term, and adds it if its label is among those chosen. */
static void add_standard(ls_terms *terms, ls_label_choice labels, ls_term term) {
    const ls_label label = ls_field_label(term.field);
    if (!labels.uses[label]) return;
    snprintf(term.name, sizeof term.name, "%s%s_%s", term.per_type ? "per_type_" : "",
             field_names[term.field], measure_names[term.measure]);
    term.ignore_nan = labels.ignore_nan[label];
    terms->terms[terms->count++] = term;
    terms->standard_count++;
}

ls_terms ls_standard_loss(ls_label_choice labels, const double coefficients[LS_LABEL_COUNT],
                          bool per_atom_energy) {
    const ls_field fields[LS_LABEL_COUNT] = {
        per_atom_energy ? LS_FIELD_PER_ATOM_ENERGY : LS_FIELD_TOTAL_ENERGY, LS_FIELD_FORCES, LS_FIELD_STRESS};
    ls_terms terms = {0};
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        add_standard(
            &terms, labels,
            (ls_term){.field = fields[label], .measure = LS_MSE, .coefficient = coefficients[label]});
    return terms;
}

ls_terms ls_standard_metrics(ls_label_choice labels, bool default_coefficients) {
    static const ls_field fields[] = {LS_FIELD_TOTAL_ENERGY, LS_FIELD_PER_ATOM_ENERGY, LS_FIELD_FORCES,
                                      LS_FIELD_STRESS};
    ls_terms terms = {0};
    for (size_t k = 0; k < LS_COUNT(fields); k++)
        for (ls_measure measure = LS_RMSE; measure <= LS_MAX_ABS_ERROR; measure++) {
            const bool weighs =
                default_coefficients && measure == LS_RMSE && fields[k] != LS_FIELD_PER_ATOM_ENERGY;
            add_standard(&terms, labels,
                         (ls_term){.field = fields[k], .measure = measure, .coefficient = weighs});
        }
    for (ls_measure measure = LS_RMSE; measure <= LS_MAE; measure++)
        add_standard(&terms, labels,
                     (ls_term){.field = LS_FIELD_FORCES, .measure = measure, .per_type = true});
    return terms;
}

ls_term *ls_terms_find(ls_terms *terms, const char *name) {
    for (size_t k = 0; k < terms->count; k++)
        if (strcmp(terms->terms[k].name, name) == 0) return &terms->terms[k];
    return NULL;
}

bool ls_terms_weigh(const ls_terms *terms, ls_label label) {
    for (const ls_term *term = terms->terms; term < terms->terms + terms->count; term++)
        if (term->coefficient > 0 && ls_field_label(term->field) == label) return true;
    return false;
}

double ls_terms_total_coefficient(const ls_terms *terms) {
    double total = 0;
    for (size_t k = 0; k < terms->count; k++)
        total += terms->terms[k].coefficient;
    return total;
}

ls_status ls_terms_check(const ls_terms *terms, bool is_loss) {
    for (const ls_term *term = terms->terms; term < terms->terms + terms->count; term++) {
        if (!(term->coefficient >= 0 && isfinite(term->coefficient)))
            return ls_fail(LS_ERR_INPUT, "the coefficient of %s is %g, expected 0 or more", term->name,
                           term->coefficient);
        if (term->per_type && term->field != LS_FIELD_FORCES)
            return ls_fail(LS_ERR_INPUT, "%s cannot be per type: only forces can", term->name);
        if (is_loss && term->coefficient > 0 &&
            (term->measure == LS_RMSE || term->measure == LS_MAX_ABS_ERROR))
            return ls_fail(LS_ERR_INPUT,
                           "%s cannot be trained on: %s is not supported as a loss; use MeanSquaredError, "
                           "MeanAbsoluteError or HuberLoss",
                           term->name,
                           term->measure == LS_RMSE ? "RootMeanSquaredError" : "MaximumAbsoluteError");
    }
    if (is_loss && ls_terms_total_coefficient(terms) == 0)
        return ls_fail(LS_ERR_INPUT, "every coefficient of the loss is zero, so there is nothing to train");
    return LS_OK;
}

size_t ls_term_own_bins(const ls_terms *terms, const ls_term *term, size_t type_count) {
    const bool is_plain = term->field <= LS_FIELD_FORCES && term->measure != LS_HUBER && term->factor == 0 &&
                          !ls_frame_weights_apply(&terms->weights);
    return is_plain ? 0 : term->per_type ? type_count : 1;
}

size_t ls_terms_own_bins(const ls_terms *terms, size_t type_count) {
    size_t bins = 0;
    for (size_t k = 0; terms && k < terms->count; k++)
        bins += ls_term_own_bins(terms, &terms->terms[k], type_count);
    return bins;
}
