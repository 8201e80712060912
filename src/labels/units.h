/* The units that explain some evidence best. This only names a cause: the verdict decides if there is one. */
#ifndef LS_LABELS_UNITS_H
#define LS_LABELS_UNITS_H

#include "data/mending.h"
#include "labels/evidence.h"

/* The name is that of the file's own numbers. The size, in eV and Å, is that of the numbers as they were
 * read, after any conversion that the user has asked for. */
typedef struct {
    const char *name;
    double size;
} ls_label_unit;

typedef struct {
    ls_label_unit energy, forces;
    bool agree; /* the forces are in the energy's unit per Å */
} ls_unit_guess;

/* `stated` is the unit of energy that the run would record. */
ls_unit_guess ls_guess_units(const ls_evidence *evidence, const ls_mending *mending, const char *stated);

/* Those that the user's words give. */
ls_unit_guess ls_claimed_units(const ls_mending *mending, const char *stated);

/* The size of the unit in which the energies are those of atoms with all their electrons, or NaN if there is
 * no such unit. */
double ls_all_electron_unit(const ls_evidence *evidence);

/* For a stress whose unit has about this size, within a relative error. *misfit grows from 0 as the unit
 * becomes a worse guess; it is a negative log-likelihood. */
ls_label_unit ls_guess_stress_unit(double size, double error, const ls_mending *mending, double *misfit);

/* The standard error of an estimate's logarithm, with `bias` for what more data would not remove. */
double ls_relative_error(ls_estimate estimate, double bias);

/* The negative log-likelihood of a ratio that should be 1, if its logarithm has that standard error. It is
 * 0 for a ratio that was not measured. */
double ls_misfit(double ratio, double error);

#endif
