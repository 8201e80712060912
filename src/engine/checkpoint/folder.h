/* A folder of checkpoints that are named by their step. All of this is for the first rank. */
#ifndef LS_ENGINE_CHECKPOINT_FOLDER_H
#define LS_ENGINE_CHECKPOINT_FOLDER_H

#include "base/file.h"
#include "engine/checkpoint/manifest.h"

struct ls_checkpoint_folder {
    ls_pool pool;
    const char *path;
    char *file; /* room for ls_checkpoint_folder_name() */
    size_t keep;
    int lock; /* a descriptor, or -1 */
};

typedef struct {
    const char *path, *name;
    size_t steps; /* SIZE_MAX unless it is step-N.ckpt */
} ls_listed_file;

/* What lies in a folder. The checkpoints that are named by their step come first, from the oldest. */
typedef struct {
    ls_pool pool;
    ls_listed_file *files;
    size_t count, capacity, numbered;
} ls_listing;

/* Fills a zeroed listing. Release it even if this fails. */
ls_status ls_listing_read(ls_listing *listing, const char *folder);
void ls_listing_release(ls_listing *listing);

/* On any rank. The path for that step, which lasts until the next call. */
const char *ls_checkpoint_folder_name(ls_checkpoint_folder *folder, size_t steps);

/* LS_ERR_INPUT if it has a checkpoint. */
ls_status ls_checkpoint_folder_check_empty(const ls_checkpoint_folder *folder);

/* A launch that died before its first step-N.ckpt may have left ModelCheckpoint's files. So that the next
 * knows them for its own, the lock file has the run's name until then. This takes that name, or else writes
 * `run`. */
ls_status ls_checkpoint_folder_inherit_run(const ls_checkpoint_folder *folder, char *run);

/* For a run that is at `steps`. Sets aside the checkpoints of later steps, which would pass for the newest,
 * and removes all but the `keep` newest of the rest. */
ls_status ls_checkpoint_folder_tidy(const ls_checkpoint_folder *folder, size_t steps, size_t keep);

#endif
