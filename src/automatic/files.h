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

/* Lists the files in the pool. Those that are split come first, and give no frames to a stage that has
 * files of its own. A pipe, or a file that is named twice, is LS_ERR_INPUT. */
ls_status ls_list_data_files(const ls_named_data *named, ls_pool *pool, ls_data_file **files, size_t *count);

/* The name that a run takes from its data. It is NAME for NAME.xyz.gz, and for the files of a folder NAME.
 * It is NULL if memory runs out. */
const char *ls_name_of_data(const char *path, ls_pool *pool);

#endif
