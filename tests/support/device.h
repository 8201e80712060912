/* The device that tests run kernels on. */
#ifndef LS_TESTS_DEVICE_H
#define LS_TESTS_DEVICE_H

#include "base/device/device.h"

/* LS_TEST_DEVICE, which is cuda:N or opencl:N, and opencl:0 by default. */
const char *test_device_name(void);

/* Opens that device. The test fails if it is absent.
 * There is no self-test, so Oclgrind opens too. The caller closes it. */
ls_device *open_test_device(void);

/* The kernel `name` of `source`. The test fails with the compiler's message if there is none. */
ls_kernel *test_kernel(ls_device *device, const char *source, const char *name, size_t threads);

/* A buffer that starts with these bytes. */
ls_buffer *test_buffer(ls_device *device, const void *bytes, size_t size);

#endif
