/* The OpenCL driver. */
#include <stdio.h>

#include "base/device/driver.h"
#include "base/device/library.h"
#include "base/device/opencl_api.h"
#include "base/memory.h"

enum { LS_OPENCL_CONSTANTS(LS_CONSTANT) };
enum { MOST_PLATFORMS = 16, MOST_DEVICES = 64 };

static struct { LS_OPENCL_FUNCTIONS(LS_FUNCTION_POINTER) } cl;

/* Those of all platforms, GPUs first. */
static ls_cl_device devices[MOST_DEVICES];
static size_t device_count;

typedef struct {
    ls_cl_device device;
    ls_cl_context context;
    ls_cl_queue queue;
    ls_cl_memory staging_buffer;
    void *staging;
    char *plain_staging; /* a simulator would look over every byte of a buffer after each kernel */
    ls_cl_event fences[LS_FENCES], last_launch;
    bool times_launches;
    const char *options;
} session;

static ls_status check(int code, const char *what) {
    if (code == 0) return LS_OK;
    const char *name = "an error";
#define NAME_ERROR(error, value)                                                                             \
    if (code == (value)) name = #error;
    LS_OPENCL_ERRORS(NAME_ERROR)
    const bool is_full = code == LS_CL_MEM_OBJECT_ALLOCATION_FAILURE || code == LS_CL_OUT_OF_HOST_MEMORY;
    return ls_fail(is_full ? LS_ERR_MEMORY : LS_ERR_IO, "%s ended with %s (%d)", what, name, code);
}

#define CALL(name, ...) check(cl.name(__VA_ARGS__), #name)

/* For a function that returns what it made, and takes the address of its error code last. */
#define CREATE(made, name, ...)                                                                              \
    do {                                                                                                     \
        int code;                                                                                            \
        (made) = cl.name(__VA_ARGS__, &code);                                                                \
        LS_CHECK(check(code, #name));                                                                        \
    } while (0)

#define NO_EVENTS 0, NULL, NULL

/* Finding devices */

/* Asks the driver for a number. It is 0 if the driver does not know the question. */
static uint64_t number_of(ls_cl_device device, uint32_t question) {
    uint64_t answer = 0;
    return cl.clGetDeviceInfo(device, question, sizeof answer, &answer, NULL) == 0 ? answer : 0;
}

typedef struct {
    char text[1024];
} answer;

static answer text_of(ls_cl_device device, uint32_t question) {
    answer given = {""};
    cl.clGetDeviceInfo(device, question, sizeof given.text - 1, given.text, NULL);
    return given;
}

/* Oclgrind claims to be every kind of device. */
static bool is_simulator(ls_cl_device device) {
    const uint64_t both = LS_CL_DEVICE_TYPE_GPU | LS_CL_DEVICE_TYPE_CPU;
    return (number_of(device, LS_CL_DEVICE_TYPE) & both) == both;
}

static bool is_gpu(ls_cl_device device) {
    return (number_of(device, LS_CL_DEVICE_TYPE) & LS_CL_DEVICE_TYPE_GPU) && !is_simulator(device);
}

static void add_devices(ls_cl_platform platform, bool gpus) {
    const uint64_t kinds = LS_CL_DEVICE_TYPE_CPU | LS_CL_DEVICE_TYPE_GPU | LS_CL_DEVICE_TYPE_ACCELERATOR;
    ls_cl_device found[MOST_DEVICES];
    uint32_t count = 0;
    if (cl.clGetDeviceIDs(platform, kinds, MOST_DEVICES, found, &count) != 0) return;
    for (size_t i = 0; i < ls_min_size(count, MOST_DEVICES) && device_count < MOST_DEVICES; i++)
        if (is_gpu(found[i]) == gpus) devices[device_count++] = found[i];
}

static ls_status count_devices(size_t *count) {
    static const char *const names[] = {LS_OPENCL_FUNCTIONS(LS_FUNCTION_NAME)};
    if (device_count == 0) {
        if (ls_library_load("libOpenCL.so.1", names, LS_COUNT(names), &cl) != LS_OK)
            return ls_fail_within(LS_ERR_INPUT, "OpenCL is not installed");

        ls_cl_platform platforms[MOST_PLATFORMS];
        uint32_t platform_count = 0;
        if (cl.clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count) != 0) platform_count = 0;
        /* The first round takes the GPUs, and the second the rest. */
        for (int gpus = 1; gpus >= 0; gpus--)
            for (size_t i = 0; i < ls_min_size(platform_count, MOST_PLATFORMS); i++)
                add_devices(platforms[i], gpus);
    }

    *count = device_count;
    return device_count ? LS_OK : ls_fail(LS_ERR_INPUT, "OpenCL finds no device");
}

static bool rounds_correctly(ls_cl_device device) {
    return number_of(device, LS_CL_DEVICE_SINGLE_FP_CONFIG) & LS_CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
}

static ls_status describe(size_t index, ls_device_info *info) {
    ls_cl_device device = devices[index];
    snprintf(info->name, sizeof info->name, "%.127s", text_of(device, LS_CL_DEVICE_NAME).text);
    info->is_gpu = is_gpu(device);
    info->memory_bytes = number_of(device, LS_CL_DEVICE_GLOBAL_MEM_SIZE);
    info->most_buffer_bytes = number_of(device, LS_CL_DEVICE_MAX_MEM_ALLOC_SIZE);

    if (!number_of(device, LS_CL_DEVICE_DOUBLE_FP_CONFIG))
        info->lacks = "float64";
    else if (!(number_of(device, LS_CL_DEVICE_SINGLE_FP_CONFIG) & LS_CL_FP_DENORM))
        info->lacks = "subnormal numbers";
    else if (!rounds_correctly(device))
        info->lacks = "correctly rounded division and square roots";
    return LS_OK;
}

/* Opening and closing */

/* OpenCL's way to pinned memory is to map a buffer that lives on the host. */
static ls_status pin_staging(session *s, size_t bytes) {
    CREATE(s->staging_buffer, clCreateBuffer, s->context, LS_CL_MEM_READ_WRITE | LS_CL_MEM_ALLOC_HOST_PTR,
           bytes, NULL);
    CREATE(s->staging, clEnqueueMapBuffer, s->queue, s->staging_buffer, true,
           LS_CL_MAP_READ | LS_CL_MAP_WRITE, 0, bytes, NO_EVENTS);
    return LS_OK;
}

static ls_status open_device(const ls_device_info *info, ls_connection *connection) {
    session *s;
    LS_CHECK(LS_ALLOC(s, 1));
    connection->state = s;
    s->device = devices[info->index];
    s->times_launches = connection->times_launches;
    s->options = rounds_correctly(s->device) ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
                                             : "-cl-std=CL1.2 -w";

    const answer version = text_of(s->device, LS_CL_DEVICE_VERSION);
    snprintf(connection->compiler, sizeof connection->compiler, "%s | %.256s | %.256s | %.100s", info->name,
             version.text, text_of(s->device, LS_CL_DRIVER_VERSION).text, s->options);

    /* PoCL compiles a kernel at its first launch, and caches it. If we asked for a binary, it would
     * compile everything once more. */
    connection->has_own_cache = strcasestr(version.text, "pocl") != NULL;

    CREATE(s->context, clCreateContext, NULL, 1, &s->device, NULL, NULL);
    CREATE(s->queue, clCreateCommandQueue, s->context, s->device,
           s->times_launches ? LS_CL_QUEUE_PROFILING_ENABLE : 0);

    LS_CHECK(is_simulator(s->device) ? LS_ALLOC(s->plain_staging, connection->staging_bytes)
                                     : pin_staging(s, connection->staging_bytes));
    connection->staging = s->plain_staging ? s->plain_staging : s->staging;
    return LS_OK;
}

/* Releases the event at `place`, for another to be put there. */
static ls_cl_event *vacate(ls_cl_event *place) {
    if (*place) cl.clReleaseEvent(*place);
    *place = NULL;
    return place;
}

static void close_device(void *state, bool answers) {
    session *s = state;
    if (answers) {
        if (s->staging) cl.clEnqueueUnmapMemObject(s->queue, s->staging_buffer, s->staging, NO_EVENTS);
        if (s->queue) cl.clFinish(s->queue);

        for (size_t i = 0; i < LS_FENCES; i++)
            vacate(&s->fences[i]);
        vacate(&s->last_launch);

        if (s->staging_buffer) cl.clReleaseMemObject(s->staging_buffer);
        if (s->queue) cl.clReleaseCommandQueue(s->queue);
        if (s->context) cl.clReleaseContext(s->context);
        free(s->plain_staging);
    }
    free(s);
}

/* Memory */

static void release(void *state, void *memory) {
    (void)state;
    cl.clReleaseMemObject(memory);
}

static ls_status allocate(void *state, size_t bytes, void **memory) {
    const session *s = state;
    ls_cl_memory made;
    CREATE(made, clCreateBuffer, s->context, LS_CL_MEM_READ_WRITE, bytes, NULL);

    /* A driver finds room for a buffer only when a command needs it. This one makes a full device fail
     * now. */
    const ls_status status = CALL(clEnqueueMigrateMemObjects, s->queue, 1, &made,
                                  LS_CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, NO_EVENTS);
    if (status == LS_OK)
        *memory = made;
    else
        release(state, made);
    return status;
}

/* Programs */

static void unload(void *state, void *program) {
    (void)state;
    cl.clReleaseProgram(program);
}

static ls_status explain_build(const session *s, ls_cl_program program, ls_status status) {
    size_t size = 0;
    char *log;
    cl.clGetProgramBuildInfo(program, s->device, LS_CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    LS_CHECK(LS_ALLOC(log, size + 1));

    cl.clGetProgramBuildInfo(program, s->device, LS_CL_PROGRAM_BUILD_LOG, size, log, NULL);
    ls_set_error("%s:\n%s", ls_last_error(), log);
    free(log);
    return status;
}

/* Releases the program if it fails. */
static ls_status build(session *s, ls_cl_program program) {
    ls_status status = CALL(clBuildProgram, program, 1, &s->device, s->options, NULL, NULL);
    if (status == LS_OK) return LS_OK;

    status = explain_build(s, program, status);
    unload(s, program);
    return status;
}

/* Appends the program's binary if the driver gives one, which it need not. */
static void append_binary(ls_cl_program program, ls_text *binary) {
    size_t size = 0;
    char *bytes;
    if (cl.clGetProgramInfo(program, LS_CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) != 0 ||
        LS_ALLOC(bytes, size) != LS_OK)
        return;

    if (cl.clGetProgramInfo(program, LS_CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL) == 0)
        ls_text_append(binary, bytes, size);
    free(bytes);
}

static ls_status compile(void *state, const char *source, void **program, ls_text *binary) {
    session *s = state;
    CREATE(*program, clCreateProgramWithSource, s->context, 1, &source, NULL);
    LS_CHECK(build(s, *program));
    if (binary) append_binary(*program, binary);
    return LS_OK;
}

static ls_status load(void *state, const char *binary, size_t size, void **program) {
    session *s = state;
    const unsigned char *bytes = (const unsigned char *)binary;
    CREATE(*program, clCreateProgramWithBinary, s->context, 1, &s->device, &size, &bytes, NULL);
    return build(s, *program);
}

static ls_status find_kernel(void *state, void *program, ls_kernel *kernel) {
    const session *s = state;
    CREATE(kernel->handle, clCreateKernel, program, kernel->name);

    uint32_t parameters;
    LS_CHECK(
        CALL(clGetKernelInfo, kernel->handle, LS_CL_KERNEL_NUM_ARGS, sizeof parameters, &parameters, NULL));
    kernel->parameters = parameters;

    size_t threads[3];
    LS_CHECK(CALL(clGetKernelWorkGroupInfo, kernel->handle, s->device, LS_CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                  sizeof threads, threads, NULL));
    kernel->most_threads = threads[0];
    return LS_OK;
}

static void release_kernel(void *kernel) {
    cl.clReleaseKernel(kernel);
}

/* The queue */

static ls_status launch(session *s, const ls_command *command) {
    const ls_kernel *kernel = command->kernel;
    for (uint32_t i = 0; i < command->argument_count; i++) {
        const ls_argument *argument = &command->arguments[i];
        const void *value = argument->buffer ? (const void *)&argument->buffer->handle : &argument->bits;
        LS_CHECK(CALL(clSetKernelArg, kernel->handle, i, sizeof argument->bits, value));
    }

    const size_t work_items = command->work_groups * kernel->threads;
    return CALL(clEnqueueNDRangeKernel, s->queue, kernel->handle, 1, NULL, &work_items, &kernel->threads, 0,
                NULL, s->times_launches ? vacate(&s->last_launch) : NULL);
}

static ls_status submit(void *state, const ls_command *c) {
    static const uint32_t zero = 0;
    session *s = state;
    switch (c->kind) {
    case LS_COPY_BYTES:
        return CALL(clEnqueueCopyBuffer, s->queue, c->from->handle, c->to->handle, c->from_offset,
                    c->to_offset, c->bytes, NO_EVENTS);
    case LS_CLEAR_BYTES:
        return CALL(clEnqueueFillBuffer, s->queue, c->to->handle, &zero,
                    (c->to_offset | c->bytes) % sizeof zero ? 1 : sizeof zero, c->to_offset, c->bytes,
                    NO_EVENTS);
    case LS_UPLOAD_BYTES:
        return CALL(clEnqueueWriteBuffer, s->queue, c->to->handle, false, c->to_offset, c->bytes, c->staged,
                    NO_EVENTS);
    case LS_DOWNLOAD_BYTES:
        return CALL(clEnqueueReadBuffer, s->queue, c->from->handle, false, c->from_offset, c->bytes,
                    c->staged, NO_EVENTS);
    case LS_RUN_KERNEL: break;
    }
    return launch(s, c);
}

static ls_status set_fence(void *state, size_t fence) {
    session *s = state;
    LS_CHECK(CALL(clEnqueueMarkerWithWaitList, s->queue, 0, NULL, vacate(&s->fences[fence])));
    return CALL(clFlush, s->queue);
}

static ls_status poll_fence(void *state, size_t fence, bool *is_passed) {
    const session *s = state;
    int progress; /* or, below 0, an error code */
    LS_CHECK(CALL(clGetEventInfo, s->fences[fence], LS_CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof progress,
                  &progress, NULL));
    *is_passed = progress == LS_CL_COMPLETE;
    return progress < 0 ? check(progress, "the queued work") : LS_OK;
}

static ls_status time_last_launch(void *state, double *seconds) {
    const session *s = state;
    uint64_t start, end;
    LS_CHECK(CALL(clGetEventProfilingInfo, s->last_launch, LS_CL_PROFILING_COMMAND_START, sizeof start,
                  &start, NULL));
    LS_CHECK(
        CALL(clGetEventProfilingInfo, s->last_launch, LS_CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    *seconds = (double)(end - start) * 1e-9;
    return LS_OK;
}

const ls_driver_ops ls_opencl_driver = {
    .count = count_devices,
    .describe = describe,
    .open = open_device,
    .close = close_device,
    .allocate = allocate,
    .release = release,
    .compile = compile,
    .load = load,
    .unload = unload,
    .find_kernel = find_kernel,
    .release_kernel = release_kernel,
    .submit = submit,
    .set_fence = set_fence,
    .poll_fence = poll_fence,
    .time_last_launch = time_last_launch,
};
