/* Stands in for libcuda.so.1 and libnvrtc.so.13, and has PoCL do the work. It shows that our CUDA driver
 * makes the right calls in the right order and copes with failures. It says nothing of a real GPU.
 *
 * MOCK_CUDA_DEVICES  how many there are before CUDA_VISIBLE_DEVICES; 1 by default
 * MOCK_CUDA_LOG      a file that gets a line for each compilation, allocation and graph's launch
 * MOCK_CUDA_FAULT    lost:N, hung:N or crowded:N from a context's launch N on, full:BYTES, broken, busy, old
 *                    or inexact. A crowded GPU has lost its free memory to another program
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/device/cuda_api.h"
#include "base/device/driver.h"
#include "base/memory.h"

#define DECLARE(result, name, parameters) result name parameters;
LS_CUDA_FUNCTIONS(DECLARE)
LS_NVRTC_FUNCTIONS(DECLARE)

enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, UNAVAILABLE = 46, NO_DEVICE = 100, INVALID_IMAGE = 200 };
enum { INVALID_CONTEXT = 201, NOT_FOUND = 500, NOT_READY = 600, ILLEGAL_ADDRESS = 700, MISMATCH = 803 };
enum { MOST_HELD = 16 };
enum { MOST_DEVICES = 16, MOST_BUFFERS = 4096, OFFSET_BITS = 36, TAG_BITS = 48, ADDRESS_TAG = 0x7E57 };

static const ls_driver_ops *const pocl = &ls_opencl_driver;

struct CUgraph_st {
    ls_command *commands;
    size_t count, capacity;
};

/* A stream beside the main one holds its graphs back until the main one waits for them. So whatever fails to
 * wait gets stale results. */
struct CUstream_st {
    bool has_waited;
    size_t count;
    ls_cu_graph held[MOST_HELD];
};

/* It is its own main stream. */
struct CUctx_st {
    ls_connection connection;
    ls_buffer buffers[MOST_BUFFERS];
    size_t allocated, launches, fences, living;
    char *pinned;
    size_t pinned_bytes;
    ls_cu_graph capture;
    bool has_stream;
};

struct CUevent_st {
    ls_cu_context context;
    size_t fence;      /* LS_FENCES or more for one that is never polled */
    ls_cu_stream side; /* on which it was last recorded, if that is not the main stream */
};

struct CUmod_st {
    void *program;
    ls_kernel *kernels;
};

static _Thread_local ls_cu_context current;
static int visible[MOST_DEVICES], visible_count;

/* The number after the fault's name, or SIZE_MAX if there is no such fault. */
static size_t fault(const char *name) {
    const char *text = getenv("MOCK_CUDA_FAULT");
    if (!text || !ls_starts_with(text, name)) return SIZE_MAX;
    return strchr(text, ':') ? strtoul(strchr(text, ':') + 1, NULL, 10) : 0;
}

static void note(const char *event) {
    const char *path = getenv("MOCK_CUDA_LOG");
    FILE *log = path ? fopen(path, "ae") : NULL;
    if (!log) return;
    fprintf(log, "%s\n", event);
    fclose(log);
}

static void require(bool holds, const char *complaint) {
    if (holds) return;
    fprintf(stderr, "mock CUDA: %s\n", complaint);
    abort();
}

#define ENTER(context)                                                                                       \
    do {                                                                                                     \
        if (!current || (void *)current != (void *)(context)) return INVALID_CONTEXT;                        \
        if (current->launches > fault("lost")) return ILLEGAL_ADDRESS;                                       \
    } while (0)

/* For the calls that wait for the queue. */
#define ENTER_AND_WAIT()                                                                                     \
    do {                                                                                                     \
        ENTER(current);                                                                                      \
        require(current->launches <= fault("hung"), "this call would never return");                         \
    } while (0)

/* Devices */

unsigned cuInit(unsigned flags) {
    const char *given = getenv("MOCK_CUDA_DEVICES"), *list = getenv("CUDA_VISIBLE_DEVICES");
    const int count = given ? (int)strtol(given, NULL, 10) : 1;
    for (visible_count = 0; visible_count < count; visible_count++) {
        char *end = NULL;
        const long number = list ? strtol(list, &end, 10) : visible_count;
        if (list && (end == list || number < 0 || number >= count)) break;
        if (list) list = end + (*end == ',');
        visible[visible_count] = (int)number;
    }
    return flags ? INVALID_VALUE : fault("broken") == 0 ? MISMATCH : visible_count ? 0 : NO_DEVICE;
}

unsigned cuDriverGetVersion(int *version) {
    *version = fault("old") == 0 ? 10020 : 13000;
    return 0;
}

unsigned cuGetErrorName(unsigned code, const char **name) {
    *name = code == ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS"
            : code == OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY"
                                    : NULL;
    return *name ? 0 : INVALID_VALUE;
}

unsigned cuGetErrorString(unsigned code, const char **text) {
    *text = code ? "as planned" : NULL;
    return 0;
}

unsigned cuDeviceGetCount(int *count) {
    *count = visible_count;
    return 0;
}

unsigned cuDeviceGet(int *device, int index) {
    if (index >= visible_count) return INVALID_VALUE;
    *device = 100 + visible[index]; /* a handle is not a number */
    return 0;
}

unsigned cuDeviceGetName(char *name, int size, int device) {
    snprintf(name, (size_t)size, "Mock GPU %d", device - 100);
    return 0;
}

unsigned cuDeviceGetAttribute(int *value, unsigned attribute, int device) {
    *value = attribute == 75 ? 9 : 0;
    return device >= 100 && (attribute == 75 || attribute == 76) ? 0 : INVALID_VALUE;
}

unsigned cuDeviceTotalMem_v2(size_t *bytes, int device) {
    *bytes = (size_t)1 << 32;
    return device >= 100 ? 0 : INVALID_VALUE;
}

/* Contexts */

unsigned cuDevicePrimaryCtxRetain(ls_cu_context *out, int device) {
    if (fault("busy") == 0 || device < 100) return UNAVAILABLE;
    size_t count;
    ls_device_info info = {0};
    require(pocl->count(&count) == LS_OK, "it needs PoCL");
    info.index = count - 1;

    ls_cu_context context = *out = calloc(1, sizeof **out);
    context->connection.staging_bytes = 1;
    require(pocl->open(&info, &context->connection) == LS_OK, "it cannot open PoCL");
    return 0;
}

unsigned cuDevicePrimaryCtxRelease_v2(int device) {
    ENTER_AND_WAIT();
    require(device >= 100 && current->living == 0, "a context is released before all that was made in it");
    pocl->close(current->connection.state, true);
    free(current);
    current = NULL;
    return 0;
}

unsigned cuCtxSetCurrent(ls_cu_context context) {
    current = context;
    return 0;
}

static bool is_side(ls_cu_stream stream) {
    return (void *)stream != (void *)current;
}

unsigned cuStreamCreate(ls_cu_stream *stream, unsigned flags) {
    ENTER(current);
    *stream = current->has_stream ? calloc(1, sizeof **stream) : (ls_cu_stream)current;
    current->has_stream = true;
    current->living++;
    return flags == 1 ? 0 : INVALID_VALUE;
}

unsigned cuStreamDestroy_v2(ls_cu_stream stream) {
    ENTER(current);
    if (is_side(stream)) free(stream);
    current->living--;
    return 0;
}

/* Events */

unsigned cuEventCreate(ls_cu_event *event, unsigned flags) {
    ENTER(current);
    *event = malloc(sizeof **event);
    **event = (struct CUevent_st){current, flags ? current->fences++ : LS_FENCES, NULL};
    current->living++;
    return 0;
}

unsigned cuEventRecord(ls_cu_event event, ls_cu_stream stream) {
    ENTER(current);
    require(event->context == current && !current->capture, "an event is recorded in the wrong place");
    event->side = is_side(stream) ? stream : NULL;
    return event->fence < LS_FENCES ? pocl->set_fence(current->connection.state, event->fence) : 0;
}

unsigned cuEventQuery(ls_cu_event event) {
    bool is_passed = false;
    ENTER(event->context);
    require(pocl->poll_fence(current->connection.state, event->fence, &is_passed) == LS_OK, "a poll failed");
    return is_passed && current->launches <= fault("hung") ? 0 : NOT_READY;
}

unsigned cuEventElapsedTime(float *milliseconds, ls_cu_event start, ls_cu_event end) {
    *milliseconds = 0.25F;
    return start->fence == LS_FENCES && end->fence == LS_FENCES ? 0 : INVALID_VALUE;
}

unsigned cuEventDestroy_v2(ls_cu_event event) {
    ENTER(event->context);
    current->living--;
    free(event);
    return 0;
}

/* Memory. An address is a tag, a buffer's number and an offset. */

static ls_buffer *buffer_at(ls_cu_address address) {
    ls_buffer *buffer = &current->buffers[(address >> OFFSET_BITS) % MOST_BUFFERS];
    require(address >> TAG_BITS == ADDRESS_TAG && buffer->handle, "an address is not one of this context's");
    return buffer;
}

static size_t offset_of(ls_cu_address address) {
    return address % (1ULL << OFFSET_BITS);
}

unsigned cuMemGetInfo_v2(size_t *left, size_t *total) {
    ENTER(current);
    cuDeviceTotalMem_v2(total, 100);
    *left = ls_min_size(*total, fault("full")) - current->allocated;
    return 0;
}

unsigned cuMemAlloc_v2(ls_cu_address *address, size_t bytes) {
    ENTER_AND_WAIT();
    ls_cu_address number = 0;
    while (number < MOST_BUFFERS && current->buffers[number].handle)
        number++;
    if (bytes == 0) return INVALID_VALUE;
    if (number == MOST_BUFFERS || current->allocated + bytes > fault("full") ||
        pocl->allocate(current->connection.state, bytes, &current->buffers[number].handle) != LS_OK)
        return OUT_OF_MEMORY;

    note("allocate");
    current->buffers[number].bytes = bytes;
    current->allocated += bytes;
    current->living++;
    *address = (ls_cu_address)ADDRESS_TAG << TAG_BITS | number << OFFSET_BITS;
    return 0;
}

unsigned cuMemFree_v2(ls_cu_address address) {
    ENTER_AND_WAIT();
    ls_buffer *buffer = buffer_at(address);
    pocl->release(current->connection.state, buffer->handle);
    buffer->handle = NULL;
    current->allocated -= buffer->bytes;
    current->living--;
    return 0;
}

unsigned cuMemHostAlloc(void **memory, size_t bytes, unsigned flags) {
    ENTER_AND_WAIT();
    note("allocate");
    *memory = current->pinned = malloc(bytes);
    current->pinned_bytes = bytes;
    current->living++;
    return flags ? INVALID_VALUE : 0;
}

unsigned cuMemFreeHost(void *memory) {
    ENTER_AND_WAIT();
    free(memory);
    current->living--;
    return 0;
}

/* The queue */

static unsigned queue(const ls_command *command) {
    ls_cu_graph graph = current->capture;
    if (graph) {
        require(LS_RESERVE(graph->commands, graph->capacity, graph->count + 1) == LS_OK, "out of memory");
        graph->commands[graph->count++] = *command;
        return 0;
    }
    const char *staged = command->staged;
    require(!staged || (staged >= current->pinned &&
                        staged + command->bytes <= current->pinned + current->pinned_bytes),
            "a copy to or from memory that is not pinned would wait");

    if (command->kind == LS_RUN_KERNEL && current->launches >= fault("crowded")) return OUT_OF_MEMORY;

    /* As a GPU does, it tells of a failure only at a later call. */
    current->launches += command->kind == LS_RUN_KERNEL;
    if (current->launches > ls_min_size(fault("lost"), fault("hung"))) {
        require(current->launches < 1024 + ls_min_size(fault("lost"), fault("hung")),
                "a full queue would block");
        return 0;
    }
    return pocl->submit(current->connection.state, command) == LS_OK ? 0 : INVALID_VALUE;
}

unsigned cuMemcpyHtoDAsync_v2(ls_cu_address to, const void *from, size_t bytes, ls_cu_stream stream) {
    ENTER(stream);
    return queue(&(ls_command){LS_UPLOAD_BYTES, .to = buffer_at(to), .to_offset = offset_of(to),
                               .bytes = bytes, .staged = (void *)from});
}

unsigned cuMemcpyDtoHAsync_v2(void *to, ls_cu_address from, size_t bytes, ls_cu_stream stream) {
    ENTER(stream);
    return queue(&(ls_command){LS_DOWNLOAD_BYTES, .from = buffer_at(from), .from_offset = offset_of(from),
                               .bytes = bytes, .staged = to});
}

unsigned cuMemcpyDtoDAsync_v2(ls_cu_address to, ls_cu_address from, size_t bytes, ls_cu_stream stream) {
    ENTER(stream);
    return queue(&(ls_command){LS_COPY_BYTES, buffer_at(to), buffer_at(from), offset_of(to), offset_of(from),
                               .bytes = bytes});
}

unsigned cuMemsetD8Async(ls_cu_address to, unsigned char value, size_t bytes, ls_cu_stream stream) {
    ENTER(stream);
    if (value) return INVALID_VALUE;
    return queue(
        &(ls_command){LS_CLEAR_BYTES, .to = buffer_at(to), .to_offset = offset_of(to), .bytes = bytes});
}

unsigned cuLaunchKernel(ls_cu_function function, unsigned groups, unsigned groups_y, unsigned groups_z,
                        unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                        ls_cu_stream stream, void **values, void **extra) {
    ENTER(stream);
    ls_kernel *kernel = (ls_kernel *)function;
    if (groups == 0 || groups_y * groups_z * threads_y * threads_z != 1 || threads != kernel->threads ||
        shared_bytes || extra)
        return INVALID_VALUE;

    ls_command command = {LS_RUN_KERNEL, .kernel = kernel, .work_groups = groups,
                          .argument_count = kernel->parameters};
    for (size_t i = 0; i < kernel->parameters; i++) {
        const ls_cu_address value = *(const ls_cu_address *)values[i];
        command.arguments[i] =
            value >> TAG_BITS == ADDRESS_TAG ? ls_buffer_argument(buffer_at(value)) : ls_size_argument(value);
    }
    return queue(&command);
}

/* Graphs. One that is ready to launch is a copy. */

unsigned cuStreamBeginCapture_v2(ls_cu_stream stream, unsigned mode) {
    ENTER(stream);
    current->capture = calloc(1, sizeof *current->capture);
    current->living++;
    return mode == 1 ? 0 : INVALID_VALUE;
}

unsigned cuStreamEndCapture(ls_cu_stream stream, ls_cu_graph *graph) {
    ENTER(stream);
    *graph = current->capture;
    current->capture = NULL;
    return 0;
}

unsigned cuGraphInstantiateWithFlags(ls_cu_ready_graph *ready, ls_cu_graph graph, unsigned long long flags) {
    ENTER_AND_WAIT();
    const size_t bytes = graph->count * sizeof *graph->commands;
    ls_cu_graph copy = calloc(1, sizeof *copy);
    copy->commands = memcpy(malloc(bytes), graph->commands, bytes);
    copy->count = graph->count;
    *ready = (ls_cu_ready_graph)copy;
    current->living++;
    return flags ? INVALID_VALUE : 0;
}

static unsigned run_graph(ls_cu_graph graph) {
    unsigned code = 0;
    for (size_t i = 0; i < graph->count && !code; i++)
        code = queue(&graph->commands[i]);
    return code;
}

unsigned cuGraphLaunch(ls_cu_ready_graph ready, ls_cu_stream stream) {
    ENTER(current);
    note(is_side(stream) ? "aside" : "replay");
    if (!is_side(stream)) return run_graph((ls_cu_graph)ready);

    require(stream->has_waited && stream->count < MOST_HELD, "a graph may overtake the main stream");
    stream->has_waited = false;
    stream->held[stream->count++] = (ls_cu_graph)ready;
    return 0;
}

unsigned cuStreamWaitEvent(ls_cu_stream stream, ls_cu_event event, unsigned flags) {
    ENTER(event->context);
    require(is_side(stream) == !event->side, "a stream waits for its own kind");
    unsigned code = flags ? INVALID_VALUE : 0;
    if (is_side(stream)) {
        stream->has_waited = true;
        return code;
    }

    for (size_t i = 0; i < event->side->count && !code; i++)
        code = run_graph(event->side->held[i]);
    event->side->count = 0;
    return code;
}

unsigned cuGraphDestroy(ls_cu_graph graph) {
    ENTER_AND_WAIT();
    free(graph->commands);
    free(graph);
    current->living--;
    return 0;
}

unsigned cuGraphExecDestroy(ls_cu_ready_graph ready) {
    return cuGraphDestroy((ls_cu_graph)ready);
}

/* Modules. A binary is the source. */

unsigned cuModuleLoadData(ls_cu_module *module, const void *binary) {
    ENTER_AND_WAIT();
    void *program;
    if (pocl->compile(current->connection.state, binary, &program, NULL) != LS_OK) return INVALID_IMAGE;
    *module = malloc(sizeof **module);
    **module = (struct CUmod_st){.program = program};
    current->living++;
    return 0;
}

unsigned cuModuleUnload(ls_cu_module module) {
    ENTER_AND_WAIT();
    for (ls_kernel *kernel; (kernel = module->kernels); free(kernel)) {
        module->kernels = kernel->next;
        if (kernel->handle) pocl->release_kernel(kernel->handle);
        free(kernel->name);
    }
    pocl->unload(current->connection.state, module->program);
    free(module);
    current->living--;
    return 0;
}

unsigned cuModuleGetFunction(ls_cu_function *function, ls_cu_module module, const char *name) {
    ENTER_AND_WAIT();
    ls_kernel *kernel = malloc(sizeof *kernel);
    *kernel = (ls_kernel){.name = strdup(name), .next = module->kernels};
    module->kernels = kernel;
    if (pocl->find_kernel(current->connection.state, module->program, kernel) != LS_OK) return NOT_FOUND;
    kernel->threads = kernel->most_threads;
    *function = (ls_cu_function)kernel;
    return 0;
}

unsigned cuFuncGetAttribute(int *value, unsigned attribute, ls_cu_function function) {
    *value = (int)((ls_kernel *)function)->most_threads;
    return attribute == 0 ? 0 : INVALID_VALUE;
}

/* NVRTC. A program is its source. */

enum { COMPILATION_FAILED = 6 };

unsigned nvrtcVersion(int *major, int *minor) {
    *major = 13, *minor = 0;
    return 0;
}

const char *nvrtcGetErrorString(unsigned code) {
    return code == COMPILATION_FAILED ? "NVRTC_ERROR_COMPILATION" : "an error";
}

unsigned nvrtcGetNumSupportedArchs(int *count) {
    *count = 1;
    return 0;
}

unsigned nvrtcGetSupportedArchs(int *architectures) {
    *architectures = 90;
    return 0;
}

unsigned nvrtcCreateProgram(ls_nvrtc_program *program, const char *source, const char *name, int count,
                            const char *const *headers, const char *const *header_names) {
    *program = (ls_nvrtc_program)strdup(source);
    return name && !count && !headers && !header_names ? 0 : INVALID_VALUE;
}

unsigned nvrtcCompileProgram(ls_nvrtc_program program, int count, const char *const *options) {
    note("compile");
    bool contracts = true;
    for (int i = 0; i < count; i++)
        contracts &= strcmp(options[i], "--fmad=false") != 0;
    char *pragma = strstr((char *)program, "FP_CONTRACT OFF");
    if (pragma && (contracts || fault("inexact") == 0)) pragma[13] = 'N', pragma[14] = ' ';
    return strstr((char *)program, "#error") ? COMPILATION_FAILED : 0;
}

/* The log is the source from its #error on. */
static const char *log_of(ls_nvrtc_program program) {
    const char *error = strstr((char *)program, "#error");
    return error ? error : "";
}

unsigned nvrtcGetProgramLogSize(ls_nvrtc_program program, size_t *size) {
    *size = strlen(log_of(program)) + 1;
    return 0;
}

unsigned nvrtcGetProgramLog(ls_nvrtc_program program, char *log) {
    memcpy(log, log_of(program), strlen(log_of(program)) + 1);
    return 0;
}

unsigned nvrtcGetCUBINSize(ls_nvrtc_program program, size_t *size) {
    *size = strlen((char *)program) + 1;
    return 0;
}

unsigned nvrtcGetCUBIN(ls_nvrtc_program program, char *binary) {
    memcpy(binary, program, strlen((char *)program) + 1);
    return 0;
}

unsigned nvrtcDestroyProgram(ls_nvrtc_program *program) {
    free(*program);
    return 0;
}
