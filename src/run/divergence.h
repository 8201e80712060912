/* Whether training has made a model worse than none. */
#ifndef LS_RUN_DIVERGENCE_H
#define LS_RUN_DIVERGENCE_H

#include "fit/probe.h"
#include "fit/set.h"
#include "lockstep/engine.h"

/* A few training frames, and the errors on them that a trained model is held against. */
typedef struct {
    ls_subset frames;
    ls_mean_errors first[LS_MAX_MEMBERS]; /* of each member's first weights */
    double energy_spread;  /* the error of predicting one energy for every atom, beyond its shift */
    double *first_squares; /* the sum of squares of each of those tensors */
    bool fits_energy, fits_forces;
} ls_yardstick;

/* Local, while the model has its first weights. `visits` is how many frames the whole run trains on at most.
 * What it allocates lives in `pool`. */
ls_status ls_make_yardstick(ls_model *model, const ls_fit_set *training, double visits, size_t threads,
                            ls_pool *pool, ls_yardstick *yardstick);

/* Collective, after so many steps of training. LS_ERR_NUMERIC if it has diverged. Otherwise it leaves the
 * best weights in use. */
ls_status ls_check_divergence(ls_world *world, ls_engine *engine, const ls_model *model,
                              const ls_yardstick *yardstick, size_t steps);

#endif
