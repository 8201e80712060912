/* The energy of each type of atom, for the model's shifts, from the training data. All of it is local, and
 * takes the frames in order, so every rank gets the same bits. The frames must have been surveyed. */
#ifndef LS_FIT_SHIFTS_H
#define LS_FIT_SHIFTS_H

#include "data/dataset.h"
#include "potential/spec.h"

/* NaN for each type. */
ls_per_type ls_unknown_shifts(const ls_model_spec *spec);

double ls_sum_of_shifts(const ls_model_spec *spec, const ls_per_type *shifts, const ls_frame *frame);

/* Replaces each NaN among the shifts, by a least-squares fit of the finite energies[frames] to the frames'
 * numbers of atoms of each type. What the compositions leave open is settled by the known shifts, and then
 * by the mean energy of an atom. *decided counts the shifts that did not need that last resort. */
ls_status ls_fit_shifts(const ls_model_spec *spec, const ls_subset *frames, const double *energies,
                        ls_per_type *shifts, size_t *decided);

/* Gives a notice unless all were decided. */
void ls_remark_on_open_shifts(const ls_subset *frames, size_t decided, size_t count);

/* Those two, for the frames' own energies. */
ls_status ls_shifts_by_least_squares(const ls_model_spec *spec, const ls_subset *frames, ls_per_type *shifts);

/* Whether the frame is one atom, with no image of itself within the cutoff. */
bool ls_is_alone(const ls_frame *frame, double cutoff);

/* The energies of the frames that are one atom with no neighbour within r_max.
 * LS_ERR_INPUT if a type has no such frame, or two that disagree. */
ls_status ls_shifts_of_isolated_atoms(const ls_model_spec *spec, const ls_subset *frames,
                                      ls_per_type *shifts);

#endif
