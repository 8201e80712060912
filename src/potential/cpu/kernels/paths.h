/* The convolution, one tensor-product path and one atom at a time. Forward passes visit a receiver's edges
 * and reverse passes a sender's, so that no two atoms write to one row. */
#ifndef LS_POTENTIAL_KERNELS_PATHS_H
#define LS_POTENTIAL_KERNELS_PATHS_H

#include "potential/cpu/kernels/views.h"
#include "potential/irreps.h"

/* Where the rows of one of an atom's edges start. */
typedef struct {
    size_t other; /* the sender's node going forward, and the receiver's message in reverse */
    size_t slots;
    size_t radial; /* its VALUE and TANGENT */
    size_t result; /* in the lanes, or in the radial SECOND and ADJOINT */
} ls_edge_offsets;

/* What the paths of one layer share. */
typedef struct {
    void *node[LS_PASSES];    /* [atoms, node_stride] */
    void *message[LS_PASSES]; /* [atoms, message_stride] */
    size_t node_stride, message_stride;
    void *slots[LS_PASSES]; /* VALUE and TANGENT. The first TANGENT is that of x, the length in cutoffs. */
    /* VALUE is R(x), and TANGENT is R'(x). SECOND and ADJOINT are the loss's derivatives by those two. */
    void *radial[LS_PASSES];
    /* [harmonics, LS_LANES] for each edge: partial sums of dE/dY. Y[0] is constant, so its place holds those
     * of dE/dx. */
    void *lanes;
} ls_convolution;

typedef struct ls_path ls_path;

/* VALUE and TANGENT set the atom's message. ADJOINT adds to its node and to the lanes; SECOND adds to its
 * node, and sets the radial SECOND and ADJOINT. */
typedef void (*ls_path_kernel)(const ls_convolution *layer, const ls_path *path, size_t atom,
                               const ls_edge_offsets *offsets, size_t edge_count);

struct ls_path {
    const ls_path_kernel *kernels; /* by pass */
    ls_path_shape shape;
    size_t slot_offset;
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
