/* The folder of a run. Only the first rank touches it. */
#ifndef LS_RUN_FOLDER_FOLDER_H
#define LS_RUN_FOLDER_FOLDER_H

#include "base/paths.h"
#include "config/tree.h"

typedef enum {
    LS_FILE_SUMMARY,
    LS_FILE_MODEL,
    LS_FILE_METRICS,
    LS_FILE_CONFIG,
    LS_FILE_OUTPUTS,
    LS_FILE_REPORT,
    LS_FILE_COUNT
} ls_run_file;

/* The first line of our config.yaml. It tells a run's folder from one that only has files of the same
 * names. */
#define LS_CONFIG_HEADING "# The resolved config of a Lockstep run.\n"

/* The start of our report.html. A user's own page of that name is never touched, and stops no run. */
#define LS_REPORT_HEADING "<!DOCTYPE html>\n<!-- A report of Lockstep's, which may replace it. -->\n"

typedef struct {
    const char *path, *checkpoints, *files[LS_FILE_COUNT];
    bool is_open;
    int descriptor; /* holds the lock */
} ls_folder;

/* Only makes the paths, in `pool`. */
ls_status ls_folder_name(ls_pool *pool, const char *path, ls_folder *folder);

/* If *path is a folder, it becomes the path of the model in it, in `pool`. */
ls_status ls_find_model(ls_pool *pool, const char **path);

bool ls_folder_is_ours(const ls_folder *folder);
bool ls_is_report(const char *path);

/* LS_ERR_INPUT if the folder is not a run's, and has a file that a run would overwrite. */
ls_status ls_folder_check(const ls_folder *folder);

/* Creates the folder if need be, and keeps other runs out until it is released or the process ends.
 * Meanwhile no draft can be opened unless ls_folder_check_held() agrees. */
ls_status ls_folder_lock(ls_folder *folder);
void ls_folder_release(ls_folder *folder);

/* LS_ERR_IO if the path of a locked folder has come to lead to another, or to none. */
ls_status ls_folder_check_held(const ls_folder *folder);

/* Removes the drafts that killed launches have left. */
void ls_folder_remove_drafts(const ls_folder *folder);

/* The file may be missing. */
ls_status ls_folder_remove(const ls_folder *folder, ls_run_file file);

/* Whether both exist, and `path` is `folder` or lies somewhere below it. */
bool ls_is_within(const char *path, const char *folder);

#endif
