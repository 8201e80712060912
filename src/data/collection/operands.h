/* A shell turns a glob into many words before a command sees it. */
#ifndef LS_DATA_COLLECTION_OPERANDS_H
#define LS_DATA_COLLECTION_OPERANDS_H

#include "base/memory.h"

enum { LS_MOST_SEPARATE_SETS = 20 };

/* Replaces paths[*count] by one path that has a line for each, sorted, if they look as if they came from a
 * glob. They do if there are more than LS_MOST_SEPARATE_SETS, if only some are data, or if one folder
 * gives a program's output in two formats. The new path lives in the pool. */
ls_status ls_collect_operands(ls_pool *pool, const char *const **paths, size_t *count);

/* Makes one path of the operands of a command that takes one data set. Operands that do not look like a
 * glob's keep their order. */
ls_status ls_join_operands(ls_pool *pool, const char *const *paths, size_t count, const char **path);

#endif
