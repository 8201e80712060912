#include "data/xyz/search.h"

#include <math.h>
#include <strings.h>

#include "data/guess.h"
#include "data/spellings.h"

static bool has_shape(ls_key_kind key, const ls_xyz_item *item) {
    double values[9];
    size_t count;
    if (key == LS_KEY_FORCES) return item->type == 'R' && item->width == 3;
    const bool is_energy = key == LS_KEY_ENERGY;
    return item->value.at &&
           ls_xyz_numbers(item, is_energy ? 1 : 9, is_energy ? 1 : 6, values, &count) == LS_OK;
}

const ls_xyz_item *ls_xyz_search(ls_key_search *search, ls_key_kind key, const ls_xyz_header *header) {
    const ls_xyz_items *list = key == LS_KEY_FORCES ? &header->columns : &header->fields;
    const ls_xyz_item *found = NULL;
    for (size_t k = 0; k < list->count; k++) {
        const ls_xyz_item *item = &list->items[k];
        if (item == header->positions || item == header->lattice || item == header->properties ||
            item == header->pbc)
            continue;

        const bool is_suggested = ls_name_suggests(key, item->name);
        if (is_suggested && has_shape(key, item)) {
            ls_list_name(&search->candidates, item->name);
            found = item;
        } else if (key == LS_KEY_FORCES ? has_shape(key, item) && !ls_names_other_vectors(item->name)
                                        : is_suggested) {
            ls_list_name(&search->strangers, item->name);
        }
    }

    if (strchr(search->candidates.text, ',')) return NULL;
    search->was_taken |= found != NULL;
    return found;
}

void ls_xyz_search_potential(ls_key_search *search, const ls_xyz_header *header, const ls_xyz_item *total) {
    for (size_t k = 0; k < header->fields.count; k++) {
        const ls_xyz_item *field = &header->fields.items[k];
        ls_span name = field->name;
        if ((ls_span_take_prefix(&name, "pot") || ls_span_is_any_case(name, "epot")) &&
            ls_name_suggests(LS_KEY_ENERGY, field->name) && has_shape(LS_KEY_ENERGY, field) &&
            !ls_span_equal(field->value, total->value))
            ls_list_name(&search->candidates, field->name);
    }
}

void ls_xyz_search_finish(const ls_key_search *search, ls_key_kind key, const char *usual,
                          ls_reading *reading) {
    const ls_label label = ls_label_of(key);
    ls_file_facts *facts = &reading->facts;
    if (*search->candidates.text && (usual || strchr(search->candidates.text, ','))) {
        facts->rivals[label] = search->candidates;
        if (usual) ls_list_name(&facts->rivals[label], ls_span_of(usual));
    } else if (search->was_taken) {
        facts->is_guessed[label] = true;
    } else if (key == LS_KEY_FORCES && !usual) {
        facts->rivals[label] = search->strangers;
    } else if (*search->strangers.text && !usual) {
        ls_reading_note(reading, LS_LOG_NOTICE, "not taking the %s from %s, which would need %s",
                        ls_key_names[key], search->strangers.text,
                        key == LS_KEY_ENERGY ? "one number" : "6 or 9 numbers under one key");
    }
}

void ls_xyz_note_other_energies(const ls_xyz_header *header, double taken, ls_reading *reading) {
    const double rounding = 1e-4;
    for (size_t k = 0; k < header->fields.count; k++) {
        const ls_xyz_item *field = &header->fields.items[k];
        const ls_spelling spelling = ls_spelling_of(LS_KEY_ENERGY, field->name);
        double other;
        if (spelling.plainness == LS_SPELT_WITH_TAG && field->value.at &&
            ls_span_to_number(ls_span_trim(field->value), &other) && fabs(other - taken) > rounding)
            ls_list_name(&reading->facts.other_energies, field->name);
    }
}

const ls_xyz_item *ls_xyz_free_energy(const ls_xyz_header *header, const ls_xyz_item *energy) {
    const size_t extra = strlen("free_"), length = ls_span_length(energy->name);
    for (size_t k = 0; k < header->fields.count; k++) {
        const ls_xyz_item *field = &header->fields.items[k];
        if (ls_span_length(field->name) != length + extra) continue;
        for (size_t at = 0; at < length; at++) {
            ls_span rest = {field->name.at + at, field->name.end};
            if (ls_span_take_prefix(&rest, "free_") &&
                strncasecmp(field->name.at, energy->name.at, at) == 0 &&
                strncasecmp(rest.at, energy->name.at + at, length - at) == 0)
                return has_shape(LS_KEY_ENERGY, field) ? field : NULL;
        }
    }
    return NULL;
}
