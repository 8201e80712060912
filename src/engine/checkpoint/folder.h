/* A folder of checkpoints that are named by their step. All of this is for the first rank. */
#ifndef LS_ENGINE_CHECKPOINT_FOLDER_H
#define LS_ENGINE_CHECKPOINT_FOLDER_H

#include "base/file.h"
#include "base/memory.h"
#include "lockstep/checkpoint.h"

struct ls_checkpoint_folder {
    ls_pool pool;
    const char *path;
    char *file; /* room for ls_checkpoint_folder_name() */
    size_t keep;
    int lock; /* a descriptor, or -1 */
};

/* On any rank. The path for that step, which lasts until the next call. */
const char *ls_checkpoint_folder_name(ls_checkpoint_folder *folder, size_t steps);

/* LS_ERR_INPUT if it has a checkpoint. */
ls_status ls_checkpoint_folder_check_empty(const ls_checkpoint_folder *folder);

/* A launch that died before its first step-N.ckpt may have left ModelCheckpoint's files, which the next
 * launch must know for its own. So until then the lock file holds the run's name. This copies that name
 * into `run` if there is one, and otherwise writes `run` there. */
ls_status ls_checkpoint_folder_inherit_run(const ls_checkpoint_folder *folder, char *run);

/* For a run that is at `steps`. Sets aside the checkpoints of later steps, which would pass for the newest,
 * and removes all but the `keep` newest of the rest. */
ls_status ls_checkpoint_folder_tidy(const ls_checkpoint_folder *folder, size_t steps, size_t keep);

#endif
