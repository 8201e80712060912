/* The text dumps of LAMMPS, in the styles atom and custom. They give structures and never labels, since their
 * forces are those of the potential that ran. */
#ifndef LS_DATA_LAMMPS_DUMP_H
#define LS_DATA_LAMMPS_DUMP_H

#include "data/records.h"
#include "data/xyz/lines.h"

bool ls_dump_starts(ls_span start);

/* Atoms are sorted by id, and the box starts at the origin. A last frame that is cut off is left out. */
ls_status ls_dump_read(ls_lines *lines, const ls_read_options *options, ls_reading *reading);

#endif
