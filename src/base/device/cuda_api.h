/* The parts of CUDA's driver API and of NVRTC that we use. A test compares them with cuda.h and nvrtc.h. */
#ifndef LS_BASE_DEVICE_CUDA_API_H
#define LS_BASE_DEVICE_CUDA_API_H

#include <stddef.h>

typedef struct CUctx_st *ls_cu_context;
typedef struct CUstream_st *ls_cu_stream;
typedef struct CUevent_st *ls_cu_event;
typedef struct CUmod_st *ls_cu_module;
typedef struct CUfunc_st *ls_cu_function;
typedef struct CUgraph_st *ls_cu_graph;
typedef struct CUgraphExec_st *ls_cu_ready_graph;
typedef unsigned long long ls_cu_address;
// NOLINTNEXTLINE(clang-diagnostic-reserved-identifier): it is the tag of nvrtc.h
typedef struct _nvrtcProgram *ls_nvrtc_program;

/* The headers' enums are `unsigned` here. A name with _v2 is what cuda.h's macro stands for: the function
 * without it takes 32-bit sizes. All are in drivers from CUDA 11.4 on. */
// clang-format off
#define LS_CUDA_FUNCTIONS(X) \
    X(unsigned, cuInit, (unsigned)) \
    X(unsigned, cuDriverGetVersion, (int *)) \
    X(unsigned, cuGetErrorName, (unsigned, const char **)) \
    X(unsigned, cuGetErrorString, (unsigned, const char **)) \
    X(unsigned, cuDeviceGetCount, (int *)) \
    X(unsigned, cuDeviceGet, (int *, int)) \
    X(unsigned, cuDeviceGetName, (char *, int, int)) \
    X(unsigned, cuDeviceGetAttribute, (int *, unsigned, int)) \
    X(unsigned, cuDeviceTotalMem_v2, (size_t *, int)) \
    X(unsigned, cuDevicePrimaryCtxRetain, (ls_cu_context *, int)) \
    X(unsigned, cuDevicePrimaryCtxRelease_v2, (int)) \
    X(unsigned, cuCtxSetCurrent, (ls_cu_context)) \
    X(unsigned, cuStreamCreate, (ls_cu_stream *, unsigned)) \
    X(unsigned, cuStreamDestroy_v2, (ls_cu_stream)) \
    X(unsigned, cuStreamWaitEvent, (ls_cu_stream, ls_cu_event, unsigned)) \
    X(unsigned, cuEventCreate, (ls_cu_event *, unsigned)) \
    X(unsigned, cuEventRecord, (ls_cu_event, ls_cu_stream)) \
    X(unsigned, cuEventQuery, (ls_cu_event)) \
    X(unsigned, cuEventElapsedTime, (float *, ls_cu_event, ls_cu_event)) \
    X(unsigned, cuEventDestroy_v2, (ls_cu_event)) \
    X(unsigned, cuMemAlloc_v2, (ls_cu_address *, size_t)) \
    X(unsigned, cuMemFree_v2, (ls_cu_address)) \
    X(unsigned, cuMemGetInfo_v2, (size_t *, size_t *)) \
    X(unsigned, cuMemHostAlloc, (void **, size_t, unsigned)) \
    X(unsigned, cuMemFreeHost, (void *)) \
    X(unsigned, cuMemcpyHtoDAsync_v2, (ls_cu_address, const void *, size_t, ls_cu_stream)) \
    X(unsigned, cuMemcpyDtoHAsync_v2, (void *, ls_cu_address, size_t, ls_cu_stream)) \
    X(unsigned, cuMemcpyDtoDAsync_v2, (ls_cu_address, ls_cu_address, size_t, ls_cu_stream)) \
    X(unsigned, cuMemsetD8Async, (ls_cu_address, unsigned char, size_t, ls_cu_stream)) \
    X(unsigned, cuModuleLoadData, (ls_cu_module *, const void *)) \
    X(unsigned, cuModuleUnload, (ls_cu_module)) \
    X(unsigned, cuModuleGetFunction, (ls_cu_function *, ls_cu_module, const char *)) \
    X(unsigned, cuFuncGetAttribute, (int *, unsigned, ls_cu_function)) \
    X(unsigned, cuLaunchKernel, (ls_cu_function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
                                 unsigned, ls_cu_stream, void **, void **)) \
    X(unsigned, cuStreamBeginCapture_v2, (ls_cu_stream, unsigned)) \
    X(unsigned, cuStreamEndCapture, (ls_cu_stream, ls_cu_graph *)) \
    X(unsigned, cuGraphInstantiateWithFlags, (ls_cu_ready_graph *, ls_cu_graph, unsigned long long)) \
    X(unsigned, cuGraphLaunch, (ls_cu_ready_graph, ls_cu_stream)) \
    X(unsigned, cuGraphDestroy, (ls_cu_graph)) \
    X(unsigned, cuGraphExecDestroy, (ls_cu_ready_graph))

#define LS_CUDA_CONSTANTS(X) \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2) \
    X(CUDA_ERROR_STUB_LIBRARY, 34) \
    X(CUDA_ERROR_NO_DEVICE, 100) \
    X(CUDA_ERROR_NOT_READY, 600) \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
    X(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0) \
    X(CU_STREAM_NON_BLOCKING, 1) \
    X(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 1) \
    X(CU_EVENT_DEFAULT, 0) \
    X(CU_EVENT_DISABLE_TIMING, 2)

#define LS_NVRTC_FUNCTIONS(X) \
    X(unsigned, nvrtcVersion, (int *, int *)) \
    X(const char *, nvrtcGetErrorString, (unsigned)) \
    X(unsigned, nvrtcGetNumSupportedArchs, (int *)) \
    X(unsigned, nvrtcGetSupportedArchs, (int *)) \
    X(unsigned, nvrtcCreateProgram, (ls_nvrtc_program *, const char *, const char *, int, const char *const *, \
                                     const char *const *)) \
    X(unsigned, nvrtcCompileProgram, (ls_nvrtc_program, int, const char *const *)) \
    X(unsigned, nvrtcGetProgramLogSize, (ls_nvrtc_program, size_t *)) \
    X(unsigned, nvrtcGetProgramLog, (ls_nvrtc_program, char *)) \
    X(unsigned, nvrtcGetCUBINSize, (ls_nvrtc_program, size_t *)) \
    X(unsigned, nvrtcGetCUBIN, (ls_nvrtc_program, char *)) \
    X(unsigned, nvrtcDestroyProgram, (ls_nvrtc_program *))
// clang-format on

#endif
