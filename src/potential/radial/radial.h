/* A radial network: R(x), for a pair's length x in cutoffs, as an MLP on the Bessel basis.
 *
 * R depends on x alone, so a float32 model tabulates it each time the weights change. If the table steps
 * aside, and always in float64, frames run the network itself. */
#ifndef LS_POTENTIAL_RADIAL_RADIAL_H
#define LS_POTENTIAL_RADIAL_RADIAL_H

#include "potential/radial/bessel.h"
#include "potential/weights/mlp.h"

/* In each routine, R is the VALUE of the output and R' its TANGENT. The loss's derivatives by them are its
 * SECOND and its ADJOINT. */
typedef struct ls_radial {
    size_t group;
    size_t width; /* padded */

    ls_routine at_pairs;      /* gives R and R' */
    ls_routine through_pairs; /* adds to a frame's terms. To run the hidden layers again costs less than to
                                 keep them */

    /* Its first half gives R' at a table's points. Its second half stands for the group's pullback, from the
     * derivatives by those. */
    ls_routine on_grid;
    size_t first_table; /* the derived tensor of the coarsest table; those of the other levels follow */
} ls_radial;

/* Declares the network as a weight group. Only the outputs in `used` are computed. */
ls_status ls_radial_declare(ls_weights *weights, const char *module, const ls_bessel *bessel,
                            ls_mlp_spec hidden, size_t outputs, const ls_spans *used, ls_radial *radial);

#endif
