/* How much of a device's memory some work needs. */
#ifndef LS_FIT_DEVICE_NEEDS_H
#define LS_FIT_DEVICE_NEEDS_H

#include "fit/set.h"
#include "potential/model.h"

/* Bytes on one device, for all the members of a committee together. A wave takes more once its radial tables
 * have become finer. */
typedef struct {
    size_t engine;     /* the weights, their gradients and the optimizer's state */
    size_t model;      /* the working weights, and the tables of the loss */
    size_t batch;      /* one wave of the largest frames that a step could have */
    size_t least_wave; /* of the frame that needs the most */
    size_t store;      /* the records of all training and validation frames */
    ls_sample largest; /* that frame, if least_wave is not 0 */
} ls_device_needs;

/* Finds all but the engine's and the loss's bytes, for steps of `step_frames` frames. It needs no device. */
ls_status ls_device_needs_find(const ls_model *model, const ls_fit_sets *sets, size_t step_frames,
                               ls_device_needs *needs);

#endif
