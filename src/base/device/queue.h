/* An open device and its queue, for the files that stand behind device.h. */
#ifndef LS_BASE_DEVICE_QUEUE_H
#define LS_BASE_DEVICE_QUEUE_H

#include "base/device/cache.h"
#include "base/device/driver.h"

/* The queue is cut into sections, each with staging memory of its own and a fence at its end. The host is
 * never more than LS_FENCES sections ahead of the device. So the driver's own queue never fills, which
 * would block the caller with no deadline, and a long queue shows its progress. */
enum { LS_SECTION_COMMANDS = 64, LS_SECTION_BYTES = 4 << 20 };

typedef struct {
    size_t commands, staged_bytes;
    bool is_fenced;
    const ls_kernel *last_kernel;
    size_t download_count;
    struct {
        void *to;
        const void *staged;
        size_t bytes;
    } downloads[LS_SECTION_COMMANDS];
} ls_section;

struct ls_program {
    ls_device *device;
    void *handle;
    ls_digest source;
    ls_kernel *kernels;
    ls_program *next;
};

struct ls_recording {
    ls_device *device;
    ls_command *commands;
    size_t count, capacity, launches;
    void *graph;
    bool is_stale; /* one of its buffers has been destroyed */
    ls_recording *next;
};

struct ls_device {
    ls_device_info info;
    const ls_driver_ops *driver;
    ls_connection connection;
    ls_device_counts counts;
    double timeout;

    ls_section sections[LS_FENCES];
    size_t current;
    bool is_forked;
    size_t graphs_aside; /* that the queue has yet to join */

    ls_buffer *buffers;
    size_t allocated_bytes;
    ls_program *programs;
    ls_recording *recordings, *open_recording;

    ls_status failure;
    bool is_lost; /* the queue cannot be emptied, so any call of the driver's might block */
    char cause[LS_ERROR_CAPACITY];
};

/* Keeps `status` and the last error, if they are the device's first failure. Returns whether it has none. */
bool ls_queue_note(ls_device *device, ls_status status);

/* The failure that was kept, as the last error again. */
ls_status ls_queue_status(const ls_device *device);

/* Runs or records a command that has been checked. */
void ls_queue_submit(ls_device *device, const ls_command *command);

void ls_queue_submit_graph(ls_device *device, void *graph);
void ls_queue_upload(ls_buffer *to, size_t offset, const char *from, size_t bytes);
void ls_queue_download(char *to, const ls_buffer *from, size_t offset, size_t bytes);

/* Waits for all that is queued, even after a failure. Returns false if the device is lost. */
bool ls_queue_drain(ls_device *device);

ls_status ls_recording_add(ls_recording *recording, const ls_command *command);
void ls_recordings_forget(ls_device *device, const ls_buffer *buffer);
void ls_programs_release(ls_device *device);

/* Appends a line for each kernel that was launched to the file at `path`. */
ls_status ls_profile_write(const ls_device *device, const char *path);

/* Takes `item` out of the list that starts at `first`. */
#define LS_UNLINK(first, item)                                                                               \
    do {                                                                                                     \
        __typeof__(item) *link = &(first);                                                                   \
        while (*link != (item))                                                                              \
            link = &(*link)->next;                                                                           \
        *link = (item)->next;                                                                                \
    } while (0)

#endif
