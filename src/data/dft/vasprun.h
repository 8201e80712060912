/* The reader of VASP's vasprun.xml. */
#ifndef LS_DATA_DFT_VASPRUN_H
#define LS_DATA_DFT_VASPRUN_H

#include "data/records.h"
#include "data/xyz/lines.h"

bool ls_vasprun_starts(ls_span start);
ls_status ls_vasprun_read(ls_lines *lines, const ls_read_options *options, ls_reading *reading);

#endif
