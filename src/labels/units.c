#include "labels/units.h"

#include <math.h>
#include <string.h>

#include "base/elementary.h"

/* `rarity` is the logarithm of how much rarer a unit is in files than the commonest. */
typedef struct {
    const char *name;
    double rarity;
    const char *energy; /* of a force: the unit of energy that goes with it */
} choice;

static const choice energies[] = {{"eV", 0, NULL},       {"Hartree", 1, NULL},   {"kcal/mol", 1, NULL},
                                  {"kJ/mol", 2.5, NULL}, {"Rydberg", 2.5, NULL}, {"meV", 3, NULL}};

static const choice forces[] = {
    {"eV/Angstrom", 0, "eV"},
    {"Hartree/Angstrom", 0, "Hartree"},
    {"Hartree/Bohr", 0.3, "Hartree"},
    {"kcal/mol/Angstrom", 0, "kcal/mol"},
    {"kJ/mol/Angstrom", 0, "kJ/mol"},
    {"kJ/mol/nm", 0.3, "kJ/mol"},
    {"Rydberg/Angstrom", 0, "Rydberg"},
    {"Rydberg/Bohr", 0.3, "Rydberg"},
    {"meV/Angstrom", 0, "meV"},
    {"eV/Bohr", 4, "eV"},
    {"eV/nm", 4, "eV"},
};

static const choice stresses[] = {
    {"eV/Angstrom^3", 0, NULL},
    {"GPa", 0, NULL},
    {"kbar", 0, NULL},
    {"bar", 1, NULL},
    {"MPa", 2, NULL},
    {"Pa", 2, NULL},
    {"Hartree/Bohr^3", 1, NULL},
    {"Rydberg/Bohr^3", 1.5, NULL},
    {"eV/Bohr^3", 3, NULL},
    {"meV/Angstrom^3", 4, NULL},
    {"Hartree/Angstrom^3", 3, NULL},
    {"kcal/mol/Angstrom^3", 5, NULL},
    {"Rydberg/Angstrom^3", 5, NULL},
    {"kJ/mol/Angstrom^3", 6, NULL},
};

double ls_misfit(double ratio, double error) {
    if (!isfinite(ratio) || ratio == 0) return 0;
    const double deviations = ls_ln(fabs(ratio)) / error;
    return deviations * deviations / 2;
}

double ls_relative_error(ls_estimate estimate, double bias) {
    const double error = (estimate.high - estimate.low) / (2 * LS_ERRORS_IN_MARGIN) / estimate.value;
    return isfinite(error) ? sqrt(error * error + bias * bias) : 1;
}

static ls_label_unit unit_of(ls_quantity quantity, const char *name, const ls_mending *mending) {
    const char *converted = mending->units[quantity];
    return (ls_label_unit){name, ls_unit_size(quantity, name) /
                                     (converted ? ls_unit_size(quantity, converted) : 1)};
}

ls_unit_guess ls_claimed_units(const ls_mending *mending, const char *stated) {
    const double size = ls_unit_size(LS_QUANTITY_ENERGY, stated);
    for (const choice *f = forces; f < forces + LS_COUNT(forces) && size != 1; f++)
        if (ls_unit_size(LS_QUANTITY_FORCE, f->name) == size)
            return (ls_unit_guess){{f->energy, size}, {f->name, size}, true};

    const char *energy = mending->units[LS_QUANTITY_ENERGY], *force = mending->units[LS_QUANTITY_FORCE];
    return (ls_unit_guess){{energy ? energy : energies->name, 1}, {force ? force : forces->name, 1}, true};
}

double ls_all_electron_unit(const ls_evidence *evidence) {
    const double size = ls_unit_size(LS_QUANTITY_ENERGY, "Hartree") / evidence->atom_energy;
    for (const choice *c = energies; c < energies + LS_COUNT(energies); c++) {
        const double known = ls_unit_size(LS_QUANTITY_ENERGY, c->name);
        if (fabs(size / known - 1) < 0.02) return known;
    }
    return NAN;
}

/* The misfit of these sizes of the two units. If the forces decide no stiffness, their size is weak
 * evidence instead, since thermal forces are near 1 eV/Å. */
static double misfit_of(const ls_evidence *e, double energy, double force) {
    const double all_electron = ls_all_electron_unit(e);
    return ls_misfit(e->energy_slope.value * energy / force, ls_relative_error(e->energy_slope, 0.05)) +
           (isnan(e->stiffness) ? ls_misfit(e->force_size * force, 2)
                                : ls_misfit(e->stiffness * force, 0.6)) +
           ls_misfit(all_electron / energy, 0.02);
}

ls_unit_guess ls_guess_units(const ls_evidence *evidence, const ls_mending *mending, const char *stated) {
    const double mixed_rarity = 2, stated_size = ls_unit_size(LS_QUANTITY_ENERGY, stated);
    ls_unit_guess best = {0};
    double least = INFINITY;
    for (const choice *e = energies; e < energies + LS_COUNT(energies); e++)
        for (const choice *f = forces; f < forces + LS_COUNT(forces); f++) {
            ls_unit_guess guess = {.energy = unit_of(LS_QUANTITY_ENERGY, e->name, mending),
                                   .forces = unit_of(LS_QUANTITY_FORCE, f->name, mending)};
            const bool is_mixed = strcmp(e->name, f->energy) != 0;
            guess.agree = !is_mixed && strstr(f->name, "/Angstrom");

            /* Forces are likely to be per the unit of the positions. */
            const char *length =
                evidence->length_unit ? evidence->length_unit : mending->units[LS_QUANTITY_LENGTH];
            double misfit = misfit_of(evidence, guess.energy.size, guess.forces.size);
            misfit += guess.energy.size == stated_size ? 0 : e->rarity;
            misfit += length && strstr(f->name, length) ? -1 : f->rarity;
            for (const choice *own = energies; own < energies + LS_COUNT(energies) && is_mixed; own++)
                misfit += strcmp(own->name, f->energy) == 0 ? mixed_rarity + own->rarity : 0;
            if (!(misfit < least) && best.energy.name) continue;
            best = guess;
            least = misfit;
        }
    return best;
}

ls_label_unit ls_guess_stress_unit(double size, double error, const ls_mending *mending, double *misfit) {
    ls_label_unit best = {0};
    *misfit = INFINITY;
    for (const choice *c = stresses; c < stresses + LS_COUNT(stresses); c++) {
        const ls_label_unit unit = unit_of(LS_QUANTITY_STRESS, c->name, mending);
        const double own = c->rarity + ls_misfit(unit.size / size, error);
        if (!(own < *misfit) && best.name) continue;
        best = unit;
        *misfit = own;
    }
    return best;
}
