#include "data/npz/read.h"

#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

#include "atoms/elements.h"
#include "atoms/neighbours.h"
#include "data/convert.h"
#include "data/guess.h"
#include "data/meter.h"
#include "data/npz/npy.h"
#include "data/npz/units.h"
#include "data/placeholders.h"
#include "data/spellings.h"

typedef struct {
    const char *name; /* or NULL if the file has no such array */
    ls_npy array;
    size_t width;   /* values in a frame */
    bool is_shared; /* by all frames */
} column;

typedef struct {
    const char *path;
    const ls_read_options *options;
    ls_reading *reading;
    ls_text names;
    column columns[LS_KEY_COUNT];
    size_t frame_count, atom_count;
    bool cell_is_by_columns, has_free_energy;
    ls_unit_sizes units;
    double *numbers;    /* [atom_count], which frames may share; 0 marks a row of padding */
    ls_record geometry; /* with the cell as it is written, which frames may share */
    ls_next_frame frame;
} reader;

#define EACH_NAME(name, r)                                                                                   \
    for (const char *name = ls_text_string(&(r)->names), *end = name + (r)->names.length; name < end;        \
         name += strlen(name) + 1)

bool ls_is_npz(const char *path) {
    struct stat info;
    FILE *file = stat(path, &info) == 0 && S_ISREG(info.st_mode) ? fopen(path, "rbe") : NULL;
    if (!file) return false;
    char start[4];
    const bool is_zip =
        fread(start, sizeof start, 1, file) == 1 && memcmp(start, "PK\3\4", sizeof start) == 0;
    fclose(file);
    return is_zip;
}

/* How plainly `name` names that key. The usual names are those of sGDML, rMD17, nequip and ASE, and then
 * those of extended XYZ. */
static ls_plainness plainness_of(const reader *r, ls_key_kind key, const char *name) {
    static const char *const usual[LS_KEY_COUNT][6] = {
        [LS_KEY_ENERGY] = {"E", "total_energy"},
        [LS_KEY_FORCES] = {"F"},
        [LS_KEY_POSITIONS] = {"R", "pos", "positions", "coords", "coordinates"},
        [LS_KEY_NUMBERS] = {"z", "Z", "atomic_numbers", "numbers", "nuclear_charges"},
        [LS_KEY_CELL] = {"cell", "cells", "lattice", "Lattice"},
        [LS_KEY_PBC] = {"pbc", "PBC"},
    };
    const char *named = r->options->keys.of[key];
    if (named) return *named && strcmp(name, named) == 0 ? LS_SPELT_PLAINLY : LS_SPELT_OTHERWISE;
    for (const char *const *other = usual[key]; *other; other++)
        if (strcmp(name, *other) == 0) return LS_SPELT_PLAINLY;
    if (key == LS_KEY_ENERGY && strcmp(name, "energies") == 0) return LS_SPELT_LOOSELY;
    return key < LS_LABEL_KEY_COUNT ? ls_spelling_of(key, ls_span_of(name)).plainness : LS_SPELT_OTHERWISE;
}

bool ls_npz_may_hold_frames(const char *path) {
    ls_text names = {0};
    const bool may = ls_npz_list(path, &names) != LS_OK || names.length > 0;
    ls_text_release(&names);
    return may;
}

/* Refuses a missing array if it is needed, or if the user named it. */
static ls_status report_absence(const reader *r, ls_key_kind key) {
    const char *named = r->options->keys.of[key];
    const bool is_needed = key == LS_KEY_POSITIONS || key == LS_KEY_NUMBERS;
    if (!is_needed && !(named && *named)) return LS_OK;
    if (!r->names.length)
        return ls_fail(LS_ERR_INPUT, "this is a zip archive with no NumPy arrays in it: unpack it");

    ls_text names = {0};
    EACH_NAME(name, r)
    ls_text_printf(&names, "%s%s", names.length ? ", " : "", ls_show(ls_span_of(name)).text);
    ls_set_error("there is no array %s%sfor %s among %s: " LS_HOW_TO_CHOOSE, named ? named : "",
                 named ? " " : "", ls_key_names[key], ls_text_string(&names));
    ls_text_release(&names);

    if (key >= LS_LABEL_KEY_COUNT || !r->options->keys_may_be_absent) return LS_ERR_INPUT;
    ls_reading_note(r->reading, LS_LOG_WARNING, "%s", ls_last_error());
    return LS_OK;
}

static void announce(const reader *r, ls_key_kind key, const char *name, const char *passed_over) {
    if (passed_over)
        ls_reading_note(r->reading, LS_LOG_WARNING,
                        "taking the %s from %s, though it also has %s: " LS_HOW_TO_CHOOSE, ls_key_names[key],
                        name, passed_over);
    else if (plainness_of(r, key, name) > LS_SPELT_LOOSELY)
        ls_reading_note(r->reading, LS_LOG_NOTICE, "taking the %s from %s", ls_key_names[key], name);
}

/* For a label that has no usual name, takes the one array whose name suggests it. If there are several,
 * they are noted as rivals. */
static void guess(reader *r, ls_key_kind key) {
    const ls_label label = ls_label_of(key);
    ls_name_list candidates = {{0}};
    const char *found = NULL;
    EACH_NAME(name, r) {
        if (!ls_name_suggests(key, ls_span_of(name))) continue;
        ls_list_name(&candidates, ls_span_of(name));
        found = name;
    }

    if (strchr(candidates.text, ',')) {
        r->reading->facts.rivals[label] = candidates;
    } else if (found) {
        announce(r, key, found, NULL);
        r->columns[key].name = found;
        r->reading->facts.is_guessed[label] = true;
    }
}

static void guess_the_rest(reader *r) {
    const bool has_tensor = r->columns[LS_KEY_STRESS].name || r->columns[LS_KEY_VIRIAL].name;
    for (ls_key_kind key = 0; key < LS_LABEL_KEY_COUNT; key++) {
        const bool is_found =
            key < LS_KEY_STRESS ? r->columns[key].name != NULL : has_tensor || r->columns[LS_KEY_STRESS].name;
        if (!is_found && !r->options->keys.of[key]) guess(r, key);
    }
}

static void consider_free_energy(reader *r) {
    const char **energy = &r->columns[LS_KEY_ENERGY].name;
    EACH_NAME(name, r) {
        if (!*energy || name == *energy || r->options->keys.energy || strcmp(name, "free_energy") != 0)
            continue;
        r->has_free_energy = true;
        if (r->options->prefers_free_energy) *energy = name;
    }
}

/* Chooses the array with the plainest name for the key. Two that are equally plain are refused. */
static ls_status choose(reader *r, ls_key_kind key) {
    const char *best = NULL, *second = NULL;
    ls_plainness of_best = LS_SPELT_OTHERWISE, of_second = LS_SPELT_OTHERWISE;
    EACH_NAME(name, r) {
        const ls_plainness plainness = plainness_of(r, key, name);
        if (plainness < of_second) {
            second = plainness < of_best ? best : name;
            of_second = plainness < of_best ? of_best : plainness;
        }
        if (plainness < of_best) {
            best = name;
            of_best = plainness;
        }
    }

    if (!best) return report_absence(r, key);
    if (of_second == of_best && r->options->for_prediction && key < LS_LABEL_KEY_COUNT) return LS_OK;
    if (of_second == of_best)
        return ls_fail(LS_ERR_INPUT, "both %s and %s could be the %s: " LS_HOW_TO_CHOOSE, best, second,
                       ls_key_names[key]);

    const char *stress = r->columns[LS_KEY_STRESS].name;
    if (key == LS_KEY_VIRIAL && stress) {
        announce(r, LS_KEY_STRESS, stress, best);
        return LS_OK;
    }
    announce(r, key, best, of_second < LS_SPELT_AS_STAND_IN ? second : NULL);
    r->columns[key].name = best;
    return LS_OK;
}

static ls_status wrong_shape(const ls_npy *array, const char *expected) {
    ls_text shape = {0};
    for (size_t axis = 0; axis < array->rank; axis++)
        ls_text_printf(&shape, "%s%zu", axis ? ", " : "", array->shape[axis]);
    ls_set_error("its shape is (%s), expected %s", ls_text_string(&shape), expected);
    ls_text_release(&shape);
    return LS_ERR_INPUT;
}

/* Finds the numbers of frames and atoms. Positions with two axes are either one frame's rows of three, or
 * one flat row for each frame, and the count of the atomic numbers tells which. */
static ls_status size_frames(reader *r) {
    const ls_npy *positions = &r->columns[LS_KEY_POSITIONS].array,
                 *numbers = &r->columns[LS_KEY_NUMBERS].array;
    const bool is_single =
        positions->rank == 2 && positions->count == 3 * numbers->count && positions->shape[1] == 3;
    if (positions->rank < 2 || positions->count == 0 || positions->count / positions->shape[0] % 3 != 0)
        return wrong_shape(positions, "(frames, atoms, 3), with at least one of each");
    if (positions->kind != 'f') return ls_fail(LS_ERR_INPUT, "it holds integers, expected positions");

    r->frame_count = is_single ? 1 : positions->shape[0];
    r->atom_count = positions->count / r->frame_count / 3;
    if (r->atom_count <= LS_MAX_ATOMS) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "%zu atoms in a frame: the limit is %d", r->atom_count, LS_MAX_ATOMS);
}

/* Finds how many values the array has for a frame, and whether all frames share them. */
static ls_status fit_column(reader *r, ls_key_kind key) {
    const size_t atoms = r->atom_count, frames = r->frame_count;
    const struct {
        size_t widths[2];
        const char *shapes;
    } forms[LS_KEY_COUNT] = {
        [LS_KEY_ENERGY] = {{1, 1}, "(frames)"},
        [LS_KEY_FORCES] = {{3 * atoms, 3 * atoms}, "(frames, atoms, 3)"},
        [LS_KEY_STRESS] = {{9, 6}, "(frames, 3, 3) or (frames, 6)"},
        [LS_KEY_VIRIAL] = {{9, 6}, "(frames, 3, 3) or (frames, 6)"},
        [LS_KEY_POSITIONS] = {{3 * atoms, 3 * atoms}, "(frames, atoms, 3)"},
        [LS_KEY_NUMBERS] = {{atoms, atoms}, "(atoms) or (frames, atoms)"},
        [LS_KEY_CELL] = {{9, 9}, "(3, 3) or (frames, 3, 3)"},
        [LS_KEY_PBC] = {{3, 1}, "(3) or (frames, 3)"},
    };

    column *c = &r->columns[key];
    const ls_npy *array = &c->array;
    const bool has_frame_axis = frames == 1 || (array->rank > 0 && array->shape[0] == frames);
    const bool is_vectors = key == LS_KEY_FORCES || key == LS_KEY_POSITIONS;
    const bool has_rows = !is_vectors || array->rank < 3 || array->shape[array->rank - 1] == 3;
    for (size_t k = 0; k < 2 && has_rows; k++) {
        c->width = forms[key].widths[k];
        c->is_shared = key > LS_KEY_POSITIONS && array->count == c->width;
        if (c->is_shared || (has_frame_axis && array->count == frames * c->width)) return LS_OK;
    }

    wrong_shape(array, forms[key].shapes);
    return ls_fail(LS_ERR_INPUT, "%s for %zu frames of %zu atoms", ls_last_error(), frames, atoms);
}

static ls_status in_array(const column *c, ls_status status) {
    return status == LS_OK ? LS_OK : ls_fail_within(status, "array %s", c->name);
}

static ls_status open_columns(reader *r) {
    LS_CHECK(ls_npz_list(r->path, &r->names));
    EACH_NAME(name, r)
    ls_list_name(&r->reading->facts.names, ls_span_of(name));

    for (ls_key_kind key = 0; key < LS_KEY_COUNT; key++)
        LS_CHECK(choose(r, key));
    if (!r->options->as_in_0_1 && !r->options->for_prediction) {
        guess_the_rest(r);
        consider_free_energy(r);
    }

    for (ls_key_kind key = 0; key < LS_KEY_COUNT; key++) {
        column *c = &r->columns[key];
        if (c->name) LS_CHECK(in_array(c, ls_npy_open(&c->array, r->path, c->name)));
    }

    LS_CHECK(in_array(&r->columns[LS_KEY_POSITIONS], size_frames(r)));
    for (ls_key_kind key = 0; key < LS_KEY_COUNT; key++)
        if (r->columns[key].name) LS_CHECK(in_array(&r->columns[key], fit_column(r, key)));

    /* sGDML's files are known by their md5 array. */
    const char *cell = r->columns[LS_KEY_CELL].name;
    EACH_NAME(name, r)
    r->cell_is_by_columns |= cell && strcmp(cell, "lattice") == 0 && strcmp(name, "md5") == 0;
    if (r->cell_is_by_columns)
        ls_reading_note(r->reading, LS_LOG_NOTICE,
                        "taking the columns of lattice as the cell vectors, as sGDML writes them");
    return LS_OK;
}

/* A shared array is read with the first frame, and then stays in place. */
static bool is_due(const reader *r, ls_key_kind key) {
    return r->columns[key].name && !(r->columns[key].is_shared && r->reading->frame_count > 0);
}

static ls_status take(reader *r, ls_key_kind key, double *values) {
    column *c = &r->columns[key];
    LS_CHECK(in_array(c, ls_npy_take(&c->array, c->width, values)));
    for (size_t k = 0; k < c->width && key > LS_KEY_POSITIONS; k++)
        if (!isfinite(values[k])) return ls_fail(LS_ERR_INPUT, "%s is not finite (%g)", c->name, values[k]);

    const double factor = key <= LS_KEY_FORCES ? r->options->npz_label_factor : 0;
    for (size_t k = 0; k < c->width && factor != 0; k++)
        values[k] *= factor;
    return LS_OK;
}

static ls_status take_atoms(reader *r) {
    if (is_due(r, LS_KEY_NUMBERS)) LS_CHECK(take(r, LS_KEY_NUMBERS, r->numbers));
    return take(r, LS_KEY_POSITIONS, (double *)r->frame.positions);
}

/* Frames of unequal sizes are stored with rows of padding, whose atomic number is 0. */
static ls_status keep_real_atoms(reader *r) {
    ls_next_frame *frame = &r->frame;
    uint32_t kept = 0;
    for (size_t atom = 0; atom < r->atom_count; atom++) {
        const double number = r->numbers[atom];
        if (number == 0 && !r->options->as_in_0_1) continue;
        if (number < 0 || number >= LS_ELEMENT_COUNT || number != floor(number))
            return ls_fail(LS_ERR_INPUT, "atom %zu: %g is not an atomic number", atom + 1, number);
        for (size_t c = 0; c < 3; c++) {
            if (!isfinite(frame->positions[atom][c]))
                return ls_fail(LS_ERR_INPUT, "%s is not finite (%g)", r->columns[LS_KEY_POSITIONS].name,
                               frame->positions[atom][c]);
            frame->positions[kept][c] = frame->positions[atom][c];
            frame->forces[kept][c] = frame->forces[atom][c];
        }
        frame->atomic_numbers[kept++] = (uint8_t)number;
    }
    frame->record.atom_count = kept;
    return kept ? LS_OK : ls_fail(LS_ERR_INPUT, "it has no atoms: every atomic number is 0");
}

static ls_status take_cell(reader *r, ls_record *record) {
    double values[9] = {0};
    if (is_due(r, LS_KEY_CELL)) {
        LS_CHECK(take(r, LS_KEY_CELL, values));
        for (int k = 0; k < 9; k++)
            record->cell[k / 3][k % 3] = values[r->cell_is_by_columns ? k % 3 * 3 + k / 3 : k];
        if (!r->columns[LS_KEY_PBC].name) memset(record->periodic, ls_record_volume(record) > 0, 3);
    }

    if (!is_due(r, LS_KEY_PBC)) return LS_OK;
    LS_CHECK(take(r, LS_KEY_PBC, values));
    for (size_t k = 0; k < 3; k++) {
        record->periodic[k] = values[k % r->columns[LS_KEY_PBC].width] != 0;
        if (record->periodic[k] && !r->columns[LS_KEY_CELL].name)
            return ls_fail(LS_ERR_INPUT, "pbc is true but there is no cell");
    }
    return LS_OK;
}

static ls_status take_labels(reader *r, ls_record *record) {
    double *forces = (double *)r->frame.forces, values[9] = {0};
    for (size_t k = 0; k < 3 * r->atom_count; k++)
        forces[k] = NAN;

    record->has[LS_ENERGY] = is_due(r, LS_KEY_ENERGY);
    record->has[LS_FORCES] = is_due(r, LS_KEY_FORCES);
    if (record->has[LS_ENERGY]) LS_CHECK(take(r, LS_KEY_ENERGY, &record->energy));
    if (record->has[LS_FORCES]) LS_CHECK(take(r, LS_KEY_FORCES, forces));

    const ls_key_kind key = is_due(r, LS_KEY_STRESS) ? LS_KEY_STRESS : LS_KEY_VIRIAL;
    if (!is_due(r, key)) return LS_OK;
    LS_CHECK(take(r, key, values));
    r->frame.stress_is_placeholder = ls_is_placeholder(values, r->columns[key].width);
    r->frame.stress_is_from_virial = key == LS_KEY_VIRIAL;

    const double divisor = key == LS_KEY_STRESS ? 1 : -ls_record_volume(record);
    record->has[LS_STRESS] = divisor != 0;
    ls_stress_from(values, r->columns[key].width, divisor != 0 ? divisor : NAN, record->stress);
    return LS_OK;
}

static ls_status read_frame(reader *r) {
    LS_CHECK(take_atoms(r));
    LS_CHECK(take_cell(r, &r->geometry));
    r->frame.record = r->geometry;
    LS_CHECK(take_labels(r, &r->frame.record));
    LS_CHECK(keep_real_atoms(r));

    ls_file_facts *facts = &r->reading->facts;
    if (*facts->units.text) ls_count_frame(&facts->converted, r->reading);
    if (r->has_free_energy) ls_count_frame(&facts->free_energies, r->reading);
    return ls_convert_and_add(r->options, &r->units, &r->frame, r->reading);
}

static ls_status read_frames(reader *r) {
    LS_CHECK(open_columns(r));
    LS_CHECK(ls_next_frame_reserve(&r->frame, r->atom_count));
    LS_CHECK(LS_ALLOC(r->numbers, r->atom_count));
    LS_CHECK(ls_npz_units(r->path, &r->names, r->options, &r->units, r->reading));

    r->geometry = ls_record_blank();
    r->geometry.atom_count = (uint32_t)r->atom_count;

    while (r->reading->frame_count < r->frame_count) {
        LS_CHECK(ls_meter_report(
            (ls_meter){"reading", r->path, r->reading->frame_count, .total = r->frame_count}));
        const ls_status status = read_frame(r);
        if (status != LS_OK) return ls_fail_within(status, "frame %zu", r->reading->frame_count + 1);
    }

    for (ls_key_kind key = 0; key < LS_LABEL_KEY_COUNT; key++)
        if (r->columns[key].name)
            r->reading->facts.keys[ls_label_of(key)] = ls_show(ls_span_of(r->columns[key].name));
    ls_reading_sum_up(r->reading, r->options);
    return LS_OK;
}

ls_status ls_npz_read(const char *path, const ls_read_options *options, ls_reading *reading) {
    reader r = {.path = path, .options = options, .reading = reading};
    const ls_status status = read_frames(&r);

    for (ls_key_kind key = 0; key < LS_KEY_COUNT; key++)
        ls_npy_close(&r.columns[key].array);
    ls_next_frame_release(&r.frame);
    free(r.numbers);
    ls_text_release(&r.names);
    return status == LS_OK ? LS_OK : ls_fail_within(status, "%s", path);
}
