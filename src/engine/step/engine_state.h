/* The engine's part of a checkpoint, to which the trainer adds its own entries. */
#ifndef LS_ENGINE_STEP_ENGINE_STATE_H
#define LS_ENGINE_STEP_ENGINE_STATE_H

#include "base/file.h"
#include "engine/checkpoint/manifest.h"

/* Collective. Adds the engine's entries, and is then ls_checkpoint_write(). */
ls_status ls_engine_write(ls_engine *engine, ls_manifest *manifest, const char *path, ls_draft *draft);

/* Collective. Adds the engine's entries, checks them all and restores them all. `mine` is the outcome of the
 * caller's own checks of the checkpoint. */
ls_status ls_engine_read(ls_engine *engine, ls_manifest *manifest, const ls_checkpoint *checkpoint,
                         ls_status mine);

/* Local. LS_ERR_NUMERIC, naming the parameter, unless the weights in use are finite. */
ls_status ls_engine_check_weights(const ls_engine *engine);

#endif
