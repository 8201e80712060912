#include "base/device/queue.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

#include "base/memory.h"
#include "base/process.h"

/* A GPU's step may take less than a millisecond, which a nap would lengthen. Later naps are a small share
 * of the time waited so far. */
#define SPIN_SECONDS 2e-3
#define NAP_SHARE (1.0 / 32)
#define SHORTEST_NAP 2e-5
#define LONGEST_NAP 1e-2

bool ls_queue_note(ls_device *device, ls_status status) {
    if (status != LS_OK && device->failure == LS_OK) {
        device->failure = status;
        ls_prefix_error("%s", device->info.title);
        snprintf(device->cause, sizeof device->cause, "%s", ls_last_error());
    }
    return device->failure == LS_OK;
}

ls_status ls_queue_status(const ls_device *device) {
    return device->failure == LS_OK ? LS_OK : ls_fail(device->failure, "%s", device->cause);
}

static ls_status await_fence(const ls_device *device, size_t fence) {
    /* A device that is no GPU runs on our cores, so spinning would slow it down. */
    const double spin = device->info.is_gpu ? SPIN_SECONDS : 0;
    ls_awake_clock clock = {0};
    for (;;) {
        bool is_passed;
        LS_CHECK(device->driver->poll_fence(device->connection.state, fence, &is_passed));
        if (is_passed) return LS_OK;

        const double waited = ls_awake_seconds(&clock);
        if (waited > device->timeout)
            return ls_fail(LS_ERR_IO, "the device has not answered for %g s", device->timeout);

        const double nap = fmin(fmax(NAP_SHARE * waited, SHORTEST_NAP), LONGEST_NAP);
        if (waited >= spin) nanosleep(&(struct timespec){.tv_nsec = (long)(nap * 1e9)}, NULL);
    }
}

static void note_loss(ls_device *device, const ls_section *section, ls_status status) {
    if (status == LS_OK) return;

    if (section->last_kernel)
        ls_set_error("%s, in or before the kernel %s", ls_last_error(), section->last_kernel->name);
    device->is_lost = true;
    ls_queue_note(device, status);
}

/* Waits for a section that has been fenced, and hands out its downloads. */
static void retire(ls_device *device, size_t index) {
    ls_section *section = &device->sections[index];
    if (section->is_fenced && !device->is_lost) note_loss(device, section, await_fence(device, index));

    /* After a failure the caller may have released their destinations. */
    for (size_t i = 0; i < section->download_count && device->failure == LS_OK; i++)
        memcpy(section->downloads[i].to, section->downloads[i].staged, section->downloads[i].bytes);

    section->commands = section->staged_bytes = section->download_count = 0;
    section->is_fenced = false;
    section->last_kernel = NULL;
}

static void end_section(ls_device *device) {
    ls_section *section = &device->sections[device->current];
    if (!device->is_lost)
        note_loss(device, section, device->driver->set_fence(device->connection.state, device->current));
    section->is_fenced = true;

    device->current = (device->current + 1) % LS_FENCES;
    retire(device, device->current);
}

void ls_device_flush(ls_device *device) {
    if (device->sections[device->current].commands) end_section(device);
}

/* Makes the main queue wait for the side queues. That counts as a command, so that a fence will follow it. */
static void join_sides(ls_device *device) {
    ls_section *section = &device->sections[device->current];
    for (size_t side = 0; side < ls_min_size(device->graphs_aside, LS_SIDE_QUEUES) && !device->is_lost;
         side++)
        note_loss(device, section, device->driver->join_side(device->connection.state, side));

    if (device->graphs_aside && !section->commands) section->commands++;
    device->graphs_aside = 0;
}

void ls_device_fork(ls_device *device) {
    device->is_forked = true;
}

void ls_device_join(ls_device *device) {
    join_sides(device);
    device->is_forked = false;
}

bool ls_queue_drain(ls_device *device) {
    join_sides(device);
    ls_device_flush(device);
    for (size_t i = 1; i < LS_FENCES; i++)
        retire(device, (device->current + i) % LS_FENCES);
    return !device->is_lost;
}

/* The section that takes one more command with `bytes` of staging, or NULL if the device has failed. */
static ls_section *make_room(ls_device *device, size_t bytes) {
    if (device->failure != LS_OK) return NULL;
    const ls_section *last = &device->sections[device->current];
    if (last->commands == LS_SECTION_COMMANDS || last->staged_bytes + bytes > LS_SECTION_BYTES)
        end_section(device);
    if (device->failure != LS_OK) return NULL;

    ls_section *section = &device->sections[device->current];
    section->commands++;
    return section;
}

static bool send(ls_device *device, const ls_command *command) {
    const ls_status status = device->driver->submit(device->connection.state, command);
    if (status != LS_OK && command->kernel) ls_prefix_error("launching %s", command->kernel->name);
    return ls_queue_note(device, status);
}

static void add_to_profile(ls_device *device, ls_kernel *kernel, size_t work_groups) {
    double seconds = 0;
    if (ls_queue_drain(device))
        ls_queue_note(device, device->driver->time_last_launch(device->connection.state, &seconds));
    kernel->profile.launches++;
    kernel->profile.work_items += work_groups * kernel->threads;
    kernel->profile.seconds += seconds;
}

void ls_queue_submit(ls_device *device, const ls_command *command) {
    if (device->open_recording) {
        ls_queue_note(device, ls_recording_add(device->open_recording, command));
        return;
    }

    ls_section *section = make_room(device, 0);
    if (!section || !send(device, command) || command->kind != LS_RUN_KERNEL) return;

    section->last_kernel = command->kernel;
    device->counts.launches++;
    if (device->connection.times_launches) add_to_profile(device, command->kernel, command->work_groups);
}

void ls_queue_submit_graph(ls_device *device, void *graph) {
    if (!make_room(device, 0)) return;
    device->sections[device->current].last_kernel = NULL;

    void *state = device->connection.state;
    const size_t side = device->graphs_aside % LS_SIDE_QUEUES;
    if (!ls_queue_note(device, device->is_forked ? device->driver->submit_graph_aside(state, graph, side)
                                                 : device->driver->submit_graph(state, graph)))
        return;

    device->graphs_aside += device->is_forked;
    end_section(device); /* a graph stands for many commands */
}

static void *take_staging(ls_device *device, ls_section *section, size_t bytes) {
    char *staged = device->connection.staging + device->current * LS_SECTION_BYTES + section->staged_bytes;
    section->staged_bytes += ls_round_up(bytes, LS_ALIGNMENT);
    return staged;
}

void ls_queue_upload(ls_buffer *to, size_t offset, const char *from, size_t bytes) {
    ls_device *device = to->device;
    for (size_t done = 0; done < bytes; done += LS_SECTION_BYTES) {
        const size_t size = ls_min_size(bytes - done, LS_SECTION_BYTES);
        ls_section *section = make_room(device, size);
        if (!section) return;

        void *staged = memcpy(take_staging(device, section, size), from + done, size);
        send(device, &(ls_command){LS_UPLOAD_BYTES, .to = to, .to_offset = offset + done, .bytes = size,
                                   .staged = staged});
    }
    device->counts.uploaded_bytes += bytes;
}

void ls_queue_download(char *to, const ls_buffer *from, size_t offset, size_t bytes) {
    ls_device *device = from->device;
    for (size_t done = 0; done < bytes; done += LS_SECTION_BYTES) {
        const size_t size = ls_min_size(bytes - done, LS_SECTION_BYTES);
        ls_section *section = make_room(device, size);
        if (!section) return;

        void *staged = take_staging(device, section, size);
        const size_t i = section->download_count++;
        section->downloads[i].to = to + done;
        section->downloads[i].staged = staged;
        section->downloads[i].bytes = size;

        send(device, &(ls_command){LS_DOWNLOAD_BYTES, .from = from, .from_offset = offset + done,
                                   .bytes = size, .staged = staged});
    }
    device->counts.downloaded_bytes += bytes;
}
