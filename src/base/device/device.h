/* A GPU, or any other device that CUDA or OpenCL drives. The drivers are opened at run time.
 *
 * A device has one queue, which runs in order, and one thread uses it at a time. Calls that only queue work
 * return nothing: the first failure is kept, all later work is dropped, and ls_device_wait() reports it. */
#ifndef LS_BASE_DEVICE_DEVICE_H
#define LS_BASE_DEVICE_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/status.h"

typedef struct ls_device ls_device;
typedef struct ls_buffer ls_buffer;
typedef struct ls_program ls_program;
typedef struct ls_kernel ls_kernel;
typedef struct ls_recording ls_recording;

typedef enum { LS_CUDA, LS_OPENCL } ls_driver;

typedef struct {
    ls_driver driver;
    size_t index;
    char name[128];  /* as the driver gives it */
    char title[160]; /* such as "cuda:0 NVIDIA H100" */
    bool is_gpu;
    size_t memory_bytes, most_buffer_bytes;
    const char *lacks; /* what it lacks to give the CPU's bits, by its driver's own account, or NULL */
} ls_device_info;

/* "cuda" or "opencl". */
const char *ls_driver_name(ls_driver driver);

/* Loads a driver and counts its devices, of which the GPUs come first. LS_ERR_INPUT means that there is no
 * such driver or that it has no device. Any other failure means that the driver is broken. */
ls_status ls_device_count(ls_driver driver, size_t *count);

ls_status ls_device_describe(ls_driver driver, size_t index, ls_device_info *info);

/* Opens a device as it is, with no self-test. */
ls_status ls_device_open(ls_driver driver, size_t index, ls_device **out);

/* Releases the device with all that was made on it. Accepts NULL. */
void ls_device_close(ls_device *device);

const ls_device_info *ls_device_get_info(const ls_device *device);

/* Sets how long the device may go without progress before it counts as failed. The default is
 * LS_DEVICE_TIMEOUT seconds. */
#define LS_DEVICE_TIMEOUT 120.0
void ls_device_set_timeout(ls_device *device, double seconds);

/* Memory. A new buffer's contents are not set. LS_ERR_MEMORY, with the sizes, if the device is full. */
ls_status ls_buffer_create(ls_device *device, size_t bytes, ls_buffer **out);
void ls_buffer_destroy(ls_buffer *buffer); /* after the work queued so far; accepts NULL */
size_t ls_buffer_bytes(const ls_buffer *buffer);

/* The memory that is left. Only CUDA also takes off what other processes hold. */
size_t ls_device_free_bytes(ls_device *device);

/* `from` may be reused as soon as this returns. */
void ls_buffer_upload(ls_buffer *to, size_t offset, const void *from, size_t bytes);

/* `to` has the bytes after the next ls_device_wait(). */
void ls_buffer_download(void *to, const ls_buffer *from, size_t offset, size_t bytes);

void ls_buffer_copy(ls_buffer *to, size_t to_offset, const ls_buffer *from, size_t from_offset, size_t bytes);
void ls_buffer_clear(ls_buffer *buffer, size_t offset, size_t bytes);

/* Compiles dialect.cl followed by `source`, or takes the result from the cache. The program lasts as long
 * as the device. */
ls_status ls_program_compile(ls_device *device, const char *source, ls_program **out);

/* `threads` is the number in the kernel's KERNEL(threads). */
ls_status ls_program_kernel(ls_program *program, const char *name, size_t threads, ls_kernel **out);

/* A kernel's parameter is a pointer to the start of a buffer, an int64 or a double. */
typedef struct {
    const ls_buffer *buffer;
    int64_t bits;
} ls_argument;

enum { LS_MOST_ARGUMENTS = 24 };

static inline ls_argument ls_buffer_argument(const ls_buffer *buffer) {
    return (ls_argument){.buffer = buffer};
}

static inline ls_argument ls_size_argument(size_t value) {
    return (ls_argument){.bits = (int64_t)value};
}

static inline ls_argument ls_double_argument(double value) {
    ls_argument argument = {0};
    memcpy(&argument.bits, &value, sizeof value);
    return argument;
}

/* Queues the kernel to run in this many work-groups. With none it does nothing. */
void ls_kernel_launch(ls_kernel *kernel, size_t work_groups, const ls_argument *arguments, size_t count);

#define LS_LAUNCH(kernel, work_groups, ...)                                                                  \
    ls_kernel_launch((kernel), (work_groups), (const ls_argument[]){__VA_ARGS__},                            \
                     sizeof((const ls_argument[]){__VA_ARGS__}) / sizeof(ls_argument))

/* Launches, copies and clears between these two are recorded, and do not run. Nothing else may be queued. */
void ls_device_begin_recording(ls_device *device);
ls_status ls_device_end_recording(ls_device *device, ls_recording **out);
void ls_recording_replay(ls_recording *recording);
void ls_recording_destroy(ls_recording *recording); /* accepts NULL */

/* Between these two, a replay may run at the same time as the work that is queued after it, so that several
 * small ones fill a GPU. None of that work may touch what the replay writes, or write what it reads.
 * Only CUDA makes use of it. A join with no fork does nothing. */
void ls_device_fork(ls_device *device);
void ls_device_join(ls_device *device);

/* Sets the device to work on all that is queued. A driver may hold that back otherwise. */
void ls_device_flush(ls_device *device);

/* Returns when the queue is empty, or with the cause if the device has failed or has stopped answering. */
ls_status ls_device_wait(ls_device *device);

/* What has been asked of the device since it was opened. A replay counts each of its launches. */
typedef struct {
    size_t launches, waits, allocations, uploaded_bytes, downloaded_bytes;
} ls_device_counts;

ls_device_counts ls_device_get_counts(const ls_device *device);

#endif
