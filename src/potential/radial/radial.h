/* A radial network: R(x), for a pair's length x in cutoffs, as an MLP on the Bessel basis.
 *
 * R depends on x alone, so a float32 model tabulates it each time the weights change. If the table steps
 * aside, and always in float64, frames run the network itself. pairs.h has what they do with either. */
#ifndef LS_POTENTIAL_RADIAL_RADIAL_H
#define LS_POTENTIAL_RADIAL_RADIAL_H

#include "potential/mlp.h"
#include "potential/radial/bessel.h"
#include "potential/radial/table.h"

/* What the radial networks of one model share. */
typedef struct {
    ls_bessel bessel;
    ls_mlp_spec hidden;
    ls_table_grids grids;
} ls_radial_family;

/* The network's arrays. R is the VALUE of its output, and R' the TANGENT. */
typedef struct {
    ls_quantity basis;
    ls_mlp_tape hidden;
} ls_radial_tape;

/* A network's derived tensors, from that of its working matrices on. */
enum { LS_RADIAL_NETWORK, LS_RADIAL_ROOTS, LS_RADIAL_TABLES };

typedef struct {
    const ls_radial_family *family;
    const ls_kernels *kernels;
    ls_mlp mlp;
    double *roots; /* as last prepared */

    ls_table table; /* its width is that of the outputs, in any case */
    struct ls_tabulation *tabulation;
} ls_radial;

/* Declares the network as a weight group. Only the outputs in `used` are computed. */
ls_status ls_radial_create(ls_weights *weights, const ls_radial_family *family, const char *module,
                           size_t outputs, const ls_spans *used, ls_radial **out);

/* The intervals of the table in use, or 0 if there is none. */
static inline size_t ls_radial_intervals(const ls_radial *radial) {
    return ls_table_intervals(&radial->table);
}

void ls_radial_tape_lay_out(ls_radial_tape *tape, ls_scratch *scratch, const ls_radial *radial, size_t rows);

/* Sets those of R and R' that `out` has arrays for, at x[count]. */
void ls_radial_forward(const ls_radial *radial, const ls_radial_tape *tape, const double *x, size_t count,
                       ls_quantity out);

/* After that, adds to the gradients from the loss's derivatives by R in the SECOND of `out`, and by R' in its
 * ADJOINT. */
void ls_radial_reverse(const ls_radial *radial, const ls_radial_tape *tape, const double *x, size_t count,
                       ls_quantity out, void *network_gradient, double *root_gradient);

#endif
