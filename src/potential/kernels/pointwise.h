/* Work on each channel alone. `width` is a padded channel count. */
#ifndef LS_POTENTIAL_KERNELS_POINTWISE_H
#define LS_POTENTIAL_KERNELS_POINTWISE_H

#include "potential/kernels/views.h"
#include "potential/spec.h"

typedef struct {
    /* out = gain f(in), slope = gain f'(in), curve = gain f''(in), for rows of one component. */
    void (*activate)(ls_rows rows, size_t width, ls_nonlinearity f, double gain, ls_view in, ls_view out,
                     ls_view slope, ls_view curve);

    /* out = a b c, added to `out` if `accumulate`; NULL data in `c` stands for ones. A component stride of 0
     * repeats an input for every component, and makes `out` the sum over components. A row stride of 0 does
     * the same for rows, but only with `accumulate`. */
    void (*multiply)(ls_rows rows, size_t width, ls_view out, ls_view a, ls_view b, ls_view c,
                     bool accumulate);

    /* out += factor in, for rows of one component. */
    void (*add_scaled)(ls_rows rows, size_t width, ls_view out, double factor, ls_view in);

    /* sums[i] += the sum of lanes[first + i, :], for `count` rows of LS_LANES partial sums, which become
     * zero. */
    void (*drain_lanes)(void *lanes, size_t first, size_t count, double *sums);
} ls_pointwise_kernels;

LS_KERNEL_TABLE(ls_pointwise_kernels)

#endif
