#include "data/placeholders.h"

#include <math.h>

/* Whether it is one of 1e6, 1e7 and so on, or of 99999, 999999 and so on. */
static bool is_round(double size) {
    double power = 1e5;
    for (int exponent = 5; exponent < 22; exponent++) {
        if (size == power - 1 || size == 10 * power) return true;
        power *= 10;
    }
    return false;
}

bool ls_is_placeholder(const double *values, size_t count) {
    const double least = 999, size = fabs(values[0]);
    for (size_t k = 1; k < count; k++)
        if (values[k] != values[0]) return false;
    return count == 1 ? is_round(size) : size >= least && isfinite(size);
}

static bool any_differs_from_zero(const void *values, size_t count) {
    for (size_t k = 0; k < count; k++)
        if (fabs(((const double *)values)[k]) > 0) return true;
    return false;
}

/* Where atoms feel forces, the stress is never zero to the last digit, and without a cell there is none.
 * Zeros that weigh 0 are left to their weight. */
static bool has_void_stress(const ls_next_frame *frame) {
    const ls_record *record = &frame->record;
    if (isnan(record->stress[0][0]) || any_differs_from_zero(record->stress, 9)) return false;
    if (ls_record_volume(record) == 0) return true;
    return record->label_weights[LS_STRESS] != 0 &&
           any_differs_from_zero(frame->forces, 3 * (size_t)record->atom_count);
}

void ls_drop_placeholders(ls_next_frame *frame, ls_reading *reading) {
    ls_record *record = &frame->record;
    double *const values[LS_LABEL_COUNT] = {&record->energy, (double *)frame->forces,
                                            (double *)record->stress};
    const size_t counts[LS_LABEL_COUNT] = {1, 3 * (size_t)record->atom_count, 9};

    for (ls_label label = 0; label < LS_LABEL_COUNT; label++) {
        if (!record->has[label]) continue;
        const bool is_void = label == LS_STRESS ? frame->stress_is_placeholder || has_void_stress(frame)
                                                : ls_is_placeholder(values[label], counts[label]);
        if (!is_void) continue;
        record->has[label] = false;
        record->label_weights[label] = 1;
        for (size_t k = 0; k < counts[label]; k++)
            values[label][k] = NAN;
        ls_count_frame(&reading->facts.placeholders[label], reading);
    }
}
