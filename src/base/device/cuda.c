#include "base/device/driver.h"

static ls_status count_devices(size_t *count) {
    *count = 0;
    return ls_fail(LS_ERR_INPUT, "this build has no CUDA driver");
}

const ls_driver_ops ls_cuda_driver = {.count = count_devices};
