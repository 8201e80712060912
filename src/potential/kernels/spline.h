/* Tables of functions R(x) on [0, 1] with R(1) = 0, in a coordinate u(x) that spline_basis.h defines. dR/du
 * is a quintic B-spline on equal intervals, and R is its integral: forces stay the exact derivative of the
 * energy, and nothing is lost to cancellation. A table is [ls_spline_rows(), width]: the B-spline's
 * coefficients, then R at each interval's right end. Its gradient is that of the coefficients alone. */
#ifndef LS_POTENTIAL_KERNELS_SPLINE_H
#define LS_POTENTIAL_KERNELS_SPLINE_H

#include "potential/kernels/views.h"

enum {
    LS_SPLINE_SUPPORT = 6, /* coefficients that one interval depends on */
    LS_SPLINE_BAND = 4,    /* of the collocation matrix, on each side of the diagonal */
};

static inline size_t ls_spline_coefficients(size_t intervals) {
    return intervals + LS_SPLINE_SUPPORT - 1;
}

static inline size_t ls_spline_rows(size_t intervals) {
    return ls_spline_coefficients(intervals) + intervals;
}

/* At one x, with d the coefficients from `interval` on:  R' = slope . d,  R = right end + value . d */
typedef struct {
    uint32_t interval;
    float value[LS_SPLINE_SUPPORT], slope[LS_SPLINE_SUPPORT];
} ls_stencil;

/* Row p of a triangular solve: y[p] = at[0] y[p] + the sum over q of at[q] y[the row solved q rows earlier].
 */
typedef struct {
    double at[LS_SPLINE_BAND + 1];
} ls_band_row;

typedef struct {
    size_t intervals;
    double *points;                   /* [coefficients]: where R' is sampled */
    double *stretches;                /* [coefficients]: dx/du there */
    ls_band_row *solves[2][2];        /* [transposed][rising, then falling] */
    double across[LS_SPLINE_SUPPORT]; /* R at an interval's left end = right end + across . d */
} ls_spline_grid;

typedef struct {
    /* Turns R' at the grid's points, in the first rows of `table`, into the table.
     * `scratch` is [coefficients, LS_LANES], aligned to LS_ALIGNMENT. */
    void (*fit)(const ls_spline_grid *grid, size_t width, void *table, double *scratch);

    /* The reverse: from a table's gradient to that of R' at the points. */
    void (*unfit)(const ls_spline_grid *grid, size_t width, const void *gradient, void *out, double *scratch);

    /* The stencil of each x[count] in [0, 1]. */
    void (*locate)(size_t intervals, const double *x, size_t count, ls_stencil *stencils);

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
