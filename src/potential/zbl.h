/* The screened nuclear repulsion of Ziegler, Biersack and Littmark, brought to zero by the envelope. */
#ifndef LS_POTENTIAL_ZBL_H
#define LS_POTENTIAL_ZBL_H

#include "potential/bessel.h"
#include "potential/graph.h"

typedef struct {
    double half_coulomb; /* each edge of a pair takes half */
    double polynomial_cutoff_p;
    double charges[LS_MAX_TYPES], screenings[LS_MAX_TYPES];
} ls_zbl;

void ls_zbl_init(ls_zbl *zbl, const ls_model_spec *spec);

/* The energy of one edge of the pair, and its derivative by the length. */
ls_sloped ls_zbl_edge(const ls_zbl *zbl, const ls_graph *graph, size_t pair);

#endif
