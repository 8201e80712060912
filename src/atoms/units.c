#include "atoms/units.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

/* The joule and the mole follow from the SI's exact constants. The atomic units are those of CODATA 2018. */
#define KJ_PER_MOL (1e3 / (6.02214076e23 * 1.602176634e-19))
#define PASCAL (1e-30 / 1.602176634e-19)
#define HARTREE 27.211386245988
#define BOHR 0.529177210903

typedef struct {
    const char *name;
    double size;
} unit;

static const unit energies[] = {
    {"eV", 1},
    {"meV", 1e-3},
    {"kcal/mol", 4.184 * KJ_PER_MOL},
    {"kJ/mol", KJ_PER_MOL},
    {"Hartree", HARTREE},
    {"Ha", HARTREE},
    {"Eh", HARTREE},
    {"Rydberg", HARTREE / 2},
    {"Ry", HARTREE / 2},
    {0},
};

static const unit lengths[] = {
    {"Angstrom", 1}, {"Ang", 1},   {"A", 1},   {"AA", 1},    {"\u00c5", 1}, {"\u212b", 1},
    {"Bohr", BOHR},  {"a0", BOHR}, {"nm", 10}, {"pm", 0.01}, {0},
};

static const unit pressures[] = {
    {"GPa", 1e9 * PASCAL}, {"MPa", 1e6 * PASCAL},    {"kPa", 1e3 * PASCAL},
    {"Pa", PASCAL},        {"kbar", 1e8 * PASCAL},   {"kB", 1e8 * PASCAL},
    {"bar", 1e5 * PASCAL}, {"atm", 101325 * PASCAL}, {0},
};

static double look_up(const unit *units, const char *name) {
    while (units->name && strcasecmp(units->name, name) != 0)
        units++;
    return units->size;
}

/* The size of a cubed length such as "Bohr^3", or 0 if the name is none. It cuts the power off `name`. */
static double volume_size(char *name) {
    static const char *const powers[] = {"**3", "^3", "³", "3", NULL};
    for (const char *const *power = powers; *power; power++) {
        char *found = strstr(name, *power);
        if (!found || strcmp(found, *power) != 0) continue;
        *found = '\0';
        const double length = look_up(lengths, name);
        return length * length * length;
    }
    return 0;
}

/* ENERGY/LENGTH or ENERGY/LENGTH^3. The energy may have a slash of its own, as kcal/mol does. */
static double ratio_size(ls_quantity quantity, const char *name) {
    char energy[64];
    if (snprintf(energy, sizeof energy, "%s", name) >= (int)sizeof energy) return 0;
    char *below = strrchr(energy, '/');
    if (!below) return 0;
    *below++ = '\0';

    const double divisor = quantity == LS_QUANTITY_FORCE ? look_up(lengths, below) : volume_size(below);
    return divisor > 0 ? look_up(energies, energy) / divisor : 0;
}

double ls_unit_size(ls_quantity quantity, const char *name) {
    static const double atomic[LS_QUANTITY_COUNT] = {HARTREE, HARTREE / BOHR, HARTREE / (BOHR * BOHR * BOHR),
                                                     BOHR};
    if (strcasecmp(name, "au") == 0 || strcasecmp(name, "a.u.") == 0) return atomic[quantity];
    if (quantity == LS_QUANTITY_ENERGY) return look_up(energies, name);
    if (quantity == LS_QUANTITY_LENGTH) return look_up(lengths, name);
    if (quantity == LS_QUANTITY_STRESS && !strchr(name, '/')) return look_up(pressures, name);
    return ratio_size(quantity, name);
}

const char *ls_unit_examples(ls_quantity quantity) {
    static const char *const examples[LS_QUANTITY_COUNT] = {
        "eV, meV, kcal/mol, kJ/mol, Hartree or Rydberg",
        "an energy over a length, such as eV/Angstrom, kcal/mol/Angstrom, kJ/mol/nm or Hartree/Bohr",
        "GPa, kbar, bar, atm, Pa, or an energy over a volume, such as eV/Angstrom^3 or Hartree/Bohr^3",
        "Angstrom, Bohr, nm or pm"};
    return examples[quantity];
}
