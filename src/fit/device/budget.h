/* How much of a device's memory a rank gets, and what for. */
#ifndef LS_FIT_DEVICE_BUDGET_H
#define LS_FIT_DEVICE_BUDGET_H

#include "fit/device/needs.h"
#include "lockstep/world.h"
#include "potential/device/executor.h"

/* Collective. Call it before any rank has taken memory. Sets bytes[count] to this rank's part of each of
 * its devices. *job_devices becomes the number of devices in the job, in which a rank with none counts as
 * one. */
ls_status ls_device_allowances(ls_world *world, ls_device *const *devices, size_t count, size_t *bytes,
                               size_t *job_devices);

/* Divides between the waves and the store what the engine and the model leave of an allowance, or
 * LS_DEVICE_MEMORY_MB if that is less. It is LS_ERR_MEMORY if that cannot hold the least wave. */
ls_status ls_device_budget_for(const ls_device_info *info, size_t allowance, const ls_device_needs *needs,
                               ls_device_budget *budget);

#endif
