/* Runs a kernel with a race, which only Oclgrind notices, and then a sound one on a device of its own. */
#include "support/check.h"
#include "support/device.h"
#include "trial.cl.h"

static void run(const char *name) {
    ls_device *device = open_test_device();
    const ls_buffer *x = test_buffer(device, (double[32]){0}, 32 * sizeof(double));
    LS_LAUNCH(test_kernel(device, trial_cl, name, 32), 1, ls_buffer_argument(x));
    assert_ok(ls_device_wait(device));
    ls_device_close(device);
}

int main(void) {
    run("race");
    run("reverse");
    return 0;
}
