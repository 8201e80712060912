/* The grids that tables are fitted on. formulas/spline.h describes the tables. */
#ifndef LS_POTENTIAL_RADIAL_SPLINE_GRID_H
#define LS_POTENTIAL_RADIAL_SPLINE_GRID_H

#include "base/memory.h"
#include "lockstep/dtype.h"
#include "potential/formulas/spline.h"

typedef struct {
    size_t intervals;
    double *points;                   /* [coefficients]: where R' is sampled */
    double *stretches;                /* [coefficients]: dx/du there */
    ls_band_row *solves[2][2];        /* [transposed][rising, then falling] */
    double across[LS_SPLINE_SUPPORT]; /* R at an interval's left end = right end + across . d */
} ls_spline_grid;

/* At least four intervals. */
ls_status ls_spline_grid_create(ls_pool *pool, size_t intervals, ls_spline_grid *grid);

/* The x that lies `position` intervals from 0. */
double ls_spline_length(size_t intervals, double position);

#endif
