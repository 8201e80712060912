#include "potential/geometry/zbl.h"

#include "base/elementary.h"

/* With LAMMPS's digits. */
static const double screening_length = 0.46850, screening_power = 0.23;
static const double coulomb[] = {[LS_ZBL_METAL] = 14.399645, [LS_ZBL_REAL] = 332.06371};

void ls_zbl_init(ls_zbl *zbl, const ls_model_spec *spec) {
    zbl->half_coulomb = 0.5 * coulomb[spec->zbl.units];
    zbl->polynomial_cutoff_p = spec->zbl.polynomial_cutoff_p;
    for (size_t type = 0; type < spec->type_count; type++) {
        zbl->charges[type] = spec->zbl.atomic_numbers[type];
        zbl->screenings[type] = ls_pow(zbl->charges[type], screening_power) / screening_length;
    }
}
