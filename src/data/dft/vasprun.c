/* Each <calculation> is a step. Those of VASP's own force field stand outside any, and have no <scstep>. */
#include "data/dft/vasprun.h"

#include <expat.h>

#include "data/dft/vasp.h"

enum { MAX_DEPTH = 64, MAX_BYTES_BETWEEN_TAGS = 1 << 20, BATCH_BYTES = 1 << 16 };

/* The XML elements that matter. Those from FIRST_WITH_TEXT on have text that is read. */
typedef enum {
    OTHER,
    DOCUMENT,
    MODELING,
    PARAMETERS,
    ATOM_INFO,
    SPECIES_TABLE,
    SPECIES,
    PREDICTED_FORCES,
    CALCULATION,
    ITERATION,
    STRUCTURE,
    CRYSTAL,
    CELL,
    POSITIONS,
    FORCES,
    STRESS,
    ENERGIES,
    FIRST_WITH_TEXT,
    MOST_ITERATIONS = FIRST_WITH_TEXT,
    PRESSURE,
    CHARGE_MODE,
    SPECIES_COLUMN,
    ROW,
    FREE_ENERGY,
} place;

static const struct {
    place parent;
    const char *tag, *name; /* NULL for any name */
    place child;
} children[] = {
    {DOCUMENT, "modeling", NULL, MODELING},
    {MODELING, "parameters", NULL, PARAMETERS},
    {PARAMETERS, "separator", NULL, PARAMETERS},
    {PARAMETERS, "i", "NELM", MOST_ITERATIONS},
    {PARAMETERS, "i", "PSTRESS", PRESSURE},
    {PARAMETERS, "i", "ICHARG", CHARGE_MODE},
    {MODELING, "atominfo", NULL, ATOM_INFO},
    {ATOM_INFO, "array", "atomtypes", SPECIES_TABLE},
    {SPECIES_TABLE, "set", NULL, SPECIES_TABLE},
    {SPECIES_TABLE, "rc", NULL, SPECIES},
    {SPECIES, "c", NULL, SPECIES_COLUMN},
    {MODELING, "varray", "forces", PREDICTED_FORCES},
    {MODELING, "calculation", NULL, CALCULATION},
    {CALCULATION, "scstep", NULL, ITERATION},
    {CALCULATION, "structure", NULL, STRUCTURE},
    {STRUCTURE, "crystal", NULL, CRYSTAL},
    {CRYSTAL, "varray", "basis", CELL},
    {STRUCTURE, "varray", "positions", POSITIONS},
    {CALCULATION, "varray", "forces", FORCES},
    {CALCULATION, "varray", "stress", STRESS},
    {CALCULATION, "energy", NULL, ENERGIES},
    {ENERGIES, "i", "e_fr_energy", FREE_ENERGY},
    {CELL, "v", NULL, ROW},
    {POSITIONS, "v", NULL, ROW},
    {FORCES, "v", NULL, ROW},
    {STRESS, "v", NULL, ROW},
};

typedef struct {
    size_t iterations;
    bool is_open, has_cell, has_positions, has_overflow;
} step;

typedef struct {
    ls_steps steps;
    XML_Parser parser;
    ls_status status;
    ls_text batch, text;
    size_t bytes_without_tag;
    place path[MAX_DEPTH];
    size_t depth;

    ls_vasp_species species;
    size_t most_iterations;
    double pressure; /* kbar */
    bool has_fixed_density;

    step step;
    size_t row; /* or column, of a species */
    bool table_overflows;
} reader;

bool ls_vasprun_starts(ls_span start) {
    ls_span_skip_byte_order_mark(&start);
    if (ls_span_take_prefix(&start, "<?xml")) ls_span_take_until(&start, '>');
    ls_span_skip_blanks(&start);
    return ls_span_take_prefix(&start, "<modeling>");
}

static place child_of(place parent, const char *tag, const char **attributes) {
    const char *name = "";
    for (; parent != OTHER && *attributes; attributes += 2)
        if (strcmp(attributes[0], "name") == 0) name = attributes[1];
    for (size_t k = 0; k < LS_COUNT(children) && parent != OTHER; k++)
        if (children[k].parent == parent && strcmp(children[k].tag, tag) == 0 &&
            (!children[k].name || strcmp(children[k].name, name) == 0))
            return children[k].child;
    return OTHER;
}

static size_t rows_of(const reader *r, place table) {
    return table == CELL || table == STRESS ? 3 : r->species.atom_count;
}

static ls_status take_numbers(ls_span text, size_t count, double *values, bool *has_overflow) {
    ls_span rest = text;
    if (ls_take_fields(&rest, count, values)) return LS_OK;
    *has_overflow = ls_has_overflow(text);
    if (*has_overflow) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "expected %s, found '%s'", count == 1 ? "a number" : "three numbers",
                   ls_show(text).text);
}

static ls_status take_row(reader *r, place table, ls_span text) {
    ls_next_frame *frame = &r->steps.frame;
    const size_t row = r->row++;
    if (row >= rows_of(r, table)) return LS_OK;

    LS_CHECK(ls_next_frame_reserve(frame, row + 1));
    double *values = table == CELL        ? frame->record.cell[row]
                     : table == STRESS    ? frame->record.stress[row]
                     : table == POSITIONS ? frame->positions[row]
                                          : frame->forces[row];
    return take_numbers(text, 3, values, &r->table_overflows);
}

static ls_status end_table(reader *r, place table) {
    ls_record *record = &r->steps.frame.record;
    if (!r->species.count) return ls_fail(LS_ERR_INPUT, "no <atominfo> before the step gives its species");
    if (r->row != rows_of(r, table))
        return ls_fail(LS_ERR_INPUT, "the array has %zu rows, expected %zu", r->row, rows_of(r, table));

    r->step.has_overflow |= r->table_overflows && table != STRESS;
    r->step.has_cell |= table == CELL;
    r->step.has_positions |= table == POSITIONS;
    record->has[LS_FORCES] |= table == FORCES;
    if (table == STRESS) record->has[LS_STRESS] = !r->table_overflows;
    return LS_OK;
}

/* A species has five columns: the count, the element, the mass, the valence and the potential's title.
 * VASP cuts some elements' symbols, Zr to r and Xe to X, and the title then decides. */
static ls_status take_species_column(reader *r, ls_span text) {
    if (r->row++ == 0) {
        LS_CHECK(ls_vasp_add_species(&r->species, &text));
        r->species.numbers[r->species.count - 1] = 0;
    } else if (!r->species.numbers[r->species.count - 1]) {
        r->species.numbers[r->species.count - 1] = ls_vasp_element(text);
    }
    return LS_OK;
}

/* Under PSTRESS, the step's e_fr_energy is the enthalpy. */
static ls_status add_step(reader *r) {
    ls_next_frame *frame = &r->steps.frame;
    ls_record *record = &frame->record;
    record->energy -= r->pressure * ls_unit_size(LS_QUANTITY_STRESS, "kbar") * ls_record_volume(record);
    for (size_t atom = 0; atom < r->species.atom_count; atom++)
        ls_to_cartesian(record, frame->positions[atom]);

    double written[9];
    memcpy(written, record->stress, sizeof written);
    ls_stress_from(written, 9, 1, record->stress);
    return ls_vasp_add_step(&r->steps, &r->species);
}

static ls_status end_step(reader *r) {
    const ls_record *record = &r->steps.frame.record;
    const step ended = r->step;
    r->step = (step){0};
    if (r->has_fixed_density || (r->most_iterations && ended.iterations >= r->most_iterations))
        ls_steps_leave_out(&r->steps, LS_STEP_UNCONVERGED);
    else if (!ended.has_cell || !ended.has_positions || !record->has[LS_ENERGY] || ended.has_overflow)
        ls_steps_leave_out(&r->steps, LS_STEP_INCOMPLETE);
    else if (!ended.iterations)
        ls_steps_leave_out(&r->steps, LS_STEP_MACHINE_LEARNED);
    else
        return add_step(r);
    return LS_OK;
}

static ls_status end_element(reader *r, place element, place parent) {
    LS_CHECK(ls_text_status(&r->text));
    const char *bytes = ls_text_string(&r->text);
    ls_span text = ls_span_trim((ls_span){bytes, bytes + r->text.length});

    switch (element) {
    case MOST_ITERATIONS: /* a later one is that of the response functions */
        if (!r->most_iterations && !ls_take_count(&text, INT32_MAX, &r->most_iterations))
            r->most_iterations = INT32_MAX;
        return LS_OK;
    case PRESSURE: return take_numbers(text, 1, &r->pressure, &(bool){false});
    case CHARGE_MODE: r->has_fixed_density = ls_vasp_fixes_density(text); return LS_OK;
    case SPECIES_COLUMN: return take_species_column(r, text);
    case ROW: return take_row(r, parent, text);
    case CELL:
    case POSITIONS:
    case FORCES:
    case STRESS: return end_table(r, element);
    case FREE_ENERGY:
        r->steps.frame.record.has[LS_ENERGY] = true;
        return take_numbers(text, 1, &r->steps.frame.record.energy, &r->step.has_overflow);
    case CALCULATION: return end_step(r);
    case PREDICTED_FORCES: ls_steps_leave_out(&r->steps, LS_STEP_MACHINE_LEARNED); return LS_OK;
    default: return LS_OK;
    }
}

static void stop_unless_ok(reader *r, ls_status status) {
    r->status = status;
    if (status != LS_OK) XML_StopParser(r->parser, XML_FALSE);
}

static void on_start(void *context, const char *tag, const char **attributes) {
    reader *r = context;
    if (r->status == LS_OK && r->depth + 1 == MAX_DEPTH)
        stop_unless_ok(r, ls_fail(LS_ERR_INPUT, "elements nest deeper than the limit of %d", MAX_DEPTH));
    if (r->status != LS_OK) return;

    const place element = child_of(r->path[r->depth], tag, attributes);
    r->path[++r->depth] = element;
    r->bytes_without_tag = 0;
    ls_text_clear(&r->text);

    r->step.is_open |= element == CALCULATION;
    r->step.iterations += element == ITERATION;
    if (element == SPECIES || (element >= CELL && element <= STRESS)) {
        r->row = 0;
        r->table_overflows = false;
    }
}

static void on_end(void *context, const char *tag) {
    (void)tag;
    reader *r = context;
    if (r->status != LS_OK) return;
    r->depth--;
    stop_unless_ok(r, end_element(r, r->path[r->depth + 1], r->path[r->depth]));
}

static void on_text(void *context, const char *text, int length) {
    reader *r = context;
    if (r->path[r->depth] >= FIRST_WITH_TEXT) ls_text_append(&r->text, text, (size_t)length);
}

/* The end is never announced to expat, so a file that was cut off is not malformed. */
static ls_status parse_batch(reader *r) {
    LS_CHECK(ls_text_status(&r->batch));
    r->bytes_without_tag += r->batch.length;
    if (XML_Parse(r->parser, r->batch.bytes, (int)r->batch.length, XML_FALSE) != XML_STATUS_OK)
        return r->status != LS_OK ? r->status
                                  : ls_fail(LS_ERR_INPUT, "the XML is damaged (%s)",
                                            XML_ErrorString(XML_GetErrorCode(r->parser)));

    ls_text_clear(&r->batch);
    if (r->bytes_without_tag <= MAX_BYTES_BETWEEN_TAGS) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "more than the limit of %d bytes between two tags", MAX_BYTES_BETWEEN_TAGS);
}

/* VASP copies the user's words unescaped, as in SYSTEM = Fe & O <110>, so lines with a string are left
 * out. Every other & becomes a space, so that no entity expands. */
static void batch_line(reader *r, ls_span line) {
    line = ls_span_trim(line);
    ls_span_skip_byte_order_mark(&line);
    ls_span rest = line;
    const bool is_left_out = ls_span_take_prefix(&rest, "<i type=\"string\"") &&
                             ls_span_take_through(&rest, "</i>") && rest.at == rest.end;

    const size_t start = r->batch.length;
    if (!is_left_out) ls_text_append(&r->batch, line.at, ls_span_length(line));
    for (size_t k = start; k < r->batch.length; k++)
        if (r->batch.bytes[k] == '&' || (unsigned char)r->batch.bytes[k] < ' ') r->batch.bytes[k] = ' ';
    ls_text_append(&r->batch, "\n", 1);
}

static ls_status parse(reader *r, ls_lines *lines) {
    XML_SetUserData(r->parser, r);
    XML_SetElementHandler(r->parser, on_start, on_end);
    XML_SetCharacterDataHandler(r->parser, on_text);

    for (bool is_last = false; !is_last;) {
        ls_span line;
        LS_CHECK(ls_lines_next(lines, &line));
        is_last = !line.at || lines->is_unended;
        if (line.at && (!is_last || line.end[-1] == '>')) batch_line(r, line);
        if (is_last || r->batch.length >= BATCH_BYTES) LS_CHECK(parse_batch(r));
    }

    /* The energy is the last of a step's labels. */
    if (r->step.is_open && r->steps.frame.record.has[LS_ENERGY]) return end_step(r);
    if (r->step.is_open) ls_steps_leave_out(&r->steps, LS_STEP_CUT_OFF);
    return LS_OK;
}

ls_status ls_vasprun_read(ls_lines *lines, const ls_read_options *options, ls_reading *reading) {
    reader r = {.steps = {*options, reading, .units = LS_VASP_UNITS}, .path = {DOCUMENT}};
    r.parser = XML_ParserCreate("ISO-8859-1");
    if (!r.parser) return ls_fail(LS_ERR_MEMORY, "out of memory");

    const ls_status status = parse(&r, lines);
    if (status != LS_OK)
        ls_prefix_error("%s: line %zu", lines->path, (size_t)XML_GetCurrentLineNumber(r.parser));

    XML_ParserFree(r.parser);
    ls_text_release(&r.batch);
    ls_text_release(&r.text);
    return ls_steps_finish(&r.steps, status);
}
