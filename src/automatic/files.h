/* The data of a run with no config, and where the frames of each go. */
#ifndef LS_AUTOMATIC_FILES_H
#define LS_AUTOMATIC_FILES_H

#include "base/memory.h"
#include "plan/plan.h"

/* These never change, with the data or with the release, so that no frame ever moves to another set. */
enum { LS_SPLIT_SEED = 1, LS_HELD_OUT_PERCENT = 5 /* for validation, and again for the test */ };

typedef struct {
    const char *const *at;
    size_t count;
} ls_named_paths;

typedef struct {
    ls_named_paths split;                 /* the operands */
    ls_named_paths whole[LS_STAGE_COUNT]; /* those of --train-only, --val and --test */
} ls_named_data;

/* A file, or a collection of them. */
typedef struct {
    const char *path;
    bool is_split;
    int percent[LS_STAGE_COUNT];
    size_t frames[LS_STAGE_COUNT]; /* that it has given */
} ls_data_file;

/* Those that are split come first, and give no frames to a stage that has files of its own. The list lives
 * in the pool. LS_ERR_INPUT for a pipe, or a file that is named twice. */
ls_status ls_list_data_files(const ls_named_data *named, ls_pool *pool, ls_data_file **files, size_t *count);

/* What a run is called after: NAME, for NAME.xyz.gz, or for the files of a folder NAME. NULL if out of
 * memory. */
const char *ls_name_of_data(const char *path, ls_pool *pool);

#endif
