#include "fit/report.h"

#include <math.h>
#include <stdio.h>

typedef struct {
    const ls_model_spec *spec;
    const bool *is_unnamed;
    const ls_tally *tally;
    const char *prefix;
    ls_values *values;
} reporter;

/* A term, and where its entries are. */
typedef struct {
    const ls_term *term;
    bool owns_bins;
    size_t first_bin;
} tallied_term;

static void set_value(const reporter *r, const char *name, const char *type, double value) {
    char full_name[2 * LS_TERM_NAME_CAPACITY + LS_NAME_CAPACITY];
    snprintf(full_name, sizeof full_name, "%s/%.*s%s%.*s", r->prefix, LS_TERM_NAME_CAPACITY, name,
             *type ? "_" : "", LS_NAME_CAPACITY, type);
    ls_values_set(r->values, full_name, value);
}

static double measure(const reporter *r, tallied_term t, size_t offset, size_t bins) {
    static const ls_statistic of_errors[] = {[LS_MSE] = LS_STAT_MEAN_SQUARE,
                                             [LS_RMSE] = LS_STAT_RMS,
                                             [LS_MAE] = LS_STAT_MEAN_ABS,
                                             [LS_MAX_ABS_ERROR] = LS_STAT_MAX_ABS};
    const ls_measure which = t.term->measure;
    const ls_statistic of_penalties = which == LS_MAX_ABS_ERROR ? LS_STAT_MAX
                                      : t.term->is_sum          ? LS_STAT_SUM
                                                                : LS_STAT_MEAN;
    const double value = ls_statistics_get(r->tally->statistics, t.first_bin + offset, bins,
                                           t.owns_bins ? of_penalties : of_errors[which]);
    return t.owns_bins && which == LS_RMSE ? sqrt(value) : value;
}

/* Returns the average over the types that are present. A type that a whole set lacks is not reported,
 * except from the empty tally that teaches the trainer our names. */
static double report_types(const reporter *r, tallied_term t) {
    const size_t types = r->spec->type_count;
    const bool names_all =
        r->tally->is_step || ls_statistics_get(r->tally->statistics, t.first_bin, types, LS_STAT_COUNT) == 0;

    double sum = 0, total_weight = 0;
    for (size_t type = 0; type < types; type++) {
        if (r->is_unnamed && r->is_unnamed[type]) continue;
        const double value = measure(r, t, type, 1);
        if (names_all || !isnan(value)) set_value(r, t.term->name, r->spec->type_names[type], value);
        if (isnan(value)) continue;
        sum += ls_term_type_weight(t.term, type) * value;
        total_weight += ls_term_type_weight(t.term, type);
    }
    return total_weight > 0 ? sum / total_weight : NAN;
}

void ls_terms_report(const ls_terms *terms, size_t first_bin, const ls_model_spec *spec,
                     const bool *is_unnamed, const ls_tally *tally, const char *prefix, ls_values *values) {
    const reporter r = {spec, is_unnamed, tally, prefix, values};
    const double total = ls_terms_total_coefficient(terms);
    double weighted_sum = 0;
    bool has_sum = false;

    for (const ls_term *term = terms->terms; term < terms->terms + terms->count; term++) {
        const size_t own = ls_term_own_bins(terms, term, spec->type_count);
        const tallied_term t = {term, own > 0, own ? first_bin : term->field};
        const size_t bins = own ? own : term->field == LS_FIELD_FORCES ? spec->type_count : 1;
        first_bin += own;

        const double value = term->per_type ? report_types(&r, t) : measure(&r, t, 0, bins);
        set_value(&r, term->name, "", value);
        /* Errors are never NaN, so a NaN here means that there were none. */
        if (term->coefficient == 0 || isnan(value)) continue;
        weighted_sum += term->coefficient / total * value;
        has_sum = true;
    }

    if (total > 0) set_value(&r, "weighted_sum", "", has_sum ? weighted_sum : NAN);
}

void ls_coefficients_report(const ls_terms *loss, bool names_all, ls_values *values) {
    const reporter r = {.prefix = "loss_coeff", .values = values};
    const double total = ls_terms_total_coefficient(loss);
    for (const ls_term *term = loss->terms; term < loss->terms + loss->count; term++)
        if (names_all || term->coefficient > 0) set_value(&r, term->name, "", term->coefficient / total);
}
