/* Finding the files that a folder, a glob or a list stands for. */
#ifndef LS_DATA_COLLECTION_LIST_H
#define LS_DATA_COLLECTION_LIST_H

#include "data/collection/files.h"

enum { LS_MOST_LISTED_FILES = 5000000 }; /* data or not */

/* Whether the path stands for several files. It does if it is a folder that no format claims, or if it
 * names no file and is a glob or has several lines. Each line is a file, a folder or a glob. */
bool ls_names_collection(const char *path);

/* Whether the path names no file, and has wildcards. */
bool ls_is_glob(const char *path);

/* LS_ERR_INPUT if there are no data. Hidden files are not looked at. Release it after a failure too. */
ls_status ls_collection_list(const char *path, ls_collection *collection);

/* Lists only the inputs, and only for a file or a folder whose reader opens other files too, as that of
 * CP2K's positions does. What this process writes is then as private as they are. Release the collection
 * after a failure too. */
ls_status ls_collection_of_sources(const char *path, ls_collection *collection);

/* Whether a glob matches anything. */
bool ls_glob_matches(const char *pattern);

/* For qsort(). It compares bytes, except that numbers go by value, so that 9 comes before 10. No locale
 * changes the order. */
int ls_compare_paths(const void *a, const void *b);

#endif
