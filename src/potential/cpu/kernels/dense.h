/* Matrix products. Each sum runs in rising order of its index, whatever the tiling. */
#ifndef LS_POTENTIAL_KERNELS_DENSE_H
#define LS_POTENTIAL_KERNELS_DENSE_H

#include "potential/cpu/kernels/views.h"

typedef struct {
    /* out[r, m, :] = in[r, m, :] W, added to `out` if `accumulate`. NULL data in `in` stands for zeros. */
    void (*product)(ls_rows rows, ls_view out, ls_view in, const void *weights, ls_matrix matrix,
                    bool accumulate);

    /* G += one chain over r, then m, then both terms t, of in[t][r, m, :]^T out[t][r, m, :].
     * A term with NULL data is left out. */
    void (*add_outer)(ls_rows rows, void *gradient, ls_matrix matrix, const ls_view in[2],
                      const ls_view out[2]);
} ls_dense_kernels;

LS_KERNEL_TABLE(ls_dense_kernels)

#endif
