#ifndef LS_BASE_DEVICE_SELF_TEST_H
#define LS_BASE_DEVICE_SELF_TEST_H

#include "base/device/device.h"

/* Has the device do each kind of arithmetic that the kernels rely on. LS_ERR_INPUT, with the first
 * difference, unless all bits are the CPU's. */
ls_status ls_device_self_test(ls_device *device);

#endif
