/* Converting a model's energies. */
#include "atoms/units.h"
#include "potential/api/handles.h"

ls_status ls_potential_energy_in_ev(const ls_potential *potential, double *factor) {
    if (!potential || !factor) return ls_fail(LS_ERR_ARG, "the potential or the factor is NULL");

    const double size = ls_unit_size(LS_QUANTITY_ENERGY, potential->spec->energy_unit);
    if (size == 0)
        return ls_fail(LS_ERR_INPUT,
                       "the model's energy unit is \"%s\", which cannot be converted: expected %s. "
                       "`lockstep import MODEL --energy-unit UNIT -o NEW` records the right one",
                       potential->spec->energy_unit, ls_unit_examples(LS_QUANTITY_ENERGY));
    *factor = size;
    return LS_OK;
}
