#include "data/xyz/labels.h"

#include <math.h>

#include "data/convert.h"

ls_xyz_labels ls_xyz_labels_start(const ls_read_options *options) {
    ls_xyz_labels labels = {.options = options};
    for (size_t key = 0; key < LS_LABEL_KEY_COUNT; key++)
        labels.choices[key].named = options->keys.of[key];
    return labels;
}

typedef struct {
    const ls_xyz_item *item; /* or NULL */
    ls_spelling spelling;
} candidate;

static const ls_xyz_items *items_for(const ls_xyz_header *header, ls_key_kind key) {
    return key == LS_KEY_FORCES ? &header->columns : &header->fields;
}

static ls_spelling spelling_for(const ls_key_choice *choice, ls_key_kind key, const ls_xyz_item *item) {
    if (!item->type && !item->value.at) return (ls_spelling){.plainness = LS_SPELT_OTHERWISE};
    if (!choice->named) return ls_spelling_of(key, item->name);
    return (ls_spelling){.plainness =
                             ls_span_is(item->name, choice->named) ? LS_SPELT_PLAINLY : LS_SPELT_OTHERWISE};
}

/* The most plainly named item must stand alone, unless its rivals repeat its value. */
static ls_status find_plainest(ls_key_choice *choice, ls_key_kind key, const ls_xyz_items *list,
                               candidate *out) {
    candidate best = {.spelling = {.plainness = LS_SPELT_OTHERWISE}}, second = best;
    for (size_t k = 0; k < list->count; k++) {
        const candidate next = {&list->items[k], spelling_for(choice, key, &list->items[k])};
        const bool repeats =
            best.item && !next.item->type && ls_span_equal(next.item->value, best.item->value);
        if (next.spelling.plainness < best.spelling.plainness) {
            second = repeats ? second : best;
            best = next;
        } else if (next.spelling.plainness < second.spelling.plainness && !repeats) {
            second = next;
        }
    }
    *out = best;
    if (!best.item || !second.item) return LS_OK;
    if (ls_span_equal(best.item->name, second.item->name))
        return ls_fail(LS_ERR_INPUT, "%s is given twice", ls_show(best.item->name).text);
    if (second.spelling.plainness == best.spelling.plainness)
        return ls_fail(LS_ERR_INPUT, "both %s and %s could be the %s: " LS_HOW_TO_CHOOSE,
                       ls_show(best.item->name).text, ls_show(second.item->name).text, ls_key_names[key]);
    if (second.spelling.plainness < LS_SPELT_AS_STAND_IN && !*choice->passed_over.text)
        choice->passed_over = ls_show(second.item->name);
    return LS_OK;
}

/* A file may not take a label from one set in some frames and from another in others. */
static ls_status choose(ls_xyz_labels *labels, ls_key_kind key, const ls_xyz_header *header, candidate *out) {
    ls_key_choice *choice = &labels->choices[key];
    LS_CHECK(find_plainest(choice, key, items_for(header, key), out));
    if (!out->item) return LS_OK;
    if (!choice->first_frame) {
        choice->first_frame = labels->frame;
        choice->family = out->spelling.family;
        choice->first_name = ls_show(out->item->name);
    }
    if (out->spelling.family == choice->family) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "the %s is under %s here, but under %s in frame %zu: " LS_HOW_TO_CHOOSE,
                   ls_key_names[key], ls_show(out->item->name).text, choice->first_name.text,
                   choice->first_frame);
}

static void note_taken(ls_xyz_labels *labels, ls_key_kind key, const ls_xyz_item *item, ls_record *record) {
    const ls_label label = ls_label_of(key);
    ls_key_choice *choice = &labels->choices[key];
    record->has[label] = true;
    if (!*labels->taken[label].text) labels->taken[label] = ls_show(item->name);
    record->keeps_own_name[label] = ls_span_is(item->name, ls_label_name(label));
    if (!record->keeps_own_name[label] && !choice->named && !*choice->unusual_name.text)
        choice->unusual_name = ls_show(item->name);
}

static ls_status take_energy(ls_xyz_labels *labels, const ls_xyz_header *header, ls_record *record) {
    candidate found;
    LS_CHECK(choose(labels, LS_KEY_ENERGY, header, &found));
    if (!found.item) return LS_OK;
    double energy;
    size_t count;
    LS_CHECK(ls_xyz_numbers(found.item, 1, 1, &energy, &count));
    record->energy = energy;
    note_taken(labels, LS_KEY_ENERGY, found.item, record);
    return LS_OK;
}

static ls_status find_forces(ls_xyz_labels *labels, const ls_xyz_header *header, ls_record *record,
                             const ls_xyz_item **column) {
    candidate found;
    LS_CHECK(choose(labels, LS_KEY_FORCES, header, &found));
    if (!found.item) return LS_OK;
    if (found.item->width != 3 || found.item == header->positions)
        return ls_fail(LS_ERR_INPUT, "%s cannot be the forces, which need 3 columns of their own",
                       ls_show(found.item->name).text);
    *column = found.item;
    note_taken(labels, LS_KEY_FORCES, found.item, record);
    return LS_OK;
}

static ls_status read_tensor(const ls_xyz_item *field, double divisor, double tensor[3][3]) {
    double values[9];
    size_t count;
    LS_CHECK(ls_xyz_numbers(field, 9, 6, values, &count));
    ls_stress_from(values, count, divisor, tensor);
    return LS_OK;
}

/* Beyond what printing few digits explains. A NaN differs from nothing. */
static bool differ(double a[3][3], double b[3][3]) {
    double size = 0, difference = 0;
    for (int k = 0; k < 9; k++) {
        size = fmax(size, fabs(a[k / 3][k % 3]));
        difference = fmax(difference, fabs(a[k / 3][k % 3] - b[k / 3][k % 3]));
    }
    return difference > 0.01 * size + 1e-5;
}

/* Programs disagree on the sign and unit of "stress" but not of "virial", so in a conflict the virial wins.
 */
static ls_status take_stress(ls_xyz_labels *labels, const ls_xyz_header *header, ls_record *record) {
    candidate stress, virial;
    LS_CHECK(choose(labels, LS_KEY_STRESS, header, &stress));
    LS_CHECK(choose(labels, LS_KEY_VIRIAL, header, &virial));
    const double volume = ls_record_volume(record);
    if (volume == 0) virial.item = NULL;
    if (stress.item && virial.item && stress.spelling.family != virial.spelling.family) {
        const bool keep_stress = stress.spelling.plainness <= virial.spelling.plainness;
        candidate *loser = keep_stress ? &virial : &stress;
        labels->choices[keep_stress ? LS_KEY_STRESS : LS_KEY_VIRIAL].passed_over = ls_show(loser->item->name);
        loser->item = NULL;
    }

    /* What the user says of the stress is meant for the key of that name. */
    if (stress.item && ls_mends_stress(&labels->options->mending)) virial.item = NULL;

    double given[3][3], converted[3][3];
    if (stress.item) LS_CHECK(read_tensor(stress.item, 1, given));
    if (virial.item) LS_CHECK(read_tensor(virial.item, -volume, converted));
    const bool conflict = stress.item && virial.item && differ(converted, given);
    if (conflict && labels->disagreements++ == 0) labels->first_disagreement = labels->frame;
    labels->took_virial = virial.item && (conflict || !stress.item || isnan(given[0][0]));
    if (labels->took_virial) {
        memcpy(record->stress, converted, sizeof converted);
        note_taken(labels, LS_KEY_VIRIAL, virial.item, record);
    } else if (stress.item) {
        memcpy(record->stress, given, sizeof given);
        note_taken(labels, LS_KEY_STRESS, stress.item, record);
    }
    return LS_OK;
}

ls_status ls_xyz_labels_take(ls_xyz_labels *labels, const ls_xyz_header *header, ls_record *record,
                             const ls_xyz_item **forces) {
    labels->frame++;
    *forces = NULL;
    const bool strict = !labels->options->for_prediction;
    ls_status status = take_energy(labels, header, record);
    if (status == LS_OK || !strict) status = find_forces(labels, header, record, forces);
    if (status == LS_OK || !strict) status = take_stress(labels, header, record);
    return strict ? status : LS_OK;
}

static ls_status check_named(const ls_xyz_labels *labels, ls_key_kind key, const ls_xyz_header *last,
                             ls_reading *reading) {
    const ls_key_choice *choice = &labels->choices[key];
    if (!choice->named || !*choice->named || choice->first_frame) return LS_OK;
    const ls_xyz_items *list = items_for(last, key);
    ls_text names = {0};
    for (size_t k = 0; k < list->count; k++)
        ls_text_printf(&names, "%s%s", k ? ", " : "", ls_show(list->items[k].name).text);
    const ls_status status =
        ls_fail(LS_ERR_INPUT, "no frame has the %s %s, named for the %s; the last has %s",
                key == LS_KEY_FORCES ? "column" : "key", choice->named, ls_key_names[key],
                list->count ? ls_text_string(&names) : "none");
    ls_text_release(&names);
    if (!labels->options->keys_may_be_absent) return status;
    ls_reading_note(reading, LS_LOG_WARNING, "%s", ls_last_error());
    return LS_OK;
}

static void announce_choices(const ls_xyz_labels *labels, ls_reading *reading) {
    ls_text taken = {0}, passed_over = {0};
    for (ls_key_kind key = 0; key < LS_LABEL_KEY_COUNT; key++) {
        const ls_key_choice *choice = &labels->choices[key];
        if (*choice->unusual_name.text || *choice->passed_over.text)
            ls_text_printf(&taken, "%sthe %s from %s", taken.length ? ", " : "",
                           ls_label_name(ls_label_of(key)),
                           *choice->unusual_name.text ? choice->unusual_name.text : choice->first_name.text);
        if (*choice->passed_over.text)
            ls_text_printf(&passed_over, "%s%s", passed_over.length ? ", " : "", choice->passed_over.text);
    }
    if (passed_over.length)
        ls_reading_note(reading, LS_LOG_WARNING, "taking %s, though it also has %s: " LS_HOW_TO_CHOOSE,
                        ls_text_string(&taken), ls_text_string(&passed_over));
    else if (taken.length)
        ls_reading_note(reading, LS_LOG_NOTICE, "taking %s", ls_text_string(&taken));
    ls_text_release(&taken);
    ls_text_release(&passed_over);
}

ls_status ls_xyz_labels_finish(const ls_xyz_labels *labels, const ls_xyz_header *last, ls_reading *reading) {
    for (ls_key_kind key = 0; key < LS_LABEL_KEY_COUNT; key++)
        LS_CHECK(check_named(labels, key, last, reading));
    for (size_t key = LS_LABEL_KEY_COUNT; key < LS_KEY_COUNT; key++)
        if (labels->options->keys.of[key])
            ls_reading_note(reading, LS_LOG_NOTICE,
                            "the key for %s is not used: it names an array of an npz file",
                            ls_key_names[key]);
    memcpy(reading->keys, labels->taken, sizeof labels->taken);
    announce_choices(labels, reading);
    if (labels->disagreements)
        ls_reading_note(
            reading, LS_LOG_WARNING,
            "the stress is not -virial / volume in %zu of %zu frames, first in frame %zu, so it may be "
            "a pressure or in another unit; taking the virial there",
            labels->disagreements, labels->frame, labels->first_disagreement);
    return LS_OK;
}
