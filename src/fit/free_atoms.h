/* The energies of free atoms. An atom with no neighbour has the energy of its shift, so only with these as
 * shifts does it cost a model what it should to take an atom away. */
#ifndef LS_FIT_FREE_ATOMS_H
#define LS_FIT_FREE_ATOMS_H

#include "data/dataset.h"
#include "potential/spec.h"

/* Local. Finds those that the frames show. A type's comes from a lone atom, or else from the frame of that
 * one element whose atoms are furthest apart, if they are as good as unbound. A type that has no such
 * frame gets NaN. */
void ls_find_free_atoms(const ls_model_spec *spec, const ls_subset *frames, ls_per_type *energies);

/* Local. Replaces each NaN among the energies by an estimate, which puts the free atoms as far above the most
 * stable frames as ls_atomization_energy() says. `ev` is 1 eV in the unit of the labels. */
ls_status ls_estimate_free_atoms(const ls_model_spec *spec, const ls_subset *frames, double ev,
                                 ls_per_type *energies);

/* Local. How much more strongly than the tables say these energies would bind an atom: the median over the
 * frames that are bound. */
ls_status ls_excess_binding(const ls_model_spec *spec, const ls_subset *frames, double ev,
                            const ls_per_type *energies, double *excess);

#endif
