/* What a real driver does to the process that it runs in. */
#include <fenv.h>
#include <signal.h>
#include <stdlib.h>

#include "base/device/choose.h"
#include "support/check.h"
#include "support/device.h"
#include "trial.cl.h"

static volatile sig_atomic_t signals_heard;

static void hear(int number) {
    (void)number;
    signals_heard++;
}

/* PoCL, which comes after any GPU. */
static ls_device *open_last_device(void) {
    size_t count;
    ls_device *device;
    assert_ok(ls_device_count(LS_OPENCL, &count));
    assert_ok(ls_device_open_tested(LS_OPENCL, count - 1, 120, &device));
    assert_false(ls_device_get_info(device)->is_gpu);
    return device;
}

TEST(the_hosts_signal_handlers_and_rounding_stay) {
    static const int numbers[] = {SIGUSR1, SIGUSR2, SIGINT, SIGTERM, SIGHUP, SIGXCPU, SIGFPE};
    struct sigaction earlier[sizeof numbers / sizeof *numbers];
    const int count = sizeof numbers / sizeof *numbers;
    for (int i = 0; i < count; i++)
        sigaction(numbers[i], &(struct sigaction){.sa_handler = hear}, &earlier[i]);
    fesetround(FE_UPWARD);

    ls_device_close(open_last_device());
    assert_int_equal(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
    for (int i = 0; i < count; i++) {
        struct sigaction now;
        raise(numbers[i]);
        sigaction(numbers[i], &earlier[i], &now);
        assert_true(now.sa_handler == hear);
    }
    assert_int_equal(signals_heard, count);
}

/* It comes last, since the kernel runs until the process ends. */
TEST(a_kernel_that_never_returns_is_a_failure) {
    ls_device *device = open_last_device();
    ls_kernel *spin = test_kernel(device, trial_cl, "spin_while", 1);
    ls_buffer *flag = test_buffer(device, &(int){0}, sizeof(int));
    LS_LAUNCH(spin, 1, ls_buffer_argument(flag));
    assert_ok(ls_device_wait(device));

    ls_buffer_upload(flag, 0, &(int){1}, sizeof(int));
    ls_device_set_timeout(device, 0.1);
    LS_LAUNCH(spin, 1, ls_buffer_argument(flag));
    assert_fails(ls_device_wait(device), LS_ERR_IO,
                 "has not answered for 0.1 s, in or before the kernel spin_while");
    ls_device_close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_hosts_signal_handlers_and_rounding_stay),
        cmocka_unit_test(a_kernel_that_never_returns_is_a_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
