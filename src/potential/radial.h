/* A radial network: R(x), for a pair's length x in cutoffs, as an MLP on the Bessel basis.
 *
 * R depends on x alone, so a float32 model tabulates it each time the weights change. It takes the coarsest
 * table whose R' meets the tolerance at the midpoint of every interval, and runs the network itself if none
 * does. The choice follows from the weights alone. Float64 models always run the network. */
#ifndef LS_POTENTIAL_RADIAL_H
#define LS_POTENTIAL_RADIAL_H

#include "potential/bessel.h"
#include "potential/mlp.h"

enum { LS_TABLE_LEVELS = 4, LS_COARSEST_TABLE = 128 }; /* intervals; each level doubles them */

/* Of the largest |R'|. */
#define LS_TABLE_TOLERANCE 4e-6

/* What the radial networks of one model share. */
typedef struct {
    ls_bessel bessel;
    ls_mlp_spec hidden;
    size_t level_count; /* 0 for a model that does not tabulate */
    ls_spline_grid grids[LS_TABLE_LEVELS];
    double *midpoints[LS_TABLE_LEVELS];
    ls_stencil *midpoint_stencils[LS_TABLE_LEVELS];
} ls_radial_family;

/* Completes a family whose basis and hidden layers are set. */
ls_status ls_radial_family_finish(ls_weights *weights, ls_radial_family *family);

typedef struct ls_radial ls_radial;

/* Declares the network as a weight group. Only the outputs in `used` are computed. */
ls_status ls_radial_create(ls_weights *weights, const ls_radial_family *family, const char *module,
                           size_t outputs, const ls_spans *used, ls_radial **out);

/* The intervals of the table in use, or 0 if there is none. */
size_t ls_radial_intervals(const ls_radial *radial);

/* One thread's arrays, for all the networks of a family. */
typedef struct {
    ls_quantity basis;
    ls_mlp_tape tape;
    const double *lengths;
    size_t count;
    ls_stencil *stencils;
    size_t stencil_intervals; /* of the table that the stencils are for */
} ls_radial_work;

/* For lengths[count], which need not be set yet. */
void ls_radial_lay_out(ls_radial_work *work, const ls_layout *layout, const ls_radial_family *family,
                       const double *lengths, size_t count);

/* Sets R as the VALUE of `out`, and R' as its TANGENT, with one row for each length. */
void ls_radial_evaluate(const ls_radial *radial, ls_radial_work *work, const ls_quantity *out);

/* Adds to the gradients, from the loss's derivatives by R in the SECOND of `out`, and by R' in its ADJOINT.
 */
void ls_radial_add_gradient(const ls_radial *radial, ls_radial_work *work, const ls_quantity *out,
                            ls_gradients *gradients);

#endif
