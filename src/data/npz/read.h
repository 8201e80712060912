/* The reader of NumPy's npz files, whose frames all have one size. */
#ifndef LS_DATA_NPZ_READ_H
#define LS_DATA_NPZ_READ_H

#include "data/records.h"

/* Whether `path` is a regular file that starts as a zip archive does. */
bool ls_is_npz(const char *path);

/* Whether such a file has NumPy arrays, or is too damaged to tell. */
bool ls_npz_may_hold_frames(const char *path);

ls_status ls_npz_read(const char *path, const ls_read_options *options, ls_reading *reading);

#endif
