/* The convolution, one tensor-product path and one atom at a time:
 *     message[i, k, c] = the sum over edges e from j to i of radial[pair(e), c] sum_a A[e, k, a] node[j, a,
 * c] irreps.h defines A. Forward passes visit a receiver's edges and reverse passes a sender's, so that no
 * two atoms write to one row. */
#ifndef LS_POTENTIAL_KERNELS_PATHS_H
#define LS_POTENTIAL_KERNELS_PATHS_H

#include "potential/irreps.h"
#include "potential/kernels/views.h"

/* An edge, seen from one of its ends. */
typedef struct {
    int32_t other, pair, edge;
} ls_link;

/* What the paths of one layer share. */
typedef struct {
    void *node[LS_PASSES];    /* [atoms, node_stride] */
    void *message[LS_PASSES]; /* [atoms, message_stride] */
    void *slots[LS_PASSES];   /* [edges, slot_stride], VALUE and TANGENT */
    /* [pairs, radial_stride]. VALUE is R(x), for the pair's length x in cutoffs, and TANGENT is R'(x).
     * SECOND and ADJOINT are the loss's derivatives by those two. */
    void *radial[LS_PASSES];
    const void *length_tangent; /* [pairs], of x */
    size_t node_stride, message_stride, slot_stride, radial_stride;
    /* [an atom's links, harmonic_count, LS_LANES]: partial sums of dE/dY. Y[0] is constant, so its place
     * holds those of dE/dx. */
    void *lanes;
    size_t harmonic_count;
} ls_convolution;

typedef struct ls_path ls_path;

/* VALUE and TANGENT set the atom's message. ADJOINT adds to its node and to the lanes; SECOND adds to its
 * node and to the radial SECOND and ADJOINT. */
typedef void (*ls_path_kernel)(const ls_convolution *layer, const ls_path *path, size_t atom,
                               const ls_link *links, size_t link_count);

struct ls_path {
    const ls_path_kernel *kernels; /* by pass */
    size_t l1, l2, l3;
    size_t width; /* padded channels, and the stride of the node's components */
    size_t node_offset, message_offset, message_component_stride, slot_offset, radial_offset;
};

/* Paths come in three builds with the same arithmetic, and so the same bits. Two are unrolled, for the paths
 * whose degrees are all at most LS_LOW_DEGREE and for the rest. They are slow to compile, so each may be
 * empty; the third loops over a coupling's entries, and serves any path. */
#define LS_LOW_DEGREE 2

typedef struct {
    ls_path_kernel kernels[LS_DEGREES][LS_DEGREES][LS_DEGREES][LS_PASSES];
} ls_low_paths, ls_high_paths;

typedef struct {
    ls_path_kernel kernels[LS_PASSES];
} ls_looped_paths;

LS_KERNEL_TABLE(ls_low_paths)
LS_KERNEL_TABLE(ls_high_paths)
LS_KERNEL_TABLE(ls_looped_paths)

static inline const ls_path_kernel *ls_path_kernels_for(ls_isa isa, ls_dtype dtype, size_t l1, size_t l2,
                                                        size_t l3) {
    const ls_path_kernel *low = ls_low_paths_for(isa, dtype)->kernels[l1][l2][l3];
    const ls_path_kernel *high = ls_high_paths_for(isa, dtype)->kernels[l1][l2][l3];
    if (low[LS_VALUE]) return low;
    return high[LS_VALUE] ? high : ls_looped_paths_for(isa, dtype)->kernels;
}

#endif
