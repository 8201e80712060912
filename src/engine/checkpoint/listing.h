/* The names of checkpoints, and the files in their folder. */
#ifndef LS_ENGINE_CHECKPOINT_LISTING_H
#define LS_ENGINE_CHECKPOINT_LISTING_H

#include "base/memory.h"

#define LS_STEP_NAME_START "step-"
enum { LS_STEP_NAME_CAPACITY = 40 };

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

/* Writes the path of that step's checkpoint, in at most strlen(folder) + LS_STEP_NAME_CAPACITY bytes. */
void ls_step_path(char *path, const char *folder, size_t steps);

#endif
