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

/* Sets `name` to previous_NAME, or if `input` has that, to previous2_NAME and so on, and returns it. */
const char *ls_xyz_previous_name(const ls_xyz_header *input, ls_span plain, ls_text *name);

/* How a writer copies the fields and columns of its input that it does not write afresh. */
typedef struct {
    const ls_xyz_header *input;
    void *writer;
    bool (*is_copied)(const void *writer, const ls_xyz_item *item);
    ls_span (*output_name)(void *writer, ls_span name);
} ls_xyz_copier;

/* These append to Properties, to the line of keys, and to an atom's row. Values that Properties does not name
 * are kept as the column `unnamed`, and a line of free text as the field `comment`. */
void ls_xyz_copy_properties(ls_text *out, const ls_xyz_copier *copier, ls_span first_row);
void ls_xyz_copy_fields(ls_text *out, const ls_xyz_copier *copier);
void ls_xyz_copy_row(ls_text *out, const ls_xyz_copier *copier, ls_span row);

/* The Lattice, if the frame or its input has one, and pbc. */
void ls_xyz_put_cell(ls_text *out, const ls_frame *frame, const ls_xyz_header *input);

/* Whether an item of the input is one of those that give the frame's atoms, cell and layout. */
bool ls_xyz_is_geometry(const ls_xyz_header *input, const ls_xyz_item *item);

/* source_file and source_frame, and whether an item of the input is one of those. */
void ls_xyz_put_source(ls_text *out, const ls_sample *sample);
bool ls_xyz_is_source(const ls_xyz_item *item);

#endif
