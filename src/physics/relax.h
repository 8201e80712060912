/* Downhill to the nearest minimum of the energy, by limited-memory BFGS. */
#ifndef LS_PHYSICS_RELAX_H
#define LS_PHYSICS_RELAX_H

#include "physics/lab.h"

typedef struct {
    const ls_extent *extent; /* within which the cell may strain; NULL holds the cell */
    double tolerance;        /* of each force in eV/Å, and of dE/dstrain in eV an atom */
    size_t most_evaluations; /* at least 1 */
} ls_relaxing;

typedef enum {
    LS_RELAX_CONVERGED,
    LS_RELAX_UNFINISHED,
    LS_RELAX_RAN_AWAY, /* the cell halved or doubled */
    LS_RELAX_UNSOUND,  /* lab->last says how */
} ls_relax_outcome;

/* Moves the structure, and leaves its measurement in lab->last. */
ls_status ls_relax(ls_lab *lab, ls_structure *structure, ls_relaxing how, ls_relax_outcome *outcome);

double ls_largest_force(const ls_lab *lab, const ls_frame *frame);

#endif
