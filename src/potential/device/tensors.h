/* Where a trainer keeps a model's tensors on a device. */
#ifndef LS_POTENTIAL_DEVICE_TENSORS_H
#define LS_POTENTIAL_DEVICE_TENSORS_H

#include "base/device/device.h"

#define LS_NOT_PLACED SIZE_MAX

/* Byte offsets in one buffer. Only `sums` may change from step to step. */
typedef struct {
    const ls_buffer *buffer;
    const size_t *values;           /* [parameters] */
    const size_t *sums;             /* [derived], or LS_NOT_PLACED where the step has none */
    const size_t *const *gradients; /* [groups][k]: of the group's k-th parameter */
} ls_device_places;

#endif
