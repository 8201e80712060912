/* The extended XYZ reader. */
#ifndef LS_DATA_XYZ_READ_H
#define LS_DATA_XYZ_READ_H

#include "data/dataset.h"

/* Fills a data set that has only its path. */
ls_status ls_xyz_read(ls_dataset *dataset, const ls_read_options *options);

#endif
