/* A fit's units on its rank's devices: the ls_device_model that the engine drives. */
#ifndef LS_FIT_DEVICE_UNITS_H
#define LS_FIT_DEVICE_UNITS_H

#include "fit/compare.h"
#include "fit/device/feeders.h"
#include "fit/pairs.h"

/* What the current step trains on. */
typedef struct {
    const ls_terms *loss;
    ls_batch_counts *batch_counts; /* by batch */
    double batch_weight;
    bool bootstraps;
} ls_fit_step;

/* What the loss of a training frame is multiplied by, for the unit's member. */
static inline double ls_fit_step_weight(const ls_fit_step *step, const ls_unit *unit, size_t sample) {
    return step->batch_weight * (step->bootstraps ? ls_bootstrap_weight(unit->member, sample) : 1);
}

/* What the fit lends. All of it must outlive the units. */
typedef struct {
    ls_engine *engine; /* it numbers the model's parameters first, and its derived tensors after them */
    ls_model *model;
    const ls_fit_sets *sets;
    const ls_fit_pairs *pairs;
    const ls_trainer_model *callbacks;
    const ls_fit_step *step;

    /* Compares on the host, and adds to the unit's statistics. It takes the context of `callbacks`. */
    ls_status (*tally)(void *context, const ls_unit *unit, const ls_sample *sample,
                       const ls_prediction *prediction);
} ls_fit_parts;

typedef struct ls_device_units ls_device_units;

/* As ls_fit_device_needs() and ls_fit_use_devices(). Destroy *out even after a failure. */
ls_status ls_device_units_needs(const ls_fit_parts *fit, size_t step_frames, ls_device_needs *needs);
ls_status ls_device_units_create(ls_world *world, const ls_fit_parts *fit, ls_device *const *devices,
                                 size_t count, size_t step_frames, ls_device_units **out);
void ls_device_units_destroy(ls_device_units *self); /* accepts NULL */

const ls_feeders *ls_device_units_feeders(const ls_device_units *self);

#endif
