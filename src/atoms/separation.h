/* The vector between two atoms. A device compiles this text too. */
#ifndef LS_ATOMS_SEPARATION_H
#define LS_ATOMS_SEPARATION_H

#include <stdbool.h>

#include "base/formula.h"

/* Points closer than this are on one spot. */
#define LS_MIN_DISTANCE 1e-4

/* vector = to - from + shift * cell, over the periodic rows of cell[3, 3] */
LS_FORMULA void ls_find_separation(const double *from, const double *to, const int32_t *shift,
                                   const double *cell, const bool *periodic, double *vector) {
    double x = to[0] - from[0], y = to[1] - from[1], z = to[2] - from[2];
    for (size_t k = 0; k < 3; k++) {
        if (!periodic[k]) continue;
        x += shift[k] * cell[3 * k];
        y += shift[k] * cell[3 * k + 1];
        z += shift[k] * cell[3 * k + 2];
    }

    vector[0] = x;
    vector[1] = y;
    vector[2] = z;
}

#endif
