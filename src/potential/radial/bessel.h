/* The Bessel basis as part of a model. formulas/basis.h has its functions. */
#ifndef LS_POTENTIAL_RADIAL_BESSEL_H
#define LS_POTENTIAL_RADIAL_BESSEL_H

#include "potential/weights/weights.h"

typedef struct {
    ls_basis basis;
    bool trainable;
    ls_model_tensor roots;
    ls_operand radii; /* of the types, if the length is transformed */
} ls_bessel;

/* Declares the roots, which start as 1, 2, 3, ... */
ls_status ls_bessel_declare(ls_weights *weights, const char *module, const ls_model_spec *spec, double factor,
                            ls_bessel *bessel);

#endif
