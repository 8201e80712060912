/* Telling the runs that release 0.1.0 began, which go on with their data read as it read them. */
#ifndef LS_RUN_FOLDER_RELEASE_H
#define LS_RUN_FOLDER_RELEASE_H

#include "run/state.h"

/* Local. Whether the run's folder at `path` has a checkpoint of such a run. */
bool ls_folder_began_in_0_1(const char *path);

/* Collective, once the run has its folder. Whether it would go on from such a checkpoint. */
ls_status ls_run_began_in_0_1(const ls_run *run, bool *found);

#endif
