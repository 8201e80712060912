#include "data/copies.h"

#include <math.h>

#include "atoms/composition.h"
#include "atoms/lattice.h"

/* An OUTCAR has five decimals of a position and six of a force. Two calculations differ by far more. */
static const double TOLERANCE = 2e-5;

enum { MOST_COMPARED = 64 }; /* how many of the frames that sort just before one are compared with it */

/* Comparing two frames */

static bool are_close(const double *a, const double *b, size_t count) {
    for (size_t k = 0; k < count; k++)
        if (!(fabs(a[k] - b[k]) <= TOLERANCE)) return false;
    return true;
}

static bool is_same_atom(const ls_sample *a, size_t i, const ls_sample *b, size_t j,
                         const ls_lattice *lattice) {
    if (a->frame.atomic_numbers[i] != b->frame.atomic_numbers[j]) return false;
    if (a->has[LS_FORCES] && !are_close(a->forces + 3 * i, b->forces + 3 * j, 3)) return false;

    double apart[3];
    for (size_t c = 0; c < 3; c++)
        apart[c] = a->frame.positions[3 * i + c] - b->frame.positions[3 * j + c];
    for (int axis = 0; axis < lattice->rank; axis++) {
        const double cells = round(ls_dot3(lattice->dual[axis], apart));
        for (size_t c = 0; c < 3; c++)
            apart[c] -= cells * lattice->basis[axis][c];
    }
    return are_close(apart, (double[3]){0}, 3);
}

/* A program may wrap the atoms into the cell, or sort them. The search for each atom starts after the last
 * match, so it is quick if the order is the same. */
static bool have_same_atoms(const ls_sample *a, const ls_sample *b) {
    const size_t atoms = a->frame.atom_count;
    ls_lattice lattice;
    if (ls_lattice_reduce(&a->frame, &lattice) != LS_OK) return false;

    for (size_t i = 0, j = 0; i < atoms; i++, j++) {
        const size_t end = j + atoms;
        while (j < end && !is_same_atom(a, i, b, j % atoms, &lattice))
            j++;
        if (j == end) return false;
    }
    return true;
}

/* Equal forces that are not small prove that it is one calculation. The energies may then differ by the
 * smearing, since one file may have the free energy and the other not. */
static bool have_same_energy(const ls_sample *a, const ls_sample *b) {
    if (!a->has[LS_ENERGY] || !b->has[LS_ENERGY]) return a->has[LS_FORCES];

    const double telling_force = 0.01, smearing = 0.01; /* the second is per atom */
    bool is_proven = false;
    for (size_t k = 0; a->has[LS_FORCES] && k < 3 * a->frame.atom_count; k++)
        is_proven |= fabs(a->forces[k]) > telling_force;
    return fabs(a->energy - b->energy) <= (is_proven ? smearing * (double)a->frame.atom_count : TOLERANCE);
}

static bool is_same_calculation(const ls_sample *a, const ls_sample *b) {
    return a->frame.atom_count == b->frame.atom_count && a->has[LS_FORCES] == b->has[LS_FORCES] &&
           are_close((const double *)a->frame.cell, (const double *)b->frame.cell, 9) &&
           have_same_energy(a, b) && have_same_atoms(a, b);
}

/* Finding the pairs to compare */

/* `first` and `second` are two numbers that copies share to within the tolerance, whatever the order of
 * their atoms. `bin` is `first`, rounded. */
typedef struct {
    uint64_t composition;
    double bin, first, second;
    size_t index;
} sketch;

static sketch sketch_of(const ls_sample *sample, size_t index) {
    const ls_frame *frame = &sample->frame;
    sketch s = {.composition = ls_composition_of(frame), .index = index};
    for (size_t atom = 0; atom < frame->atom_count && sample->has[LS_FORCES]; atom++) {
        s.first += fabs(sample->forces[3 * atom]) / (double)frame->atom_count;
        s.second += fabs(sample->forces[3 * atom + 1]) / (double)frame->atom_count;
    }

    if (!sample->has[LS_FORCES]) s.second = sample->energy;
    s.first = (s.first + fabs(frame->cell[0][0])) / 2;
    s.second = (s.second + fabs(frame->cell[2][2])) / 2;
    return s;
}

static int by_likeness(const void *first, const void *second) {
    const sketch *a = first, *b = second;
    if (a->composition != b->composition) return a->composition < b->composition ? -1 : 1;
    if (a->bin != b->bin) return a->bin < b->bin ? -1 : 1;
    if (a->second != b->second) return a->second < b->second ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static void compare_neighbours(const ls_copy_search *search, const sketch *sketches, size_t count) {
    for (size_t k = 0; k < count; k++)
        for (size_t back = 1; back <= ls_min_size(k, MOST_COMPARED); back++) {
            const sketch *a = &sketches[k - back], *b = &sketches[k];
            if (a->composition != b->composition || a->bin != b->bin || b->second - a->second > TOLERANCE)
                break;
            if (!search->matters(search->context, a->index, b->index)) continue;

            const ls_sample x = search->sample(search->context, a->index),
                            y = search->sample(search->context, b->index);
            if (is_same_calculation(&x, &y)) search->found(search->context, a->index, b->index);
        }
}

ls_status ls_find_copies(const ls_copy_search *search) {
    sketch *sketches;
    size_t count = 0;
    LS_CHECK(LS_ALLOC(sketches, search->count));
    for (size_t index = 0; index < search->count; index++) {
        const ls_sample sample = search->sample(search->context, index);
        sketches[count] = sketch_of(&sample, index);
        count += isfinite(sketches[count].first + sketches[count].second) != 0;
    }

    /* Two numbers within the tolerance share a bin of twice that width, in one of two staggered grids. */
    for (int grid = 0; grid < 2; grid++) {
        for (size_t k = 0; k < count; k++)
            sketches[k].bin = floor(sketches[k].first / (2 * TOLERANCE) + 0.5 * grid);
        qsort(sketches, count, sizeof *sketches, by_likeness);
        compare_neighbours(search, sketches, count);
    }
    free(sketches);
    return LS_OK;
}
