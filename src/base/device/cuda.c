/* The CUDA driver. */
#include <stdio.h>

#include "base/device/driver.h"
#include "base/device/nvrtc.h"
#include "base/memory.h"

enum { LS_CUDA_CONSTANTS(LS_CONSTANT) };

static struct { LS_CUDA_FUNCTIONS(LS_FUNCTION_POINTER) } cu;
static int device_count;

typedef struct {
    int device;
    ls_cu_context context;
    ls_cu_stream stream;
    void *staging;
    ls_cu_event fences[LS_FENCES];
    ls_cu_event before_launch, after_launch; /* NULL unless launches are timed */
    struct side {
        ls_cu_stream stream;
        ls_cu_event forked, ended;
    } sides[LS_SIDE_QUEUES]; /* each is made when it is first used */
    ls_nvrtc nvrtc;
} session;

static ls_status check(unsigned code, const char *what) {
    if (code == 0) return LS_OK;
    const char *name = NULL, *meaning = NULL;
    cu.cuGetErrorName(code, &name);
    cu.cuGetErrorString(code, &meaning);
    return ls_fail(code == LS_CUDA_ERROR_OUT_OF_MEMORY ? LS_ERR_MEMORY : LS_ERR_IO,
                   "%s ended with %s (%u: %s)", what, name ? name : "an error", code,
                   meaning ? meaning : "unknown");
}

#define CALL(name, ...) check(cu.name(__VA_ARGS__), #name)

/* Makes the device's context current. Every call does so, because the calling thread may differ from the
 * last one, or may drive two devices. */
static ls_status enter(const session *s) {
    return CALL(cuCtxSetCurrent, s->context);
}

/* Finding devices */

static ls_status count_devices(size_t *count) {
    static const char *const names[] = {LS_CUDA_FUNCTIONS(LS_FUNCTION_NAME)};
    if (device_count == 0) {
        if (ls_library_load("libcuda.so.1", names, LS_COUNT(names), &cu) != LS_OK)
            return ls_fail_within(LS_ERR_INPUT, "CUDA's driver is not installed");

        const unsigned code = cu.cuInit(0);
        if (code != LS_CUDA_ERROR_NO_DEVICE && code != LS_CUDA_ERROR_STUB_LIBRARY) {
            LS_CHECK(check(code, "starting CUDA"));
            LS_CHECK(CALL(cuDeviceGetCount, &device_count));
        }
    }

    *count = (size_t)device_count;
    if (device_count) return LS_OK;

    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return visible ? ls_fail(LS_ERR_INPUT, "CUDA finds no device, with CUDA_VISIBLE_DEVICES='%s'", visible)
                   : ls_fail(LS_ERR_INPUT, "CUDA finds no device");
}

static ls_status describe(size_t index, ls_device_info *info) {
    int device;
    LS_CHECK(CALL(cuDeviceGet, &device, (int)index));
    LS_CHECK(CALL(cuDeviceGetName, info->name, sizeof info->name - 1, device));
    LS_CHECK(CALL(cuDeviceTotalMem_v2, &info->memory_bytes, device));
    info->most_buffer_bytes = info->memory_bytes;
    info->is_gpu = true;
    return LS_OK;
}

/* Opening and closing */

static ls_status open_compiler(session *s, ls_connection *connection) {
    int version, major, minor; /* 12080 is CUDA 12.8 */
    LS_CHECK(CALL(cuDriverGetVersion, &version));
    LS_CHECK(CALL(cuDeviceGetAttribute, &major, LS_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, s->device));
    LS_CHECK(CALL(cuDeviceGetAttribute, &minor, LS_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, s->device));
    LS_CHECK(ls_nvrtc_open(version / 1000, 10 * major + minor, &s->nvrtc));

    snprintf(connection->compiler, sizeof connection->compiler, "CUDA %d | %s", version,
             s->nvrtc.description);
    return LS_OK;
}

static ls_status open_device(const ls_device_info *info, ls_connection *connection) {
    session *s;
    LS_CHECK(LS_ALLOC(s, 1));
    connection->state = s;
    LS_CHECK(CALL(cuDeviceGet, &s->device, (int)info->index));
    LS_CHECK(open_compiler(s, connection));

    LS_CHECK(CALL(cuDevicePrimaryCtxRetain, &s->context, s->device));
    LS_CHECK(enter(s));
    LS_CHECK(CALL(cuStreamCreate, &s->stream, LS_CU_STREAM_NON_BLOCKING));
    LS_CHECK(CALL(cuMemHostAlloc, &s->staging, connection->staging_bytes, 0));
    connection->staging = s->staging;

    for (size_t i = 0; i < LS_FENCES; i++)
        LS_CHECK(CALL(cuEventCreate, &s->fences[i], LS_CU_EVENT_DISABLE_TIMING));

    if (!connection->times_launches) return LS_OK;
    LS_CHECK(CALL(cuEventCreate, &s->before_launch, LS_CU_EVENT_DEFAULT));
    return CALL(cuEventCreate, &s->after_launch, LS_CU_EVENT_DEFAULT);
}

static void destroy_event(ls_cu_event event) {
    if (event) cu.cuEventDestroy_v2(event);
}

static void close_device(void *state, bool answers) {
    session *s = state;
    if (answers && s->context && enter(s) == LS_OK) {
        for (size_t i = 0; i < LS_FENCES; i++)
            destroy_event(s->fences[i]);
        destroy_event(s->before_launch);
        destroy_event(s->after_launch);

        for (const struct side *side = s->sides; side < s->sides + LS_SIDE_QUEUES; side++) {
            destroy_event(side->forked);
            destroy_event(side->ended);
            if (side->stream) cu.cuStreamDestroy_v2(side->stream);
        }

        if (s->staging) cu.cuMemFreeHost(s->staging);
        if (s->stream) cu.cuStreamDestroy_v2(s->stream);
        cu.cuDevicePrimaryCtxRelease_v2(s->device);
    }
    free(s);
}

/* Memory */

static ls_cu_address address_of(const ls_buffer *buffer, size_t offset) {
    return (uintptr_t)buffer->handle + offset;
}

static ls_status allocate(void *state, size_t bytes, void **memory) {
    LS_CHECK(enter(state));
    ls_cu_address address = 0;
    const ls_status status = CALL(cuMemAlloc_v2, &address, bytes);
    memcpy(memory, &address, sizeof *memory);
    return status;
}

static void release(void *state, void *memory) {
    if (cu.cuCtxSetCurrent(((session *)state)->context) == 0) cu.cuMemFree_v2((uintptr_t)memory);
}

static ls_status free_bytes(void *state, size_t *bytes) {
    size_t total;
    LS_CHECK(enter(state));
    return CALL(cuMemGetInfo_v2, bytes, &total);
}

/* Programs */

static ls_status load(void *state, const char *binary, size_t size, void **program) {
    (void)size; /* it is in the binary's header */
    ls_cu_module module;
    LS_CHECK(enter(state));
    LS_CHECK(CALL(cuModuleLoadData, &module, binary));
    *program = module;
    return LS_OK;
}

static ls_status compile(void *state, const char *source, void **program, ls_text *binary) {
    const session *s = state;
    LS_CHECK(ls_nvrtc_compile(&s->nvrtc, source, binary, NULL));
    return load(state, binary->bytes, binary->length, program);
}

static void unload(void *state, void *program) {
    if (cu.cuCtxSetCurrent(((session *)state)->context) == 0) cu.cuModuleUnload(program);
}

static ls_status find_kernel(void *state, void *program, ls_kernel *kernel) {
    ls_cu_function function;
    LS_CHECK(enter(state));
    LS_CHECK(CALL(cuModuleGetFunction, &function, program, kernel->name));
    kernel->handle = function;

    int threads; /* its launch bound */
    LS_CHECK(CALL(cuFuncGetAttribute, &threads, LS_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function));
    kernel->most_threads = (size_t)threads;
    return LS_OK;
}

/* The queue */

static ls_status launch(const session *s, const ls_command *command) {
    ls_cu_address values[LS_MOST_ARGUMENTS];
    void *places[LS_MOST_ARGUMENTS];
    for (size_t i = 0; i < command->argument_count; i++) {
        const ls_argument *argument = &command->arguments[i];
        values[i] = argument->buffer ? address_of(argument->buffer, 0) : (ls_cu_address)argument->bits;
        places[i] = &values[i];
    }

    if (s->before_launch) LS_CHECK(CALL(cuEventRecord, s->before_launch, s->stream));
    LS_CHECK(CALL(cuLaunchKernel, command->kernel->handle, (unsigned)command->work_groups, 1, 1,
                  (unsigned)command->kernel->threads, 1, 1, 0, s->stream, places, NULL));
    return s->after_launch ? CALL(cuEventRecord, s->after_launch, s->stream) : LS_OK;
}

static ls_status submit(void *state, const ls_command *c) {
    const session *s = state;
    LS_CHECK(enter(s));
    switch (c->kind) {
    case LS_COPY_BYTES:
        return CALL(cuMemcpyDtoDAsync_v2, address_of(c->to, c->to_offset),
                    address_of(c->from, c->from_offset), c->bytes, s->stream);
    case LS_CLEAR_BYTES:
        return CALL(cuMemsetD8Async, address_of(c->to, c->to_offset), 0, c->bytes, s->stream);
    case LS_UPLOAD_BYTES:
        return CALL(cuMemcpyHtoDAsync_v2, address_of(c->to, c->to_offset), c->staged, c->bytes, s->stream);
    case LS_DOWNLOAD_BYTES:
        return CALL(cuMemcpyDtoHAsync_v2, c->staged, address_of(c->from, c->from_offset), c->bytes,
                    s->stream);
    case LS_RUN_KERNEL: break;
    }
    return launch(s, c);
}

static ls_status set_fence(void *state, size_t fence) {
    const session *s = state;
    LS_CHECK(enter(s));
    return CALL(cuEventRecord, s->fences[fence], s->stream);
}

static ls_status poll_fence(void *state, size_t fence, bool *is_passed) {
    const session *s = state;
    LS_CHECK(enter(s));
    const unsigned code = cu.cuEventQuery(s->fences[fence]);
    *is_passed = code == 0;
    return code == LS_CUDA_ERROR_NOT_READY ? LS_OK : check(code, "the queued work");
}

static ls_status time_last_launch(void *state, double *seconds) {
    const session *s = state;
    float milliseconds;
    LS_CHECK(CALL(cuEventElapsedTime, &milliseconds, s->before_launch, s->after_launch));
    *seconds = milliseconds * 1e-3;
    return LS_OK;
}

/* Graphs */

static ls_status make_graph(void *state, const ls_command *commands, size_t count, void **out) {
    const session *s = state;
    LS_CHECK(enter(s));
    LS_CHECK(CALL(cuStreamBeginCapture_v2, s->stream, LS_CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    ls_status status = LS_OK;
    for (size_t i = 0; i < count && status == LS_OK; i++)
        status = submit(state, &commands[i]);

    /* Even after a failure, or the stream would go on capturing. */
    ls_cu_graph graph = NULL;
    const unsigned ended = cu.cuStreamEndCapture(s->stream, &graph);
    if (status == LS_OK) status = check(ended, "cuStreamEndCapture");

    ls_cu_ready_graph ready = NULL;
    if (status == LS_OK) status = CALL(cuGraphInstantiateWithFlags, &ready, graph, 0);
    if (graph) cu.cuGraphDestroy(graph);
    if (status == LS_OK) *out = ready;
    return status;
}

static ls_status submit_graph(void *state, void *graph) {
    const session *s = state;
    LS_CHECK(enter(s));
    return CALL(cuGraphLaunch, graph, s->stream);
}

static ls_status submit_graph_aside(void *state, void *graph, size_t index) {
    session *s = state;
    struct side *side = &s->sides[index];
    LS_CHECK(enter(s));
    if (!side->stream) {
        LS_CHECK(CALL(cuStreamCreate, &side->stream, LS_CU_STREAM_NON_BLOCKING));
        LS_CHECK(CALL(cuEventCreate, &side->forked, LS_CU_EVENT_DISABLE_TIMING));
        LS_CHECK(CALL(cuEventCreate, &side->ended, LS_CU_EVENT_DISABLE_TIMING));
    }

    LS_CHECK(CALL(cuEventRecord, side->forked, s->stream));
    LS_CHECK(CALL(cuStreamWaitEvent, side->stream, side->forked, 0));
    LS_CHECK(CALL(cuGraphLaunch, graph, side->stream));
    return CALL(cuEventRecord, side->ended, side->stream);
}

static ls_status join_side(void *state, size_t index) {
    const session *s = state;
    LS_CHECK(enter(s));
    return CALL(cuStreamWaitEvent, s->stream, s->sides[index].ended, 0);
}

static void release_graph(void *state, void *graph) {
    if (cu.cuCtxSetCurrent(((session *)state)->context) == 0) cu.cuGraphExecDestroy(graph);
}

const ls_driver_ops ls_cuda_driver = {
    .count = count_devices,
    .describe = describe,
    .open = open_device,
    .close = close_device,
    .allocate = allocate,
    .release = release,
    .free_bytes = free_bytes,
    .compile = compile,
    .load = load,
    .unload = unload,
    .find_kernel = find_kernel,
    .submit = submit,
    .set_fence = set_fence,
    .poll_fence = poll_fence,
    .time_last_launch = time_last_launch,
    .make_graph = make_graph,
    .submit_graph = submit_graph,
    .release_graph = release_graph,
    .submit_graph_aside = submit_graph_aside,
    .join_side = join_side,
};
