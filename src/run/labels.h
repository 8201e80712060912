/* A run's labels, checked against each other before it starts. */
#ifndef LS_RUN_LABELS_H
#define LS_RUN_LABELS_H

#include "run/state.h"

/* Collective, once the run knows whether it resumes: one that does is never refused. If the labels cannot be
 * in the unit that a config assumes, the run's model is replaced by one whose unit is unknown. */
ls_status ls_check_run_labels(ls_run *run);

/* Local. Passes on the outcome of the survey. Lengths in another unit may fail that before the check has seen
 * them, and are then given as the cause. */
ls_status ls_explain_survey(const ls_run *run, ls_status surveyed);

#endif
