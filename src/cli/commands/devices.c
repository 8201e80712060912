/* lockstep devices */
#include "base/device/choose.h"
#include "cli/commands/commands.h"
#include "cli/terminal.h"

static void print_device(ls_driver driver, size_t index) {
    ls_device_info info;
    if (ls_device_describe(driver, index, &info) != LS_OK) {
        ls_print_line(LS_PLAIN, "%s:%zu: %s", ls_driver_name(driver), index, ls_last_error());
        return;
    }

    ls_print_line(LS_STRONG, "%s", info.title);
    ls_print_line(LS_PLAIN, "  %s with %.1f GiB",
                  info.is_gpu ? "a GPU" : "not a GPU, and so used only if named,",
                  (double)info.memory_bytes / (1 << 30));

    ls_device *device;
    const ls_status status = ls_device_open_tested(driver, index, LS_DEVICE_TIMEOUT, &device);
    ls_print_line(LS_PLAIN, "  %s", status == LS_OK ? "passed the self-test" : ls_last_error());
    ls_device_close(device);
}

static ls_status print_default(void) {
    ls_device_wish wish = {0};
    ls_devices devices;
    LS_CHECK(ls_device_wish_read(NULL, &wish));
    LS_CHECK(ls_devices_open(wish, &(ls_device_seat){.sharers = 1, .timeout = LS_DEVICE_TIMEOUT}, &devices));

    if (*devices.notice) ls_print_notice(devices.notice);
    ls_print_line(LS_PLAIN,
                  "The default here is %s. All give the same results; choose with --device or LS_DEVICE.",
                  devices.count ? ls_device_get_info(devices.list[0])->title : "cpu");
    ls_devices_close(&devices);
    return LS_OK;
}

ls_status ls_command_devices(const ls_arguments *arguments) {
    (void)arguments;
    ls_print_line(LS_STRONG, "cpu");
    for (ls_driver driver = LS_CUDA; driver <= LS_OPENCL; driver++) {
        size_t count;
        if (ls_device_count(driver, &count) != LS_OK)
            ls_print_line(LS_FAINT, "%s: %s", ls_driver_name(driver), ls_last_error());
        for (size_t index = 0; index < count; index++)
            print_device(driver, index);
    }

    ls_print_lines("\n");
    return print_default();
}
