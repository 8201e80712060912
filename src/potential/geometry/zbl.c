#include "potential/geometry/zbl.h"

#include "base/elementary.h"

/* With LAMMPS's digits. */
static const double coulomb[] = {[LS_ZBL_METAL] = 14.399645, [LS_ZBL_REAL] = 332.06371};

static void init_as_nequip(ls_zbl *zbl, const ls_model_spec *spec) {
    const double screening_length = 0.46850, screening_power = 0.23;
    zbl->form = (ls_zbl_form){0.5 * coulomb[spec->zbl.units],
                              spec->zbl.polynomial_cutoff_p,
                              {0.02817, 0.28022, 0.50986, 0.18175},
                              {0.20162, 0.40290, 0.94229, 3.19980}};

    for (size_t type = 0; type < spec->type_count; type++) {
        const double charge = spec->zbl.atomic_numbers[type];
        zbl->atoms[type] = (ls_zbl_atom){charge, ls_pow(charge, screening_power) / screening_length, 0, 1};
    }
}

/* MACE has Coulomb's constant only in eV, and to fewer digits. */
static void init_as_mace(ls_zbl *zbl, const ls_model_spec *spec) {
    const double screening_length = ls_mace_constant(spec, 0.4543) * 0.529,
                 screening_power = ls_mace_constant(spec, 0.3);
    zbl->form = (ls_zbl_form){0.5 * (spec->zbl.units == LS_ZBL_METAL ? 14.3996 : coulomb[spec->zbl.units]),
                              spec->zbl.polynomial_cutoff_p,
                              {0.02817, 0.2802, 0.5099, 0.1818},
                              {0.2016, 0.4028, 0.9423, 3.2}};
    for (int i = 0; i < LS_ZBL_TERMS; i++)
        zbl->form.weights[i] = ls_mace_constant(spec, zbl->form.weights[i]);

    for (size_t type = 0; type < spec->type_count; type++) {
        const double charge = spec->zbl.atomic_numbers[type];
        zbl->atoms[type] = (ls_zbl_atom){charge, ls_pow(charge, screening_power) / screening_length,
                                         ls_model_spec_radius(spec, type),
                                         spec->scales.count ? ls_per_type_get(&spec->scales, type) : 1};
    }
}

void ls_zbl_init(ls_zbl *zbl, const ls_model_spec *spec) {
    (spec->zbl.kind == LS_ZBL_OF_MACE ? init_as_mace : init_as_nequip)(zbl, spec);
}
