#include "support/device.h"

#include <stdlib.h>

#include "base/text.h"
#include "support/check.h"

const char *test_device_name(void) {
    const char *name = getenv("LS_TEST_DEVICE");
    return name && *name ? name : "opencl:0";
}

ls_device *open_test_device(void) {
    const char *name = test_device_name();
    const bool is_cuda = ls_starts_with(name, "cuda:");
    if (!is_cuda && !ls_starts_with(name, "opencl:")) fail_msg("LS_TEST_DEVICE must be cuda:N or opencl:N");

    ls_device *device;
    assert_ok(
        ls_device_open(is_cuda ? LS_CUDA : LS_OPENCL, strtoul(strchr(name, ':') + 1, NULL, 10), &device));
    return device;
}

ls_kernel *test_kernel(ls_device *device, const char *source, const char *name, size_t threads) {
    ls_program *program;
    ls_kernel *kernel;
    assert_ok(ls_program_compile(device, source, &program));
    assert_ok(ls_program_kernel(program, name, threads, &kernel));
    return kernel;
}

ls_buffer *test_buffer(ls_device *device, const void *bytes, size_t size) {
    ls_buffer *buffer;
    assert_ok(ls_buffer_create(device, size, &buffer));
    ls_buffer_upload(buffer, 0, bytes, size);
    return buffer;
}

/* The drivers and their compilers keep memory to the end, and are not built so that their stacks can be read.
 */
// NOLINTBEGIN(clang-diagnostic-reserved-identifier): LeakSanitizer looks for this name
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void) {
    return "leak:libpocl\nleak:libLLVM\nleak:libclang-cpp\nleak:liboclgrind\nleak:libOpenCL\nleak:libhwloc\n"
           "leak:libcuda\n";
}
// NOLINTEND(clang-diagnostic-reserved-identifier)
