/* The equation of state of a crystal. */
#ifndef LS_PHYSICS_EOS_H
#define LS_PHYSICS_EOS_H

#include "physics/lab.h"

/* Scales the crystal, whose `energy` is per atom, from 94% to 106% of its volume, and fits the equation of
 * Birch and Murnaghan. There is no fit unless its minimum lies among those volumes. */
ls_status ls_measure_eos(ls_lab *lab, const ls_frame *crystal, double energy, ls_eos *eos);

/* The fit's energy at a volume. */
double ls_eos_energy(const ls_eos *eos, double volume);

#endif
