/* lockstep.energy_shifts */
#ifndef LS_RUN_SHIFTS_H
#define LS_RUN_SHIFTS_H

#include "run/sets.h"

/* Local. If the plan asks for it, takes the shifts from the training data, and puts them in the plan's model
 * and in its config. */
ls_status ls_take_shifts(const ls_sets *sets, ls_tree *tree, ls_plan *plan);

/* Refuses such shifts if --init has put others in their place. */
ls_status ls_check_shifts_taken(const ls_plan *plan, const ls_model_spec *built);

/* Puts into the config the normalisation, scales and shifts that came with the weights of --init. */
ls_status ls_note_kept_values(ls_tree *tree, const ls_plan *plan, const ls_model_spec *built);

#endif
