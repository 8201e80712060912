/* The basis of MACE's symmetric product.
 *
 * A channel's variables x are the (l_max + 1)^2 components of one irrep of each degree. A path k couples
 * `order` of them to degree L:   the sum of U[m, a, b, c, k] x[a] x[b] x[c].
 * The factors commute, so all that counts of U is the sum over each monomial's orderings. Symmetry leaves few
 * of those sums, which are called terms. We keep U as [terms, paths]. */
#ifndef LS_POTENTIAL_MACE_MONOMIALS_H
#define LS_POTENTIAL_MACE_MONOMIALS_H

#include "base/memory.h"
#include "base/safetensors.h"
#include "potential/irreps.h"
#include "potential/spec.h"

typedef struct {
    unsigned char m;
    unsigned char factors[LS_MAX_CORRELATION]; /* the first `order` count, and they do not fall */
} ls_monomial;

typedef struct {
    size_t term_count, path_count;
    ls_monomial *terms;
    double *coefficients; /* [terms, paths] */
} ls_product_basis;

/* MACE's paths in MACE's order, or if `reduced`, only those that are independent of the ones before. The
 * terms are the same either way. The result lives in the pool. */
ls_status ls_product_basis_make(ls_pool *pool, size_t l_max, size_t degree, size_t order, bool reduced,
                                ls_product_basis *basis);

/* From a U as MACE stores it, in any basis, to ours. It sets all of *out but the name, and gives LS_ERR_INPUT
 * for a tensor of another shape or symmetry. */
ls_status ls_mace_symmetrise(size_t l_max, size_t degree, size_t order, const ls_named_array *dense,
                             ls_pool *pool, ls_named_array *out);

/* The reverse, to a float64 tensor that has each term at the place of its rising factors. */
ls_status ls_mace_spread(size_t l_max, size_t degree, size_t order, const ls_named_array *ours, ls_pool *pool,
                         ls_named_array *dense);

#endif
