#include "fit/report.h"

#include <math.h>
#include <stdio.h>

static const ls_statistic statistic_of[] = {
    [LS_MSE] = LS_STAT_MEAN_SQUARE,
    [LS_RMSE] = LS_STAT_RMS,
    [LS_MAE] = LS_STAT_MEAN_ABS,
    [LS_MAX_ABS_ERROR] = LS_STAT_MAX_ABS,
};

static void set_value(ls_values *values, const char *prefix, const char *name, const char *type,
                      double value) {
    char full_name[2 * LS_TERM_NAME_CAPACITY + LS_NAME_CAPACITY];
    snprintf(full_name, sizeof full_name, "%s/%.*s%s%.*s", prefix, LS_TERM_NAME_CAPACITY, name,
             *type ? "_" : "", LS_NAME_CAPACITY, type);
    ls_values_set(values, full_name, value);
}

/* Returns the average over the types that are present. A type that a whole set lacks is not reported,
 * except from the empty tally that teaches the trainer our names. */
static double report_types(const ls_term *term, const ls_model_spec *spec, const ls_tally *tally,
                           const char *prefix, ls_values *values) {
    const bool names_all = tally->is_step || ls_statistics_get(tally->statistics, term->field,
                                                               spec->type_count, LS_STAT_COUNT) == 0;
    double sum = 0;
    size_t present = 0;
    for (size_t type = 0; type < spec->type_count; type++) {
        const double value =
            ls_statistics_get(tally->statistics, term->field + type, 1, statistic_of[term->measure]);
        if (names_all || !isnan(value)) set_value(values, prefix, term->name, spec->type_names[type], value);
        sum += isnan(value) ? 0 : value;
        present += !isnan(value);
    }
    return present ? sum / (double)present : NAN;
}

void ls_terms_report(const ls_terms *terms, const ls_model_spec *spec, const ls_tally *tally,
                     const char *prefix, ls_values *values) {
    const double total = ls_terms_total_coefficient(terms);
    double weighted_sum = 0;
    bool has_sum = false;
    for (const ls_term *term = terms->terms; term < terms->terms + terms->count; term++) {
        const size_t bins = term->field == LS_FIELD_FORCES ? spec->type_count : 1;
        const double value = term->per_type ? report_types(term, spec, tally, prefix, values)
                                            : ls_statistics_get(tally->statistics, term->field, bins,
                                                                statistic_of[term->measure]);
        set_value(values, prefix, term->name, "", value);
        /* Errors are never NaN, so a NaN here means that there were none. */
        if (term->coefficient == 0 || isnan(value)) continue;
        weighted_sum += term->coefficient / total * value;
        has_sum = true;
    }
    if (total > 0) set_value(values, prefix, "weighted_sum", "", has_sum ? weighted_sum : NAN);
}
