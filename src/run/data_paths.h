/* The paths of data in a config. One may be a file, a folder or a glob, or have one of those on each line. */
#ifndef LS_RUN_DATA_PATHS_H
#define LS_RUN_DATA_PATHS_H

#include "base/memory.h"

/* Finds each line of the path as ls_find_path() does. A glob is taken from the first place where it
 * matches something. */
ls_status ls_find_data(ls_pool *pool, const char *written, const char *config_path, const char **path);

/* What ls_find_data() has found, in a form that holds from any working directory. */
ls_status ls_pin_data(ls_pool *pool, const char *found, const char **pinned);

#endif
