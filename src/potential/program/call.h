/* A call of one kernel, as data. Every pass of a network is a list of these, and so is all that is done to
 * its weights once a step. The CPU and a device run the same lists. Each sum has one order, which is
 * stated here. */
#ifndef LS_POTENTIAL_PROGRAM_CALL_H
#define LS_POTENTIAL_PROGRAM_CALL_H

#include "potential/program/shapes.h"
#include "potential/spec.h"

/* What the rows of an array or a call stand for. */
typedef enum {
    LS_ATOMS,
    LS_EDGES,  /* by receiver */
    LS_POINTS, /* the lengths at which a curve is evaluated */
    LS_FIXED,  /* a call's own count, for work on weights */
    LS_ROW_SPACES,
} ls_row_space;

/* What chooses among several sets of weights. */
typedef enum {
    LS_NO_KEY,
    LS_BY_TYPE,     /* of an atom */
    LS_BY_RECEIVER, /* the type at either end of an edge */
    LS_BY_SENDER,
    LS_BY_BOTH, /* the receiver's type times the type count, plus the sender's */
    LS_KEYS,
} ls_keying;

static inline size_t ls_key_of(ls_keying key, size_t receiver_type, size_t sender_type, size_t type_count) {
    if (key == LS_BY_BOTH) return receiver_type * type_count + sender_type;
    return key == LS_NO_KEY ? 0 : key == LS_BY_SENDER ? sender_type : receiver_type;
}

typedef enum {
    LS_NOWHERE,   /* the operand is absent */
    LS_TEMPORARY, /* one of a routine's arrays */
    LS_WORKING,   /* one of the model's arrays of working weights */
    LS_TERM,      /* a frame's gradient of a derived tensor */
    /* These three are numbered within a weight group. */
    LS_PARAMETER,
    LS_GRADIENT, /* of a parameter */
    LS_SUM,      /* of all frames' terms; a step may lack it */
} ls_storage;

/* Channel c of component m of row r, for a key, is at
 *     offset + key key_stride + r row_stride + m component_stride + c.
 * In LS_TERM and LS_SUM, the key adds to the index instead. */
typedef struct {
    size_t offset;
    uint32_t index, row_stride, component_stride, key_stride;
    ls_storage storage;
    bool is_double; /* whatever the model's precision */
    bool by_atom;   /* in a call over edges, it has one row for all that an atom receives */
} ls_operand;

/* x is `in`, and y is `out`. Every sum is a chain of fused multiply-adds, which starts from +0, or from y
 * with `accumulate`. A product with an absent factor is left out. */
typedef enum {
    LS_CALL_CLEAR, /* y0 = 0 */
    LS_CALL_ADD,   /* y0 = x0; with a `key`, the row of x0 that it chooses */

    LS_CALL_PRODUCT, /* y0 = x0 W, with the `matrix` W in x1, by rising input */

    /* The gradient y0 of a `matrix` += x0^T x1 + x2^T x3, by row, then component, then term. A frame's rows
     * are cut into chunks.h's chunks, whose chains are added in order. */
    LS_CALL_OUTER,

    LS_CALL_ACTIVATE, /* y0, y1, y2 = gain times f(x0), f'(x0), f''(x0) */
    LS_CALL_BEND,     /* y0 = x0 x1 + x2 (x3 x4) */

    /* y0 = x0 x1 + x2 x3. If y0 is `by_atom` this is summed over the atom's edges, and else if it has no
     * component stride, over the components; the terms are innermost. */
    LS_CALL_MULTIPLY,
    LS_CALL_WEIGH, /* the same, where x1 and x3 have one number in place of a component's channels */
    LS_CALL_DOTS,  /* the float64 y0[r, m] += x0[r, m, :] . x1[r, m, :], by lanes as in base/simd.h */

    LS_CALL_COMBINE,      /* y0 = a `map` with coefficients, of x0 */
    LS_CALL_SPARSE_APPLY, /* y0 = a `map` of x0 and x1, and then of x2 and x3 */
    LS_CALL_SPARSE_SUM,   /* the same, summed over an atom's edges, the even and the odd ones apart */

    /* An entry of the `cubic` has the pair P = x2[a] x2[b], with the tangent P' = x3[a] x2[b] + x2[a] x3[b].
     *     y0[output] = the sum over partners of x0[partner] (the sum of c P) + x1[partner] (the sum of c P')
     * x4 has the coefficients c. Runs with no entries are left out, and without x3 so is the second half. */
    LS_CALL_CUBIC,
    /* Their gradient y0 += (x0[output] x2[partner] + x1[output] x3[partner]) P + x1[output] x2[partner] P',
     * by row and by chunks. */
    LS_CALL_CUBIC_TERMS,

    LS_CALL_BASIS,   /* y0, y1 = the `basis` at each row's length, with the roots x0, and its slopes */
    LS_CALL_ROOTS,   /* the roots' gradient y0, by chunks, from x1 and x2, the derivatives by those two */
    LS_CALL_LOOK_UP, /* y0, y1 = each edge's row of the two-body tables, and its slope */

    /* One `pass` of a convolution, with the operands below. y0 is the message going forward, and the node in
     * reverse. The ADJOINT also adds to the edges' adjoints y1, and the SECOND to the radial network's terms.
     * An ADJOINT that is given the node's tangent serves the heat flux. It adds to each edge's power what it
     * would add to dE/dx, were the tangent the node and R the slope. */
    LS_CALL_CONVOLVE,

    /* The rest run once a step. With `keys`, a call is made for each key. It is skipped if its x0 is a sum
     * that the step lacks. */
    LS_CALL_PACK,   /* matrices y0 and their transposes y1 = `tiles` of x0, or of the parameters after it */
    LS_CALL_UNPACK, /* the reverse: tiles of y0, or of the gradients after it, from x0 */
    LS_CALL_FOLD,   /* y0[key][u, w] = the sum over v of x1[key, v] x0[u, v, w], for each of the `folds` */
    LS_CALL_UNFOLD, /* the reverse, from x3: sets the gradient y0 of x1, and adds to the gradient y1 of x2 */
    LS_CALL_MIX,    /* a cubic's coefficients y0 = the `mix` x1 of the weights x0, without the zeros of x1 */
    LS_CALL_UNMIX,  /* the reverse, from their gradient x0 */
    LS_CALL_EINSUM, /* y0 from x0 and x1 */
    LS_CALL_KINDS,
} ls_call_kind;

/* The input of a basis that has each type's radius, for a transformed length. */
enum { LS_RADII = 3 };

/* The inputs of a convolution. */
enum { LS_NODE, LS_NODE_TANGENT, LS_MESSAGE_ADJOINT, LS_MESSAGE_SECOND };

enum { LS_MOST_INPUTS = 5, LS_MOST_OUTPUTS = 3 };

typedef struct {
    ls_call_kind kind;
    ls_pass pass;
    ls_row_space space;
    ls_keying key;
    bool accumulate;
    bool exchanges;       /* a convolution's ghosts need their owners' nodes, or the reverse */
    bool fetches_tangent; /* an ADJOINT's ghosts need their owners' tangents too, before it runs */
    size_t rows, keys;    /* in LS_FIXED */
    size_t components, width;
    union {
        ls_matrix matrix;
        struct {
            ls_nonlinearity f;
            double gain;
        } activation;
        const ls_sparse_map *map;
        const ls_cubic *cubic;
        const ls_mix *mix;
        const ls_basis *basis;
        const ls_convolution_shape *convolution;
        const ls_tile_list *tiles;
        struct {
            const ls_fold *at;
            size_t count;
        } folds;
        const ls_einsum *einsum;
    };
    ls_operand out[LS_MOST_OUTPUTS], in[LS_MOST_INPUTS];
} ls_call;

enum { LS_MOST_OPERANDS = LS_MOST_OUTPUTS + LS_MOST_INPUTS };

/* The k-th of a call's outputs and then its inputs. It is as constant as the call is. */
#define LS_OPERAND_OF(call, k) ((k) < LS_MOST_OUTPUTS ? &(call)->out[k] : &(call)->in[(k)-LS_MOST_OUTPUTS])

/* A zeroed list is empty. */
typedef struct {
    ls_call *at;
    size_t count, capacity;
} ls_calls;

static inline bool ls_call_finds_powers(const ls_call *call) {
    return call->pass == LS_ADJOINT && call->in[LS_NODE_TANGENT].storage != LS_NOWHERE;
}

/* The input of a convolution whose ghosts' rows must first come from their owners, or NULL. */
static inline const ls_operand *ls_call_ghost_input(const ls_call *call) {
    if (!call->exchanges || !(ls_is_forward(call->pass) || call->fetches_tangent)) return NULL;
    return &call->in[call->pass == LS_VALUE ? LS_NODE : LS_NODE_TANGENT];
}

/* The list lives in the pool. */
ls_status ls_calls_add(ls_pool *pool, ls_calls *calls, const ls_call *call);

static inline ls_operand ls_operand_in(ls_storage storage, size_t index) {
    return (ls_operand){.storage = storage, .index = (uint32_t)index};
}

static inline ls_operand ls_operand_at(ls_operand whole, size_t offset, size_t row_stride) {
    whole.offset += offset;
    whole.row_stride = (uint32_t)row_stride;
    return whole;
}

static inline ls_operand ls_operand_by_key(ls_operand whole, size_t key_stride) {
    whole.key_stride = (uint32_t)key_stride;
    return whole;
}

static inline ls_operand ls_double_operand(ls_operand operand, bool is_double) {
    operand.is_double = is_double;
    return operand;
}

/* Zeroes `count` elements that lie end to end. */
static inline ls_call ls_clearing(ls_operand array, size_t count) {
    return (ls_call){LS_CALL_CLEAR,   .space = LS_FIXED, .rows = 1,
                     .components = 1, .width = count,    .out = {array}};
}

/* The calls of some passes of a network, and the shapes of their arrays. */
typedef struct {
    ls_row_space space;
    size_t width;
} ls_array_shape;

/* A routine's first arrays are its caller's: the output in each pass, and then the edges' harmonics in
 * each. The harmonics' ADJOINT is float64. The first harmonic is constant, so in every pass but the VALUE
 * its place stands for the length in cutoffs. */
enum { LS_OUTPUT = 0, LS_HARMONICS = LS_PASSES, LS_GIVEN_ARRAYS = 2 * LS_PASSES };

typedef struct {
    ls_calls calls;
    size_t second_half; /* the first call that only a gradient needs */
    const ls_array_shape *arrays;
    size_t array_count;
    bool convolves; /* if not, an atom's energy follows from its own edges alone */
} ls_routine;

#endif
