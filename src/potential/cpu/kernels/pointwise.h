/* Work on each channel alone. `width` is a padded channel count. */
#ifndef LS_POTENTIAL_KERNELS_POINTWISE_H
#define LS_POTENTIAL_KERNELS_POINTWISE_H

#include "potential/cpu/kernels/views.h"
#include "potential/spec.h"

/* A term of a sum of products. One with NULL data in either factor is left out. */
typedef struct {
    ls_view a, b;
} ls_factors;

/* Rows are never listed here. */
typedef struct {
    /* out = gain f(in), slope = gain f'(in), curve = gain f''(in), for rows of one component. `curve` may
     * have NULL data. */
    void (*activate)(ls_rows rows, size_t width, ls_nonlinearity f, double gain, ls_view in, ls_view out,
                     ls_view slope, ls_view curve);

    /* out = first.a first.b + second.a second.b third, for rows of one component. */
    void (*bend)(ls_rows rows, size_t width, ls_view out, ls_factors first, ls_factors second, ls_view third);

    /* out = the sum of both terms' a b, added to `out` if `accumulate`. A row or component stride of 0
     * repeats a factor along that axis. In `out`, one such stride makes it the sum along that axis. */
    void (*multiply)(ls_rows rows, size_t width, ls_view out, const ls_factors terms[2], bool accumulate);

    /* The same, where each b has one number in place of a component's channels. */
    void (*weigh)(ls_rows rows, size_t width, ls_view out, const ls_factors terms[2], bool accumulate);

    /* sums[r * stride + m] += a[r, m, :] . b[r, m, :] */
    void (*add_dots)(ls_rows rows, size_t width, ls_factors term, double *sums, size_t stride);

    /* out += in, for rows of one component. */
    void (*add)(ls_rows rows, size_t width, ls_view out, ls_view in);

    /* sums[places[n], i] += the sum of lanes[n, i, :], for n below `count` and i below `row_count`. The lanes
     * become zero. */
    void (*drain_lanes)(void *lanes, size_t count, size_t row_count, const int32_t *places, double *sums);

    /* x = exp(x), for a multiple of LS_LANES numbers. */
    void (*exponentiate)(void *x, size_t count);
} ls_pointwise_kernels;

LS_KERNEL_TABLE(ls_pointwise_kernels)

#endif
