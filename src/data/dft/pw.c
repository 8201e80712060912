/* A run starts with its cell and positions, in units of alat. Each step then has an energy, which is the free
 * energy where there is smearing, and may have forces and a stress. The next step's cell and positions follow
 * as cards. */
#include "data/dft/pw.h"

#include "atoms/neighbours.h"
#include "data/dft/steps.h"

/* What the start of a run says. Files may have been joined, so one file can hold several runs. Lengths are
 * in Å. */
typedef struct {
    size_t atom_count, species_count;
    double alat, threshold;
    bool has_positions, has_had_step, lacks_stress;
} run;

typedef struct {
    bool is_begun, is_unconverged, awaits_accuracy, has_overflow;
    size_t bad_line;
} step;

typedef enum { NO_TABLE, SPECIES, AXES, SITES, CELL_CARD, POSITIONS_CARD, FORCES, STRESS } table;

typedef struct {
    ls_steps steps;
    const ls_lines *lines;
    run run;
    struct {
        char label[8];
        uint8_t number;
    } species[LS_MAX_DFT_SPECIES];

    step step;
    table table;
    size_t row;
    double unit; /* of the table's lengths; 0 for fractions of the cell */
} reader;

bool ls_pw_starts(ls_span start) {
    return ls_span_take_through(&start, "   Program PWSCF ") && ls_span_has(start, "starts");
}

static double bohr(void) {
    return ls_unit_size(LS_QUANTITY_LENGTH, "Bohr");
}

static ls_status end_step(reader *r) {
    const step ended = r->step;
    const ls_record *record = &r->steps.frame.record;
    r->step = (step){0};
    if (ended.bad_line)
        return ls_fail(LS_ERR_INPUT, "line %zu is damaged: it lacks its numbers", ended.bad_line);
    if (!ended.is_unconverged && !ended.has_overflow && !record->has[LS_ENERGY]) return LS_OK;

    r->run.has_had_step = true;
    r->run.lacks_stress = !record->has[LS_STRESS];
    if (ended.is_unconverged)
        ls_steps_leave_out(&r->steps, LS_STEP_UNCONVERGED);
    else if (ended.has_overflow || !r->run.has_positions)
        ls_steps_leave_out(&r->steps, LS_STEP_INCOMPLETE);
    else if (!(ls_record_volume(record) > 0))
        return ls_fail(LS_ERR_INPUT, "the step has no cell");
    else
        return ls_steps_add(&r->steps, (bool[]){true, true, true});
    return LS_OK;
}

/* Ends a run, which may have stopped without JOB DONE. Its last step is whole if it has forces and a
 * stress, or if an earlier step has shown that no stress was to come. */
static ls_status end_run(reader *r) {
    const uint8_t *has = r->steps.frame.record.has;
    const bool is_whole = has[LS_FORCES] && r->table == NO_TABLE && !r->step.bad_line &&
                          (has[LS_STRESS] || r->run.lacks_stress);
    if (is_whole || r->step.is_unconverged) {
        r->step.bad_line = 0;
        LS_CHECK(end_step(r));
    } else if (r->step.is_begun || has[LS_ENERGY]) {
        ls_steps_leave_out(&r->steps, LS_STEP_CUT_OFF);
    }

    r->steps.frame.record = ls_record_blank();
    r->run = (run){0};
    r->step = (step){0};
    r->table = NO_TABLE;
    return LS_OK;
}

/* Takes a row such as "Fe1  16.00  55.84500  Fe( 1.00)". The label is the user's own, so the element is
 * taken from the potential. */
static bool take_species(reader *r, ls_span line) {
    const ls_span label = ls_span_take_word(&line);
    double numbers[2];
    if (r->run.species_count == LS_MAX_DFT_SPECIES || ls_span_length(label) >= sizeof r->species->label ||
        !ls_take_fields(&line, 2, numbers))
        return false;

    const size_t k = r->run.species_count++;
    memset(r->species[k].label, 0, sizeof r->species[k].label);
    memcpy(r->species[k].label, label.at, ls_span_length(label));
    r->species[k].number = ls_element_of_label(ls_span_trim(line));
    return true;
}

static uint8_t element_of(const reader *r, ls_span label) {
    for (size_t k = 0; k < r->run.species_count; k++)
        if (r->species[k].number && ls_span_is(label, r->species[k].label)) return r->species[k].number;
    return ls_element_of_label(label);
}

static bool take_lengths(const reader *r, ls_span *rest, double *vector) {
    if (!ls_take_fields(rest, 3, vector)) return false;
    for (int c = 0; c < 3 && r->unit != 0; c++)
        vector[c] *= r->unit;
    if (r->unit == 0) ls_to_cartesian(&r->steps.frame.record, vector);
    return true;
}

static bool take_row(reader *r, ls_span line) {
    ls_next_frame *frame = &r->steps.frame;
    const size_t row = r->row;
    switch (r->table) {
    case AXES: return ls_span_take_through(&line, "= (") && take_lengths(r, &line, frame->record.cell[row]);
    case CELL_CARD: return take_lengths(r, &line, frame->record.cell[row]);
    case FORCES:
        return ls_span_take_through(&line, "force =") && ls_take_fields(&line, 3, frame->forces[row]);
    case STRESS: return ls_take_fields(&line, 3, frame->record.stress[row]);
    case SITES: ls_span_take_word(&line); break;
    default: break;
    }

    frame->atomic_numbers[row] = element_of(r, ls_span_take_word(&line));
    return frame->atomic_numbers[row] && (r->table != SITES || ls_span_take_through(&line, "= (")) &&
           take_lengths(r, &line, frame->positions[row]);
}

/* pw.x gives the stress the sign of a pressure. */
static void end_table(reader *r) {
    ls_record *record = &r->steps.frame.record;
    if (r->table == STRESS) {
        double written[9];
        memcpy(written, record->stress, sizeof written);
        ls_stress_from(written, 9, -1, record->stress);
    }

    record->has[LS_STRESS] |= r->table == STRESS;
    record->has[LS_FORCES] |= r->table == FORCES;
    r->run.has_positions |= r->table == SITES || r->table == POSITIONS_CARD;
    r->table = NO_TABLE;
}

static ls_status continue_table(reader *r, ls_span line) {
    if (r->table == FORCES && r->row == 0 && !ls_span_has(line, "force =")) return LS_OK; /* remarks */

    LS_CHECK(ls_next_frame_reserve(&r->steps.frame, r->row + 1));
    const bool has_atoms = r->table == SITES || r->table == POSITIONS_CARD || r->table == FORCES;
    if (take_row(r, line)) {
        if (++r->row == (has_atoms ? r->run.atom_count : 3)) end_table(r);
        return LS_OK;
    }

    if (!ls_has_overflow(line))
        r->step.bad_line = r->lines->number;
    else if (r->table != STRESS)
        r->step.has_overflow = true;
    r->table = NO_TABLE;
    return LS_OK;
}

static ls_status start_table(reader *r, table kind, double unit) {
    if (!r->run.atom_count || r->run.alat == 0)
        return ls_fail(LS_ERR_INPUT, "no lines before this one give the number of atoms and celldm(1)");
    r->table = kind;
    r->row = 0;
    r->unit = unit;
    return LS_OK;
}

/* Starts a card such as "CELL_PARAMETERS (alat= 10.2)" or "ATOMIC_POSITIONS (crystal)", which ends the
 * step before it. */
static ls_status start_card(reader *r, table kind, ls_span unit) {
    LS_CHECK(end_step(r));
    r->run.has_positions = false;

    double alat;
    if (ls_span_take_through(&unit, "alat=") && ls_take_fields(&unit, 1, &alat) && alat > 0)
        r->run.alat = alat * bohr();

    const bool is_fractional = kind == POSITIONS_CARD && ls_span_has(unit, "crystal");
    return start_table(r, kind,
                       is_fractional                   ? 0
                       : ls_span_has(unit, "angstrom") ? 1
                       : ls_span_has(unit, "bohr")     ? bohr()
                                                       : r->run.alat);
}

/* The last calculation of a vc-relax repeats these lines, with fewer digits than its cards had. */
static ls_status take_header_line(reader *r, ls_span line) {
    double alat;
    if (ls_span_take_prefix(&line, "number of atoms/cell") && ls_span_take_through(&line, "=")) {
        if (r->run.atom_count) return LS_OK;
        if (!ls_take_count(&line, LS_MAX_ATOMS, &r->run.atom_count))
            return ls_fail(LS_ERR_INPUT, "the number of atoms is not from 1 to %d", LS_MAX_ATOMS);
        r->steps.frame.record.atom_count = (uint32_t)r->run.atom_count;
    } else if (ls_span_take_prefix(&line, "celldm(1)=") && ls_take_fields(&line, 1, &alat) && alat > 0) {
        r->run.alat = alat * bohr();
    } else if (ls_span_take_prefix(&line, "crystal axes:")) {
        return start_table(r, AXES, r->run.alat);
    } else if (ls_span_take_prefix(&line, "atomic species   valence")) {
        r->table = SPECIES;
    } else if (ls_span_take_prefix(&line, "site n.") && !ls_span_has(line, "cryst")) {
        return start_table(r, SITES, r->run.alat);
    }
    return LS_OK;
}

/* A hybrid functional has several energies in a step, of which the last counts. */
static ls_status take_energy(reader *r, ls_span line) {
    ls_record *record = &r->steps.frame.record;
    if (record->has[LS_FORCES]) LS_CHECK(end_step(r));

    const ls_span written = line;
    record->has[LS_ENERGY] = ls_span_take_through(&line, "=") && ls_take_fields(&line, 1, &record->energy);
    if (!record->has[LS_ENERGY] && !ls_has_overflow(written)) r->step.bad_line = r->lines->number;
    r->step.has_overflow |= !record->has[LS_ENERGY];

    r->step.is_unconverged = false;
    r->step.awaits_accuracy = true;
    return LS_OK;
}

/* Under scf_must_converge = .false., pw.x says that it converged even where it ran out of iterations. The
 * threshold is printed with two digits, and the accuracy with eight decimals. */
static void take_accuracy(reader *r, ls_span line) {
    double accuracy;
    if (r->step.awaits_accuracy && r->run.threshold > 0 && ls_span_take_through(&line, "<"))
        r->step.is_unconverged =
            !ls_take_fields(&line, 1, &accuracy) || accuracy > 1.05 * r->run.threshold + 5e-9;
    r->step.awaits_accuracy = false;
}

static ls_status take_step_line(reader *r, ls_span line) {
    if (*line.at == '!') return ls_span_has(line, "total energy") ? take_energy(r, line) : LS_OK;
    if (ls_span_take_prefix(&line, "Self-consistent Calculation")) {
        if (r->steps.frame.record.has[LS_FORCES]) LS_CHECK(end_step(r));
        r->step.is_begun = true;
        r->step.awaits_accuracy = false;
    } else if (ls_span_take_prefix(&line, "estimated scf accuracy")) {
        take_accuracy(r, line);
    } else if (ls_span_take_prefix(&line, "convergence NOT achieved")) {
        r->step.is_unconverged = true;
    } else if (ls_span_take_prefix(&line, "scf convergence threshold =") ||
               ls_span_take_prefix(&line, "convergence threshold     =")) {
        if (!r->run.has_had_step && !ls_take_fields(&line, 1, &r->run.threshold)) r->run.threshold = 0;
    } else if (ls_span_take_prefix(&line, "Forces acting on atoms")) {
        return start_table(r, FORCES, 1);
    } else if (ls_span_take_prefix(&line, "total   stress")) {
        return start_table(r, STRESS, 1);
    } else if (!r->run.has_had_step) {
        return take_header_line(r, line);
    }
    return LS_OK;
}

static ls_status take_line(void *context, ls_span line) {
    reader *r = context;
    if (r->lines->is_unended && !ls_span_has(line, "JOB DONE")) return LS_OK; /* it may end inside a number */
    if (ls_span_has(line, "Program PWSCF")) return end_run(r);

    if (r->table == SPECIES && take_species(r, line)) return LS_OK;
    if (r->table == SPECIES) r->table = NO_TABLE;
    if (r->table != NO_TABLE) return continue_table(r, line);

    if (ls_span_take_prefix(&line, "CELL_PARAMETERS")) return start_card(r, CELL_CARD, line);
    if (ls_span_take_prefix(&line, "ATOMIC_POSITIONS")) return start_card(r, POSITIONS_CARD, line);

    /* When it runs out of time, pw.x stops in good order, but in the middle of a step. */
    const bool is_stopped = ls_span_take_prefix(&line, "Maximum CPU time exceeded") ||
                            ls_span_take_prefix(&line, "Program stopped by user request");
    if (is_stopped) return end_run(r);

    if (!ls_span_take_prefix(&line, "JOB DONE")) return take_step_line(r, line);
    LS_CHECK(end_step(r));
    return end_run(r);
}

ls_status ls_pw_read(ls_lines *lines, const ls_read_options *options, ls_reading *reading) {
    reader r = {.steps = {*options, reading, .units = {"Ry", "Ry/Bohr", "Ry/Bohr^3", "Angstrom"}},
                .lines = lines};
    ls_status status = ls_each_line(lines, take_line, &r);
    if (status == LS_OK && (status = end_run(&r)) != LS_OK) ls_prefix_error("%s", lines->path);
    return ls_steps_finish(&r.steps, status);
}
