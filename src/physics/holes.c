#include "physics/holes.h"

#include <math.h>
#include <stdio.h>

#include "atoms/lattice.h"
#include "base/elementary.h"

/* Distances, as shares of the bond's length. */
static const double LAST_STRETCH = 0.3;
static const double HOLE_STRETCH = 0.7; /* further out, a fall of the energy may be a new bond */

static const double HOLE_DEPTH = 0.5; /* eV */

typedef struct {
    ls_pair pair;
    ls_contact contact;
} candidate;

/* Whether a third atom sees the two at an angle above about 100°, as oxygen sees water's hydrogens. */
static bool is_blocked(const ls_neighbours *list, const ls_pair *pair) {
    const double cosine = -0.17;
    for (const ls_pair *other = list->pairs; other < list->pairs + list->count; other++) {
        if (other->first != pair->first && other->second != pair->first) continue;
        double from_first[3], from_second[3];
        for (size_t d = 0; d < 3; d++) {
            from_first[d] = other->first == pair->first ? other->vector[d] : -other->vector[d];
            from_second[d] = from_first[d] - pair->vector[d];
        }
        const double lengths = sqrt(ls_dot3(from_first, from_first) * ls_dot3(from_second, from_second));
        if (ls_dot3(from_first, from_second) < cosine * lengths) return true;
    }
    return false;
}

/* The closest pair of each two elements, at [heavier, lighter]. A distance of 0 stands for none. */
static void find_closest(const ls_frame *frame, const ls_neighbours *list, candidate *closest) {
    for (const ls_pair *pair = list->pairs; pair < list->pairs + list->count; pair++) {
        const ls_contact contact = ls_contact_of(frame, pair);
        const size_t a = (size_t)contact.elements[0], b = (size_t)contact.elements[1];
        candidate *best = &closest[ls_max_size(a, b) * LS_ELEMENT_COUNT + ls_min_size(a, b)];
        if (pair->first != pair->second &&
            (best->contact.distance == 0 || contact.distance < best->contact.distance))
            *best = (candidate){*pair, contact};
    }
}

static int tightest_first(const void *first, const void *second) {
    const candidate *a = first, *b = second;
    if (a->contact.stretch != b->contact.stretch) return a->contact.stretch < b->contact.stretch ? -1 : 1;
    return a->pair.first != b->pair.first ? a->pair.first - b->pair.first : a->pair.second - b->pair.second;
}

/* Leaves the pairs to push at the start of the table, and counts them. */
static size_t choose(const ls_frame *frame, const ls_neighbours *list, candidate *table) {
    find_closest(frame, list, table);
    size_t count = 0;
    for (size_t i = 0; i < (size_t)LS_ELEMENT_COUNT * LS_ELEMENT_COUNT; i++)
        if (table[i].contact.distance > 0 && !is_blocked(list, &table[i].pair)) table[count++] = table[i];
    qsort(table, count, sizeof *table, tightest_first);
    return count;
}

/* The two keep their centre of mass, so it is mostly the lighter that moves. */
static void place(ls_structure *moved, const ls_frame *frame, const ls_pair *pair, double share_of_way) {
    const size_t first = (size_t)pair->first, second = (size_t)pair->second;
    const double share =
        ls_atom_mass(frame, second) / (ls_atom_mass(frame, first) + ls_atom_mass(frame, second));
    ls_structure_reset(moved, frame);
    for (size_t d = 0; d < 3; d++) {
        moved->positions[3 * first + d] += share * share_of_way * pair->vector[d];
        moved->positions[3 * second + d] -= (1 - share) * share_of_way * pair->vector[d];
    }
}

/* Pushes the pair together in steps, each of which shortens the distance by the same factor. */
static ls_status push(ls_lab *lab, const ls_frame *frame, ls_structure *moved, const candidate *chosen,
                      ls_approach *approach) {
    const ls_contact *contact = &chosen->contact;
    const int *elements = contact->elements, lighter = elements[1] < elements[0];
    snprintf(approach->pair, sizeof approach->pair, "%s-%s", ls_element_symbol(elements[lighter]),
             ls_element_symbol(elements[!lighter]));

    const double bond = contact->distance / fmax(contact->stretch, 1);
    const double ratio = ls_pow(LAST_STRETCH * bond / contact->distance, 1.0 / (LS_APPROACH_POINTS - 1));
    double distance = contact->distance, start = 0;
    for (size_t k = 0; k < LS_APPROACH_POINTS; k++) {
        place(moved, frame, &chosen->pair, 1 - distance / contact->distance);
        LS_CHECK(ls_lab_measure(lab, &moved->frame));
        if (k == 0) start = lab->last.energy;

        const double energy = lab->last.energy - start;
        const bool is_sound = lab->last.soundness == LS_SOUND;
        const bool is_hole = !is_sound || (energy < -HOLE_DEPTH && distance < HOLE_STRETCH * bond);
        if (!approach->has_hole) approach->hole = distance;
        approach->has_hole |= is_hole;
        if (!is_sound) return LS_OK;

        if (!approach->has_hole) approach->wall = fmax(approach->wall, energy);
        approach->distances[approach->count] = distance;
        approach->energies[approach->count++] = energy;
        distance *= ratio;
    }
    return LS_OK;
}

ls_status ls_find_holes(ls_lab *lab, const ls_frame *frame, size_t most, ls_physics *result) {
    candidate *table;
    ls_structure moved;
    LS_CHECK(LS_POOL_ALLOC(&lab->pool, table, (size_t)LS_ELEMENT_COUNT * LS_ELEMENT_COUNT));
    LS_CHECK(ls_structure_copy(frame, &lab->pool, &moved));
    LS_CHECK(ls_neighbours_find(&lab->neighbours, frame, lab->spec->r_max));
    result->approach_count = ls_min_size(choose(frame, &lab->neighbours, table), most);

    /* These frames are collapsed on purpose, so the lab must evaluate them all the same. */
    const double collapse_stretch = lab->collapse_stretch;
    lab->collapse_stretch = 0;
    ls_status status = LS_OK;
    for (size_t i = 0; i < result->approach_count && status == LS_OK; i++)
        status = push(lab, frame, &moved, &table[i], &result->approaches[i]);
    lab->collapse_stretch = collapse_stretch;
    return status;
}
