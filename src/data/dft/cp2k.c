/* The positions and the forces are two XYZ files, in which each block has a heading such as "i = 20, time
 * = 10.0, E = -17.2". They may be written at different intervals, and a restarted run repeats steps, so
 * blocks are paired by their step and their energy. */
#include "data/dft/cp2k.h"

#include <math.h>

#include "atoms/neighbours.h"
#include "data/dft/cp2k_files.h"
#include "data/dft/cp2k_setting.h"
#include "data/dft/steps.h"

typedef struct {
    ls_lines *lines; /* or NULL */
    bool has_block, is_cut_off, is_ended;
    double step, energy;
    ls_next_frame block; /* whose positions are the file's vectors */
} trajectory;

typedef struct {
    ls_steps steps;
    ls_cp2k_setting setting;
    trajectory positions, forces;
    ls_some_frames with_fixed_atoms;
} reader;

static bool take_heading(ls_span line, double *step, double *energy) {
    ls_span_skip_blanks(&line);
    return ls_span_take_prefix(&line, "i =") && ls_take_fields(&line, 1, step) &&
           ls_span_take_through(&line, ", E =") && ls_take_fields(&line, 1, energy) &&
           ls_span_count_words(line) == 0;
}

bool ls_cp2k_starts(ls_span start) {
    const char line_end = memchr(start.at, '\n', ls_span_length(start)) ? '\n' : '\r';
    const ls_span first = ls_span_take_until(&start, line_end);
    double step, energy;
    return ls_span_has(first, "Time [fs]       Ax [Angstrom]") ||
           take_heading(ls_span_take_until(&start, line_end), &step, &energy);
}

void ls_cp2k_find_principal(const char *path, ls_span start, ls_text *principal) {
    (void)start;
    const ls_cp2k_path positions = ls_cp2k_find(path, LS_CP2K_POSITIONS);
    if (strcmp(positions.text, path) != 0 && positions.exists)
        ls_text_printf(principal, "%s", positions.text);
}

void ls_cp2k_list_sources(const char *path, ls_text *paths) {
    for (ls_cp2k_file kind = 0; kind < LS_CP2K_FILE_COUNT; kind++) {
        const ls_cp2k_path file = ls_cp2k_find(path, kind);
        if (file.exists && kind != LS_CP2K_VELOCITIES)
            ls_text_append(paths, file.text, strlen(file.text) + 1);
    }
}

/* Whether a last line with no line end is whole. Its three numbers have equally many decimals, unless the
 * file ends inside the last. */
static bool is_whole_row(ls_span line) {
    size_t decimals[4];
    for (int k = 0; k < 4; k++) {
        ls_span word = ls_span_take_word(&line);
        ls_span_take_until(&word, '.');
        decimals[k] = ls_span_length(word);
    }
    return decimals[3] > 0 && decimals[3] == decimals[2] && decimals[2] == decimals[1];
}

/* At the end of the file, line->at is NULL. */
static ls_status next_line(trajectory *t, ls_span *line) {
    LS_CHECK(ls_lines_next(t->lines, line));
    t->is_ended = !line->at || (t->lines->is_unended && !is_whole_row(*line));
    if (t->is_ended) return LS_OK;
    ls_span_skip_byte_order_mark(line);
    *line = ls_span_trim(*line);
    return LS_OK;
}

static ls_status unexpected(const char *expected, ls_span line) {
    return ls_fail(LS_ERR_INPUT, "expected %s, found '%s'", expected, ls_show(line).text);
}

static ls_status read_block(trajectory *t) {
    ls_span line = {0};
    t->has_block = false;
    while (!t->is_ended && line.at == line.end)
        LS_CHECK(next_line(t, &line));
    if (t->is_ended) return LS_OK;

    size_t count;
    ls_span rest = line;
    if (!ls_take_count(&rest, LS_MAX_ATOMS, &count) || rest.at < rest.end)
        return unexpected("an atom count of 50 million at most", line);

    for (size_t row = 0; row <= count; row++) {
        LS_CHECK(next_line(t, &line));
        t->is_cut_off = t->is_ended;
        if (t->is_cut_off) return LS_OK;
        if (row == 0 && !take_heading(line, &t->step, &t->energy))
            return unexpected("'i = STEP, E = ENERGY'", line);
        if (row == 0) continue;

        LS_CHECK(ls_next_frame_reserve(&t->block, row));
        rest = line;
        t->block.atomic_numbers[row - 1] = ls_element_of_label(ls_span_take_word(&rest));
        if (!t->block.atomic_numbers[row - 1] || !ls_take_fields(&rest, 3, t->block.positions[row - 1]))
            return unexpected("an element and three numbers", line);
    }

    t->block.record.atom_count = (uint32_t)count;
    t->has_block = true;
    return LS_OK;
}

static ls_status advance(trajectory *t) {
    const ls_status status = read_block(t);
    return status == LS_OK ? LS_OK : ls_fail_within(status, "%s: line %zu", t->lines->path, t->lines->number);
}

/* CP2K writes 0 for the force on a fixed atom, along the axes that are fixed. Symmetry seldom gives a 0 to
 * all ten decimals, except along a whole axis of a flat molecule. */
static bool has_zeroed_forces(const ls_next_frame *frame) {
    for (int c = 0; c < 3; c++) {
        double least = INFINITY, most = 0;
        for (size_t atom = 0; atom < frame->record.atom_count; atom++) {
            least = fmin(least, fabs(frame->forces[atom][c]));
            most = fmax(most, fabs(frame->forces[atom][c]));
        }
        if (least == 0 && most > 1e-4) return true;
    }
    return false;
}

static ls_status add_step(reader *r, const ls_cp2k_cell *cell) {
    ls_next_frame *frame = &r->steps.frame;
    const ls_next_frame *positions = &r->positions.block, *forces = &r->forces.block;
    const size_t atoms = positions->record.atom_count;

    LS_CHECK(ls_next_frame_reserve(frame, atoms));
    frame->record = (ls_record){.atom_count = (uint32_t)atoms, .energy = r->positions.energy, .has = {true}};
    memcpy(frame->record.cell, cell->vectors, sizeof cell->vectors);
    memcpy(frame->atomic_numbers, positions->atomic_numbers, atoms);
    memcpy(frame->positions, positions->positions, atoms * sizeof *frame->positions);
    if (!r->forces.lines) return ls_steps_add(&r->steps, r->setting.periodic);

    if (forces->record.atom_count != atoms ||
        memcmp(forces->atomic_numbers, frame->atomic_numbers, atoms) != 0)
        return ls_fail(LS_ERR_INPUT, "%s: step %.0f has other atoms than in %s", r->forces.lines->path,
                       r->forces.step, r->positions.lines->path);
    memcpy(frame->forces, forces->positions, atoms * sizeof *frame->forces);
    frame->record.has[LS_FORCES] = !r->setting.may_fix_atoms || !has_zeroed_forces(frame);
    if (!frame->record.has[LS_FORCES]) ls_count_frame(&r->with_fixed_atoms, r->steps.reading);
    return ls_steps_add(&r->steps, r->setting.periodic);
}

/* Pairs the block of positions with its forces and its cell. A block of forces is used at most once. */
static ls_status take_step(reader *r) {
    const trajectory *positions = &r->positions;
    trajectory *forces = &r->forces;
    while (forces->lines && !forces->is_ended && (!forces->has_block || forces->step < positions->step))
        LS_CHECK(advance(forces));

    const bool is_same_step = forces->has_block && forces->step == positions->step;
    const bool has_forces = is_same_step && forces->energy == positions->energy;
    forces->has_block &= !is_same_step;

    const ls_cp2k_cell *cell = ls_cp2k_cell_at(&r->setting, positions->step);
    if (cell && (has_forces || !forces->lines)) return add_step(r, cell);
    ls_steps_leave_out(&r->steps, forces->is_cut_off ? LS_STEP_CUT_OFF : LS_STEP_INCOMPLETE);
    return LS_OK;
}

/* The file that is already open is not opened again, since it may be a pipe. */
static ls_status open_trajectory(trajectory *t, const ls_cp2k_path *path, ls_lines *given, ls_lines *own) {
    t->lines = strcmp(path->text, given->path) == 0 ? given : own;
    const ls_status status = t->lines == own ? ls_lines_open(own, path->text) : LS_OK;
    return status == LS_OK ? LS_OK : ls_fail_within(status, "%s", path->text);
}

static ls_status read_steps(reader *r, ls_lines *given, const ls_cp2k_path paths[2], ls_lines own[2]) {
    const ls_read_options *options = &r->steps.options;
    const bool wants_forces = !options->keys.forces || *options->keys.forces;
    if (!paths[0].exists)
        return ls_fail(LS_ERR_INPUT, "%s: this is CP2K's, but its positions, %s, are missing", given->path,
                       paths[0].text);
    if (!paths[1].exists && wants_forces && !options->for_prediction)
        return ls_fail(LS_ERR_INPUT,
                       "%s: these are CP2K's positions, but no forces lie beside them: name the two files "
                       "NAME-pos-1.xyz and NAME-frc-1.xyz, or read the energies alone with --keys forces=",
                       given->path);

    LS_CHECK(ls_cp2k_setting_read(paths[0].text, &r->setting));
    LS_CHECK(open_trajectory(&r->positions, &paths[0], given, &own[0]));
    if (paths[1].exists && wants_forces) LS_CHECK(open_trajectory(&r->forces, &paths[1], given, &own[1]));

    for (;;) {
        LS_CHECK(advance(&r->positions));
        if (!r->positions.has_block) break;
        LS_CHECK(take_step(r));
    }

    if (r->positions.is_cut_off) ls_steps_leave_out(&r->steps, LS_STEP_CUT_OFF);
    if (r->with_fixed_atoms.count)
        ls_reading_note(r->steps.reading, LS_LOG_WARNING,
                        "leaving out the forces of %zu of %zu frames, in which CP2K wrote 0 for fixed atoms",
                        (size_t)r->with_fixed_atoms.count, r->steps.reading->frame_count);
    return LS_OK;
}

ls_status ls_cp2k_read(ls_lines *lines, const ls_read_options *options, ls_reading *reading) {
    const ls_cp2k_path paths[2] = {ls_cp2k_find(lines->path, LS_CP2K_POSITIONS),
                                   ls_cp2k_find(lines->path, LS_CP2K_FORCES)};
    reader r = {.steps = {*options, reading, .units = {"Hartree", "Hartree/Bohr", NULL, "Angstrom"}}};
    ls_lines own[2] = {{.file.descriptor = -1}, {.file.descriptor = -1}};
    const ls_status status = read_steps(&r, lines, paths, own);

    ls_lines_close(&own[0]);
    ls_lines_close(&own[1]);
    ls_next_frame_release(&r.positions.block);
    ls_next_frame_release(&r.forces.block);
    ls_cp2k_setting_release(&r.setting);
    return ls_steps_finish(&r.steps, status);
}
