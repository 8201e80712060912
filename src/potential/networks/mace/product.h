/* MACE's symmetric product. In each channel, component m of degree L of the result is
 *
 *     the sum over orders, paths k and terms t of   w[type, k] U[t, k] monomial[t](x).
 *
 * The sum over k is taken once a step, for the types in use. That leaves a cubic with few terms. */
#ifndef LS_POTENTIAL_MACE_PRODUCT_H
#define LS_POTENTIAL_MACE_PRODUCT_H

#include "potential/networks/mace/monomials.h"
#include "potential/program/net.h"
#include "potential/weights/weights.h"

/* What all layers share. */
typedef struct {
    ls_product_basis at[LS_DEGREES][LS_MAX_CORRELATION]; /* by degree, and by order less 1 */
} ls_product_bases;

ls_status ls_product_bases_make(ls_pool *pool, const ls_mace_spec *spec, ls_product_bases *bases);

typedef struct {
    ls_polynomial polynomial;
    ls_packed coefficients;
    ls_keying key;
} ls_mace_product;

/* Declares the contractions under MODULE as a weight group. The result has the degrees up to `l_max`. */
ls_status ls_mace_product_declare(ls_weights *weights, const char *module, const ls_mace_spec *spec,
                                  const ls_product_bases *bases, size_t l_max, ls_mace_product *product);

#endif
