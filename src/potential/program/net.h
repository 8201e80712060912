/* A network as a list of operations on arrays. It names no pass, thread or device: lower.h turns it into
 * calls.
 *
 * An operation writes to a slice that its caller has made. The first to write there sets it, and later ones
 * add. Building cannot fail: a failure is kept, and lowering reports it. */
#ifndef LS_POTENTIAL_PROGRAM_NET_H
#define LS_POTENTIAL_PROGRAM_NET_H

#include "potential/program/call.h"

/* Some columns of a quantity's rows. */
typedef struct {
    size_t quantity, offset, component_stride;
} ls_slice;

static inline ls_slice ls_part(ls_slice whole, size_t offset, size_t component_stride) {
    return (ls_slice){whole.quantity, whole.offset + offset, component_stride};
}

/* A set of working matrices, or one for each key. */
typedef struct {
    ls_operand weights, transposed, term;
} ls_packed;

/* Channel by channel, a sparse matrix whose entries are an atom's `slots`, applied to each of its edges. The
 * three maps list the same entries, sorted by what they sum into. */
typedef struct {
    ls_sparse_map to_out, to_in, to_slots;
} ls_contraction;

/* A sparse matrix of constants between components, and its transpose. */
typedef struct {
    ls_sparse_map forward, reverse;
} ls_combination;

/* Channel by channel, polynomials of an atom's components, of degree 3 at most. `forward` has each term once,
 * with one of its factors as the partner. `reverse` has its derivative by each factor, with the output as the
 * partner. */
typedef struct {
    ls_cubic forward, reverse;
} ls_polynomial;

typedef enum {
    LS_OP_BY_TYPE,
    LS_OP_BASIS,
    LS_OP_LOOK_UP,
    LS_OP_ADD,
    LS_OP_LINEAR,
    LS_OP_ACTIVATION,
    LS_OP_MULTIPLY,
    LS_OP_SCALE,
    LS_OP_HARMONICS,
    LS_OP_COMBINE,
    LS_OP_CONTRACT,
    LS_OP_POLYNOMIAL,
    LS_OP_CONVOLVE,
    LS_OP_KINDS,
} ls_op_kind;

typedef struct {
    ls_op_kind kind;
    ls_slice in, other, out;
    size_t kept; /* a quantity that keeps slopes from one pass for the others */
    size_t components, width;

    ls_keying key;
    ls_packed weights;
    ls_operand radii;
    ls_matrix matrix;
    ls_nonlinearity f;
    double gain;
    const void *shape; /* the table that its builder takes */
} ls_op;

/* It has a TANGENT and an ADJOINT if it depends on positions, and a SECOND if it depends on weights. */
typedef struct {
    ls_array_shape shape;
    bool on_positions, on_weights;
} ls_net_quantity;

typedef struct {
    ls_status status;
    ls_op *ops;
    ls_net_quantity *quantities;
    size_t op_count, op_capacity, quantity_count, quantity_capacity;
} ls_net;

/* Starts a network that gives each atom an energy, in channel 0 of the output, from edges with harmonics up
 * to l_max. Or starts a curve: `width` functions of one length, whose TANGENT is their slope. */
ls_net ls_net_of_atoms(size_t l_max);
ls_net ls_net_of_lengths(size_t width);
void ls_net_release(ls_net *net);

static inline ls_slice ls_net_output(void) {
    return (ls_slice){.quantity = LS_OUTPUT / LS_PASSES};
}

/* A new quantity. `width` is padded, unless it is 1. */
ls_slice ls_net_rows(ls_net *net, ls_row_space space, size_t width);

/* The same, with the rows of another. */
ls_slice ls_net_like(ls_net *net, ls_slice other, size_t width);

/* Each atom's row of a constant table [types, width]. */
ls_slice ls_net_by_type(ls_net *net, ls_operand table, size_t width);

/* On a curve, the row for the type at one `end` of each point. With LS_NO_KEY, the first row. */
ls_slice ls_net_by_end(ls_net *net, ls_keying end, ls_operand table, size_t width);

/* The basis at each edge's or point's length. `roots.term` is absent unless they are trained. */
ls_slice ls_net_basis(ls_net *net, ls_row_space space, const ls_basis *basis, ls_packed roots);

/* The same on a curve, for a basis that needs each type's radius. Those are float64. */
ls_slice ls_net_transformed_basis(ls_net *net, const ls_basis *basis, ls_packed roots, ls_operand radii);

/* Each edge's row of the two-body tables. No gradient goes through it. */
ls_slice ls_net_look_up(ls_net *net, size_t width);

/* out = in */
void ls_net_add(ls_net *net, ls_slice in, size_t width, ls_slice out);

/* out[m] = in[m] W for each of the components m, where `key` chooses the set that W is in. */
void ls_net_linear(ls_net *net, ls_slice in, size_t components, ls_packed weights, ls_matrix matrix,
                   ls_keying key, ls_slice out);

/* out = gain f(in). Nothing later may read that part of `in`, or write that of `out`. */
void ls_net_activation(ls_net *net, ls_slice in, size_t width, ls_nonlinearity f, double gain, ls_slice out);

/* out[m] = in[m] factor, channel by channel */
void ls_net_multiply(ls_net *net, ls_slice in, size_t components, size_t width, ls_slice factor,
                     ls_slice out);

/* In the next two, edges may write to the rows of atoms. An atom then gets the sum over its received
 * edges. */

/* out = in scale, where `scale` is one constant for each atom */
void ls_net_scale(ls_net *net, ls_slice in, size_t width, ls_slice scale, ls_slice out);

/* out[m] = in Y[l, m], for each edge */
void ls_net_harmonics(ls_net *net, ls_slice in, size_t l, size_t width, ls_slice out);

/* These four make their result. Their reverse passes cannot add, so nothing later in the list may read `in`,
 * `slots` or `node`. */
ls_slice ls_net_combine(ls_net *net, ls_slice in, size_t width, const ls_combination *combination);
ls_slice ls_net_contract(ls_net *net, ls_slice in, size_t width, ls_slice slots, const ls_contraction *maps);
ls_slice ls_net_polynomial(ls_net *net, ls_slice in, size_t width, const ls_polynomial *polynomial,
                           ls_packed coefficients, ls_keying key);
ls_slice ls_net_convolve(ls_net *net, ls_slice node, const ls_convolution_shape *shape, size_t message_width);

#endif
