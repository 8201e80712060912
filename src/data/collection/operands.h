/* A shell turns a glob into many words before a command sees it. */
#ifndef LS_DATA_COLLECTION_OPERANDS_H
#define LS_DATA_COLLECTION_OPERANDS_H

#include "base/memory.h"

enum { LS_MOST_SEPARATE_SETS = 20 };

/* Replaces paths[*count] by one path with a line for each, sorted, if they look like a glob's: there are more
 * than that many, or only some are data, or one folder gives a program's output in two formats.
 * What is new lives in the pool. */
ls_status ls_collect_operands(ls_pool *pool, const char *const **paths, size_t *count);

/* For a command that takes one data set. Operands that are no glob's are joined too, in their own order. */
ls_status ls_join_operands(ls_pool *pool, const char *const *paths, size_t count, const char **path);

#endif
