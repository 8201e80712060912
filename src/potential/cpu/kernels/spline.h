/* Reading the tables that formulas/spline.h describes. */
#ifndef LS_POTENTIAL_KERNELS_SPLINE_H
#define LS_POTENTIAL_KERNELS_SPLINE_H

#include "potential/cpu/kernels/views.h"
#include "potential/radial/spline_grid.h"

typedef struct {
    /* The stencil of each x[count] in [0, 1]. */
    void (*locate)(size_t intervals, double join, const double *x, size_t count, ls_stencil *stencils);

    /* R and, unless `slopes` is NULL, R' at stencils[n] for each n of `rows`, as [rows.count, width]. */
    void (*interpolate)(size_t intervals, size_t width, const void *table, const ls_stencil *stencils,
                        ls_rows rows, void *values, void *slopes);

    /* The reverse: adds to the gradients of the coefficients and of the right ends, [intervals, width]. */
    void (*scatter)(size_t width, void *gradient, void *ends, const ls_stencil *stencils, ls_rows rows,
                    const void *values, const void *slopes);

    /* Adds what the right ends' gradient means for the coefficients', and spoils the first. */
    void (*fold_ends)(const ls_spline_grid *grid, size_t width, void *gradient, void *ends);
} ls_spline_kernels;

LS_KERNEL_TABLE(ls_spline_kernels)

#endif
