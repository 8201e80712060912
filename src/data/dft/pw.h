/* The reader of the output of Quantum ESPRESSO's pw.x. */
#ifndef LS_DATA_DFT_PW_H
#define LS_DATA_DFT_PW_H

#include "data/records.h"
#include "data/xyz/lines.h"

bool ls_pw_starts(ls_span start);
ls_status ls_pw_read(ls_lines *lines, const ls_read_options *options, ls_reading *reading);

#endif
