/* One device's predictions for some frames: those of a model, or the mean and spread of a committee. */
#ifndef LS_FIT_DEVICE_FORECAST_H
#define LS_FIT_DEVICE_FORECAST_H

#include "fit/device/feeder.h"
#include "potential/device/results.h"

/* A zeroed one is empty. The device must have been waited for before it is used again, or released. */
typedef struct {
    const ls_model *model;
    ls_device_results of_members[LS_MAX_MEMBERS];
} ls_forecast;

/* Queues the frames of a feed on feeders[members]. It reads only the feed's `count`, `context` and
 * `frame`. *blamed is as in ls_feeder_run(). */
ls_status ls_forecast_queue(ls_forecast *self, const ls_model *model, ls_feeder *const *feeders,
                            const ls_feed *frames, size_t *blamed);

/* Call it after the device's next wait. `frame` is the one at that index. A committee's arrays belong to
 * the consensus. */
ls_status ls_forecast_get(const ls_forecast *self, size_t index, const ls_frame *frame,
                          ls_consensus *consensus, ls_prediction *prediction);

void ls_forecast_release(ls_forecast *self);

#endif
