/* Turns a committee's spread into the size of its error. */
#ifndef LS_FIT_CALIBRATE_H
#define LS_FIT_CALIBRATE_H

#include "fit/device/feeders.h"
#include "fit/set.h"

/* Collective. It uses the working weights that were last prepared, and the feeders if there are any. It
 * sets the committee's factors so that, over all of sets[count], the mean `forces_std` is the mean length
 * of the force errors, and `energy_std` per atom has the RMS of the energy's error per atom.
 * A label that the sets lack leaves its factor unmeasured. A single model is left alone. */
ls_status ls_calibrate(ls_world *world, ls_model *model, const ls_feeders *feeders, const ls_fit_set *sets,
                       size_t count);

/* A sentence on what the committee's calibration lacks. It is NULL if nothing is lacking, or for a single
 * model. */
const char *ls_calibration_gap(const ls_model *model);

#endif
