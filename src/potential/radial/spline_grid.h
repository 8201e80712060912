/* The grids that tables are fitted on. formulas/spline.h describes the tables. */
#ifndef LS_POTENTIAL_RADIAL_SPLINE_GRID_H
#define LS_POTENTIAL_RADIAL_SPLINE_GRID_H

#include "potential/formulas/spline.h"

typedef struct {
    size_t intervals, gap;
    double join;
    double *points;                   /* [coefficients]: where R' is sampled */
    double *dx_du;                    /* [coefficients]: dx/du there */
    ls_band_row *solves[2][2];        /* [transposed][rising, then falling] */
    double across[LS_SPLINE_SUPPORT]; /* R at an interval's left end = right end + across . d */
} ls_spline_grid;

/* What a grid needs for each of its points: those, dx/du, the solves, and the matrix that they come
 * from. */
enum { LS_GRID_NUMBERS = 2 + 4 * (LS_SPLINE_BAND + 1) + 2 * LS_SPLINE_BAND + 1 };

/* Each piece needs four intervals. It lives in `memory`, which is zeros. */
void ls_spline_grid_make(size_t intervals, double join, double *memory, ls_spline_grid *grid);

/* The x that lies `position` intervals from 0. */
double ls_spline_length(const ls_spline_grid *grid, double position);

#endif
