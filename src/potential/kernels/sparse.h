/* Sparse bilinear maps between components, channel by channel. */
#ifndef LS_POTENTIAL_KERNELS_SPARSE_H
#define LS_POTENTIAL_KERNELS_SPARSE_H

#include "potential/kernels/pointwise.h"

/* Component t of the result is the sum of a[entry.a] b[entry.b], over entries[starts[t]] to
 * entries[starts[t + 1] - 1]. */
typedef struct {
    size_t component_count;
    uint32_t *starts;
    struct ls_sparse_entry {
        uint32_t a, b;
    } * entries;
} ls_sparse_map;

/* Both set `out` to the sum of two terms, of which the second may be left out. Components are `width` apart.
 */
typedef struct {
    /* Row by row, where b has one row for all. */
    void (*apply)(ls_rows rows, size_t width, const ls_sparse_map *map, ls_view out,
                  const ls_factors terms[2]);

    /* Summed over the rows, into one. */
    void (*sum)(ls_rows rows, size_t width, const ls_sparse_map *map, ls_view out, const ls_factors terms[2]);
} ls_sparse_kernels;

LS_KERNEL_TABLE(ls_sparse_kernels)

#endif
