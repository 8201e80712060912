/* Which file a path means. */
#ifndef LS_BASE_PATHS_H
#define LS_BASE_PATHS_H

#include <stdbool.h>

#include "base/memory.h"

/* A relative path is tried from the working directory, as nequip does, and then from the config's folder. */
ls_status ls_find_path(ls_pool *pool, const char *written, const char *config_path, const char **path);

/* Whether both paths lead to one regular file. */
bool ls_same_file(const char *a, const char *b);

#endif
