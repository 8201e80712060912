/* Fitting the tables that formulas/spline.h describes, and checking them. Each kernel takes `width` channels
 * of rows that lie `stride` apart, so that threads can share a table. */
#ifndef LS_POTENTIAL_KERNELS_FITTING_H
#define LS_POTENTIAL_KERNELS_FITTING_H

#include "potential/cpu/kernels/views.h"
#include "potential/radial/spline_grid.h"

typedef struct {
    /* Turns R' at the grid's points, in the first rows of `table`, into the table. Returns the largest |R'|.
     * `scratch` is [coefficients, LS_LANES], aligned to LS_ALIGNMENT. */
    double (*fit)(const ls_spline_grid *grid, size_t stride, size_t width, void *table, double *scratch);

    /* The reverse: from a table's gradient to that of R' at the points. */
    void (*unfit)(const ls_spline_grid *grid, size_t stride, size_t width, const void *gradient, void *out,
                  double *scratch);

    /* The largest jump in the fifth derivative at each of the intervals - 1 inner knots, in some unit. */
    void (*measure_jumps)(size_t intervals, size_t stride, size_t width, const void *table, double *jumps);

    /* max |a - b|, where `count` is a multiple of LS_LANES. */
    double (*distance)(const void *a, const void *b, size_t count);
} ls_fitting_kernels;

LS_KERNEL_TABLE(ls_fitting_kernels)

#endif
