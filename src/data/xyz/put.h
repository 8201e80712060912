/* The pieces of an extended XYZ frame, written so that ASE reads them and every number reads back exactly. */
#ifndef LS_DATA_XYZ_PUT_H
#define LS_DATA_XYZ_PUT_H

#include "base/text.h"
#include "data/sample.h"
#include "data/xyz/header.h"

static inline void ls_put(ls_text *out, const char *string) {
    ls_text_append(out, string, strlen(string));
}

static inline void ls_put_span(ls_text *out, ls_span span) {
    ls_text_append(out, span.at, ls_span_length(span));
}

/* These start with a space. */
void ls_xyz_put_numbers(ls_text *out, const double *values, size_t count);
void ls_xyz_put_field(ls_text *out, const char *name, const double *values, size_t count);
void ls_xyz_put_text(ls_text *out, const char *name, ls_span text);
void ls_xyz_put_entry(ls_text *out, char type, ls_span word); /* of a column */

/* A field of the input, under that name. */
void ls_xyz_put_copy(ls_text *out, ls_span name, const ls_xyz_item *field);

/* The Lattice, if the frame or its input has one, and pbc. */
void ls_xyz_put_cell(ls_text *out, const ls_frame *frame, const ls_xyz_header *input);

/* Whether an item of the input is one of those that give the frame's atoms, cell and layout. */
bool ls_xyz_is_geometry(const ls_xyz_header *input, const ls_xyz_item *item);

/* source_file and source_frame, and whether an item of the input is one of those. */
void ls_xyz_put_source(ls_text *out, const ls_sample *sample);
bool ls_xyz_is_source(const ls_xyz_item *item);

#endif
