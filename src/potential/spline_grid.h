/* The grids and stencils of kernels/spline.h. */
#ifndef LS_POTENTIAL_SPLINE_GRID_H
#define LS_POTENTIAL_SPLINE_GRID_H

#include "potential/kernels/spline.h"

/* At least four intervals. */
ls_status ls_spline_grid_create(ls_pool *pool, size_t intervals, ls_spline_grid *grid);

/* For x in [0, 1]. */
ls_stencil ls_stencil_at(size_t intervals, double x);

#endif
