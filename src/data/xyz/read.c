#include "data/xyz/read.h"

#include <math.h>

#include "atoms/elements.h"
#include "atoms/neighbours.h"
#include "data/convert.h"
#include "data/xyz/labels.h"
#include "data/xyz/tags.h"

enum { MAX_BLANK_LINES = 100000 }; /* in a row */

typedef struct {
    ls_reading *reading;
    bool keeps_text;
    ls_lines *lines;
    ls_xyz_labels labels;
    size_t first_unnamed_line; /* with more values than Properties names */

    /* The current frame. */
    ls_next_frame frame;
    size_t atoms_read;
    ls_text header_line;
    ls_xyz_header header;
    const ls_xyz_item *forces;
    size_t unnamed_words;
} reader;

/* Keeps the line for the writer. An atom's row is only ever read by words, so it loses the blanks that
 * align its columns, which may be a third of it. */
static void keep_line(reader *r, ls_span line, bool is_row) {
    if (!r->keeps_text) return;
    ls_text *text = &r->reading->text;
    while (is_row && line.at < line.end) {
        const ls_span word = ls_span_take_word(&line);
        ls_text_append(text, word.at, ls_span_length(word) + (line.at < line.end));
        ls_span_skip_blanks(&line);
    }

    ls_text_append(text, line.at, ls_span_length(line));
    ls_text_append(text, "\n", 1);
}

/* The count stays 0 after the last frame. */
static ls_status read_count(reader *r) {
    ls_span line = {0};
    for (size_t blanks = 0; line.at == line.end; blanks++) {
        if (blanks > MAX_BLANK_LINES)
            return ls_fail(LS_ERR_INPUT, "more than the limit of %d blank lines in a row", MAX_BLANK_LINES);
        LS_CHECK(ls_lines_next(r->lines, &line));
        if (!line.at) return LS_OK;
        ls_span_skip_byte_order_mark(&line);
        line = ls_span_trim(line);
    }

    double count;
    if (!ls_span_to_number(line, &count) || count != floor(count))
        return ls_fail(LS_ERR_INPUT, "expected the atom count that starts a frame, found '%s'%s",
                       ls_show(line).text,
                       r->reading->frame_count ? ": does the frame before have more atoms than it declares?"
                                               : ". If this is a POSCAR, a CIF or another format that "
                                                 "Lockstep does not read, run `ase convert FILE OUT.xyz`");
    if (count < 1 || count > LS_MAX_ATOMS)
        return ls_fail(LS_ERR_INPUT, "the atom count is %s, expected 1 to %d", ls_show(line).text,
                       LS_MAX_ATOMS);

    r->frame.record.atom_count = (uint32_t)count;
    r->frame.record.line = r->lines->number;
    return LS_OK;
}

static ls_status read_lattice(const ls_xyz_item *field, ls_record *record) {
    double values[9];
    size_t count;
    LS_CHECK(ls_xyz_numbers(field, 9, 3, values, &count));
    for (size_t k = 0; k < count; k++) {
        if (!isfinite(values[k])) return ls_fail(LS_ERR_INPUT, "Lattice is not finite (%g)", values[k]);
        record->cell[count == 9 ? k / 3 : k][k % 3] = values[k];
    }
    return LS_OK;
}

/* One value stands for all three axes. */
static ls_status read_pbc(const ls_xyz_item *field, uint8_t periodic[3]) {
    ls_span list = field->value, entries[4];
    for (int k = 0; k < 4; k++)
        entries[k] = ls_xyz_take_entry(&list);

    const bool is_single = entries[1].at == entries[1].end;
    for (int k = 0; k < 3; k++) {
        bool truth;
        if (!ls_span_to_truth(entries[is_single ? 0 : k], &truth) || entries[3].at < entries[3].end)
            return ls_fail(LS_ERR_INPUT, "pbc is '%s', expected three of T and F",
                           ls_show(field->value).text);
        periodic[k] = truth;
    }
    return LS_OK;
}

/* pbc=T T F would otherwise read as pbc=T and two keys with no value. */
static bool lacks_quotes(const ls_xyz_header *header, const ls_xyz_item *pbc) {
    bool truth;
    if (pbc->opening || pbc + 1 == header->fields.items + header->fields.count || pbc[1].value.at)
        return false;
    ls_span next = pbc[1].name;
    return ls_span_to_truth(ls_xyz_take_entry(&next), &truth);
}

static ls_status read_cell(const ls_xyz_header *header, ls_record *record) {
    uint8_t *periodic = record->periodic;
    periodic[0] = periodic[1] = periodic[2] = header->lattice != NULL;
    if (header->lattice) LS_CHECK(read_lattice(header->lattice, record));
    if (!header->pbc) return LS_OK;

    if (lacks_quotes(header, header->pbc))
        return ls_fail(LS_ERR_INPUT, "the values of pbc need quotes around them");
    LS_CHECK(read_pbc(header->pbc, periodic));
    if (!header->lattice && (periodic[0] || periodic[1] || periodic[2]))
        return ls_fail(LS_ERR_INPUT, "pbc is true but there is no Lattice");
    return LS_OK;
}

static ls_status read_header(reader *r, ls_span line) {
    /* The header points into its line, which must outlast the rows. */
    ls_text_clear(&r->header_line);
    ls_text_append(&r->header_line, line.at, ls_span_length(line));
    LS_CHECK(ls_text_status(&r->header_line));

    const char *copy = r->header_line.bytes;
    LS_CHECK(ls_xyz_header_parse(&r->header, (ls_span){copy, copy + r->header_line.length}));
    LS_CHECK(read_cell(&r->header, &r->frame.record));
    ls_xyz_take_tags(&r->header, &r->frame);
    return ls_xyz_labels_take(&r->labels, &r->header, &r->frame, &r->forces);
}

/* A symbol in any case, or an atomic number. Returns -1 for anything else. */
static int element_of(ls_span word) {
    double number;
    if (*word.at <= '9' && ls_span_to_number(word, &number))
        return number >= 0 && number < LS_ELEMENT_COUNT && number == floor(number) ? (int)number : -1;

    if (ls_span_length(word) > 2 && *word.at == '"' && word.end[-1] == '"')
        word = (ls_span){word.at + 1, word.end - 1};
    const char symbol[2] = {(char)(word.at[0] & ~0x20), (char)(word.end[-1] | 0x20)};
    return ls_element_number(symbol, ls_span_length(word));
}

/* Beside a Z column, species may be any names, but not those of other elements. */
static ls_status identify(ls_span species, ls_span z, uint8_t *atomic_number) {
    const ls_span word = z.at ? z : species;
    const int number = word.at ? element_of(word) : -1, other = z.at && species.at ? element_of(species) : -1;
    if (number < 0) return ls_fail(LS_ERR_INPUT, "'%s' is not a chemical element", ls_show(word).text);
    if (other > 0 && other != number && *species.at > '9')
        return ls_fail(LS_ERR_INPUT, "the species is %s, but Z is %d", ls_show(species).text, number);
    *atomic_number = (uint8_t)number;
    return LS_OK;
}

static ls_status wrong_word_count(const reader *r, ls_span line) {
    const size_t found = ls_span_count_words(line), expected = r->header.row_words + r->unnamed_words;
    if (found <= 1 && !r->lines->is_unended)
        return ls_fail(LS_ERR_INPUT,
                       "%u atoms declared, %zu found: expected an atom's %zu values, found '%s'",
                       r->frame.record.atom_count, r->atoms_read, expected, ls_show(ls_span_trim(line)).text);
    return ls_fail(LS_ERR_INPUT, "%sthe atom has %zu values, expected %zu",
                   r->lines->is_unended && found < expected ? "the file ends inside the frame: " : "", found,
                   expected);
}

static ls_status take_vector(const reader *r, ls_span line, ls_span *rest, ls_span name, double *vector) {
    for (int c = 0; c < 3; c++) {
        ls_span_skip_blanks(rest);
        ls_span start = *rest;
        if (ls_span_take_number(rest, &vector[c]) && (rest->at == rest->end || ls_is_blank(*rest->at)))
            continue;

        const ls_span word = ls_span_take_word(&start);
        if (word.at == word.end || (r->lines->is_unended && ls_span_count_words(line) < r->header.row_words))
            return wrong_word_count(r, line);
        return ls_fail(LS_ERR_INPUT, "%s is not a number (%s)", ls_show(name).text, ls_show(word).text);
    }
    return LS_OK;
}

static size_t count_decimals(ls_span word) {
    const char *point = memchr(word.at, '.', ls_span_length(word));
    return point ? (size_t)(word.end - point) - 1 : 0;
}

/* A file that is cut inside its last number would be read with a wrong value. If its numbers have a fixed
 * count of decimals, the cut shows. */
static ls_status check_last_number(ls_span line) {
    size_t decimals[3] = {0};
    const char *end = NULL;
    for (ls_span word = ls_span_take_word(&line); word.at < word.end; word = ls_span_take_word(&line)) {
        decimals[0] = decimals[1];
        decimals[1] = decimals[2];
        decimals[2] = count_decimals(word);
        end = word.end;
    }

    const bool is_fixed = decimals[0] >= 4 && decimals[0] <= 14 && decimals[1] == decimals[0];
    if (!is_fixed || end != line.end || decimals[2] >= decimals[0]) return LS_OK;
    return ls_fail(LS_ERR_INPUT,
                   "the file ends inside its last number, which has fewer digits than the others; "
                   "if it is complete, end the line");
}

/* Takes the named columns off the front of a row. */
static ls_status take_columns(reader *r, ls_span *rest, double *position, double *force,
                              uint8_t *atomic_number) {
    const ls_xyz_header *header = &r->header;
    const ls_xyz_item *last = header->columns.items + header->columns.count - 1;
    const ls_span line = *rest;
    ls_span species = {0}, z = {0};

    for (const ls_xyz_item *column = header->columns.items; column <= last; column++) {
        if (column == header->positions || column == r->forces) {
            LS_CHECK(take_vector(r, line, rest, column->name, column == r->forces ? force : position));
            if (r->lines->is_unended && column == last) LS_CHECK(check_last_number(line));
            continue;
        }
        for (size_t k = 0; k < column->width; k++) {
            const ls_span word = ls_span_take_word(rest);
            if (word.at == word.end) return wrong_word_count(r, line);
            if (column == header->species) species = word;
            if (column == header->numbers) z = word;
        }
    }
    return identify(species, z, atomic_number);
}

static ls_status read_atom(reader *r, ls_span line) {
    const size_t atom = r->atoms_read;
    LS_CHECK(ls_next_frame_reserve(&r->frame, atom + 1));
    double *position = r->frame.positions[atom], *force = r->frame.forces[atom];
    force[0] = force[1] = force[2] = NAN;

    ls_span rest = line;
    LS_CHECK(take_columns(r, &rest, position, force, &r->frame.atomic_numbers[atom]));
    const size_t left_over = ls_span_count_words(rest);
    if (atom == 0) r->unnamed_words = left_over;
    if (left_over != r->unnamed_words) return wrong_word_count(r, line);

    if (left_over >= 3 && !r->forces) r->labels.has_unnamed_vectors = true;
    if (left_over && !r->first_unnamed_line) r->first_unnamed_line = r->lines->number;

    for (int c = 0; c < 3; c++)
        if (!isfinite(position[c]))
            return ls_fail(LS_ERR_INPUT, "the position is not finite (%g)", position[c]);
    r->atoms_read++;
    return LS_OK;
}

static ls_status read_frame(reader *r) {
    r->frame.record = ls_record_blank();
    r->frame.record.text_at = r->reading->text.length;
    LS_CHECK(read_count(r));
    if (r->frame.record.atom_count == 0) return LS_OK;

    r->atoms_read = r->unnamed_words = 0;
    for (uint32_t row = 0; row <= r->frame.record.atom_count; row++) {
        ls_span line;
        LS_CHECK(ls_lines_next(r->lines, &line));
        if (!line.at || (r->lines->is_unended && (row == 0 || ls_span_count_words(line) == 0)))
            return ls_fail(LS_ERR_INPUT, "the file ends inside frame %zu: %u atoms declared, %u found",
                           r->reading->frame_count + 1, r->frame.record.atom_count, row ? row - 1 : 0);
        LS_CHECK(row == 0 ? read_header(r, line) : read_atom(r, line));
        keep_line(r, line, row > 0);
    }

    LS_CHECK(ls_text_status(&r->reading->text));
    return ls_convert_and_add(r->labels.options, &r->labels.units, &r->frame, r->reading);
}

static ls_status read_frames(reader *r, const char *path) {
    ls_status status;
    do {
        status = read_frame(r);
    } while (status == LS_OK && r->frame.record.atom_count > 0);
    if (status != LS_OK) {
        const ls_sample place = {
            .path = path, .number = r->reading->frame_count + 1, .line = r->lines->number};
        return ls_sample_blame(&place, 0, status);
    }

    if (r->reading->frame_count == 0) return ls_fail(LS_ERR_INPUT, "%s: the file is empty", path);
    if (r->first_unnamed_line && !r->keeps_text)
        ls_reading_note(r->reading, LS_LOG_WARNING,
                        "line %zu: the values after the %s are not read, as no Properties names them",
                        r->first_unnamed_line, r->header.properties ? "named columns" : "position");
    status = ls_xyz_labels_finish(&r->labels, &r->header);
    return status == LS_OK ? LS_OK : ls_fail_within(status, "%s", path);
}

bool ls_xyz_starts(ls_span start) {
    const char line_end = memchr(start.at, '\n', ls_span_length(start)) ? '\n' : '\r';
    ls_span_skip_byte_order_mark(&start);
    ls_span_skip_blanks(&start);

    double number;
    if (!ls_span_to_number(ls_span_trim(ls_span_take_until(&start, line_end)), &number) || !(number >= 1) ||
        number != floor(number))
        return false;

    const ls_span keys = ls_span_take_until(&start, line_end);
    if (memchr(keys.at, '=', ls_span_length(keys))) return true;
    ls_span row = ls_span_take_until(&start, line_end);
    const ls_span species = ls_span_take_word(&row);
    bool is_atom = species.at < species.end && element_of(species) >= 0;
    for (int c = 0; c < 3; c++)
        is_atom &= ls_span_to_number(ls_span_take_word(&row), &number);
    return is_atom;
}

ls_status ls_xyz_read(ls_lines *lines, const ls_read_options *options, ls_reading *reading) {
    reader r = {.reading = reading,
                .lines = lines,
                .keeps_text = options->keeps_text,
                .labels = ls_xyz_labels_start(options, reading)};
    const ls_status status = read_frames(&r, lines->path);

    ls_next_frame_release(&r.frame);
    ls_text_release(&r.header_line);
    ls_xyz_header_release(&r.header);
    return status;
}
