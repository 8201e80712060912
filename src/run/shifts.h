/* lockstep.energy_shifts: the atoms' own energies, for a new model and for one that is fine-tuned. */
#ifndef LS_RUN_SHIFTS_H
#define LS_RUN_SHIFTS_H

#include "run/state.h"

/* Local, before the model is built. If the plan asks for it, takes the shifts from the training data, and
 * puts them in the plan's model and in its config. */
ls_status ls_take_shifts(ls_run *run);

/* Local, once it is known whether the run resumes. If the model came from a file, either gives it the shifts
 * that the plan asks for, or refuses training data whose energies are far from its own. */
ls_status ls_settle_tuned_shifts(ls_run *run);

/* Puts into the config the normalisation, scales and shifts that came with the weights of --init. */
ls_status ls_note_kept_values(ls_tree *tree, const ls_plan *plan, const ls_model_spec *built);

/* 1 eV in the model's unit, or 0 if that is not known. */
double ls_electronvolt(const ls_model_spec *spec);

/* As in summary.json. */
const char *ls_shift_origin_name(ls_shift_origin origin);

#endif
