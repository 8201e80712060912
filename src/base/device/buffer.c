/* A device's memory. */
#include "base/device/queue.h"
#include "base/memory.h"

static double mebibytes(size_t bytes) {
    return (double)bytes / (1 << 20);
}

/* Some drivers promise more than they have, and fail only when it is used. */
static ls_status allocate(ls_device *device, size_t bytes, void **handle) {
    const ls_device_info *info = &device->info;
    if (bytes > info->most_buffer_bytes)
        return ls_fail(LS_ERR_MEMORY, "one buffer can have %.1f MiB", mebibytes(info->most_buffer_bytes));
    if (device->allocated_bytes + bytes > info->memory_bytes)
        return ls_fail(LS_ERR_MEMORY, "the device is full");
    return device->driver->allocate(device->connection.state, ls_max_size(bytes, 1), handle);
}

ls_status ls_buffer_create(ls_device *device, size_t bytes, ls_buffer **out) {
    *out = NULL;
    ls_queue_drain(device);
    LS_CHECK(ls_queue_status(device));

    ls_buffer *buffer;
    LS_CHECK(LS_ALLOC(buffer, 1));
    *buffer = (ls_buffer){.device = device, .bytes = bytes, .next = device->buffers};
    const ls_status status = allocate(device, bytes, &buffer->handle);
    if (status != LS_OK) {
        free(buffer);
        return ls_fail_within(status,
                              "%s: cannot allocate %.1f MiB, with %.1f of its %.1f MiB held by this rank",
                              device->info.title, mebibytes(bytes), mebibytes(device->allocated_bytes),
                              mebibytes(device->info.memory_bytes));
    }

    device->buffers = *out = buffer;
    device->allocated_bytes += bytes;
    device->counts.allocations++;
    return LS_OK;
}

void ls_buffer_destroy(ls_buffer *buffer) {
    if (!buffer) return;
    ls_device *device = buffer->device;
    if (ls_queue_drain(device)) device->driver->release(device->connection.state, buffer->handle);

    ls_recordings_forget(device, buffer);
    device->allocated_bytes -= buffer->bytes;
    LS_UNLINK(device->buffers, buffer);
    free(buffer);
}

size_t ls_buffer_bytes(const ls_buffer *buffer) {
    return buffer->bytes;
}

size_t ls_device_free_bytes(ls_device *device) {
    size_t bytes = device->info.memory_bytes - device->allocated_bytes;
    if (device->driver->free_bytes && device->failure == LS_OK)
        ls_queue_note(device, device->driver->free_bytes(device->connection.state, &bytes));
    return bytes;
}

/* Whether the range is not empty. One that passes the buffer's end is noted as the device's failure. */
static bool check_range(const char *what, const ls_buffer *buffer, size_t offset, size_t bytes) {
    if (offset <= buffer->bytes && bytes <= buffer->bytes - offset) return bytes > 0;
    return ls_queue_note(buffer->device,
                         ls_fail(LS_ERR_ARG, "%s of %zu bytes at %zu passes the end of a buffer of %zu", what,
                                 bytes, offset, buffer->bytes));
}

static bool check_transfer(const char *what, const ls_buffer *buffer, size_t offset, size_t bytes) {
    if (!buffer->device->open_recording) return check_range(what, buffer, offset, bytes);
    return ls_queue_note(buffer->device, ls_fail(LS_ERR_ARG, "%s cannot be recorded", what));
}

void ls_buffer_upload(ls_buffer *to, size_t offset, const void *from, size_t bytes) {
    if (check_transfer("an upload", to, offset, bytes)) ls_queue_upload(to, offset, from, bytes);
}

void ls_buffer_download(void *to, const ls_buffer *from, size_t offset, size_t bytes) {
    if (check_transfer("a download", from, offset, bytes)) ls_queue_download(to, from, offset, bytes);
}

void ls_buffer_copy(ls_buffer *to, size_t to_offset, const ls_buffer *from, size_t from_offset,
                    size_t bytes) {
    if (!check_range("a copy", to, to_offset, bytes) || !check_range("a copy", from, from_offset, bytes))
        return;

    if (from->device != to->device)
        ls_queue_note(to->device, ls_fail(LS_ERR_ARG, "a copy comes from another device"));
    else if (to == from && to_offset < from_offset + bytes && from_offset < to_offset + bytes)
        ls_queue_note(to->device, ls_fail(LS_ERR_ARG, "a copy of %zu bytes from %zu to %zu overlaps itself",
                                          bytes, from_offset, to_offset));
    else
        ls_queue_submit(to->device, &(ls_command){LS_COPY_BYTES, .to = to, .to_offset = to_offset,
                                                  .from = from, .from_offset = from_offset, .bytes = bytes});
}

void ls_buffer_clear(ls_buffer *buffer, size_t offset, size_t bytes) {
    if (!check_range("a clear", buffer, offset, bytes)) return;
    ls_queue_submit(buffer->device,
                    &(ls_command){LS_CLEAR_BYTES, .to = buffer, .to_offset = offset, .bytes = bytes});
}
