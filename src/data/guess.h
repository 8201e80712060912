/* What a key that is not spelt as usual may hold, to judge by its name. */
#ifndef LS_DATA_GUESS_H
#define LS_DATA_GUESS_H

#include "data/records.h"

/* potential_energy and forces_pbe do. kinetic_energy, MACE_forces and stress_weight do not. */
bool ls_name_suggests(ls_key_kind key, ls_span name);

/* Whether three numbers for each atom are known to be something else than the forces, as momenta are. */
bool ls_names_other_vectors(ls_span name);

/* Adds a name to a list for a message, once, as far as there is room. */
void ls_list_name(ls_name_list *list, ls_span name);

#endif
