/* The extended XYZ reader. */
#ifndef LS_DATA_XYZ_READ_H
#define LS_DATA_XYZ_READ_H

#include "data/records.h"
#include "data/xyz/lines.h"

/* Whether it has a count, a line of any text, and an atom's row. */
bool ls_xyz_starts(ls_span start);

ls_status ls_xyz_read(ls_lines *lines, const ls_read_options *options, ls_reading *reading);

#endif
