#include "data/lammps/dump.h"

#include <math.h>

#include "atoms/neighbours.h"
#include "data/convert.h"
#include "data/lammps/atoms.h"

enum { MOST_HEADER_LINES = 1000 }; /* of a frame, blank ones too */

typedef struct {
    ls_lines *lines;
    const ls_read_options *options;
    ls_reading *reading;
    ls_dump_layout layout;
    bool has_ended, is_inside_frame;

    /* The current frame. */
    ls_next_frame frame;
    double timestep, origin[3];
    bool has_box, has_count;
    ls_dump_atom *atoms;
    size_t atom_capacity;
} reader;

bool ls_dump_starts(ls_span start) {
    ls_span_skip_byte_order_mark(&start);
    ls_span_skip_blanks(&start);
    return ls_span_take_prefix(&start, "ITEM: TIME") || ls_span_take_prefix(&start, "ITEM: UNITS");
}

/* LAMMPS ends every line, so one that runs into the end of the file is cut off, and counts as none. */
static ls_status next_line(reader *r, ls_span *line) {
    LS_CHECK(ls_lines_next(r->lines, line));
    r->has_ended = !line->at || r->lines->is_unended;
    if (!line->at) *line = ls_span_of("");
    ls_span_skip_byte_order_mark(line);
    *line = ls_span_trim(*line);
    r->is_inside_frame |= line->at < line->end;
    return LS_OK;
}

static ls_status read_numbers(reader *r, double *values, size_t count) {
    ls_span line;
    LS_CHECK(next_line(r, &line));

    ls_span rest = line;
    bool are_numbers = ls_span_count_words(line) == count;
    for (size_t k = 0; k < count && are_numbers; k++)
        are_numbers = ls_span_to_number(ls_span_take_word(&rest), &values[k]) && isfinite(values[k]);
    if (are_numbers || r->has_ended) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "expected %zu number%s, found '%s'", count, count > 1 ? "s" : "",
                   ls_show(line).text);
}

static ls_status read_count(reader *r) {
    double count = 0;
    LS_CHECK(read_numbers(r, &count, 1));
    if (count < 0 || count > LS_MAX_ATOMS || count != floor(count))
        return ls_fail(LS_ERR_INPUT, "the atom count is %g, expected up to %d", count, LS_MAX_ATOMS);
    r->frame.record.atom_count = (uint32_t)count;
    r->has_count = true;
    return LS_OK;
}

static ls_status read_units(reader *r) {
    ls_span style;
    LS_CHECK(next_line(r, &style));
    if (r->has_ended || ls_span_is(style, "metal") || ls_span_is(style, "real") ||
        r->options->mending.units[LS_QUANTITY_LENGTH])
        return LS_OK;
    return ls_fail(LS_ERR_INPUT,
                   "the units are %s, whose lengths are not in angstrom: name their unit with %s",
                   ls_show(style).text, ls_mend_flags[LS_CONVERT_LENGTH]);
}

/* Row k has the bounds along axis k of the box around the tilted cell, and then one tilt: xy, xz or yz. */
static void take_bounds(reader *r, double rows[3][4]) {
    const double xy = rows[0][2], xz = rows[1][2], yz = rows[2][2];
    const double below[3] = {fmin(0, xy) + fmin(0, xz), fmin(0, yz), 0},
                 above[3] = {fmax(0, xy) + fmax(0, xz), fmax(0, yz), 0};

    double(*cell)[3] = r->frame.record.cell;
    for (size_t axis = 0; axis < 3; axis++) {
        r->origin[axis] = rows[axis][0] - below[axis];
        cell[axis][axis] = rows[axis][1] - above[axis] - r->origin[axis];
    }

    cell[1][0] = xy;
    cell[2][0] = xz;
    cell[2][1] = yz;
}

/* A general triclinic box has a cell vector and a coordinate of the origin in each row. */
static ls_status read_box(reader *r, ls_span words) {
    ls_span_skip_blanks(&words);
    const bool is_general = ls_span_take_prefix(&words, "abc origin"),
               is_tilted = ls_span_take_prefix(&words, "xy xz yz");
    for (size_t axis = 0; axis < 3; axis++) {
        const ls_span boundary = ls_span_take_word(&words);
        r->frame.record.periodic[axis] = boundary.at == boundary.end || *boundary.at == 'p';
    }

    double rows[3][4] = {0};
    for (size_t axis = 0; axis < 3 && !r->has_ended; axis++)
        LS_CHECK(read_numbers(r, rows[axis], is_general ? 4 : is_tilted ? 3 : 2));

    if (!is_general) take_bounds(r, rows);
    for (size_t axis = 0; axis < 3 && is_general; axis++) {
        memcpy(r->frame.record.cell[axis], rows[axis], sizeof(double[3]));
        r->origin[axis] = rows[axis][3];
    }
    r->has_box = true;
    return LS_OK;
}

/* Reads a frame's items up to and including the names of the atoms' columns. */
static ls_status read_header(reader *r) {
    for (size_t count = 0; count < MOST_HEADER_LINES; count++) {
        ls_span line;
        LS_CHECK(next_line(r, &line));
        if (r->has_ended) return LS_OK;
        if (line.at == line.end) continue;

        if (ls_span_take_prefix(&line, "ITEM: ATOMS")) {
            r->frame.record.line = r->lines->number - 1; /* so that an atom's is found as in XYZ */
            if (!r->has_box || !r->has_count)
                return ls_fail(LS_ERR_INPUT, "the frame has no box or no atom count");
            return ls_dump_find_columns(&r->layout, line);
        }
        LS_CHECK(ls_span_take_prefix(&line, "ITEM: BOX BOUNDS") ? read_box(r, line)
                 : ls_span_is(line, "ITEM: NUMBER OF ATOMS")    ? read_count(r)
                 : ls_span_is(line, "ITEM: TIMESTEP")           ? read_numbers(r, &r->timestep, 1)
                 : ls_span_is(line, "ITEM: TIME")               ? read_numbers(r, &(double){0}, 1)
                 : ls_span_is(line, "ITEM: UNITS")
                     ? read_units(r)
                     : ls_fail(LS_ERR_INPUT, "expected an ITEM of a dump of atoms, found '%s'",
                               ls_show(line).text));
    }
    return ls_fail(LS_ERR_INPUT, "more than the limit of %d lines before the atoms", MOST_HEADER_LINES);
}

static ls_status read_atoms(reader *r) {
    for (size_t atom = 0; atom < r->frame.record.atom_count; atom++) {
        ls_span row;
        LS_CHECK(next_line(r, &row));
        if (r->has_ended) return LS_OK;
        LS_CHECK(LS_RESERVE(r->atoms, r->atom_capacity, atom + 1));
        LS_CHECK(ls_dump_read_atom(&r->layout, row, &r->atoms[atom]));
    }
    return LS_OK;
}

static ls_status place_atoms(reader *r) {
    ls_next_frame *frame = &r->frame;
    double(*cell)[3] = frame->record.cell;
    LS_CHECK(ls_dump_settle_atoms(&r->layout, r->atoms, frame->record.atom_count));
    LS_CHECK(ls_next_frame_reserve(frame, frame->record.atom_count));

    for (size_t atom = 0; atom < frame->record.atom_count; atom++) {
        const double *given = r->atoms[atom].position;
        frame->atomic_numbers[atom] = r->atoms[atom].element;
        for (size_t c = 0; c < 3; c++) {
            frame->forces[atom][c] = NAN;
            frame->positions[atom][c] =
                r->layout.is_scaled ? given[0] * cell[0][c] + given[1] * cell[1][c] + given[2] * cell[2][c]
                                    : given[c] - r->origin[c];
            if (!isfinite(frame->positions[atom][c] + cell[c][c]))
                return ls_fail(LS_ERR_INPUT, "the box or a position is too large");
        }
    }
    return LS_OK;
}

/* Its text is that of a frame of XYZ which has only the timestep to add. */
static ls_status keep_text(reader *r) {
    ls_text *text = &r->reading->text;
    r->frame.record.text_at = text->length;
    ls_text_printf(text, "timestep=%.0f\n", r->timestep);
    for (size_t atom = 0; atom < r->frame.record.atom_count; atom++)
        ls_text_append(text, "\n", 1);
    return ls_text_status(text);
}

/* The dump of an empty group has frames with no atoms, which are passed over. */
static ls_status read_frame(reader *r) {
    r->frame.record = ls_record_blank();

    r->has_box = r->has_count = r->is_inside_frame = false;
    LS_CHECK(read_header(r));
    if (!r->has_ended) LS_CHECK(read_atoms(r));
    if (r->has_ended || r->frame.record.atom_count == 0) return LS_OK;

    LS_CHECK(place_atoms(r));
    if (r->options->keeps_text) LS_CHECK(keep_text(r));
    const ls_unit_sizes units = ls_unit_sizes_of(r->options);
    return ls_convert_and_add(r->options, &units, &r->frame, r->reading);
}

ls_status ls_dump_read(ls_lines *lines, const ls_read_options *options, ls_reading *reading) {
    /* Among files that are read for their labels, it need not even say what its elements are. */
    if (reading->is_in_collection && !options->keeps_text) {
        ls_reading_note(reading, LS_LOG_NOTICE, "passing over a dump of LAMMPS, which has no labels");
        return LS_OK;
    }

    reader r = {.lines = lines, .options = options, .reading = reading};
    LS_CHECK(ls_dump_name_elements(&r.layout, options->elements));
    ls_status status = LS_OK;
    while (status == LS_OK && !r.has_ended)
        status = read_frame(&r);
    ls_next_frame_release(&r.frame);
    free(r.atoms);

    const ls_sample place = {.path = lines->path, .number = reading->frame_count + 1, .line = lines->number};
    if (status != LS_OK) return ls_sample_blame(&place, 0, status);
    if (r.is_inside_frame)
        ls_reading_note(reading, LS_LOG_NOTICE, "leaving out frame %zu, in which the dump ends",
                        place.number);
    return LS_OK;
}
