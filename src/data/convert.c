#include "data/convert.h"

ls_unit_sizes ls_unit_sizes_of(const ls_mending *mending) {
    ls_unit_sizes sizes = {0};
    for (ls_quantity quantity = 0; quantity < LS_QUANTITY_COUNT; quantity++)
        if (mending->units[quantity]) sizes.of[quantity] = ls_unit_size(quantity, mending->units[quantity]);
    return sizes;
}

bool ls_mends_stress(const ls_mending *mending) {
    return mending->units[LS_QUANTITY_STRESS] || mending->stress_order || mending->negate_stress;
}

static double or_one(double size) {
    return size != 0 ? size : 1;
}

double ls_stress_factor(const ls_unit_sizes *sizes, bool is_from_virial) {
    if (!is_from_virial) return or_one(sizes->of[LS_QUANTITY_STRESS]);
    const double length = or_one(sizes->of[LS_QUANTITY_LENGTH]);
    const double energy = sizes->virial != 0 ? sizes->virial : or_one(sizes->of[LS_QUANTITY_ENERGY]);
    return energy / (length * length * length);
}

static void scale(void *values, size_t count, double factor) {
    for (size_t k = 0; k < count && factor != 1; k++)
        ((double *)values)[k] *= factor;
}

void ls_convert_frame(const ls_mending *mending, const ls_unit_sizes *sizes, ls_next_frame *frame) {
    ls_record *record = &frame->record;
    const size_t components = 3 * (size_t)record->atom_count;
    scale(frame->positions, components, or_one(sizes->of[LS_QUANTITY_LENGTH]));
    scale(record->cell, 9, or_one(sizes->of[LS_QUANTITY_LENGTH]));

    scale(&record->energy, record->has[LS_ENERGY], or_one(sizes->of[LS_QUANTITY_ENERGY]));
    if (record->has[LS_FORCES])
        scale(frame->forces, components,
              (mending->negate_forces ? -1 : 1) * or_one(sizes->of[LS_QUANTITY_FORCE]));
    if (!record->has[LS_STRESS]) return;

    /* The user's unit is that of the stress as `inspect` shows it, whichever key it came from. */
    const bool is_from_virial = frame->stress_is_from_virial && !mending->units[LS_QUANTITY_STRESS];
    scale(record->stress, 9, (mending->negate_stress ? -1 : 1) * ls_stress_factor(sizes, is_from_virial));
    if (mending->stress_order) ls_stress_reorder(mending->stress_order, record->stress);
}
