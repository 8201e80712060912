/* What a driver does for device.h. The front end, which is the rest of this folder, checks the arguments,
 * keeps the first failure and does all the waiting. */
#ifndef LS_BASE_DEVICE_DRIVER_H
#define LS_BASE_DEVICE_DRIVER_H

#include "base/device/device.h"
#include "base/text.h"

struct ls_buffer {
    ls_device *device;
    void *handle;
    size_t bytes;
    ls_buffer *next;
};

struct ls_kernel {
    ls_device *device;
    void *handle;
    char *name;
    size_t threads;
    size_t most_threads;
    size_t parameters; /* SIZE_MAX if the driver does not tell */
    struct {
        size_t launches, work_items;
        double seconds;
    } profile;
    ls_kernel *next;
};

typedef enum {
    LS_RUN_KERNEL,
    LS_COPY_BYTES,
    LS_CLEAR_BYTES,
    LS_UPLOAD_BYTES,
    LS_DOWNLOAD_BYTES
} ls_command_kind;

typedef struct {
    ls_command_kind kind;

    const ls_buffer *to, *from;
    size_t to_offset, from_offset, bytes;
    void *staged; /* the host's side of an upload or a download */

    ls_kernel *kernel;
    size_t work_groups, argument_count;
    ls_argument arguments[LS_MOST_ARGUMENTS];
} ls_command;

/* A fence is a place in the queue. The host can ask whether the device has passed it. */
enum { LS_FENCES = 4 };

/* Queues beside the main one, for graphs that may run at the same time. */
enum { LS_SIDE_QUEUES = 8 };

/* One open device. */
typedef struct {
    /* The front end sets these two before open(). */
    size_t staging_bytes;
    bool times_launches;

    /* The driver sets the rest. */
    void *state;
    char *staging;      /* pinned memory of the host's */
    char compiler[768]; /* all but the source that decides what a compilation gives */
    bool has_own_cache;
} ls_connection;

/* No call may wait for the queue. The front end empties the queue before any call that could block on it. */
typedef struct {
    ls_status (*count)(size_t *count);
    ls_status (*describe)(size_t index, ls_device_info *info);

    /* close() follows open() even if that fails. It must not call the driver unless the device `answers`. */
    ls_status (*open)(const ls_device_info *info, ls_connection *connection);
    void (*close)(void *state, bool answers);

    ls_status (*allocate)(void *state, size_t bytes, void **memory);
    void (*release)(void *state, void *memory);
    ls_status (*free_bytes)(void *state, size_t *bytes); /* NULL if the driver does not tell */

    /* compile() puts what load() takes in `binary`, which is NULL if the driver's own cache is used. */
    ls_status (*compile)(void *state, const char *source, void **program, ls_text *binary);
    ls_status (*load)(void *state, const char *binary, size_t size, void **program);
    void (*unload)(void *state, void *program);
    ls_status (*find_kernel)(void *state, void *program, ls_kernel *kernel); /* given its name */
    void (*release_kernel)(void *kernel);                                    /* may be NULL */

    ls_status (*submit)(void *state, const ls_command *command);
    ls_status (*set_fence)(void *state, size_t fence);
    ls_status (*poll_fence)(void *state, size_t fence, bool *is_passed);
    ls_status (*time_last_launch)(void *state, double *seconds); /* once it has ended */

    /* A driver without the rest is given a recording's commands one by one. */
    ls_status (*make_graph)(void *state, const ls_command *commands, size_t count, void **graph);
    ls_status (*submit_graph)(void *state, void *graph);
    void (*release_graph)(void *state, void *graph);

    /* Runs a graph on a side queue, after all that the main queue holds so far. The main queue does not
     * wait for the graph until it joins that side. */
    ls_status (*submit_graph_aside)(void *state, void *graph, size_t side);
    ls_status (*join_side)(void *state, size_t side);
} ls_driver_ops;

extern const ls_driver_ops ls_cuda_driver, ls_opencl_driver;

#endif
