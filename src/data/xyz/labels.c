#include "data/xyz/labels.h"

#include <math.h>

#include "data/guess.h"
#include "data/placeholders.h"
#include "data/xyz/tags.h"

ls_xyz_labels ls_xyz_labels_start(const ls_read_options *options, ls_reading *reading) {
    ls_xyz_labels labels = {.options = options, .reading = reading};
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

/* Finds the most plainly named item. Another that is named as plainly is refused, unless it repeats the
 * value. */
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
        choice->first_frame = labels->reading->frame_count + 1;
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

    ls_shown *first = &labels->reading->facts.keys[label];
    if (!*first->text) *first = ls_show(item->name);
    record->keeps_own_name[label] = ls_span_is(item->name, ls_label_name(label));
    if (!record->keeps_own_name[label] && !choice->named && !*choice->unusual_name.text)
        choice->unusual_name = ls_show(item->name);
}

/* The forces are the slope of the free energy, which smearing sets apart from the energy. */
static ls_status take_energy(ls_xyz_labels *labels, const ls_xyz_header *header, const ls_xyz_item *field,
                             ls_record *record) {
    double energy, other;
    size_t count;
    LS_CHECK(ls_xyz_numbers(field, 1, 1, &energy, &count));
    record->energy = energy;
    note_taken(labels, LS_KEY_ENERGY, field, record);

    const ls_read_options *options = labels->options;
    if (!options->keys.energy) ls_xyz_note_other_energies(header, energy, labels->reading);
    const ls_xyz_item *twin =
        options->keys.energy || options->as_in_0_1 ? NULL : ls_xyz_free_energy(header, field);
    if (!twin) return LS_OK;

    LS_CHECK(ls_xyz_numbers(twin, 1, 1, &other, &count));
    if (!isfinite(other - energy) || other == energy || other == 0 || ls_is_placeholder(&other, 1))
        return LS_OK;
    ls_count_frame(&labels->reading->facts.free_energies, labels->reading);

    if (!options->prefers_free_energy) return LS_OK;
    record->energy = other;
    record->keeps_own_name[LS_ENERGY] = false;
    labels->reading->facts.keys[LS_ENERGY] = ls_show(twin->name);
    return LS_OK;
}

static ls_status take_forces(ls_xyz_labels *labels, const ls_xyz_header *header, const ls_xyz_item *column,
                             ls_record *record) {
    if (column->width != 3 || column == header->positions)
        return ls_fail(LS_ERR_INPUT, "%s cannot be the forces, which need 3 columns of their own",
                       ls_show(column->name).text);
    note_taken(labels, LS_KEY_FORCES, column, record);
    return LS_OK;
}

typedef struct {
    double stress[3][3];
    bool is_placeholder;
} tensor;

static ls_status read_tensor(const ls_xyz_labels *labels, const ls_xyz_item *field, double divisor,
                             tensor *out) {
    double values[9];
    size_t count;
    LS_CHECK(ls_xyz_numbers(field, 9, 6, values, &count));
    ls_stress_from(values, count, divisor, out->stress);
    out->is_placeholder = !labels->options->as_in_0_1 && ls_is_placeholder(values, count);
    return LS_OK;
}

/* Whether they differ by more than printing few digits explains. A NaN differs from nothing. */
static bool differ(const ls_unit_sizes *units, const tensor *virial, const tensor *stress) {
    double size = 0, difference = 0;
    for (int k = 0; k < 9; k++) {
        const double a = ls_stress_factor(units, true) * virial->stress[k / 3][k % 3];
        size = fmax(size, fabs(a));
        difference =
            fmax(difference, fabs(a - ls_stress_factor(units, false) * stress->stress[k / 3][k % 3]));
    }
    return difference > 0.01 * size + 1e-5;
}

/* Programs disagree on the sign and unit of "stress", but not on those of "virial". So the virial wins a
 * conflict. */
static ls_status take_stress(ls_xyz_labels *labels, const ls_xyz_item *stress, const ls_xyz_item *virial,
                             ls_next_frame *frame) {
    ls_record *record = &frame->record;
    tensor given = {0}, converted = {0};
    if (stress) LS_CHECK(read_tensor(labels, stress, 1, &given));
    if (virial) LS_CHECK(read_tensor(labels, virial, -ls_record_volume(record), &converted));

    bool takes_virial = virial && (!stress || given.is_placeholder || isnan(given.stress[0][0]));
    if (virial && !takes_virial && !converted.is_placeholder && differ(&labels->units, &converted, &given)) {
        ls_count_frame(&labels->disagreements, labels->reading);
        takes_virial = true;
    }

    const tensor *taken = takes_virial ? &converted : &given;
    memcpy(record->stress, taken->stress, sizeof record->stress);
    frame->stress_is_from_virial = takes_virial;
    frame->stress_is_placeholder = taken->is_placeholder;
    note_taken(labels, takes_virial ? LS_KEY_VIRIAL : LS_KEY_STRESS, takes_virial ? virial : stress, record);
    return LS_OK;
}

/* The first usual name under which some frame has had the key's label, or NULL. */
static const char *usual_name(const ls_xyz_labels *labels, ls_key_kind key) {
    for (ls_key_kind other = 0; other < LS_LABEL_KEY_COUNT; other++)
        if (ls_label_of(other) == ls_label_of(key) && labels->choices[other].first_frame)
            return labels->choices[other].first_name.text;
    return NULL;
}

/* Looks under unusual names for the labels that the frame has under no usual one. */
static void search_for_the_rest(ls_xyz_labels *labels, const ls_xyz_header *header, candidate *found) {
    const bool has_tensor = found[LS_KEY_STRESS].item || found[LS_KEY_VIRIAL].item;
    for (ls_key_kind key = 0; key < LS_LABEL_KEY_COUNT; key++) {
        ls_key_choice *choice = &labels->choices[key];
        if (choice->named || (key >= LS_KEY_STRESS && has_tensor)) continue;
        if (found[key].item) {
            if (found[key].spelling.plainness == LS_SPELT_AS_STAND_IN)
                ls_xyz_search_potential(&choice->search, header, found[key].item);
            continue;
        }
        const ls_xyz_item *item = ls_xyz_search(&choice->search, key, header);
        if (!usual_name(labels, key)) found[key].item = item;
    }
}

/* Drops the stress or the virial, unless both are usable and belong to one set of labels. */
static void settle_tensors(ls_xyz_labels *labels, const ls_record *record, candidate *stress,
                           candidate *virial) {
    if (virial->item && ls_record_volume(record) == 0) {
        if (!stress->item) ls_count_frame(&labels->lost_virials, labels->reading);
        virial->item = NULL;
    }
    if (!stress->item || !virial->item) return;
    if (stress->spelling.family != virial->spelling.family) {
        const bool keep_stress = stress->spelling.plainness <= virial->spelling.plainness;
        candidate *loser = keep_stress ? virial : stress;
        labels->choices[keep_stress ? LS_KEY_STRESS : LS_KEY_VIRIAL].passed_over = ls_show(loser->item->name);
        loser->item = NULL;
    } else if (ls_mends_stress(&labels->options->mending)) {
        virial->item = NULL; /* what the user says of the stress is meant for the key of that name */
    }
}

/* Sets the items that the labels are to come from, or NULL. */
static ls_status find_items(ls_xyz_labels *labels, const ls_xyz_header *header, const ls_record *record,
                            const ls_xyz_item *items[LS_LABEL_KEY_COUNT]) {
    const ls_read_options *options = labels->options;
    candidate found[LS_LABEL_KEY_COUNT];
    bool is_unclear[LS_LABEL_COUNT] = {false};

    for (ls_key_kind key = 0; key < LS_LABEL_KEY_COUNT; key++) {
        const ls_status status = choose(labels, key, header, &found[key]);
        if (!options->for_prediction) LS_CHECK(status);
        is_unclear[ls_label_of(key)] |= status != LS_OK;
    }

    if (!options->for_prediction && !options->as_in_0_1) search_for_the_rest(labels, header, found);
    settle_tensors(labels, record, &found[LS_KEY_STRESS], &found[LS_KEY_VIRIAL]);

    for (ls_key_kind key = 0; key < LS_LABEL_KEY_COUNT; key++)
        items[key] = is_unclear[ls_label_of(key)] ? NULL : found[key].item;
    return LS_OK;
}

/* Whether a label that was taken is a model's prediction. A user who names `energy` knows what is under
 * it. */
static bool takes_predictions(const ls_xyz_labels *labels, const ls_xyz_header *header,
                              const ls_record *record) {
    const ls_label_keys *keys = &labels->options->keys;
    if (keys->energy && strcmp(keys->energy, "energy") == 0) return false;
    for (ls_key_kind key = 0; key <= LS_KEY_STRESS; key++)
        if (record->keeps_own_name[ls_label_of(key)] && !keys->of[key])
            return labels->is_known_prediction || ls_xyz_is_prediction(header);
    return false;
}

/* Most files have the same names in every frame, so they are listed only when their length changes. */
static void list_names(ls_xyz_labels *labels, const ls_xyz_header *header) {
    const ls_xyz_items *lists[] = {&header->columns, &header->fields};
    size_t bytes = 0;
    for (size_t l = 0; l < LS_COUNT(lists); l++)
        for (size_t k = 0; k < lists[l]->count; k++)
            bytes += ls_span_length(lists[l]->items[k].name);
    if (bytes == labels->name_bytes) return;

    labels->name_bytes = bytes;
    for (size_t l = 0; l < LS_COUNT(lists); l++)
        for (size_t k = 0; k < lists[l]->count; k++)
            if (&lists[l]->items[k] != header->properties)
                ls_list_name(&labels->reading->facts.names, lists[l]->items[k].name);
}

ls_status ls_xyz_labels_take(ls_xyz_labels *labels, const ls_xyz_header *header, ls_next_frame *frame,
                             const ls_xyz_item **forces) {
    const ls_read_options *options = labels->options;
    ls_record *record = &frame->record;
    const ls_xyz_item *items[LS_LABEL_KEY_COUNT];
    list_names(labels, header);
    LS_CHECK(find_items(labels, header, record, items));

    labels->units = ls_unit_sizes_of(options);
    if (!options->as_in_0_1)
        LS_CHECK(ls_xyz_take_units(header, items, options, &labels->units, labels->reading));

    /* For prediction, a malformed label is only absent. */
    const bool strict = !options->for_prediction;
    ls_status status = LS_OK;
    if (items[LS_KEY_ENERGY]) status = take_energy(labels, header, items[LS_KEY_ENERGY], record);
    if (items[LS_KEY_FORCES] && (status == LS_OK || !strict))
        status = take_forces(labels, header, items[LS_KEY_FORCES], record);
    if ((items[LS_KEY_STRESS] || items[LS_KEY_VIRIAL]) && (status == LS_OK || !strict))
        status = take_stress(labels, items[LS_KEY_STRESS], items[LS_KEY_VIRIAL], frame);
    *forces = record->has[LS_FORCES] ? items[LS_KEY_FORCES] : NULL;

    if (!options->as_in_0_1) ls_xyz_take_label_weights(header, frame);
    if (takes_predictions(labels, header, record))
        ls_count_frame(&labels->reading->facts.predictions, labels->reading);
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

static void announce_tensors(const ls_xyz_labels *labels, ls_reading *reading) {
    if (labels->disagreements.count)
        ls_reading_note(
            reading, LS_LOG_WARNING,
            "the stress is not -virial / volume in %zu of %zu frames, first in frame %zu, so it may be "
            "a pressure or in another unit; taking the virial there",
            (size_t)labels->disagreements.count, reading->frame_count, (size_t)labels->disagreements.first);
    if (labels->lost_virials.count && !labels->options->for_prediction)
        ls_reading_note(reading, LS_LOG_NOTICE,
                        "leaving out the virial of %zu of %zu frames, which have no cell volume",
                        (size_t)labels->lost_virials.count, reading->frame_count);
}

ls_status ls_xyz_labels_finish(ls_xyz_labels *labels, const ls_xyz_header *last) {
    ls_reading *reading = labels->reading;
    if (labels->has_unnamed_vectors && !labels->options->keys.forces)
        ls_list_name(&labels->choices[LS_KEY_FORCES].search.strangers,
                     ls_span_of("columns that Properties does not name"));

    for (ls_key_kind key = 0; key < LS_LABEL_KEY_COUNT; key++) {
        LS_CHECK(check_named(labels, key, last, reading));
        ls_xyz_search_finish(&labels->choices[key].search, key, usual_name(labels, key), reading);
    }

    for (size_t key = LS_LABEL_KEY_COUNT; key < LS_KEY_COUNT; key++)
        if (labels->options->keys.of[key])
            ls_reading_note(reading, LS_LOG_NOTICE,
                            "the key for %s is not used: it names an array of an npz file",
                            ls_key_names[key]);

    if (!reading->facts.predictions.count || labels->options->for_prediction)
        announce_choices(labels, reading);
    announce_tensors(labels, reading);
    ls_reading_sum_up(reading, labels->options);
    return LS_OK;
}
