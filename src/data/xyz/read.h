/* The extended XYZ reader. */
#ifndef LS_DATA_XYZ_READ_H
#define LS_DATA_XYZ_READ_H

#include "data/records.h"

ls_status ls_xyz_read(const char *path, const ls_read_options *options, ls_reading *reading);

#endif
