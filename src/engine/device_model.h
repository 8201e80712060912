/* A model whose steps run on devices. The engine keeps the weights, the sums and the optimizer's state there.
 *
 * In a training step the trainer calls, for each of the rank's devices: `prepare`, `run_units` with the units
 * dealt to that device (perhaps none), `pullback`, and after the device's next wait `finish_units`.
 * Where terms are exchanged with other devices or ranks, that wait and `finish_units` come before `pullback`.
 * `finish_units` follows every `run_units` that succeeded, unless the device has failed.
 *
 * To validate or test, the engine puts the weights in use on the host and prepares its groups there, as
 * without devices, and the trainer calls `run_units` and then `finish_units` on batches of units.
 *
 * Calls for different devices may come from different threads at once, and then have different workers. */
#ifndef LS_ENGINE_DEVICE_MODEL_H
#define LS_ENGINE_DEVICE_MODEL_H

#include "base/device/device.h"
#include "lockstep/trainer.h"

#define LS_NO_PLACE SIZE_MAX

/* Byte offsets in the engine's buffer on one device, each a multiple of 64. Only `sums` ever changes. */
typedef struct {
    ls_buffer *buffer;
    const size_t *values;        /* [tensors]: a parameter's raw weights */
    const size_t *sums;          /* [tensors]: this step's sum, or LS_NO_PLACE if no rank gave it a term */
    const size_t *const *shares; /* [groups][k]: where `pullback` puts the gradient of the k-th parameter */
} ls_device_tensors;

typedef struct {
    void *context;
    ls_device *const *devices; /* they outlive the engine */
    size_t device_count;

    /* Makes the working weights of all groups. It may wait for the device. */
    ls_status (*prepare)(void *context, size_t device, const ls_device_tensors *tensors);

    /* Queues the units, which have one sample each and come member by member. In training it calls
     * ls_engine_add_device_terms() for each wave. A failure names its sample itself. */
    ls_status (*run_units)(void *context, size_t device, const ls_unit *units, size_t count);

    /* Overwrites the shares of all groups. Those of a group with no sum are not read. It only queues. */
    ls_status (*pullback)(void *context, size_t device, const ls_device_tensors *tensors);

    /* The device has been waited for. Adds to the units' statistics. A failure names its sample itself, and
     * fails the step as a unit's does, in preference to a gradient that is not finite. */
    ls_status (*finish_units)(void *context, size_t device, const ls_unit *units, size_t count);

    /* While the device runs a step, this tells which units it will have in the next, so that their data
     * can be made ready. That step may never come, so what fails here is left for `run_units` to find. */
    void (*expect_units)(void *context, size_t device, const ls_unit *units, size_t count);
} ls_device_model;

/* Collective, before the engine starts; a rank with no device gives a count of 0. The struct is copied. */
LS_API ls_status ls_engine_use_devices(ls_engine *engine, const ls_device_model *model);

/* Queues the adding of `count` units' gradients. places[unit * tensors + tensor], on the host, is the byte
 * offset in `terms` of that unit's term, a multiple of 64, or LS_NO_PLACE. Work queued later may overwrite
 * `terms`. `is_last` says that no more terms come to this device in this step. */
LS_API ls_status ls_engine_add_device_terms(ls_engine *engine, size_t device, const ls_buffer *terms,
                                            const size_t *places, size_t count, bool is_last);

/* The bytes that the engine needs on each device, once its tensors are declared. */
LS_API size_t ls_engine_device_bytes(const ls_engine *engine);

#endif
