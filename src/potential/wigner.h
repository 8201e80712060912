/* Wigner's 3j symbols in e3nn's real basis, where the polar axis is y. */
#ifndef LS_POTENTIAL_WIGNER_H
#define LS_POTENTIAL_WIGNER_H

#include "potential/irreps.h"

/* What cancellation leaves of a coefficient that is zero; true ones are above 1e-3. */
#define LS_ROUNDING_RESIDUE 1e-12

typedef struct {
    double at[LS_MAX_COMPONENTS][LS_MAX_COMPONENTS][LS_MAX_COMPONENTS]; /* [m1][m2][m3] */
} ls_wigner;

/* Of unit Frobenius norm. Entries that vanish are exactly zero. */
ls_wigner ls_wigner_3j(int l1, int l2, int l3);

/* The same for any degrees, as symbol[2 l1 + 1, 2 l2 + 1, 2 l3 + 1]. */
void ls_wigner_fill(int l1, int l2, int l3, double *symbol);

#endif
