/* The radial basis, of a length x in cutoffs:  f[n](x) = factor envelope(x) sin(pi root[n] x) / (pi x) */
#ifndef LS_POTENTIAL_RADIAL_BESSEL_H
#define LS_POTENTIAL_RADIAL_BESSEL_H

#include "potential/operations.h"

typedef struct {
    double value, slope;
} ls_sloped;

/* The polynomial of power p that falls from 1 to 0 on [0, 1], and ends with no slope or curvature. */
ls_sloped ls_envelope(double p, double x);

typedef struct {
    size_t count;
    double polynomial_cutoff_p, factor;
    bool trainable;
    ls_model_tensor roots;
} ls_bessel;

/* Declares the roots, which start as 1, 2, 3, ... */
ls_status ls_bessel_declare(ls_weights *weights, const char *module, const ls_model_spec *spec, double factor,
                            ls_bessel *bessel);

/* Row i of `basis` gets f(x[i]) as its VALUE, and f'(x[i]) as its TANGENT. */
void ls_bessel_evaluate(const ls_bessel *bessel, const double *roots, ls_dtype dtype, const double *x,
                        size_t count, const ls_quantity *basis);

/* Adds to the roots' gradient, from the basis's SECOND and ADJOINT. */
void ls_bessel_add_gradient(const ls_bessel *bessel, const double *roots, ls_dtype dtype, const double *x,
                            size_t count, const ls_quantity *basis, double *gradient);

#endif
