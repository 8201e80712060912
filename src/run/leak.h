/* Weights that have seen the frames on which they are judged, or have not seen their elements. */
#ifndef LS_RUN_LEAK_H
#define LS_RUN_LEAK_H

#include "run/state.h"

/* Local. Adds the training set to the model's history, and counts the run's overlaps. A run that does not
 * train is refused if its frames have a type that the model has never trained on. */
ls_status ls_extend_history(ls_run *run);

/* Says which types the model will refuse, and what the model to start from has seen of the held-out sets. */
void ls_remark_on_history(const ls_run *run);

#endif
