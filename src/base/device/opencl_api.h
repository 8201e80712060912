/* The part of OpenCL 1.2 that we use. A test compares it with cl.h. */
#ifndef LS_BASE_DEVICE_OPENCL_API_H
#define LS_BASE_DEVICE_OPENCL_API_H

#include <stddef.h>
#include <stdint.h>

// NOLINTBEGIN(clang-diagnostic-reserved-identifier): they are the tags of cl.h
typedef struct _cl_platform_id *ls_cl_platform;
typedef struct _cl_device_id *ls_cl_device;
typedef struct _cl_context *ls_cl_context;
typedef struct _cl_command_queue *ls_cl_queue;
typedef struct _cl_mem *ls_cl_memory;
typedef struct _cl_program *ls_cl_program;
typedef struct _cl_kernel *ls_cl_kernel;
typedef struct _cl_event *ls_cl_event;
// NOLINTEND(clang-diagnostic-reserved-identifier)

#define LS_CL_ANSWER uint32_t, size_t, void *, size_t *
#define LS_CL_EVENTS uint32_t, const ls_cl_event *, ls_cl_event *

// clang-format off
#define LS_OPENCL_FUNCTIONS(X) \
    X(int, clGetPlatformIDs, (uint32_t, ls_cl_platform *, uint32_t *)) \
    X(int, clGetDeviceIDs, (ls_cl_platform, uint64_t, uint32_t, ls_cl_device *, uint32_t *)) \
    X(int, clGetDeviceInfo, (ls_cl_device, LS_CL_ANSWER)) \
    X(ls_cl_context, clCreateContext, (const intptr_t *, uint32_t, const ls_cl_device *, \
                                       void (*)(const char *, const void *, size_t, void *), void *, int *)) \
    X(int, clReleaseContext, (ls_cl_context)) \
    X(ls_cl_queue, clCreateCommandQueue, (ls_cl_context, ls_cl_device, uint64_t, int *)) \
    X(int, clReleaseCommandQueue, (ls_cl_queue)) \
    X(int, clFlush, (ls_cl_queue)) \
    X(int, clFinish, (ls_cl_queue)) \
    X(ls_cl_memory, clCreateBuffer, (ls_cl_context, uint64_t, size_t, void *, int *)) \
    X(int, clReleaseMemObject, (ls_cl_memory)) \
    X(void *, clEnqueueMapBuffer, (ls_cl_queue, ls_cl_memory, uint32_t, uint64_t, size_t, size_t, LS_CL_EVENTS, int *)) \
    X(int, clEnqueueUnmapMemObject, (ls_cl_queue, ls_cl_memory, void *, LS_CL_EVENTS)) \
    X(int, clEnqueueMigrateMemObjects, (ls_cl_queue, uint32_t, const ls_cl_memory *, uint64_t, LS_CL_EVENTS)) \
    X(int, clEnqueueWriteBuffer, (ls_cl_queue, ls_cl_memory, uint32_t, size_t, size_t, const void *, LS_CL_EVENTS)) \
    X(int, clEnqueueReadBuffer, (ls_cl_queue, ls_cl_memory, uint32_t, size_t, size_t, void *, LS_CL_EVENTS)) \
    X(int, clEnqueueCopyBuffer, (ls_cl_queue, ls_cl_memory, ls_cl_memory, size_t, size_t, size_t, LS_CL_EVENTS)) \
    X(int, clEnqueueFillBuffer, (ls_cl_queue, ls_cl_memory, const void *, size_t, size_t, size_t, LS_CL_EVENTS)) \
    X(ls_cl_program, clCreateProgramWithSource, (ls_cl_context, uint32_t, const char **, const size_t *, int *)) \
    X(ls_cl_program, clCreateProgramWithBinary, (ls_cl_context, uint32_t, const ls_cl_device *, const size_t *, \
                                                 const unsigned char **, int *, int *)) \
    X(int, clBuildProgram, (ls_cl_program, uint32_t, const ls_cl_device *, const char *, \
                            void (*)(ls_cl_program, void *), void *)) \
    X(int, clGetProgramBuildInfo, (ls_cl_program, ls_cl_device, LS_CL_ANSWER)) \
    X(int, clGetProgramInfo, (ls_cl_program, LS_CL_ANSWER)) \
    X(int, clReleaseProgram, (ls_cl_program)) \
    X(ls_cl_kernel, clCreateKernel, (ls_cl_program, const char *, int *)) \
    X(int, clGetKernelInfo, (ls_cl_kernel, LS_CL_ANSWER)) \
    X(int, clGetKernelWorkGroupInfo, (ls_cl_kernel, ls_cl_device, LS_CL_ANSWER)) \
    X(int, clSetKernelArg, (ls_cl_kernel, uint32_t, size_t, const void *)) \
    X(int, clReleaseKernel, (ls_cl_kernel)) \
    X(int, clEnqueueNDRangeKernel, (ls_cl_queue, ls_cl_kernel, uint32_t, const size_t *, const size_t *, \
                                    const size_t *, LS_CL_EVENTS)) \
    X(int, clEnqueueMarkerWithWaitList, (ls_cl_queue, LS_CL_EVENTS)) \
    X(int, clGetEventInfo, (ls_cl_event, LS_CL_ANSWER)) \
    X(int, clGetEventProfilingInfo, (ls_cl_event, LS_CL_ANSWER)) \
    X(int, clReleaseEvent, (ls_cl_event))

#define LS_OPENCL_ERRORS(X) \
    X(CL_DEVICE_NOT_AVAILABLE, -2) \
    X(CL_COMPILER_NOT_AVAILABLE, -3) \
    X(CL_MEM_OBJECT_ALLOCATION_FAILURE, -4) \
    X(CL_OUT_OF_RESOURCES, -5) \
    X(CL_OUT_OF_HOST_MEMORY, -6) \
    X(CL_BUILD_PROGRAM_FAILURE, -11) \
    X(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, -14) \
    X(CL_INVALID_VALUE, -30) \
    X(CL_INVALID_COMMAND_QUEUE, -36) \
    X(CL_INVALID_MEM_OBJECT, -38) \
    X(CL_INVALID_BINARY, -42) \
    X(CL_INVALID_KERNEL_NAME, -46) \
    X(CL_INVALID_ARG_SIZE, -51) \
    X(CL_INVALID_WORK_GROUP_SIZE, -54) \
    X(CL_INVALID_BUFFER_SIZE, -61)

#define LS_OPENCL_CONSTANTS(X) \
    LS_OPENCL_ERRORS(X) \
    X(CL_COMPLETE, 0) \
    X(CL_DEVICE_TYPE, 0x1000) \
    X(CL_DEVICE_TYPE_CPU, 1 << 1) \
    X(CL_DEVICE_TYPE_GPU, 1 << 2) \
    X(CL_DEVICE_TYPE_ACCELERATOR, 1 << 3) \
    X(CL_DEVICE_MAX_MEM_ALLOC_SIZE, 0x1010) \
    X(CL_DEVICE_SINGLE_FP_CONFIG, 0x101B) \
    X(CL_DEVICE_GLOBAL_MEM_SIZE, 0x101F) \
    X(CL_DEVICE_NAME, 0x102B) \
    X(CL_DRIVER_VERSION, 0x102D) \
    X(CL_DEVICE_VERSION, 0x102F) \
    X(CL_DEVICE_DOUBLE_FP_CONFIG, 0x1032) \
    X(CL_FP_DENORM, 1 << 0) \
    X(CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 1 << 7) \
    X(CL_QUEUE_PROFILING_ENABLE, 1 << 1) \
    X(CL_MEM_READ_WRITE, 1 << 0) \
    X(CL_MEM_ALLOC_HOST_PTR, 1 << 4) \
    X(CL_MAP_READ, 1 << 0) \
    X(CL_MAP_WRITE, 1 << 1) \
    X(CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 1 << 1) \
    X(CL_PROGRAM_BINARY_SIZES, 0x1165) \
    X(CL_PROGRAM_BINARIES, 0x1166) \
    X(CL_PROGRAM_BUILD_LOG, 0x1183) \
    X(CL_KERNEL_NUM_ARGS, 0x1191) \
    X(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, 0x11B1) \
    X(CL_EVENT_COMMAND_EXECUTION_STATUS, 0x11D3) \
    X(CL_PROFILING_COMMAND_START, 0x1282) \
    X(CL_PROFILING_COMMAND_END, 0x1283)
// clang-format on

#endif
