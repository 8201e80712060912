#include "physics/structure.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "atoms/elements.h"
#include "atoms/lattice.h"

enum { HYDROGEN = 1, CARBON = 6 };

static const double LEAST_PERIOD = 5;  /* Å, of a supercell */
static const double NEGLIGIBLE = 1e-3; /* Å; rounding leaves far less, and no lattice vector is as short */

ls_status ls_structure_copy(const ls_frame *frame, ls_pool *pool, ls_structure *copy) {
    copy->frame = *frame;
    LS_CHECK(LS_POOL_ALLOC(pool, copy->positions, 3 * frame->atom_count));
    copy->frame.positions = copy->positions;
    ls_structure_reset(copy, frame);
    return LS_OK;
}

void ls_structure_reset(ls_structure *structure, const ls_frame *frame) {
    memcpy(structure->positions, frame->positions, 3 * frame->atom_count * sizeof *frame->positions);
    memcpy(structure->frame.cell, frame->cell, sizeof frame->cell);
}

static void strain_vector(double *vector, const double *strain) {
    const double old[3] = {vector[0], vector[1], vector[2]};
    for (size_t d = 0; d < 3; d++)
        vector[d] += ls_dot3(strain + 3 * d, old);
}

void ls_structure_strain(ls_structure *structure, const double *strain) {
    for (size_t atom = 0; atom < structure->frame.atom_count; atom++)
        strain_vector(structure->positions + 3 * atom, strain);
    for (size_t axis = 0; axis < 3; axis++)
        strain_vector(structure->frame.cell[axis], strain);
}

/* Sets `rest` to the part of the vector that lies outside the extent, and gives its length. */
static double beyond_extent(const ls_extent *extent, const double *vector, double *rest) {
    for (size_t d = 0; d < 3; d++)
        rest[d] = vector[d] - ls_dot3(extent->projector[d], vector);
    return sqrt(ls_dot3(rest, rest));
}

/* Repeats the axis that is shortest so far, again and again. */
static void count_repeats(const ls_frame *frame, const ls_extent *extent, size_t least_atoms,
                          size_t repeats[3]) {
    repeats[0] = repeats[1] = repeats[2] = 1;
    while (true) {
        size_t shortest = 0;
        double period = INFINITY, rest[3];
        for (size_t axis = 0; axis < 3; axis++) {
            const double *vector = frame->cell[axis];
            const double length = (double)repeats[axis] * sqrt(ls_dot3(vector, vector));
            if (!frame->periodic[axis] || beyond_extent(extent, vector, rest) > NEGLIGIBLE ||
                length >= period)
                continue;
            shortest = axis;
            period = length;
        }

        const size_t atoms = frame->atom_count * repeats[0] * repeats[1] * repeats[2];
        if (isinf(period) || (atoms >= least_atoms && period >= LEAST_PERIOD)) return;
        repeats[shortest]++;
    }
}

ls_status ls_structure_repeat(const ls_frame *frame, const ls_extent *extent, size_t least_atoms,
                              ls_pool *pool, ls_structure *supercell) {
    size_t repeats[3];
    count_repeats(frame, extent, least_atoms, repeats);
    const size_t count = frame->atom_count * repeats[0] * repeats[1] * repeats[2];
    uint8_t *elements;
    double *positions;
    LS_CHECK(LS_POOL_ALLOC(pool, elements, count));
    LS_CHECK(LS_POOL_ALLOC(pool, positions, 3 * count));

    for (size_t atom = 0; atom < count; atom++) {
        const size_t original = atom % frame->atom_count;
        elements[atom] = frame->atomic_numbers[original];
        memcpy(positions + 3 * atom, frame->positions + 3 * original, 3 * sizeof *positions);
        for (size_t axis = 0, image = atom / frame->atom_count; axis < 3; image /= repeats[axis++])
            for (size_t d = 0; d < 3; d++)
                positions[3 * atom + d] += (double)(image % repeats[axis]) * frame->cell[axis][d];
    }

    *supercell = (ls_structure){*frame, positions};
    supercell->frame.atom_count = count;
    supercell->frame.atomic_numbers = elements;
    supercell->frame.positions = positions;
    for (size_t axis = 0; axis < 3; axis++)
        for (size_t d = 0; d < 3; d++)
            supercell->frame.cell[axis][d] *= (double)repeats[axis];
    return LS_OK;
}

/* Linked atoms form trees, as in union-find. Each node keeps the vector from its parent, summed along the
 * links. */
typedef struct {
    size_t parent, size; /* a root is its own parent */
    double way[3];
} tree_node;

/* Returns the atom's root, and adds `sign` times the vector from the root to the atom to `way`. */
static size_t find_root(const tree_node *nodes, size_t atom, double sign, double *way) {
    for (; nodes[atom].parent != atom; atom = nodes[atom].parent)
        for (size_t d = 0; d < 3; d++)
            way[d] += sign * nodes[atom].way[d];
    return atom;
}

/* Adds the vector's direction to the extent if it is a new one, by a step of Gram-Schmidt. */
static void widen(ls_extent *extent, const double *vector) {
    double rest[3];
    const double length = beyond_extent(extent, vector, rest);
    if (length < NEGLIGIBLE || extent->matter == LS_CRYSTAL) return;

    extent->matter++;
    for (size_t d = 0; d < 3; d++)
        for (size_t e = 0; e < 3; e++)
            extent->projector[d][e] += rest[d] * rest[e] / (length * length);
}

/* A pair within one tree closes a loop. The vectors around it add up to either nothing or a lattice
 * vector, which is a direction of the extent. */
ls_status ls_find_extent(const ls_frame *frame, const ls_neighbours *list, ls_extent *extent) {
    *extent = (ls_extent){LS_MOLECULE, {{0}}};
    tree_node *nodes;
    LS_CHECK(LS_ALLOC(nodes, frame->atom_count));
    for (size_t atom = 0; atom < frame->atom_count; atom++)
        nodes[atom] = (tree_node){.parent = atom, .size = 1};

    for (const ls_pair *pair = list->pairs; pair < list->pairs + list->count; pair++) {
        double way[3] = {pair->vector[0], pair->vector[1], pair->vector[2]}; /* from root to root */
        const size_t first = find_root(nodes, (size_t)pair->first, 1, way),
                     second = find_root(nodes, (size_t)pair->second, -1, way);
        if (first == second) {
            widen(extent, way);
            continue;
        }

        const bool keeps_first = nodes[first].size >= nodes[second].size;
        const size_t root = keeps_first ? first : second, branch = keeps_first ? second : first;
        nodes[branch].parent = root;
        nodes[root].size += nodes[branch].size;
        for (size_t d = 0; d < 3; d++)
            nodes[branch].way[d] = keeps_first ? way[d] : -way[d];
    }

    free(nodes);
    return LS_OK;
}

/* With B the periodic cell vectors' parts within the extent, the size is the root of det(B'B + 1 - P). */
double ls_extent_size(const ls_extent *extent, const ls_frame *frame) {
    ls_frame gram = {0};
    for (size_t d = 0; d < 3; d++) {
        for (size_t e = 0; e < 3; e++) {
            gram.cell[d][e] = (d == e) - extent->projector[d][e];
            for (size_t axis = 0; axis < 3; axis++)
                if (frame->periodic[axis])
                    gram.cell[d][e] += ls_dot3(extent->projector[d], frame->cell[axis]) *
                                       ls_dot3(extent->projector[e], frame->cell[axis]);
        }
    }
    return sqrt(ls_frame_volume(&gram));
}

double ls_atom_mass(const ls_frame *frame, size_t atom) {
    const int element = frame->atomic_numbers[atom];
    return ls_element_mass(element ? element : CARBON);
}

void ls_count_elements(const ls_frame *frame, size_t *counts) {
    memset(counts, 0, LS_ELEMENT_COUNT * sizeof *counts);
    for (size_t atom = 0; atom < frame->atom_count; atom++)
        counts[frame->atomic_numbers[atom]]++;
}

/* In Hill's order: carbon and then hydrogen, if there is carbon, and all else by the alphabet. */
static bool comes_before(int a, int b, bool has_carbon) {
    if (has_carbon && (a == CARBON || b == CARBON)) return a == CARBON;
    if (has_carbon && (a == HYDROGEN || b == HYDROGEN)) return a == HYDROGEN;
    return strcmp(ls_element_symbol(a), ls_element_symbol(b)) < 0;
}

void ls_write_formula(const ls_frame *frame, char *text, size_t capacity) {
    size_t counts[LS_ELEMENT_COUNT];
    ls_count_elements(frame, counts);
    const bool has_carbon = counts[CARBON] > 0;

    for (*text = '\0';;) {
        int next = -1;
        for (int element = 0; element < LS_ELEMENT_COUNT; element++)
            if (counts[element] && (next < 0 || comes_before(element, next, has_carbon))) next = element;
        if (next < 0) return;

        /* With a precision of 0, a zero prints as nothing. */
        const size_t used = strlen(text);
        snprintf(text + used, capacity - used, "%s%.0zu", ls_element_symbol(next),
                 counts[next] > 1 ? counts[next] : 0);
        counts[next] = 0;
    }
}
