/* Fitting and reading the tables that formulas/spline.h describes. */
#ifndef LS_POTENTIAL_KERNELS_SPLINE_H
#define LS_POTENTIAL_KERNELS_SPLINE_H

#include "potential/cpu/kernels/views.h"
#include "potential/radial/spline_grid.h"

typedef struct {
    /* Turns R' at the grid's points, in the first rows of `table`, into the table.
     * `scratch` is [coefficients, LS_LANES], aligned to LS_ALIGNMENT. */
    void (*fit)(const ls_spline_grid *grid, size_t width, void *table, double *scratch);

    /* The reverse: from a table's gradient to that of R' at the points. */
    void (*unfit)(const ls_spline_grid *grid, size_t width, const void *gradient, void *out, double *scratch);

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

    /* The largest jump in the fifth derivative at each of the intervals - 1 inner knots, in some unit. */
    void (*measure_jumps)(size_t intervals, size_t width, const void *table, double *jumps);

    /* max |a - b|, where NULL stands for zeros in `b`. `count` is a multiple of LS_LANES. */
    double (*distance)(const void *a, const void *b, size_t count);
} ls_spline_kernels;

LS_KERNEL_TABLE(ls_spline_kernels)

#endif
