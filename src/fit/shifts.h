/* The energy of each type of atom, for the model's shifts, from the training data. Both ways are local, and
 * take the frames in order, so every rank gets the same bits. The frames must have been surveyed. */
#ifndef LS_FIT_SHIFTS_H
#define LS_FIT_SHIFTS_H

#include "data/dataset.h"
#include "potential/spec.h"

/* Least squares of the frames' energies against their numbers of atoms of each type. Where the compositions
 * leave the answer open, it is the one nearest to the mean energy of an atom, with a notice. */
ls_status ls_shifts_by_least_squares(const ls_model_spec *spec, const ls_subset *frames, ls_per_type *shifts);

/* The energies of the frames that are one atom with no neighbour within r_max.
 * LS_ERR_INPUT if a type has no such frame, or two that disagree. */
ls_status ls_shifts_of_isolated_atoms(const ls_model_spec *spec, const ls_subset *frames,
                                      ls_per_type *shifts);

#endif
