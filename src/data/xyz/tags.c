#include "data/xyz/tags.h"

#include <math.h>

#include "data/spellings.h"

static bool is_joint(char c) {
    return c == '_' || c == '-';
}

/* Takes "_WORD" or "-WORD", in any case, off the end. */
static bool take_ending(ls_span *name, const char *word) {
    const size_t length = strlen(word);
    if (ls_span_length(*name) <= length + 1) return false;
    const char *start = name->end - length;
    if (!is_joint(start[-1]) || !ls_span_is_any_case((ls_span){start, name->end}, word)) return false;
    name->end = start - 1;
    return true;
}

bool ls_xyz_unit_key(ls_span name, ls_span *subject) {
    *subject = name;
    if (take_ending(subject, "unit") || take_ending(subject, "units")) return true;

    if (!ls_span_take_prefix(subject, "unit")) return false;
    ls_span_take_prefix(subject, "s");
    return ls_span_take_prefix(subject, "_of_") || ls_span_take_prefix(subject, "_") ||
           ls_span_take_prefix(subject, "-");
}

static bool names_label(ls_key_kind key, ls_span name) {
    return ls_spelling_of(key, name).plainness <= LS_SPELT_LOOSELY;
}

static bool names_length(ls_span name) {
    static const char *const names[] = {"length", "pos", "position", "positions", "distance", "coordinates"};
    for (size_t k = 0; k < LS_COUNT(names); k++)
        if (ls_span_is_any_case(name, names[k])) return true;
    return false;
}

ls_status ls_xyz_take_units(const ls_xyz_header *header, const ls_xyz_item *const taken[LS_LABEL_KEY_COUNT],
                            const ls_read_options *options, ls_unit_sizes *sizes, ls_reading *reading) {
    for (size_t k = 0; k < header->fields.count; k++) {
        const ls_xyz_item *field = &header->fields.items[k];
        ls_span subject;
        if (!field->value.at || !ls_xyz_unit_key(field->name, &subject)) continue;
        if (names_length(subject))
            LS_CHECK(
                ls_take_stated_unit(options, LS_KEY_POSITIONS, field->name, field->value, sizes, reading));

        for (ls_key_kind key = 0; key < LS_LABEL_KEY_COUNT; key++) {
            const bool is_used = taken[key] || (key == LS_KEY_ENERGY && taken[LS_KEY_VIRIAL]);
            if (is_used &&
                (names_label(key, subject) || (taken[key] && ls_span_equal(subject, taken[key]->name))))
                LS_CHECK(ls_take_stated_unit(options, key, field->name, field->value, sizes, reading));
        }
    }
    return LS_OK;
}

static double number_in(const ls_xyz_item *field) {
    double number;
    return ls_span_to_number(ls_span_trim(field->value), &number) ? number : NAN;
}

void ls_xyz_take_tags(const ls_xyz_header *header, ls_next_frame *frame) {
    frame->config_type = (ls_span){0};
    for (size_t k = 0; k < header->fields.count; k++) {
        const ls_xyz_item *field = &header->fields.items[k];
        if (!field->value.at) continue;
        if (ls_span_is_any_case(field->name, "config_type")) frame->config_type = ls_span_trim(field->value);

        if (!ls_span_is_any_case(field->name, "weight") && !ls_span_is_any_case(field->name, "config_weight"))
            continue;
        frame->record.has_weight = true;
        frame->record.weight = number_in(field);
    }
}

/* MACE has a weight for the stress and another for the virial. Either serves if it stands alone. */
void ls_xyz_take_label_weights(const ls_xyz_header *header, ls_next_frame *frame) {
    const ls_xyz_item *found[LS_LABEL_KEY_COUNT] = {0};
    for (size_t k = 0; k < header->fields.count; k++) {
        const ls_xyz_item *field = &header->fields.items[k];
        ls_span name = field->name;
        if (!field->value.at || !take_ending(&name, "weight")) continue;
        ls_span_take_prefix(&name, "config_");
        for (ls_key_kind key = 0; key < LS_LABEL_KEY_COUNT; key++)
            if (names_label(key, name)) found[key] = field;
    }
    if (found[LS_KEY_VIRIAL] && (frame->stress_is_from_virial || !found[LS_KEY_STRESS]))
        found[LS_KEY_STRESS] = found[LS_KEY_VIRIAL];

    for (ls_key_kind key = 0; key <= LS_KEY_STRESS; key++)
        if (found[key] && frame->record.has[ls_label_of(key)])
            frame->record.label_weights[ls_label_of(key)] = number_in(found[key]);
}

/* A prediction has the atoms' energies beside the labels that it moved aside. Or else it has a layout that
 * only Lockstep writes: these columns first of all, and pbc just before the energy. A program that
 * relabels the frame keeps neither sign. */
bool ls_xyz_is_prediction(const ls_xyz_header *header) {
    const ls_xyz_items *fields = &header->fields;
    if (!ls_xyz_has(&header->columns, "energies")) return false;
    if (ls_xyz_has(fields, "original_dataset_energy") ||
        ls_xyz_has(&header->columns, "original_dataset_forces"))
        return true;

    if (!header->pbc || header->properties != fields->items) return false;
    ls_span columns = header->properties->value;
    return ls_span_take_prefix(&columns, "species:S:1:pos:R:3:energies:R:1:forces:R:3") &&
           header->pbc + 1 < fields->items + fields->count && ls_span_is(header->pbc[1].name, "energy");
}
