#include "data/containers/keyed.h"

#include <math.h>
#include <stdio.h>

#include "atoms/elements.h"
#include "atoms/neighbours.h"
#include "data/expansion.h"
#include "data/guess.h"
#include "data/meter.h"
#include "data/xyz/tags.h"

enum { MAX_NAME_BYTES = 128, MAX_TEXT_BYTES = 4096 };

ls_keyed ls_keyed_start(const char *path, size_t file_bytes, const ls_read_options *options,
                        ls_reading *reading) {
    return (ls_keyed){
        .labels = ls_xyz_labels_start(options, reading), .path = path, .file_bytes = (int64_t)file_bytes};
}

ls_status ls_keyed_spend(ls_keyed *keyed, size_t bytes) {
    keyed->bytes_taken += (int64_t)ls_min_size(bytes, (size_t)1 << 60);
    if (ls_check_expansion(keyed->file_bytes, keyed->bytes_taken) == LS_OK) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "its frames come to more than the limit of %d times its size",
                   LS_MAX_EXPANSION);
}

ls_status ls_keyed_alloc(ls_keyed *keyed, size_t count, double **values) {
    LS_CHECK(ls_keyed_spend(keyed, ls_min_size(count, (size_t)1 << 56) * sizeof **values));
    return LS_POOL_ALLOC(&keyed->pool, *values, count);
}

static ls_status take_cell(ls_record *record, ls_numbers cell, ls_numbers pbc) {
    if (cell.values && cell.count != 9)
        return ls_fail(LS_ERR_INPUT, "the cell has %zu numbers, expected 9", cell.count);
    if (pbc.values && pbc.count != 3 && pbc.count != 1)
        return ls_fail(LS_ERR_INPUT, "pbc has %zu values, expected 3", pbc.count);

    if (cell.values) memcpy(record->cell, cell.values, sizeof record->cell);
    for (size_t k = 0; k < 3; k++)
        record->periodic[k] = pbc.values ? pbc.values[k % pbc.count] != 0 : ls_record_volume(record) > 0;
    return LS_OK;
}

ls_status ls_keyed_begin(ls_keyed *keyed, ls_numbers numbers, ls_numbers positions, ls_numbers cell,
                         ls_numbers pbc) {
    if (!numbers.values || !positions.values)
        return ls_fail(LS_ERR_INPUT, "it has no %s", numbers.values ? "positions" : "atomic numbers");
    const size_t atoms = numbers.count;
    if (atoms < 1 || atoms > LS_MAX_ATOMS)
        return ls_fail(LS_ERR_INPUT, "it has %zu atoms, expected 1 to %d", atoms, LS_MAX_ATOMS);
    if (positions.count != 3 * atoms)
        return ls_fail(LS_ERR_INPUT, "it has %zu coordinates for %zu atoms", positions.count, atoms);

    ls_next_frame *frame = &keyed->frame;
    LS_CHECK(ls_next_frame_reserve(frame, atoms));
    frame->record = ls_record_blank();
    frame->record.atom_count = (uint32_t)atoms;
    memcpy(frame->positions, positions.values, atoms * sizeof *frame->positions);

    for (size_t atom = 0; atom < atoms; atom++) {
        const double number = numbers.values[atom];
        if (!(number >= 0 && number < LS_ELEMENT_COUNT) || number != floor(number))
            return ls_fail(LS_ERR_INPUT, "atom %zu: %g is not an atomic number", atom + 1, number);
        frame->atomic_numbers[atom] = (uint8_t)number;
    }

    LS_CHECK(take_cell(&frame->record, cell, pbc));

    ls_text_clear(&keyed->fields);
    ls_text_clear(&keyed->properties);
    keyed->key_count = keyed->column_count = 0;
    return ls_next_frame_check(frame);
}

/* Whether the list has the name between those two characters. */
static bool lists(const ls_text *list, char before, const char *name, char after) {
    char entry[MAX_NAME_BYTES + 3];
    snprintf(entry, sizeof entry, "%c%s%c", before, name, after);
    return strstr(ls_text_string(list), entry) != NULL;
}

/* Whether extended XYZ can spell the name, and has no use of its own for it. */
static bool is_free(const ls_keyed *keyed, const char *name) {
    static const char *const taken[] = {"Lattice", "pbc",     "Properties", "species", "symbols",
                                        "pos",     "numbers", "positions",  "Z"};
    size_t length = 0;
    while ((unsigned char)name[length] > ' ' && !strchr("=:\"'\\[]{},;", name[length]))
        length++;

    if (name[length] || length == 0 || length > MAX_NAME_BYTES) return false;
    for (size_t k = 0; k < LS_COUNT(taken); k++)
        if (ls_span_is_any_case(ls_span_of(name), taken[k])) return false;
    return !lists(&keyed->fields, '\t', name, '=') && !lists(&keyed->properties, '\t', name, ':');
}

static ls_status count_key(ls_keyed *keyed) {
    if (keyed->key_count++ < LS_MAX_KEYS) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "more than the limit of %d keys", LS_MAX_KEYS);
}

/* Whether the numbers are a vector for each atom. In a frame of up to three atoms only the name can tell,
 * since nine numbers may be a stress and three a dipole. */
static bool is_column(const ls_keyed *keyed, const char *name, ls_numbers numbers) {
    const ls_label_keys *keys = &keyed->labels.options->keys;
    if (numbers.count != 3 * (size_t)keyed->frame.record.atom_count || numbers.last_axis != 3) return false;
    if (numbers.count > 9 || (keys->forces && strcmp(name, keys->forces) == 0)) return true;
    const ls_span span = ls_span_of(name);
    return ls_name_suggests(LS_KEY_FORCES, span) || strstr(name, "orce") || strstr(name, "grad");
}

ls_status ls_keyed_put_numbers(ls_keyed *keyed, const char *name, ls_numbers numbers) {
    if (!numbers.values || !numbers.count) return LS_OK;
    LS_CHECK(count_key(keyed));
    if (!is_free(keyed, name)) return LS_OK;

    if (is_column(keyed, name, numbers)) {
        keyed->columns[keyed->column_count++] = numbers.values;
        ls_text_printf(&keyed->properties, "\t%s:R:3", name);
        return LS_OK;
    }
    if (strcmp(name, "forces") == 0 && !keyed->labels.options->for_prediction)
        return ls_fail(LS_ERR_INPUT, "the forces are %zu numbers, expected three for each of %u atoms",
                       numbers.count, keyed->frame.record.atom_count);
    if (numbers.count > 9) return LS_OK;

    const char *quote = numbers.count > 1 ? "\"" : "";
    ls_text_printf(&keyed->fields, "\t%s=%s", name, quote);
    for (size_t k = 0; k < numbers.count; k++) {
        ls_text_append(&keyed->fields, " ", k > 0);
        ls_text_number(&keyed->fields, numbers.values[k]);
    }
    ls_text_printf(&keyed->fields, "%s", quote);
    return LS_OK;
}

ls_status ls_keyed_put_text(ls_keyed *keyed, const char *name, const char *text) {
    LS_CHECK(count_key(keyed));
    if (!*text || strnlen(text, MAX_TEXT_BYTES) == MAX_TEXT_BYTES || !is_free(keyed, name)) return LS_OK;

    ls_text_printf(&keyed->fields, "\t%s=\"", name);
    for (; *text; text++) {
        if (*text == '"' || *text == '\\') ls_text_append(&keyed->fields, "\\", 1);
        ls_text_append(&keyed->fields, ls_is_blank(*text) ? " " : text, 1);
    }
    ls_text_append(&keyed->fields, "\"", 1);
    return LS_OK;
}

/* In a list each name follows a tab, which no value holds, so that it can be looked up. In the line, the
 * separator takes the tab's place. */
static void append_list(ls_text *line, const ls_text *list, char separator) {
    const size_t start = line->length;
    ls_text_append(line, ls_text_string(list), list->length);
    for (size_t k = start; k < line->length; k++)
        if (line->bytes[k] == '\t') line->bytes[k] = separator;
}

static void keep_vector(ls_text *text, const double *vector) {
    for (int c = 0; c < 3; c++) {
        ls_text_append(text, " ", 1);
        ls_text_number(text, vector[c]);
    }
}

static ls_status keep_text(const ls_keyed *keyed, ls_text *text) {
    ls_text_printf(text, "%s\n", ls_text_string(&keyed->line));
    for (size_t atom = 0; atom < keyed->frame.record.atom_count; atom++) {
        ls_text_printf(text, "%s", ls_element_symbol(keyed->frame.atomic_numbers[atom]));
        keep_vector(text, keyed->frame.positions[atom]);
        for (size_t column = 0; column < keyed->column_count; column++)
            keep_vector(text, keyed->columns[column] + 3 * atom);
        ls_text_append(text, "\n", 1);
    }
    return ls_text_status(text);
}

ls_status ls_keyed_add(ls_keyed *keyed) {
    ls_text *line = &keyed->line;
    ls_text_clear(line);
    ls_text_printf(line, "Properties=species:S:1:pos:R:3");
    append_list(line, &keyed->properties, ':');
    append_list(line, &keyed->fields, ' ');
    LS_CHECK(ls_text_status(&keyed->properties));
    LS_CHECK(ls_text_status(&keyed->fields));
    LS_CHECK(ls_text_status(line));

    ls_next_frame *frame = &keyed->frame;
    const ls_xyz_item *column;
    LS_CHECK(ls_xyz_header_parse(&keyed->header, (ls_span){line->bytes, line->bytes + line->length}));
    ls_xyz_take_tags(&keyed->header, frame);
    LS_CHECK(ls_xyz_labels_take(&keyed->labels, &keyed->header, frame, &column));

    const double *forces = column ? keyed->columns[column - keyed->header.positions - 1] : NULL;
    for (size_t k = 0; k < 3 * (size_t)frame->record.atom_count; k++)
        frame->forces[k / 3][k % 3] = forces ? forces[k] : NAN;

    ls_reading *reading = keyed->labels.reading;
    frame->record.text_at = reading->text.length;
    if (keyed->labels.options->keeps_text) LS_CHECK(keep_text(keyed, &reading->text));
    ls_pool_release(&keyed->pool);
    LS_CHECK(ls_meter_report((ls_meter){"reading", keyed->path, .done = reading->frame_count}));
    return ls_convert_and_add(keyed->labels.options, &keyed->labels.units, frame, reading);
}

ls_status ls_keyed_blame(const ls_keyed *keyed, ls_status status) {
    return status == LS_OK ? LS_OK
                           : ls_fail_within(status, "frame %zu", keyed->labels.reading->frame_count + 1);
}

ls_status ls_keyed_finish(ls_keyed *keyed, ls_status status) {
    if (status == LS_OK && keyed->labels.reading->frame_count)
        status = ls_xyz_labels_finish(&keyed->labels, &keyed->header);
    ls_pool_release(&keyed->pool);
    ls_next_frame_release(&keyed->frame);
    ls_text_release(&keyed->line);
    ls_text_release(&keyed->fields);
    ls_text_release(&keyed->properties);
    ls_xyz_header_release(&keyed->header);
    return status == LS_OK ? LS_OK : ls_fail_within(status, "%s", keyed->path);
}
