/* A model's constants for the screened nuclear repulsion of formulas/pair.h. */
#ifndef LS_POTENTIAL_GEOMETRY_ZBL_H
#define LS_POTENTIAL_GEOMETRY_ZBL_H

#include "potential/formulas/pair.h"
#include "potential/spec.h"

typedef struct {
    ls_zbl_form form;
    ls_zbl_atom atoms[LS_MAX_TYPES]; /* by type */
} ls_zbl;

void ls_zbl_init(ls_zbl *zbl, const ls_model_spec *spec);

#endif
