/* The file of LS_DEVICE_PROFILE. Every device of every rank appends to it. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/device/queue.h"

static void describe(const ls_device *device, ls_text *lines) {
    for (const ls_program *program = device->programs; program; program = program->next)
        for (const ls_kernel *kernel = program->kernels; kernel; kernel = kernel->next)
            if (kernel->profile.launches)
                ls_text_printf(lines, "%s:%zu\t%s\t%zu\t%zu\t%.0f\n", ls_driver_name(device->info.driver),
                               device->info.index, kernel->name, kernel->profile.launches,
                               kernel->profile.work_items, kernel->profile.seconds * 1e9);
}

ls_status ls_profile_write(const ls_device *device, const char *path) {
    const int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file < 0) return ls_fail(LS_ERR_IO, "cannot write %s: %s", path, strerror(errno));

    /* One write, so that the lines of two ranks do not mix. */
    ls_text lines = {0};
    ls_text_printf(&lines, "# device\tkernel\tlaunches\twork_items\tnanoseconds\n");
    describe(device, &lines);
    ls_status status = ls_text_status(&lines);
    if (status == LS_OK && write(file, lines.bytes, lines.length) != (ssize_t)lines.length)
        status = ls_fail(LS_ERR_IO, "cannot write %s: %s", path, strerror(errno));

    ls_text_release(&lines);
    close(file);
    return status;
}
