/* What a run writes besides the fixed files of its folder: the loggers' folders and the predictions.
 * The folder keeps a list, so that a later launch knows which of the things that it finds are its own. */
#ifndef LS_RUN_FOLDER_OUTPUTS_H
#define LS_RUN_FOLDER_OUTPUTS_H

#include "base/text.h"
#include "run/folder/folder.h"

/* Start it zeroed. Paths within the run's folder are listed relative to it, so the folder may move. */
typedef struct {
    const ls_folder *folder;
    char *earlier; /* the list that was found, or NULL */
    ls_text now;
} ls_outputs;

/* With `fresh`, nothing counts as the run's own. */
ls_status ls_outputs_read(ls_outputs *outputs, const ls_folder *folder, bool fresh);

/* Whether an earlier launch listed this path, which exists, and this launch has not yet. */
bool ls_outputs_has(const ls_outputs *outputs, const char *path);

/* Removes an empty folder within the run's that this launch has not listed: a kill came between its making
 * and its listing. Says whether it did. */
bool ls_outputs_drop_stray(const ls_outputs *outputs, const char *path);

/* The path's folder must exist. */
ls_status ls_outputs_add(ls_outputs *outputs, const char *path);

/* An empty list has no file. */
ls_status ls_outputs_write(const ls_outputs *outputs);

void ls_outputs_release(ls_outputs *outputs);

/* LS_ERR_INPUT unless files can be made in that folder, once it is there. Changes nothing. */
ls_status ls_check_writable(const char *folder);

#endif
