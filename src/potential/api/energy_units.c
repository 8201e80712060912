#include <strings.h>

#include "base/memory.h"
#include "potential/api/handles.h"

/* The kilojoule per mole follows from the SI's exact constants. The hartree is that of CODATA 2018. */
#define KJ_PER_MOL (1e3 / (6.02214076e23 * 1.602176634e-19))
#define HARTREE 27.211386245988

static const struct {
    const char *name;
    double in_ev;
} units[] = {
    {"eV", 1},
    {"meV", 1e-3},
    {"kcal/mol", 4.184 * KJ_PER_MOL},
    {"kJ/mol", KJ_PER_MOL},
    {"Hartree", HARTREE},
    {"Ha", HARTREE},
    {"Rydberg", HARTREE / 2},
    {"Ry", HARTREE / 2},
};

ls_status ls_potential_energy_in_ev(const ls_potential *potential, double *factor) {
    if (!potential || !factor) return ls_fail(LS_ERR_ARG, "the potential or the factor is NULL");
    for (size_t k = 0; k < LS_COUNT(units); k++) {
        if (strcasecmp(units[k].name, potential->spec->energy_unit) != 0) continue;
        *factor = units[k].in_ev;
        return LS_OK;
    }
    return ls_fail(
        LS_ERR_INPUT,
        "the model's energy unit is \"%s\", which cannot be converted: expected eV, meV, kcal/mol, "
        "kJ/mol, Hartree or Rydberg",
        potential->spec->energy_unit);
}
