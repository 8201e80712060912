/* Opening, waiting for and closing a device. */
#include "base/device/device.h"

#include <stdio.h>

#include "base/device/library.h"
#include "base/device/queue.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/variable.h"

static const struct {
    const char *name;
    const ls_driver_ops *ops;
} drivers[] = {[LS_CUDA] = {"cuda", &ls_cuda_driver}, [LS_OPENCL] = {"opencl", &ls_opencl_driver}};

const char *ls_driver_name(ls_driver driver) {
    return drivers[driver].name;
}

ls_status ls_device_count(ls_driver driver, size_t *count) {
    *count = 0;
    ls_host_state host;
    ls_host_save(&host);
    const ls_status status = drivers[driver].ops->count(count);
    ls_host_restore(&host);
    return status;
}

ls_status ls_device_describe(ls_driver driver, size_t index, ls_device_info *info) {
    *info = (ls_device_info){.driver = driver, .index = index};
    const char *kind = ls_driver_name(driver);
    size_t count;
    LS_CHECK(ls_device_count(driver, &count));
    if (index >= count)
        return ls_fail(LS_ERR_INPUT, "there is no %s:%zu; the last device is %s:%zu", kind, index, kind,
                       count - 1);

    LS_CHECK(drivers[driver].ops->describe(index, info));
    snprintf(info->title, sizeof info->title, "%s:%u %s", kind, (unsigned)index, info->name);
    return LS_OK;
}

ls_status ls_device_open(ls_driver driver, size_t index, ls_device **out) {
    *out = NULL;
    ls_device_info info;
    LS_CHECK(ls_device_describe(driver, index, &info));

    ls_device *device;
    LS_CHECK(LS_ALLOC(device, 1));
    device->info = info;
    device->driver = drivers[driver].ops;
    device->timeout = LS_DEVICE_TIMEOUT;
    device->connection.staging_bytes = (size_t)LS_FENCES * LS_SECTION_BYTES;
    device->connection.times_launches = ls_variable("LS_DEVICE_PROFILE") != NULL;

    ls_host_state host;
    ls_host_save(&host);
    const ls_status status = device->driver->open(&info, &device->connection);
    ls_host_restore(&host);
    if (status != LS_OK) {
        ls_device_close(device);
        return ls_fail_within(status, "cannot open %s", info.title);
    }

    *out = device;
    return LS_OK;
}

void ls_device_close(ls_device *device) {
    if (!device) return;
    char earlier_error[LS_ERROR_CAPACITY];
    snprintf(earlier_error, sizeof earlier_error, "%s", ls_last_error());

    /* Downloads that nobody waited for may have nowhere to go. */
    ls_queue_note(device, ls_fail(LS_ERR_ARG, "the device is closed"));
    const bool answers = ls_queue_drain(device);

    const char *profile = ls_variable("LS_DEVICE_PROFILE");
    if (profile && ls_profile_write(device, profile) != LS_OK)
        ls_log(LS_LOG_WARNING, "LS_DEVICE_PROFILE: %s", ls_last_error());

    while (device->recordings)
        ls_recording_destroy(device->recordings);
    while (device->buffers)
        ls_buffer_destroy(device->buffers);
    ls_programs_release(device);
    if (device->connection.state) device->driver->close(device->connection.state, answers);
    free(device);
    ls_set_error("%s", earlier_error);
}

const ls_device_info *ls_device_get_info(const ls_device *device) {
    return &device->info;
}

void ls_device_set_timeout(ls_device *device, double seconds) {
    device->timeout = seconds;
}

ls_status ls_device_wait(ls_device *device) {
    device->counts.waits++;
    if (device->open_recording) ls_queue_note(device, ls_fail(LS_ERR_ARG, "a wait cannot be recorded"));
    ls_queue_drain(device);
    return ls_queue_status(device);
}

ls_device_counts ls_device_get_counts(const ls_device *device) {
    return device->counts;
}
