/* The translations of a frame's periodic axes, in a short and nearly orthogonal basis. However skewed the
 * given cell is, few of the images that are tried in this basis are out of reach. */
#ifndef LS_ATOMS_LATTICE_H
#define LS_ATOMS_LATTICE_H

#include "atoms/frame.h"
#include "atoms/separation.h"
#include "base/status.h"

/* Rows from `rank` on are zero. */
typedef struct {
    int rank; /* the number of periodic axes */
    double basis[3][3];
    double steps[3][3]; /* whole numbers: basis = steps * cell */
    double dual[3][3];  /* dual[k] . x is the coordinate of x along basis[k] */
} ls_lattice;

static inline double ls_dot3(const double a[3], const double b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* LS_ERR_INPUT if the periodic cell vectors are zero or linearly dependent. */
ls_status ls_lattice_reduce(const ls_frame *frame, ls_lattice *lattice);

#endif
