/* The second line of an extended XYZ frame: its key=value fields, and the columns that Properties lists. */
#ifndef LS_DATA_XYZ_HEADER_H
#define LS_DATA_XYZ_HEADER_H

#include "base/status.h"
#include "data/span.h"

enum { LS_MAX_XYZ_FIELDS = 4096, LS_MAX_XYZ_ROW_WORDS = 65536 };

/* A field, or a column of the atoms' rows. */
typedef struct {
    ls_span name;
    ls_span value; /* a field's, without its outer quotes or brackets; `at` is NULL for a bare key */
    char opening;  /* the quote or bracket that was around it, or 0 */
    char type;     /* a column's: S, R, I or L; 0 for a field */
    size_t width;  /* a column's words in each row */
} ls_xyz_item;

typedef struct {
    ls_xyz_item *items;
    size_t count, capacity;
} ls_xyz_items;

/* Zero it before the first use. It points into the line, and keeps its memory from one line to the next. */
typedef struct {
    ls_xyz_items fields, columns; /* without Properties, the columns are species and pos */
    ls_span comment;              /* the whole line, if that is free text */
    size_t row_words;
    const ls_xyz_item *lattice, *pbc, *properties;    /* fields, or NULL */
    const ls_xyz_item *species, *numbers, *positions; /* columns; one of the first two may be NULL */
} ls_xyz_header;

ls_status ls_xyz_header_parse(ls_xyz_header *header, ls_span line);
void ls_xyz_header_release(ls_xyz_header *header);

bool ls_xyz_has(const ls_xyz_items *list, const char *name);

/* Takes the next entry off a list in any style of brackets and commas. It is empty if there is none. */
ls_span ls_xyz_take_entry(ls_span *list);

/* Reads a field that holds `count` numbers, or `fewer`, into values[count]. */
ls_status ls_xyz_numbers(const ls_xyz_item *field, size_t count, size_t fewer, double *values, size_t *found);

#endif
