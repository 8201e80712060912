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
    /* The error of predicting the same energy for every atom, beyond its shift. */
    double energy_spread;
    double *first_squares; /* for each tensor, the sum of squares of its first weights */
    bool fits_energy, fits_forces;
} ls_yardstick;

/* Local. Call it while the model still has its first weights. `visits` is the most frames that the whole
 * run trains on. What it allocates lives in `pool`. */
ls_status ls_make_yardstick(ls_model *model, const ls_fit_set *training, double visits, size_t threads,
                            ls_pool *pool, ls_yardstick *yardstick);

/* Collective. Returns LS_ERR_NUMERIC if `steps` steps of training have made the model diverge. Otherwise
 * it leaves the best weights in use. */
ls_status ls_check_divergence(ls_world *world, ls_engine *engine, const ls_model *model,
                              const ls_yardstick *yardstick, size_t steps);

#endif
