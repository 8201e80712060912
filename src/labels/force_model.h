/* The linear potential of basis.h, fitted to the forces alone. What it says of energies and stress is thus
 * independent of their labels, and is in the unit of the forces times Å. */
#ifndef LS_LABELS_FORCE_MODEL_H
#define LS_LABELS_FORCE_MODEL_H

#include "labels/basis.h"
#include "labels/excerpt.h"
#include "labels/regression.h"

/* The usual error of a prediction, as a share of its doubt. */
#define LS_SHARE_OF_DOUBT 0.08

typedef struct {
    ls_basis basis;
    ls_regression fit;
    ls_label label;    /* that it is fitted to */
    double label_size; /* the median over the frames of the RMS component; NaN if none has the label */
    /* For each frame, terms[1 + LS_VOIGT, size]: those of the energy, and then those of the strain. It is
     * NULL for a frame that the basis cannot describe. */
    double **terms;
    double *missed; /* [frames]: the variance of what no coefficients could give of a frame's energy */
} ls_force_model;

/* The model lives in `pool`. It fails only for lack of memory. */
ls_status ls_fit_forces(const ls_excerpt *excerpt, ls_pool *pool, ls_force_model *model);

/* Forces that are only noise, as those of perfect crystals, give a fit that predicts nonsense. */
#define LS_MOST_UNEXPLAINED 0.75

static inline bool ls_follows_labels(const ls_force_model *model) {
    return model->fit.unexplained < LS_MOST_UNEXPLAINED;
}

/* The same terms, fitted to the stress alone: that is the force on a cell. Its components are taken to be in
 * `order`, unless that is NULL. It is cheap to do again. */
ls_status ls_refit_to_stress(const ls_excerpt *excerpt, const char *order, ls_pool *pool,
                             ls_force_model *model);

#endif
