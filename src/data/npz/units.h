/* The units that an npz file states in arrays of one word, such as sGDML's e_unit and r_unit. */
#ifndef LS_DATA_NPZ_UNITS_H
#define LS_DATA_NPZ_UNITS_H

#include "data/convert.h"

/* Sets the sizes of those, and of the user's. `names` are the arrays', each ended by a NUL. */
ls_status ls_npz_units(const char *path, const ls_text *names, const ls_read_options *options,
                       ls_unit_sizes *sizes, ls_reading *reading);

#endif
