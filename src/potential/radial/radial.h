/* A radial network: R(x), for a pair's length x in cutoffs, as a curve that starts from the Bessel basis.
 *
 * If R depends on x alone, a float32 model tabulates it each time the weights change. If the table steps
 * aside, and always in float64, frames run the network itself. */
#ifndef LS_POTENTIAL_RADIAL_RADIAL_H
#define LS_POTENTIAL_RADIAL_RADIAL_H

#include "potential/radial/bessel.h"
#include "potential/radial/table.h"
#include "potential/weights/mlp.h"

typedef enum {
    LS_ONE_TABLE,
    LS_TABLES_BY_PAIR, /* R depends on the types at its ends too: see cpu/pair_tables.h */
    LS_NO_TABLE,       /* R does not fall to zero at the cutoff */
} ls_tabulation;

/* In each routine, R is the VALUE of the output and R' its TANGENT. The loss's derivatives by them are its
 * SECOND and its ADJOINT. */
typedef struct ls_radial {
    size_t width; /* padded */
    ls_tabulation tabulation;
    bool is_directed; /* R tells the receiver's type from the sender's */

    double join; /* the x at which R'' jumps, or 0. A model's networks share it */

    ls_routine at_pairs; /* gives R and R' */
    /* Adds to a frame's terms. It runs the hidden layers again, which costs less than keeping them. */
    ls_routine through_pairs;

    /* Its first half gives R' at a table's points. With one table, its second half stands for the group's
     * pullback, from the derivatives by those. */
    ls_routine on_grid;
    size_t first_table; /* the derived tensor of the coarsest table; those of the other levels follow */
} ls_radial;

/* An MLP on the basis. Only the outputs in `used` are computed. */
typedef struct {
    const char *module;
    const ls_bessel *bessel;
    ls_mlp_spec hidden;
    size_t outputs;
    const ls_spans *used;
    bool is_e3nn;

    /* Optional: each span of outputs is multiplied by the length, x r_max, to its power. */
    const size_t *powers;
    double r_max;
} ls_radial_request;

/* Declares the network as a weight group. */
ls_status ls_radial_declare(ls_weights *weights, ls_radial_request request, ls_radial *radial);

/* Any other network takes two steps. The caller cuts all its matrices into `linear`, and sets the radial's
 * first three members. This makes them a weight group, and starts the curve with the basis. */
ls_status ls_radial_start(ls_weights *weights, const char *module, const ls_bessel *bessel, ls_linear *linear,
                          ls_radial *radial, ls_net *curve, ls_slice *basis);

/* Once the curve has all its operations: lowers it, and releases it. */
ls_status ls_radial_finish(ls_weights *weights, const ls_linear *linear, ls_net *curve, ls_radial *radial);

/* Whether a call of a curve adds its points up, into a gradient. `on_grid` has those after the others. */
static inline bool ls_sums_rows(const ls_call *call) {
    return call->kind == LS_CALL_OUTER || call->kind == LS_CALL_ROOTS;
}

static inline bool ls_radial_has_table(const ls_radial *radial, ls_dtype dtype, ls_tabulation kind) {
    return ls_tabulates(dtype) && radial->tabulation == kind;
}

/* Whether any of a model's networks has that property. */
bool ls_radials_are_directed(const ls_radial *radials, size_t count);
bool ls_radials_have_pair_tables(const ls_radial *radials, size_t count, ls_dtype dtype);

#endif
