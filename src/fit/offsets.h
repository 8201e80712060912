/* How far the energies of some frames lie from a model's, as a constant for each type of atom. Two codes,
 * or two sets of pseudopotentials, differ in that way. */
#ifndef LS_FIT_OFFSETS_H
#define LS_FIT_OFFSETS_H

#include "fit/probe.h"

typedef struct {
    ls_per_type guessed;   /* a guess at the offsets, if given; it is zeroed unless it helps */
    ls_per_type of_types;  /* the offsets that remain beyond the guess */
    double size, rest;     /* RMS per atom: what those explain of the model's errors, and what they leave */
    ls_mean_errors errors; /* of the model as it is */
} ls_offsets;

/* Local, on a sample of the frames, which have been surveyed. Fits the offsets that are NaN. A type that no
 * frame with an energy has gets 0. */
ls_status ls_find_offsets(const ls_model *model, const ls_subset *frames, size_t threads,
                          ls_offsets *offsets);

#endif
