/* Whether a run is new, goes on from a checkpoint, or is over. */
#ifndef LS_RUN_FOLDER_RESUME_H
#define LS_RUN_FOLDER_RESUME_H

#include "run/state.h"

/* Collective, once the run has its record. Fills run->resumption, and changes no file.
 * LS_ERR_INPUT if the folder or ckpt_path holds another run, or the folder one that cannot go on. */
ls_status ls_find_resumption(ls_run *run);

/* Local. Has every checkpoint carry the config, the record and the model, and adds the ModelCheckpoints. */
ls_status ls_plan_checkpoints(ls_run *run);

/* On the first rank. Whether the folder has the summary, and all else that the stages write. */
bool ls_has_all_results(ls_run *run);

#endif
