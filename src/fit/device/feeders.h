/* A feeder for each of a rank's devices and each member of its model, and predictions on all of them. */
#ifndef LS_FIT_DEVICE_FEEDERS_H
#define LS_FIT_DEVICE_FEEDERS_H

#include "atoms/pair_cache.h"
#include "base/device/choose.h"
#include "fit/device/needs.h"
#include "lockstep/world.h"
#include "potential/evaluator.h"

/* A zeroed one has none, which stands for the CPU. */
typedef struct {
    size_t count; /* of devices */
    size_t threads;
    const ls_model *model;
    struct ls_feeder *of[LS_MOST_DEVICES][LS_MAX_MEMBERS];
} ls_feeders;

/* What feeders are opened for. */
typedef struct {
    const ls_model *model;
    size_t threads;               /* of the largest team that will call them */
    const ls_device_needs *needs; /* or NULL, for predictions alone */
    size_t repeated;              /* the frames that come again are numbered below this */
    ls_pair_cache *pairs;         /* by those numbers, for the ones that a store has no room for */
} ls_feeding;

/* Local. Each device keeps within its allowance of bytes. Release the feeders even if this fails. */
ls_status ls_feeders_open(ls_feeding feeding, ls_device *const *devices, const size_t *allowances,
                          size_t count, ls_feeders *feeders);

/* Collective. The same for predictions alone, with fair allowances. */
ls_status ls_feeders_open_to_predict(ls_world *world, const ls_model *model, ls_device *const *devices,
                                     size_t count, ls_feeders *feeders);

void ls_feeders_release(ls_feeders *feeders);

typedef struct {
    size_t count;
    void *context;

    /* Any thread may call these. `take` gets each frame once. */
    ls_sample (*frame)(void *context, size_t index);
    ls_status (*take)(void *context, size_t index, const ls_prediction *prediction);
} ls_frames_to_predict;

/* With the working weights that the model last prepared on the host. A failure names its frame. */
ls_status ls_feeders_predict(const ls_feeders *feeders, const ls_frames_to_predict *frames);

/* How many frames of that size one call should have, to keep the devices busy and take little of the
 * host's memory. */
size_t ls_feeders_batch(const ls_feeders *feeders, size_t atoms);

#endif
