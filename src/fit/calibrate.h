/* Turns a committee's spread into the size of its error. */
#ifndef LS_FIT_CALIBRATE_H
#define LS_FIT_CALIBRATE_H

#include "fit/device/feeders.h"
#include "fit/set.h"

/* Collective, with the working weights last prepared, on the feeders if there are any. Sets the committee's
 * factors so that, over all of sets[count], `forces_std` has the mean of the force errors' lengths, and
 * `energy_std` per atom has the RMS of the energy's error per atom. A label that they lack leaves its factor
 * unmeasured. A plain model is left alone. */
ls_status ls_calibrate(ls_world *world, ls_model *model, const ls_feeders *feeders, const ls_fit_set *sets,
                       size_t count);

/* A sentence on what the committee's calibration lacks, or NULL if nothing, as for a plain model. */
const char *ls_calibration_gap(const ls_model *model);

#endif
