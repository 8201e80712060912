/* The screened nuclear repulsion of Ziegler, Biersack and Littmark, brought to zero by the envelope. */
#ifndef LS_POTENTIAL_ZBL_H
#define LS_POTENTIAL_ZBL_H

#include "potential/graph.h"
#include "potential/radial/bessel.h"

typedef struct {
    const ls_pointwise_kernels *kernels; /* float64 */
    double half_coulomb;                 /* each edge of a pair takes half */
    double polynomial_cutoff_p;
    double charges[LS_MAX_TYPES], screenings[LS_MAX_TYPES];
} ls_zbl;

void ls_zbl_init(ls_zbl *zbl, const ls_model_spec *spec, ls_isa isa);

/* For `count` pairs from `first`, at most LS_PAIR_BLOCK: the energy of one edge, and its derivative by the
 * length. */
void ls_zbl_edges(const ls_zbl *zbl, const ls_graph *graph, size_t first, size_t count, ls_sloped *energies);

#endif
