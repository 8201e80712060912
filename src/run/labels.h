/* A run's labels, checked against each other before it starts. */
#ifndef LS_RUN_LABELS_H
#define LS_RUN_LABELS_H

#include "run/state.h"

/* Collective. Call it once the run knows whether it resumes, since a resumed run is never refused. If the
 * labels cannot be in the unit that a config assumes, the run's model is replaced by one whose unit is
 * unknown. */
ls_status ls_check_run_labels(ls_run *run);

/* Local. Returns the outcome of the survey. Lengths in another unit can make the survey fail before the
 * labels are checked, and are then given as the cause. */
ls_status ls_explain_survey(const ls_run *run, ls_status surveyed);

#endif
