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

/* Removes an empty folder that lies within the run's and that this launch has not listed, and returns
 * whether it did. A kill between making a folder and listing it leaves such a stray. */
bool ls_outputs_drop_stray(const ls_outputs *outputs, const char *path);

/* Lists the path, whose folder must exist. */
ls_status ls_outputs_add(ls_outputs *outputs, const char *path);

/* Writes the list into the run's folder, or removes the file if the list is empty. */
ls_status ls_outputs_write(const ls_outputs *outputs);

void ls_outputs_release(ls_outputs *outputs);

/* LS_ERR_INPUT unless files can be made in that folder, once it is there. Changes nothing. */
ls_status ls_check_writable(const char *folder);

#endif
