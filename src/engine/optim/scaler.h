/* The dynamic loss scale. Ranks that agree on each step's overflow keep the same one. */
#ifndef LS_ENGINE_OPTIM_SCALER_H
#define LS_ENGINE_OPTIM_SCALER_H

#include "base/status.h"
#include "lockstep/engine.h"

typedef struct {
    bool enabled;
    ls_loss_scaler_options options;
    double scale;
    size_t good_steps; /* in a row, since the scale last changed */
} ls_scaler;

/* With no options, the scale is 1 for ever. */
ls_status ls_scaler_configure(ls_scaler *scaler, const ls_loss_scaler_options *options);

/* After each step. It is LS_ERR_NUMERIC if even the smallest scale overflowed. */
ls_status ls_scaler_update(ls_scaler *scaler, bool overflowed);

#endif
