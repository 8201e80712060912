/* Writing text that is compressed as its file's name says. */
#ifndef LS_DATA_XYZ_COMPRESS_H
#define LS_DATA_XYZ_COMPRESS_H

#include <stdbool.h>
#include <stdio.h>

#include "base/status.h"

/* Whether it ends in .gz, .bz2, .xz or .zst. */
bool ls_names_compression(const char *path);

/* Opens a stream that compresses into `target`, for such a path. fclose() ends the compressed data, and
 * leaves `target` open. */
ls_status ls_compress_into(FILE *target, const char *path, FILE **stream);

#endif
