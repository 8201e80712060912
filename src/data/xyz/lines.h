/* The lines of a text file, whatever its compression, its line ends, and whether it is UTF-8 or UTF-16. */
#ifndef LS_DATA_XYZ_LINES_H
#define LS_DATA_XYZ_LINES_H

#include <iconv.h>

#include "base/text.h"
#include "data/span.h"
#include "data/xyz/gunzip.h"

enum { LS_MAX_LINE_BYTES = 16 << 20 };

typedef struct {
    size_t number;   /* of the line last asked for, from 1 */
    bool is_unended; /* that line ran into the end of the file */

    const char *path;
    size_t file_bytes; /* 0 for a pipe */
    ls_gunzip file;
    struct archive *archive;
    ls_text text; /* decoded; the lines before `next` have been handed out */
    size_t next;
    bool at_end;
    char line_end;

    iconv_t decoder;   /* from UTF-16, or NULL for UTF-8 */
    char undecoded[4]; /* the start of a character that the last block ended in */
    size_t undecoded_bytes;
} ls_lines;

/* Close it after a failure too. */
ls_status ls_lines_open(ls_lines *lines, const char *path);
void ls_lines_close(ls_lines *lines);

/* The first block of the text, until a line is asked for. */
ls_span ls_lines_start(const ls_lines *lines);

/* Whether they are a regular file's own bytes. */
bool ls_lines_are_plain(const ls_lines *lines);

/* For a binary file, in place of lines. The block lasts until the next call, and is empty at the end. */
ls_status ls_lines_next_block(ls_lines *lines, ls_span *block);

/* The line lasts until the next call. After the last one, line->at is NULL. */
ls_status ls_lines_next(ls_lines *lines, ls_span *line);

#endif
