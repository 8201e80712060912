/* Moving a manifest's arrays between the ranks that own them and the first rank's file. */
#ifndef LS_ENGINE_STEP_TRANSFER_H
#define LS_ENGINE_STEP_TRANSFER_H

#include "base/file.h"
#include "engine/checkpoint/manifest.h"

/* Collective. Leaves the first rank with a draft of `path` that is whole and on the disk; the caller closes
 * it, after a failure too. All ranks must list the same sharded entries; the rest are the first's. */
ls_status ls_checkpoint_write(ls_engine *engine, const ls_manifest *manifest, const char *path,
                              ls_draft *draft);

/* Collective, after ls_manifest_check(). Fills the sharded entries. */
ls_status ls_checkpoint_scatter(ls_engine *engine, const ls_manifest *manifest,
                                const ls_checkpoint *checkpoint);

#endif
