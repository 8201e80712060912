/* The reader of VASP's OUTCAR. */
#ifndef LS_DATA_DFT_OUTCAR_H
#define LS_DATA_DFT_OUTCAR_H

#include "data/records.h"
#include "data/xyz/lines.h"

bool ls_outcar_starts(ls_span start);
ls_status ls_outcar_read(ls_lines *lines, const ls_read_options *options, ls_reading *reading);

#endif
