/* Losses and metrics, as tables of terms. A term measures prediction - label over all the entries of a field
 * pooled: one a frame for energies, 3 an atom for forces, 9 a frame for stress. */
#ifndef LS_FIT_TERMS_H
#define LS_FIT_TERMS_H

#include "data/dataset.h"

typedef enum {
    LS_FIELD_TOTAL_ENERGY,
    LS_FIELD_PER_ATOM_ENERGY,
    LS_FIELD_STRESS,
    LS_FIELD_FORCES,
    LS_FIELD_COUNT,
} ls_field;

typedef enum { LS_MSE, LS_RMSE, LS_MAE, LS_MAX_ABS_ERROR } ls_measure;

enum { LS_MAX_TERMS = 32, LS_TERM_NAME_CAPACITY = 64 };

typedef struct {
    char name[LS_TERM_NAME_CAPACITY]; /* as logged, such as forces_mae */
    ls_field field;
    ls_measure measure;
    double
        coefficient; /* in weighted_sum, once divided by the table's total; with 0 the term is only logged */
    bool ignore_nan; /* labels that are absent or NaN are left out, and not refused */
    bool per_type;   /* forces only: logs NAME_TYPE for each type, and as NAME their plain average */
} ls_term;

/* Plain data, copied by assignment. A zeroed table is empty. */
typedef struct {
    size_t count;
    ls_term terms[LS_MAX_TERMS];
} ls_terms;

/* What a standard table covers, by ls_label. */
typedef struct {
    bool uses[LS_LABEL_COUNT], ignore_nan[LS_LABEL_COUNT];
} ls_label_choice;

/* EnergyForceLoss, or with stress EnergyForceStressLoss: per_atom_energy_mse or total_energy_mse,
 * forces_mse and stress_mse. */
ls_terms ls_standard_loss(ls_label_choice labels, const double coefficients[LS_LABEL_COUNT],
                          bool per_atom_energy);

/* EnergyForceMetrics, or with stress EnergyForceStressMetrics:
 * {total_energy,per_atom_energy,forces,stress}_{rmse,mae,maxabserr}, and our per_type_forces_{rmse,mae}.
 * With `default_coefficients` the RMSEs of total energy, forces and stress weigh 1; all else weighs 0. */
ls_terms ls_standard_metrics(ls_label_choice labels, bool default_coefficients);

/* The term of this name, or NULL. */
ls_term *ls_terms_find(ls_terms *terms, const char *name);

/* LS_ERR_INPUT for a coefficient that is negative or not finite. A loss must also weigh some term, and only
 * terms that are plain means. */
ls_status ls_terms_check(const ls_terms *terms, bool is_loss);

double ls_terms_total_coefficient(const ls_terms *terms);
ls_label ls_field_label(ls_field field);

#endif
