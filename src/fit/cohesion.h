/* How strongly matter is bound, from tables alone. Energies are in eV and lengths in Å. */
#ifndef LS_FIT_COHESION_H
#define LS_FIT_COHESION_H

#include "atoms/elements.h"
#include "atoms/frame.h"

/* The energy that parts an element into free atoms, per atom. It is 0 for helium, X and all after curium. */
double ls_cohesive_energy(int element);

/* The energy that parts the most stable matter of the frame's composition into free atoms. It is the measured
 * one for an element, and good to about 1 eV an atom for a compound. */
double ls_atomization_energy(const ls_frame *frame);

/* The distance beyond which two atoms are as good as unbound. */
double ls_bond_reach(int first_element, int second_element);

#endif
