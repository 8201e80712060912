/* Our checkpoints as files that hold a model. */
#ifndef LS_RUN_WEIGHTS_FILE_H
#define LS_RUN_WEIGHTS_FILE_H

#include "lockstep/checkpoint.h"
#include "potential/model.h"

#define LS_MODEL_NOTE "model" /* of a checkpoint: the JSON that describes its model */

/* Local. Has every checkpoint carry what a model has besides its parameters. */
ls_status ls_note_model(ls_engine *engine, const ls_model *model);

/* Local. As ls_model_create_from(), or with no `spec` as ls_model_load(), for a checkpoint. It gives the
 * averaged weights of its own step. */
ls_status ls_open_checkpoint_model(const char *path, const ls_model_spec *spec, ls_model **out);

/* Whether the file claims to be a checkpoint of ours. It may still be damaged. */
bool ls_is_checkpoint_file(const char *path);

#endif
