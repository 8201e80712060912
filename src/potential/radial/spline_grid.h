/* The grids of kernels/spline.h. */
#ifndef LS_POTENTIAL_RADIAL_SPLINE_GRID_H
#define LS_POTENTIAL_RADIAL_SPLINE_GRID_H

#include "potential/kernels/spline.h"

/* At least four intervals. */
ls_status ls_spline_grid_create(ls_pool *pool, size_t intervals, ls_spline_grid *grid);

/* The x that lies `position` intervals from 0. */
double ls_spline_length(size_t intervals, double position);

#endif
