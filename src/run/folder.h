/* The folder of a run. Only the first rank touches it. */
#ifndef LS_RUN_FOLDER_H
#define LS_RUN_FOLDER_H

#include "config/tree.h"

/* In the order in which they are removed: what says that a run finished goes first. */
typedef enum { LS_FILE_SUMMARY, LS_FILE_MODEL, LS_FILE_METRICS, LS_FILE_CONFIG, LS_FILE_COUNT } ls_run_file;

typedef struct {
    const char *path, *files[LS_FILE_COUNT];
    bool is_open;
    int descriptor; /* holds the lock */
} ls_folder;

/* Only makes the paths, in `pool`. */
ls_status ls_folder_name(ls_pool *pool, const char *path, ls_folder *folder);

/* LS_ERR_INPUT if a run there would overwrite work. With `fresh`, an earlier run's files may go, but never
 * a config of the user's own, or `init_path`, which may be NULL. Changes nothing. */
ls_status ls_folder_check(const ls_folder *folder, bool fresh, const char *init_path);

/* Creates and locks the folder, checks it again, clears the earlier run and writes the config. */
ls_status ls_folder_claim(ls_folder *folder, bool fresh, const char *init_path, const ls_node *config);

void ls_folder_release(ls_folder *folder);

/* Whether both paths lead to one regular file. */
bool ls_same_file(const char *a, const char *b);

#endif
