/* A frame's stress. It stands alone, so that the kernels of a loss need none of the geometry. */
#ifndef LS_POTENTIAL_FORMULAS_STRESS_H
#define LS_POTENTIAL_FORMULAS_STRESS_H

#include "base/formula.h"

/* The virial and the stress of a frame, [3, 3], from dE/dstrain. With no volume the stress is NaN. */
LS_FORMULA void ls_find_stress(const double *by_strain, double volume, double *virial, double *stress) {
    for (int k = 0; k < 9; k++) {
        const double symmetric = 0.5 * (by_strain[k] + by_strain[k % 3 * 3 + k / 3]);
        virial[k] = -symmetric;
        stress[k] = volume > 0 ? symmetric / volume : (double)NAN;
    }
}

#endif
