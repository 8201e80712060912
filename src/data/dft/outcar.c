/* A step is its electronic iterations, the stress, the cell, a table of positions and forces, and the free
 * energy, which version 4 writes before the stress. Under VASP's own force field, each step starts with the
 * same blocks marked ML, and has the others only if it was also calculated. */
#include "data/dft/outcar.h"

#include "atoms/neighbours.h"
#include "data/dft/vasp.h"

/* What the start of a run says. Files may have been joined, so one file can hold several runs. */
typedef struct {
    ls_vasp_species species;
    size_t title_count, ion_count, most_iterations;
    bool has_fixed_density;
} header;

typedef struct {
    size_t iterations, bad_line;
    bool is_aborted, is_predicted, has_overflow;
} step;

typedef struct {
    ls_steps steps;
    const ls_lines *lines;
    header header;
    step step;
    enum { NO_TABLE, CELL, ATOMS } table;
    size_t row;
} reader;

/* Whether the line is like "vasp.6.3.0 20Jan22 (build ...". That may follow the last words of a run that
 * was cut off. */
static bool starts_run(ls_span line) {
    return ls_span_take_through(&line, "vasp.") && ls_span_length(line) > 1 && line.at[0] >= '4' &&
           line.at[0] <= '9' && line.at[1] == '.';
}

/* What VASP prints to the screen has the version too, but no date beside it. */
bool ls_outcar_starts(ls_span start) {
    const size_t reach = 4096;
    start.end = start.at + ls_min_size(ls_span_length(start), reach);
    return starts_run(start) && ls_span_take_through(&start, "executed on") && ls_span_has(start, " date ");
}

/* A bad line is a fault only if its step goes on to the end. */
static void note_bad_line(reader *r, ls_span line) {
    if (ls_has_overflow(line))
        r->step.has_overflow = true;
    else if (!r->step.bad_line)
        r->step.bad_line = r->lines->number;
    r->table = NO_TABLE;
}

static ls_status take_atom(reader *r, ls_span line) {
    ls_next_frame *frame = &r->steps.frame;
    ls_span rest = line;
    if (r->row == 0 && ls_span_take_prefix(&rest, "----")) return LS_OK;

    LS_CHECK(ls_next_frame_reserve(frame, r->row + 1));
    if (!ls_take_fields(&rest, 3, frame->positions[r->row]) ||
        !ls_take_fields(&rest, 3, frame->forces[r->row])) {
        note_bad_line(r, line);
    } else if (++r->row == r->header.species.atom_count) {
        frame->record.has[LS_FORCES] = true;
        r->table = NO_TABLE;
    }
    return LS_OK;
}

static void take_cell_vector(reader *r, ls_span line) {
    ls_span rest = line;
    if (!ls_take_fields(&rest, 3, r->steps.frame.record.cell[r->row]))
        note_bad_line(r, line);
    else if (++r->row == 3)
        r->table = NO_TABLE;
}

/* VASP's order is xx yy zz xy yz zx. */
static void take_stress(reader *r, ls_span rest) {
    ls_record *record = &r->steps.frame.record;
    const ls_span line = rest;
    double v[6];
    record->has[LS_STRESS] = ls_take_fields(&rest, 6, v);
    if (record->has[LS_STRESS])
        ls_stress_from((double[]){v[0], v[1], v[2], v[4], v[5], v[3]}, 6, 1, record->stress);
    else if (!ls_has_overflow(line))
        note_bad_line(r, line);
}

static ls_status start_atoms(reader *r) {
    const header *h = &r->header;
    if (!h->species.count || !h->most_iterations || h->title_count < h->species.count)
        return ls_fail(LS_ERR_INPUT, "no lines before the forces give %s",
                       !h->species.count     ? "the ions per type"
                       : !h->most_iterations ? "NELM"
                                             : "the POTCAR of each species");
    if (h->ion_count && h->ion_count != h->species.atom_count)
        return ls_fail(
            LS_ERR_INPUT,
            "the ions per type add up to %zu, but NIONS is %zu: VASP up to 6.3 lists ten species at "
            "most, so read the run's vasprun.xml",
            h->species.atom_count, h->ion_count);

    r->steps.frame.record.has[LS_FORCES] = false;
    r->table = ATOMS;
    r->row = 0;
    return LS_OK;
}

/* Before version 6, VASP says that EDIFF is reached even where it ran out of iterations. */
static ls_status end_step(reader *r) {
    const step ended = r->step;
    r->step = (step){0};
    if (ended.bad_line)
        return ls_fail(LS_ERR_INPUT, "the step is damaged: line %zu lacks its numbers", ended.bad_line);

    const bool is_exhausted = ended.iterations && ended.iterations >= r->header.most_iterations;
    if (ended.is_aborted || is_exhausted || r->header.has_fixed_density)
        ls_steps_leave_out(&r->steps, LS_STEP_UNCONVERGED);
    else if (!r->steps.frame.record.has[LS_FORCES] || ended.has_overflow)
        ls_steps_leave_out(&r->steps, LS_STEP_INCOMPLETE);
    else
        return ls_vasp_add_step(&r->steps, &r->header.species);
    return LS_OK;
}

static ls_status end_step_if_whole(reader *r) {
    const uint8_t *has = r->steps.frame.record.has;
    return has[LS_ENERGY] && has[LS_FORCES] ? end_step(r) : LS_OK;
}

/* Ends the step in hand. What comes next belongs to another step, so no label may be left over for it. */
static ls_status settle(reader *r) {
    uint8_t *has = r->steps.frame.record.has;
    if (has[LS_ENERGY]) LS_CHECK(end_step(r));
    has[LS_FORCES] = has[LS_STRESS] = false;
    return LS_OK;
}

static void take_energy(reader *r, ls_span line) {
    ls_record *record = &r->steps.frame.record;
    ls_span rest = line;
    record->has[LS_ENERGY] = true;
    if (!ls_take_fields(&rest, 1, &record->energy)) note_bad_line(r, line);
}

/* Ends the block of VASP's own force field. If the last such block was followed by no calculation, its
 * step was only predicted. */
static ls_status end_prediction(reader *r) {
    LS_CHECK(settle(r));
    if (r->step.is_predicted) ls_steps_leave_out(&r->steps, LS_STEP_MACHINE_LEARNED);
    r->step = (step){.is_predicted = true};
    return LS_OK;
}

/* Iterations that lead to no energy before the run's proper end are those of a linear response. */
static ls_status end_run(reader *r, bool is_cut_off) {
    if (!is_cut_off) LS_CHECK(settle(r));
    if (is_cut_off && (r->step.iterations || r->table == ATOMS))
        ls_steps_leave_out(&r->steps, LS_STEP_CUT_OFF);
    else if (r->step.is_predicted)
        ls_steps_leave_out(&r->steps, LS_STEP_MACHINE_LEARNED);

    r->steps.frame.record = ls_record_blank();
    header *h = &r->header;
    h->species.count = h->species.atom_count = h->title_count = h->ion_count = h->most_iterations = 0;
    h->has_fixed_density = false;
    r->step = (step){0};
    r->table = NO_TABLE;
    return LS_OK;
}

/* Takes a line that starts with dashes, as the heading and the end of the electronic iterations do. */
static ls_status take_rule(reader *r, ls_span line) {
    r->step.is_aborted |= ls_span_has(line, "aborting loop") && !ls_span_has(line, "EDIFF is reached");
    if (!ls_span_has(line, " Iteration ")) return LS_OK;
    LS_CHECK(settle(r));
    r->step.iterations++;
    return LS_OK;
}

/* The POTCAR titles are listed once, and then again with each potential, so only the first of them count. */
static ls_status take_header_line(reader *r, ls_span rest) {
    header *h = &r->header;
    if (ls_span_take_prefix(&rest, "POTCAR:")) {
        if (h->title_count < LS_MAX_DFT_SPECIES) h->species.numbers[h->title_count++] = ls_vasp_element(rest);
    } else if (!h->species.count && ls_span_take_prefix(&rest, "ions per type =")) {
        while (rest.at < rest.end)
            LS_CHECK(ls_vasp_add_species(&h->species, &rest));
    } else if (ls_span_take_prefix(&rest, "NELM   =") && ls_span_has(rest, "NELMIN=")) {
        if (!ls_take_count(&rest, INT32_MAX, &h->most_iterations)) h->most_iterations = INT32_MAX;
    } else if (ls_span_take_prefix(&rest, "ICHARG =")) {
        h->has_fixed_density = ls_vasp_fixes_density(rest);
    } else if (!h->ion_count && ls_span_take_prefix(&rest, "number of dos") &&
               ls_span_take_through(&rest, "NIONS =")) {
        ls_take_count(&rest, LS_MAX_ATOMS, &h->ion_count);
    }
    return LS_OK;
}

static ls_status take_line(void *context, ls_span line) {
    reader *r = context;

    /* A last line with no line end may stop inside a number, unless it ends in eV. */
    if (r->lines->is_unended && line.end[-1] != 'V') return LS_OK;
    if (starts_run(line) && (!r->header.title_count || ls_span_has(line, "(build"))) return end_run(r, true);

    if (r->table == ATOMS) {
        LS_CHECK(take_atom(r, line));
    } else if (r->table == CELL) {
        take_cell_vector(r, line);
    } else if (*line.at == '-') {
        return take_rule(r, line);
    } else if (ls_span_take_prefix(&line, "direct lattice vectors")) {
        r->table = CELL;
        r->row = 0;
    } else if (ls_span_take_prefix(&line, "in kB")) {
        take_stress(r, line);
    } else if (ls_span_take_prefix(&line, "POSITION ")) {
        if (ls_span_has(line, "TOTAL-FORCE") && !ls_span_has(line, "(ML)")) return start_atoms(r);
    } else if (ls_span_take_prefix(&line, "free  energy   TOTEN  =")) {
        take_energy(r, line);
    } else if (ls_span_take_prefix(&line, "free  energy ML TOTEN")) {
        return end_prediction(r);
    } else if (ls_span_take_prefix(&line, "General timing and accounting")) {
        return end_run(r, false);
    } else {
        return take_header_line(r, line);
    }
    return end_step_if_whole(r);
}

ls_status ls_outcar_read(ls_lines *lines, const ls_read_options *options, ls_reading *reading) {
    reader r = {.steps = {*options, reading, .units = LS_VASP_UNITS}, .lines = lines};
    const ls_status status = ls_each_line(lines, take_line, &r);
    end_run(&r, true);
    return ls_steps_finish(&r.steps, status);
}
