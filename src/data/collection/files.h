/* Files that together are one data set, which the manual calls a pool. */
#ifndef LS_DATA_COLLECTION_FILES_H
#define LS_DATA_COLLECTION_FILES_H

#include <stdbool.h>
#include <sys/stat.h>

#include "base/memory.h"

typedef struct {
    const char **at;
    size_t count, capacity;
} ls_paths;

/* A zeroed one is empty. */
typedef struct ls_collection {
    ls_pool pool;
    const char *name; /* for messages */
    ls_paths files;   /* to read, in an order that follows from their names alone */
    ls_paths inputs;  /* the regular files that reading those opens */
    ls_paths others;  /* which are not data */
    ls_paths empty;   /* which are named like data */
    size_t shared;    /* the length of the folder that all the paths of `files` start with */
} ls_collection;

void ls_collection_release(ls_collection *collection);

/* Says which files were passed over. */
void ls_collection_announce(const ls_collection *collection);

/* A file's path from the folder that all share, which is the same however that folder was spelt. */
const char *ls_collection_short_name(const ls_collection *collection, size_t file);

/* Fills `info` as stat() would for one file that had all their bytes, and that changed whenever any of
 * them did. */
bool ls_collection_stat(const ls_collection *collection, struct stat *info);

#endif
