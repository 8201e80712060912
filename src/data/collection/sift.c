#include "data/collection/sift.h"

#include <math.h>

#include "atoms/lattice.h"
#include "base/log.h"
#include "data/collection/files.h"

/* An OUTCAR has five decimals of a position and six of a force. Two calculations differ by far more. */
static const double TOLERANCE = 2e-5;

enum { MOST_COMPARED = 64 }; /* frames before one, among those that look alike */

typedef struct {
    const ls_record *record;
    const double (*positions)[3], (*forces)[3];
    const uint8_t *numbers;
} frame;

static frame frame_at(const ls_contents *contents, size_t index) {
    const ls_record *record = ls_contents_record(contents, index);
    const double(*positions)[3] = (const void *)(record + 1);
    return (frame){record, positions, positions + record->atom_count, ls_record_numbers(record)};
}

static int label_count(const ls_record *record) {
    return record->has[LS_ENERGY] + record->has[LS_FORCES] + record->has[LS_STRESS];
}

/* Comparing two frames */

static bool are_close(const double *a, const double *b, size_t count) {
    for (size_t k = 0; k < count; k++)
        if (!(fabs(a[k] - b[k]) <= TOLERANCE)) return false;
    return true;
}

static bool is_same_atom(const frame *a, size_t i, const frame *b, size_t j, const ls_lattice *lattice) {
    if (a->numbers[i] != b->numbers[j]) return false;
    if (a->record->has[LS_FORCES] && !are_close(a->forces[i], b->forces[j], 3)) return false;

    double apart[3];
    for (size_t c = 0; c < 3; c++)
        apart[c] = a->positions[i][c] - b->positions[j][c];
    for (int axis = 0; axis < lattice->rank; axis++) {
        const double cells = round(ls_dot3(lattice->dual[axis], apart));
        for (size_t c = 0; c < 3; c++)
            apart[c] -= cells * lattice->basis[axis][c];
    }
    return are_close(apart, (double[3]){0}, 3);
}

/* A program may wrap the atoms into the cell, or sort them. */
static bool have_same_atoms(const frame *a, const frame *b) {
    const size_t atoms = a->record->atom_count;
    ls_frame cell = {.periodic = {a->record->periodic[0], a->record->periodic[1], a->record->periodic[2]}};
    memcpy(cell.cell, a->record->cell, sizeof cell.cell);
    ls_lattice lattice;
    if (ls_lattice_reduce(&cell, &lattice) != LS_OK) return false;

    for (size_t i = 0, j = 0; i < atoms; i++, j++) {
        const size_t end = j + atoms;
        while (j < end && !is_same_atom(a, i, b, j % atoms, &lattice))
            j++;
        if (j == end) return false;
    }
    return true;
}

/* Where equal forces are proof enough, one file may have the free energy and the other not. */
static bool have_same_energy(const frame *a, const frame *b) {
    if (!a->record->has[LS_ENERGY] || !b->record->has[LS_ENERGY]) return a->record->has[LS_FORCES];
    const double telling_force = 0.01, smearing = 0.01; /* an atom */
    bool is_proven = false;
    for (size_t atom = 0; a->record->has[LS_FORCES] && atom < a->record->atom_count; atom++)
        is_proven |= ls_dot3(a->forces[atom], a->forces[atom]) > telling_force * telling_force;
    return fabs(a->record->energy - b->record->energy) <=
           (is_proven ? smearing * a->record->atom_count : TOLERANCE);
}

static bool is_same_calculation(const frame *a, const frame *b) {
    const ls_record *x = a->record, *y = b->record;
    return x->atom_count == y->atom_count && x->has[LS_FORCES] == y->has[LS_FORCES] &&
           are_close(*x->cell, *y->cell, 9) && have_same_energy(a, b) && have_same_atoms(a, b);
}

/* Finding the pairs to compare */

/* Two numbers that copies share to within the tolerance, whatever the order of their atoms. */
typedef struct {
    uint64_t composition;
    double bin, first, second;
    size_t index;
} sketch;

static sketch sketch_of(const frame *f, size_t index) {
    const ls_record *record = f->record;
    const double atoms = record->atom_count;
    sketch s = {.index = index};
    for (size_t atom = 0; atom < record->atom_count; atom++) {
        s.composition += (f->numbers[atom] + 1U) * (f->numbers[atom] + 0x9e3779b97f4a7c15U);
        if (!record->has[LS_FORCES]) continue;
        s.first += fabs(f->forces[atom][0]) / atoms;
        s.second += fabs(f->forces[atom][1]) / atoms;
    }
    if (!record->has[LS_FORCES]) s.second = record->energy;
    s.first = (s.first + fabs(record->cell[0][0])) / 2;
    s.second = (s.second + fabs(record->cell[2][2])) / 2;
    return s;
}

static int by_likeness(const void *first, const void *second) {
    const sketch *a = first, *b = second;
    if (a->composition != b->composition) return a->composition < b->composition ? -1 : 1;
    if (a->bin != b->bin) return a->bin < b->bin ? -1 : 1;
    if (a->second != b->second) return a->second < b->second ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

/* By frame: 0, or 1 plus the index of the copy that takes its place. */
typedef size_t replacement;

/* The copy with more labels stays, and of equals the first. */
static void compare(const ls_contents *contents, size_t i, size_t j, replacement *replaced) {
    const frame a = frame_at(contents, i), b = frame_at(contents, j);
    const int lead = label_count(a.record) - label_count(b.record);
    const bool keeps_first = lead ? lead > 0 : i < j;
    replacement *loser = &replaced[keeps_first ? j : i];
    if (!*loser && a.record->file != b.record->file && is_same_calculation(&a, &b))
        *loser = 1 + (keeps_first ? i : j);
}

/* Two numbers within the tolerance share a bin of twice that width, in one of two staggered grids. */
static void find_copies(const ls_contents *contents, sketch *sketches, size_t count, replacement *replaced) {
    for (int grid = 0; grid < 2; grid++) {
        for (size_t k = 0; k < count; k++)
            sketches[k].bin = floor(sketches[k].first / (2 * TOLERANCE) + 0.5 * grid);
        qsort(sketches, count, sizeof *sketches, by_likeness);

        for (size_t k = 0; k < count; k++)
            for (size_t back = 1; back <= ls_min_size(k, MOST_COMPARED); back++) {
                const sketch *a = &sketches[k - back], *b = &sketches[k];
                if (a->composition != b->composition || a->bin != b->bin || b->second - a->second > TOLERANCE)
                    break;
                compare(contents, a->index, b->index, replaced);
            }
    }
}

static const char *file_of(const struct ls_dataset *dataset, size_t index) {
    return dataset->collection->files.at[ls_contents_record(&dataset->contents, index)->file];
}

static ls_status hide_copies(const struct ls_dataset *dataset, replacement *replaced) {
    const ls_contents *contents = &dataset->contents;
    sketch *sketches;
    size_t count = 0;
    LS_CHECK(LS_ALLOC(sketches, contents->frame_count));
    for (size_t index = 0; index < contents->frame_count; index++) {
        const frame f = frame_at(contents, index);
        sketches[count] = sketch_of(&f, index);
        count += isfinite(sketches[count].first + sketches[count].second) != 0;
    }
    find_copies(contents, sketches, count, replaced);
    free(sketches);

    size_t copies = 0, first = 0;
    for (size_t index = 0; index < contents->frame_count; index++)
        if (replaced[index] && copies++ == 0) first = index;
    if (copies)
        ls_log(LS_LOG_NOTICE,
               "%s: leaving out %zu of %zu frames, which another file has too, as %s has those of %s",
               dataset->path, copies, contents->frame_count, file_of(dataset, replaced[first] - 1),
               file_of(dataset, first));
    return LS_OK;
}

static ls_status hide_unlabelled(struct ls_dataset *dataset, replacement *replaced) {
    const ls_contents *contents = &dataset->contents;
    bool *is_labelled, has_any = false;
    LS_CHECK(LS_POOL_ALLOC(&dataset->pool, is_labelled, dataset->collection->files.count));
    for (size_t index = 0; index < contents->frame_count; index++) {
        const ls_record *record = ls_contents_record(contents, index);
        if (label_count(record)) has_any = is_labelled[record->file] = true;
    }

    size_t files = 0, first = 0;
    for (size_t index = 0; has_any && index < contents->frame_count; index++) {
        const ls_record *record = ls_contents_record(contents, index);
        if (is_labelled[record->file]) continue;
        replaced[index] = 1 + index;
        if (record->number == 1 && files++ == 0) first = index;
    }
    if (files)
        ls_log(LS_LOG_NOTICE, "%s: passing over %zu of the files for having no labels, such as %s",
               dataset->path, files, file_of(dataset, first));
    return LS_OK;
}

ls_status ls_collection_sift(struct ls_dataset *dataset, bool needs_labels) {
    const size_t total = dataset->contents.frame_count;
    replacement *replaced;
    LS_CHECK(LS_POOL_ALLOC(&dataset->pool, replaced, total));
    LS_CHECK(hide_copies(dataset, replaced));
    if (needs_labels) LS_CHECK(hide_unlabelled(dataset, replaced));

    size_t *kept = replaced; /* each entry is read before it is written */
    dataset->size = 0;
    for (size_t index = 0; index < total; index++)
        if (!replaced[index]) kept[dataset->size++] = index;
    dataset->kept = kept;
    return LS_OK;
}
