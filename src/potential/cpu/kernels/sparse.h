/* Sparse bilinear maps between components, channel by channel. */
#ifndef LS_POTENTIAL_KERNELS_SPARSE_H
#define LS_POTENTIAL_KERNELS_SPARSE_H

#include "potential/cpu/kernels/pointwise.h"

/* Components are `width` apart. The first two set `out` to the sum of two terms, of which the second may be
 * left out. */
typedef struct {
    /* Row by row, where b has one row for all. */
    void (*apply)(ls_rows rows, size_t width, const ls_sparse_map *map, ls_view out,
                  const ls_factors terms[2]);

    /* Summed over the rows, into one. */
    void (*sum)(ls_rows rows, size_t width, const ls_sparse_map *map, ls_view out, const ls_factors terms[2]);

    /* Row by row, for a map with coefficients. */
    void (*combine)(ls_rows rows, size_t width, const ls_sparse_map *map, ls_view out, ls_view in);
} ls_sparse_kernels;

LS_KERNEL_TABLE(ls_sparse_kernels)

#endif
