/* The formats of data, one row each. A file's contents, and not its name, tell which it has. */
#ifndef LS_DATA_FORMATS_H
#define LS_DATA_FORMATS_H

#include "data/records.h"
#include "data/xyz/lines.h"

/* `start` is a file's first 32 KiB, decompressed and in UTF-8. A reader's messages name the file. */
typedef struct {
    const char *name; /* for users */
    bool (*starts)(ls_span start);

    /* A format has one of these two. */
    ls_status (*read_lines)(ls_lines *lines, const ls_read_options *options, ls_reading *reading);
    ls_format_reader read_path;

    /* Optional. Appends the path of the file that has this one's frames too, if there is one. */
    void (*find_principal)(const char *path, ls_span start, ls_text *principal);

    /* Optional, for ls_data_sources(). */
    void (*list_sources)(const char *path, ls_text *paths);
} ls_format;

/* The format of a regular file, or of a folder that is one data set, or NULL if it is not data. What cannot
 * be opened or decompressed counts as data, so that reading it names the fault.
 *
 * A file may be the companion of another, its principal, as CP2K's forces are of its positions. `principal`
 * is then set to that one's path, which has the same folder, spelt alike, and is otherwise cleared. Either
 * gives the same frames, so a set of files that has both reads only the principal. */
const ls_format *ls_format_of(const char *path, ls_text *principal);

/* Appends the paths of all the files that reading `path` opens, each ended by a NUL, or nothing if it opens
 * that file alone. */
void ls_data_sources(const char *path, ls_text *paths);

/* The ls_format_reader of every format, and of pipes. It adds no frame, and does not fail, if all the steps
 * of a run are left out: reading->facts counts those. */
ls_status ls_read_any_format(const char *path, const ls_read_options *options, ls_reading *reading);

#endif
