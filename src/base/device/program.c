/* From kernel text to launches. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/device/library.h"
#include "base/device/queue.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/variable.h"
#include "dialect.cl.h"

/* Writes the text into the folder LS_KERNEL_DUMP, for the checks that compile it by other means. */
static ls_status dump_source(const char *text, ls_digest digest) {
    const char *folder = ls_variable("LS_KERNEL_DUMP");
    if (!folder) return LS_OK;

    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%016" PRIx64 ".cl", folder, digest.high);
    LS_CHECK(ls_make_folders(folder));
    return ls_file_write(path, text, strlen(text));
}

static bool load_from_cache(ls_device *device, ls_digest key, void **handle) {
    char *binary;
    size_t size;
    if (!ls_cache_read(key, &binary, &size)) return false;

    const ls_status status = device->driver->load(device->connection.state, binary, size, handle);
    free(binary);
    return status == LS_OK;
}

static ls_status build(ls_device *device, const char *text, ls_digest source, void **handle) {
    const ls_connection *connection = &device->connection;
    const bool caches = !connection->has_own_cache || ls_variable("LS_KERNEL_CACHE");
    const ls_digest key = ls_digest_of(connection->compiler, strlen(connection->compiler), source);
    if (caches && load_from_cache(device, key, handle)) return LS_OK;

    ls_text binary = {0};
    const ls_status status =
        device->driver->compile(connection->state, text, handle, caches ? &binary : NULL);
    if (status == LS_OK && binary.length && !binary.out_of_memory)
        ls_cache_write(key, binary.bytes, binary.length);
    ls_text_release(&binary);
    return status;
}

static ls_status find_or_build(ls_device *device, const ls_text *text, ls_program **out) {
    LS_CHECK(ls_text_status(text));

    const ls_digest source = ls_digest_of(text->bytes, text->length, (ls_digest){0});
    for (*out = device->programs; *out; *out = (*out)->next)
        if (memcmp(&(*out)->source, &source, sizeof source) == 0) return LS_OK;
    LS_CHECK(dump_source(text->bytes, source));

    ls_program *program;
    LS_CHECK(LS_ALLOC(program, 1));
    *program = (ls_program){.device = device, .source = source, .next = device->programs};

    ls_host_state host;
    ls_host_save(&host);
    const ls_status status = build(device, text->bytes, source, &program->handle);
    ls_host_restore(&host);
    if (status != LS_OK) {
        free(program);
        return ls_fail_within(status, "%s", device->info.title);
    }

    device->programs = *out = program;
    return LS_OK;
}

ls_status ls_program_compile(ls_device *device, const char *source, ls_program **out) {
    *out = NULL;
    ls_queue_drain(device);
    LS_CHECK(ls_queue_status(device));

    ls_text text = {0};
    ls_text_printf(&text, "%s%s", dialect_cl, source);
    const ls_status status = find_or_build(device, &text, out);
    ls_text_release(&text);
    return status;
}

static void release_kernel(ls_kernel *kernel) {
    const ls_device *device = kernel->device;
    if (kernel->handle && device->driver->release_kernel && !device->is_lost)
        device->driver->release_kernel(kernel->handle);
    free(kernel->name);
    free(kernel);
}

ls_status ls_program_kernel(ls_program *program, const char *name, size_t threads, ls_kernel **out) {
    for (*out = program->kernels; *out; *out = (*out)->next)
        if (strcmp((*out)->name, name) == 0 && (*out)->threads == threads) return LS_OK;

    ls_device *device = program->device;
    ls_queue_drain(device);
    LS_CHECK(ls_queue_status(device));

    ls_kernel *kernel;
    LS_CHECK(LS_ALLOC(kernel, 1));
    *kernel =
        (ls_kernel){.device = device, .threads = threads, .parameters = SIZE_MAX, .next = program->kernels};
    ls_status status = LS_ALLOC(kernel->name, strlen(name) + 1);
    if (status == LS_OK) {
        memcpy(kernel->name, name, strlen(name) + 1);
        status = device->driver->find_kernel(device->connection.state, program->handle, kernel);
    }

    if (status == LS_OK && threads > kernel->most_threads)
        status =
            ls_fail(LS_ERR_ARG, "it was written for %zu threads, not %zu", kernel->most_threads, threads);
    if (status != LS_OK) {
        release_kernel(kernel);
        return ls_fail_within(status, "%s: the kernel %s", device->info.title, name);
    }

    program->kernels = *out = kernel;
    return LS_OK;
}

void ls_programs_release(ls_device *device) {
    while (device->programs) {
        ls_program *program = device->programs;
        device->programs = program->next;
        while (program->kernels) {
            ls_kernel *kernel = program->kernels;
            program->kernels = kernel->next;
            release_kernel(kernel);
        }

        if (!device->is_lost) device->driver->unload(device->connection.state, program->handle);
        free(program);
    }
}

static ls_status check_launch(const ls_kernel *kernel, size_t work_groups, const ls_argument *arguments,
                              size_t count) {
    if (count > LS_MOST_ARGUMENTS || (kernel->parameters != SIZE_MAX && count != kernel->parameters))
        return ls_fail(LS_ERR_ARG, "the kernel %s does not take %zu arguments", kernel->name, count);
    if (work_groups > INT_MAX)
        return ls_fail(LS_ERR_ARG, "the kernel %s cannot run in %zu work-groups", kernel->name, work_groups);
    for (size_t i = 0; i < count; i++)
        if (arguments[i].buffer && arguments[i].buffer->device != kernel->device)
            return ls_fail(LS_ERR_ARG, "argument %zu of the kernel %s is on another device", i, kernel->name);
    return LS_OK;
}

void ls_kernel_launch(ls_kernel *kernel, size_t work_groups, const ls_argument *arguments, size_t count) {
    if (work_groups == 0 ||
        !ls_queue_note(kernel->device, check_launch(kernel, work_groups, arguments, count)))
        return;

    ls_command command = {LS_RUN_KERNEL, .kernel = kernel, .work_groups = work_groups,
                          .argument_count = count};
    if (count) memcpy(command.arguments, arguments, count * sizeof *arguments);
    ls_queue_submit(kernel->device, &command);
}
