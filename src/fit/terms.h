/* Losses and metrics, as tables of terms. A term measures prediction - label over all the entries of a
 * field together. Energies have one entry a frame, forces have 3 an atom, and the stress has 9 a frame. */
#ifndef LS_FIT_TERMS_H
#define LS_FIT_TERMS_H

#include "fit/penalty.h"
#include "fit/weights.h"

typedef enum {
    LS_FIELD_TOTAL_ENERGY,
    LS_FIELD_PER_ATOM_ENERGY,
    LS_FIELD_STRESS,
    LS_FIELD_FORCES,
    LS_FIELD_VIRIAL, /* -stress * volume */
    LS_FIELD_PER_ATOM_VIRIAL,
} ls_field;

enum { LS_MAX_TERMS = 64, LS_TERM_NAME_CAPACITY = 64 };

typedef struct {
    char name[LS_TERM_NAME_CAPACITY]; /* as logged, such as forces_mae */
    ls_field field;
    ls_measure measure;
    double coefficient;         /* in weighted_sum, once divided by the table's total; 0 only logs the term */
    double factor;              /* multiplies the errors; 0 stands for none */
    bool ignore_nan;            /* labels that are absent or NaN are left out, and not refused */
    bool is_sum;                /* Huber only: the entries are added, and not averaged */
    bool per_type;              /* forces only: logs NAME_TYPE for each type, and as NAME their average */
    const double *type_weights; /* in that average, or NULL for a plain one */
    const ls_stratum *strata;   /* Huber only, by rising bound. Other fields have one, with the bound 0. */
    size_t stratum_count;
} ls_term;

/* Copied by assignment; it owns nothing that it points to. A zeroed table is empty. */
typedef struct {
    size_t count, standard_count; /* the first terms are those of a standard table, the rest the user's own */
    ls_term terms[LS_MAX_TERMS];

    /* Only a loss has these. */
    ls_frame_weights weights;
    struct ls_coefficient_change *changes;
    size_t logs_coefficients_every_steps, logs_coefficients_every_epochs; /* or 0 */
} ls_terms;

/* What a standard table covers, by ls_label. */
typedef struct {
    bool uses[LS_LABEL_COUNT], ignore_nan[LS_LABEL_COUNT];
} ls_label_choice;

/* EnergyOnlyLoss, EnergyForceLoss or EnergyForceStressLoss: per_atom_energy_mse or total_energy_mse,
 * forces_mse and stress_mse. */
ls_terms ls_standard_loss(ls_label_choice labels, const double coefficients[LS_LABEL_COUNT],
                          bool per_atom_energy);

/* EnergyOnlyMetrics, EnergyForceMetrics or EnergyForceStressMetrics:
 * {total_energy,per_atom_energy,forces,stress}_{rmse,mae,maxabserr}, and our per_type_forces_{rmse,mae}.
 * With `default_coefficients` the RMSEs of total energy, forces and stress weigh 1; all else weighs 0. */
ls_terms ls_standard_metrics(ls_label_choice labels, bool default_coefficients);

/* The term of this name, or NULL. */
ls_term *ls_terms_find(ls_terms *terms, const char *name);

/* LS_ERR_INPUT for a coefficient that is negative or not finite. A loss must also weigh some term, and only
 * terms to which each frame adds a part of its own: not an RMSE or a maximum. */
ls_status ls_terms_check(const ls_terms *terms, bool is_loss);

double ls_terms_total_coefficient(const ls_terms *terms);
ls_label ls_field_label(ls_field field);

/* Whether some term of that label has a coefficient. */
bool ls_terms_weigh(const ls_terms *terms, ls_label label);

static inline double ls_term_type_weight(const ls_term *term, size_t type) {
    return term->type_weights ? term->type_weights[type] : 1;
}

/* Plain terms share bins of errors. A field's number is its bin, and forces have LS_FIELD_FORCES + type. */
static inline size_t ls_shared_bins(size_t type_count) {
    return LS_FIELD_FORCES + type_count;
}

/* Any other term has bins of its own, for each entry's weighted penalty. This is how many, or 0. */
size_t ls_term_own_bins(const ls_terms *terms, const ls_term *term, size_t type_count);

/* Those of all its terms, which lie in their order. Accepts NULL. */
size_t ls_terms_own_bins(const ls_terms *terms, size_t type_count);

#endif
