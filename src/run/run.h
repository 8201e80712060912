/* From a config to a finished run. Preparing and executing are collective, and give every rank the same
 * outcome. */
#ifndef LS_RUN_RUN_H
#define LS_RUN_RUN_H

#include "run/state.h"

/* Local. Only reads the config, as far as that goes without the data. `trained` is the model of a run
 * that is over, or NULL; with it, the config's parent need not be there. Release the run even if this fails.
 */
ls_status ls_run_read_plan(const ls_run_request *request, const ls_model *trained, ls_run *run);

/* Does all that bad input can stop, and only then touches the folder. Release the run even if this fails. */
ls_status ls_run_prepare(ls_world *world, const ls_run_request *request, ls_run *run);

/* Runs the stages. Saves the model as soon as it is trained, and the summary at the end. */
ls_status ls_run_execute(ls_run *run);

/* The frames of a whole step, on all ranks together. */
size_t ls_run_step_frames(const ls_run *run);

/* Whether a signal ended ls_run_execute() before the last stage was over. */
bool ls_run_was_stopped(const ls_run *run);

void ls_run_release(ls_run *run);

#endif
