#include "data/convert.h"

#include <math.h>
#include <stdio.h>

#include "data/guess.h"
#include "data/placeholders.h"

static double or_one(double size) {
    return size != 0 ? size : 1;
}

/* The factor from that unit to the model's, or 0 if the unit is unknown. */
static double factor_for(const ls_read_options *options, ls_quantity quantity, const char *unit) {
    return ls_unit_size(quantity, unit) / (quantity == LS_QUANTITY_LENGTH ? 1 : or_one(options->energy_unit));
}

ls_unit_sizes ls_unit_sizes_of(const ls_read_options *options) {
    ls_unit_sizes sizes = {0};
    for (ls_quantity quantity = 0; quantity < LS_QUANTITY_COUNT; quantity++)
        if (options->mending.units[quantity])
            sizes.of[quantity] = factor_for(options, quantity, options->mending.units[quantity]);
    return sizes;
}

ls_status ls_take_stated_unit(const ls_read_options *options, ls_key_kind kind, ls_span key, ls_span unit,
                              ls_unit_sizes *sizes, ls_reading *reading) {
    static const ls_quantity quantities[] = {
        LS_QUANTITY_ENERGY, LS_QUANTITY_FORCE,
        LS_QUANTITY_STRESS, [LS_KEY_VIRIAL] = LS_QUANTITY_ENERGY, [LS_KEY_POSITIONS] = LS_QUANTITY_LENGTH};
    const ls_quantity quantity = quantities[kind],
                      overruling = kind == LS_KEY_VIRIAL ? LS_QUANTITY_STRESS : quantity;

    unit = ls_span_trim(unit);
    if (options->mending.units[overruling] || unit.at == unit.end) return LS_OK;

    char name[64], statement[2 * sizeof(ls_shown)];
    snprintf(name, sizeof name, "%.*s", (int)ls_min_size(ls_span_length(unit), sizeof name), unit.at);
    snprintf(statement, sizeof statement, "%s=%s", ls_show(key).text, ls_show(unit).text);
    const double factor = factor_for(options, quantity, name);
    if (factor == 0 && (!options->for_prediction || kind == LS_KEY_POSITIONS))
        return ls_fail(LS_ERR_INPUT, "%s is not a known unit: say what it is with %s, which takes %s",
                       statement, ls_mend_flags[overruling], ls_unit_examples(overruling));

    *(kind == LS_KEY_VIRIAL ? &sizes->virial : &sizes->of[quantity]) = factor;
    if (or_one(factor) == 1) return LS_OK;
    ls_list_name(&reading->facts.units, ls_span_of(statement));
    ls_count_frame(&reading->facts.converted, reading);
    reading->facts.converts_energy |= kind == LS_KEY_ENERGY;
    return LS_OK;
}

bool ls_mends_stress(const ls_mending *mending) {
    return mending->units[LS_QUANTITY_STRESS] || mending->stress_order || mending->negate_stress;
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

static void convert(const ls_mending *mending, const ls_unit_sizes *sizes, ls_next_frame *frame) {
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

ls_status ls_next_frame_check(const ls_next_frame *frame) {
    const ls_record *record = &frame->record;
    if (record->atom_count == 0) return ls_fail(LS_ERR_INPUT, "it has no atoms");
    for (size_t k = 0; k < 3 * (size_t)record->atom_count; k++)
        if (!isfinite(frame->positions[k / 3][k % 3]))
            return ls_fail(LS_ERR_INPUT, "atom %zu: the position is not finite", k / 3 + 1);
    for (int k = 0; k < 9; k++)
        if (!isfinite(record->cell[k / 3][k % 3])) return ls_fail(LS_ERR_INPUT, "the cell is not finite");
    return LS_OK;
}

ls_status ls_convert_and_add(const ls_read_options *options, const ls_unit_sizes *sizes, ls_next_frame *frame,
                             ls_reading *reading) {
    if (!options->as_in_0_1) ls_drop_placeholders(frame, reading);
    convert(&options->mending, sizes, frame);

    ls_record *record = &frame->record;
    record->is_converted = reading->facts.converted.last > reading->frame_count ||
                           !ls_mending_equal(&options->mending, &(ls_mending){0});
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        if (record->weight != 1 || (record->has[label] && record->label_weights[label] != 1))
            ls_count_frame(&reading->facts.weighted, reading);
    return ls_reading_add(reading, frame);
}
