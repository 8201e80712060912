/* Taking a run's folder, and its other outputs, for this launch. */
#ifndef LS_RUN_FOLDER_CLAIM_H
#define LS_RUN_FOLDER_CLAIM_H

#include "run/state.h"

/* On the first rank, before the data is read. Refuses a folder that is in use, cannot be written, or has
 * files that must not be replaced. It locks a folder that is there, and changes nothing. */
ls_status ls_check_folder(ls_run *run);

/* Collective, as the last step before the stages. Resumes the trainer. Unless that shows the run to be
 * over, it clears what this launch replaces and writes the config. A refusal comes before any change.
 * If --fresh replaces a run, the clearing waits for the first checkpoint, or for ls_trainer_take_files(). */
ls_status ls_claim_folder(ls_run *run);

#endif
