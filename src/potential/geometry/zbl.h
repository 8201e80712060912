/* A model's constants for the screened nuclear repulsion of formulas/pair.h. */
#ifndef LS_POTENTIAL_GEOMETRY_ZBL_H
#define LS_POTENTIAL_GEOMETRY_ZBL_H

#include "potential/spec.h"

typedef struct {
    double half_coulomb; /* each edge of a pair takes half */
    double polynomial_cutoff_p;
    double charges[LS_MAX_TYPES], screenings[LS_MAX_TYPES];
} ls_zbl;

void ls_zbl_init(ls_zbl *zbl, const ls_model_spec *spec);

#endif
