/* The plain tables that say where a call's numbers lie. Both executors read them.
 *
 * A row is an atom, an edge or a point of a curve. It holds components (the m of an irrep), and each of those
 * holds channels, padded with zeros to a multiple of LS_LANES. Offsets and strides count elements. */
#ifndef LS_POTENTIAL_PROGRAM_SHAPES_H
#define LS_POTENTIAL_PROGRAM_SHAPES_H

#include "base/formula.h"
#include "base/isa.h"
#include "base/memory.h"

/* For a quantity q, the energy E and the loss L:
 *   VALUE    q
 *   ADJOINT  dE/dq, which gives the forces
 *   TANGENT  the change of q along v, where v is dL/d(dE/d(pair vectors))
 *   SECOND   dL/dq: the reverse pass over values and tangents, in which ADJOINT is dL/d(TANGENT) */
typedef enum { LS_VALUE, LS_ADJOINT, LS_TANGENT, LS_SECOND, LS_PASSES } ls_pass;

LS_FORMULA bool ls_is_forward(ls_pass pass) {
    return pass == LS_VALUE || pass == LS_TANGENT;
}

LS_FORMULA size_t ls_padded(size_t channels) {
    return ls_round_up(channels, LS_LANES);
}

/* A matrix inside an array of working weights. Both sizes are padded in memory, and the columns are stored in
 * panels of LS_LANES, so that a product streams through them. */
typedef struct {
    size_t inputs, outputs, offset;
} ls_matrix;

LS_FORMULA size_t ls_matrix_index(ls_matrix matrix, size_t input, size_t output) {
    return matrix.offset + (output / LS_LANES * ls_padded(matrix.inputs) + input) * LS_LANES +
           output % LS_LANES;
}

LS_FORMULA ls_matrix ls_matrix_transposed(ls_matrix matrix) {
    const ls_matrix transposed = {matrix.outputs, matrix.inputs, matrix.offset};
    return transposed;
}

/* A rectangle of a parameter, and its place in a working matrix. */
typedef struct {
    size_t parameter; /* within the group */
    size_t offset, stride, rows, columns;
    double scale;
    ls_matrix matrix;
    size_t row, column; /* multiples of LS_LANES */
    size_t step;        /* from one column to the next in the parameter; 0 repeats one */
} ls_tile;

typedef struct ls_tile_list {
    ls_tile tile;
    struct ls_tile_list *next;
} ls_tile_list;

/* A block W[inputs, embedding, outputs] of a self-connection. Folded for a type, it is F[inputs, outputs]. */
typedef struct {
    size_t inputs, embedding, outputs;
    size_t offset;        /* of W */
    size_t folded_offset; /* of F */
} ls_fold;

/* Component m of a result is a sum over entries[starts[m]] to entries[starts[m + 1] - 1]. An entry stands for
 * a[entry.a] b[entry.b], or where there is no b, for its coefficient times a[entry.a]. */
typedef struct {
    size_t component_count;
    uint32_t *starts;
    struct ls_sparse_entry {
        uint32_t a, b;
    } * entries;
    double *coefficients; /* by entry */
} ls_sparse_map;

/* One term of a cubic:  out[output] += coefficient[term] u[partner] x[a] x[b].  One past the last of the
 * variables x stands for the number 1. */
typedef struct {
    uint32_t term;
    unsigned char output, partner, a, b;
} ls_cubic_entry;

typedef struct {
    size_t outputs, partners, variables, terms;
    uint32_t *starts;        /* [outputs partners + 1]: of the run of entries for each of those pairs */
    ls_cubic_entry *entries; /* by output, partner and term */
} ls_cubic;

/* A cubic has a coefficient for each term and channel, in panels of LS_LANES channels. */
LS_FORMULA size_t ls_term_index(size_t terms, size_t term, size_t channel) {
    return (channel / LS_LANES * terms + term) * LS_LANES + channel % LS_LANES;
}

/* A constant matrix [terms, paths] that takes weights [paths, channels] to the coefficients of a cubic with
 * `all_terms`, from its `first` on. */
typedef struct {
    size_t terms, paths, channels, first, all_terms;
} ls_mix;

/* out[i, j, k] = scale times the sum over s of a[i, j, k, s] b[i, j, k, s], in float64. */
enum { LS_EINSUM_AXES = 4 };

typedef struct {
    size_t counts[LS_EINSUM_AXES];
    size_t out[LS_EINSUM_AXES], a[LS_EINSUM_AXES], b[LS_EINSUM_AXES]; /* strides */
    double scale;
} ls_einsum;

/* Functions of a length in cutoffs, which formulas/basis.h defines: bumps if they have a span, Bessel
 * functions if they have roots, and else `count` copies of one power of the length. */
typedef struct {
    size_t count;
    size_t bump_span;
    double polynomial_cutoff_p, factor;
    double xplor_start; /* if set, this envelope takes the polynomial's place. With neither, there is none */
    double power;
    double root_unit; /* a root is its tensor's entry times this */

    /* If `a` is set, the Bessel functions are of a transformed length, which needs the atoms' radii. */
    struct {
        double a, q, p, r_max;
    } agnesi;
} ls_basis;

/* One tensor-product path of a convolution. */
typedef struct {
    size_t l1, l2, l3;
    size_t width; /* padded channels, and the stride of the node's components */
    size_t node_offset, message_offset, message_component_stride, radial_offset;
} ls_path_shape;

/* Over the edges e from j to i, and for each path:
 *     message[i, k, c] = the sum of R[pair(e), c] A[e, k, a] node[j, a, c]
 * irreps.h defines A. Paths from one irrep of the node follow each other. */
typedef struct {
    const ls_path_shape *paths;
    size_t path_count;
    size_t radial; /* which of the model's radial networks gives R */
} ls_convolution_shape;

#endif
