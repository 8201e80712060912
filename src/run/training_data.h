/* The frames that a model was trained on, from the config in the folder of its run. */
#ifndef LS_RUN_TRAINING_DATA_H
#define LS_RUN_TRAINING_DATA_H

#include "run/run.h"

/* Local, and logs nothing. `model` was opened from `path`, a run's model or checkpoint, and `keys` may be
 * NULL. The frames belong to `run`, which starts zeroed and must be released even if this fails.
 * LS_ERR_INPUT says why the frames cannot be had. */
ls_status ls_read_training_data(const char *path, const ls_model *model, const char *keys, ls_run *run,
                                ls_subset *frames);

#endif
