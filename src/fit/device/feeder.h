/* Feeds frames to one device, wave by wave. It makes a wave's records while the device runs the wave before.
 * Frames that come again stay on the device, as far as its store has room. */
#ifndef LS_FIT_DEVICE_FEEDER_H
#define LS_FIT_DEVICE_FEEDER_H

#include "atoms/pair_cache.h"
#include "data/sample.h"
#include "potential/device/executor.h"

#define LS_COMES_ONCE SIZE_MAX

enum { LS_MOST_WAVE_FRAMES = 1024 };

typedef struct ls_feeder ls_feeder;

typedef struct {
    ls_device_budget budget;
    size_t first_wave_bytes;
    size_t threads, repeated; /* these three are as in ls_feeding */
    ls_pair_cache *pairs;
} ls_feeder_options;

/* The model, the device and the cache must outlive it. */
ls_status ls_feeder_create(const ls_model *model, ls_device *device, ls_feeder_options options,
                           ls_feeder **out);
void ls_feeder_destroy(ls_feeder *self); /* accepts NULL */

ls_device *ls_feeder_device(const ls_feeder *self);
ls_device_executor *ls_feeder_executor(const ls_feeder *self);

typedef struct {
    size_t count;
    bool for_gradient; /* with the weights of ls_device_prepare(); otherwise with those of the host */
    void *context;

    /* The frame at `index`. It may set *number, which starts as LS_COMES_ONCE. Any thread may call it. */
    ls_sample (*frame)(void *context, size_t index, size_t *number);

    /* A wave has been queued. It starts with the frame at `first`, and has these records. */
    ls_status (*take_wave)(void *context, const ls_wave *wave, size_t first,
                           const ls_frame_record *const *records);

    bool keeps_last_wave; /* whose records then last until the feeder's next feed */
} ls_feed;

/* Queues all of a feed. Inside a team, idle threads help. If a frame is to blame for a failure, its index is
 * left in *blamed. */
ls_status ls_feeder_run(ls_feeder *self, const ls_feed *feed, size_t *blamed);

/* Makes the records of a feed's first wave ahead of its run, and keeps those of frames that have a number. A
 * frame that fails is left for the run to find. */
void ls_feeder_prepare(ls_feeder *self, const ls_feed *feed);

#endif
