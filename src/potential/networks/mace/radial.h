/* MACE's radial networks, which give a convolution's weights and, in some blocks, an edge's share of the
 * density. */
#ifndef LS_POTENTIAL_MACE_RADIAL_H
#define LS_POTENTIAL_MACE_RADIAL_H

#include "potential/radial/radial.h"

/* What all layers share. It lives as long as the model. */
typedef struct {
    ls_bessel bessel;
    ls_basis envelope; /* a panel of it, if the Bessel functions go without */
} ls_mace_basis;

ls_status ls_mace_basis_declare(ls_weights *weights, const ls_model_spec *spec, ls_mace_basis *basis);

/* Declares one layer's as a weight group. Its columns are the `used` ones of the convolution's `outputs`. A
 * block with a density has one more panel, all of whose columns are tanh(g^2) for the density network's g. */
ls_status ls_mace_radial_declare(ls_weights *weights, const ls_model_spec *spec, const ls_mace_basis *basis,
                                 size_t layer, size_t outputs, const ls_spans *used, ls_radial *radial);

#endif
