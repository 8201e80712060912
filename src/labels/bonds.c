#include "labels/bonds.h"

#include <math.h>

#include "atoms/elements.h"
#include "atoms/lattice.h"
#include "fit/cohesion.h"

/* Half the distance between neighbours in the solid element, in pm, for those whose covalent radius is far
 * from it. */
static const uint16_t solid_radii[LS_ELEMENT_COUNT] = {
    [3] = 152,  [4] = 112,  [11] = 186, [12] = 160, [13] = 143, [14] = 117, [19] = 227, [20] = 197,
    [21] = 162, [22] = 146, [23] = 132, [24] = 125, [25] = 127, [26] = 124, [29] = 128, [30] = 134,
    [31] = 130, [32] = 123, [37] = 248, [38] = 215, [39] = 180, [40] = 160, [41] = 143, [42] = 137,
    [43] = 136, [44] = 134, [45] = 135, [48] = 151, [49] = 163, [50] = 148, [51] = 145, [55] = 266,
    [57] = 187, [58] = 182, [72] = 158, [73] = 143, [74] = 137, [75] = 137, [76] = 135, [77] = 136,
    [79] = 144, [80] = 151, [81] = 170, [82] = 175, [83] = 155};

double ls_bond_radius(int atomic_number) {
    const double unknown = 1, covalent = ls_covalent_radius(atomic_number);
    return solid_radii[atomic_number] ? solid_radii[atomic_number] / 100.0
           : covalent > 0             ? covalent
                                      : unknown;
}

double ls_largest_radius(const ls_frame *frame) {
    double largest = 0;
    for (size_t atom = 0; atom < frame->atom_count; atom++)
        largest = fmax(largest, ls_bond_radius(frame->atomic_numbers[atom]));
    return largest;
}

bool ls_makes_bonds(int atomic_number) {
    const double most_of_a_noble_gas = 0.3;
    return ls_cohesive_energy(atomic_number) > most_of_a_noble_gas;
}

double ls_usual_stiffness(int atomic_number) {
    return 12 * ls_cohesive_energy(atomic_number);
}

ls_bond ls_bond_of(const ls_frame *frame, const ls_pair *pair) {
    const double length = sqrt(ls_dot3(pair->vector, pair->vector));
    return (ls_bond){length, length / (ls_bond_radius(frame->atomic_numbers[pair->first]) +
                                       ls_bond_radius(frame->atomic_numbers[pair->second]))};
}

static void offer(ls_bond *bond, ls_bond other) {
    if (other.stretch < bond->stretch) *bond = other;
}

void ls_find_bonds(const ls_frame *frame, const ls_neighbours *list, ls_bond *bonds) {
    for (size_t atom = 0; atom < frame->atom_count; atom++)
        bonds[atom] = (ls_bond){INFINITY, INFINITY};

    for (const ls_pair *pair = list->pairs; pair < list->pairs + list->count; pair++) {
        const ls_bond bond = ls_bond_of(frame, pair);
        offer(&bonds[pair->first], bond);
        offer(&bonds[pair->second], bond);
    }
}
