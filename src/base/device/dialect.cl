/* Kernels written in these words compile as CUDA under NVRTC, and as OpenCL C 1.2. Both also have fma(),
 * sqrt(), fabs() and floor() for float and double alike, each correctly rounded. */
#ifdef __CUDACC_RTC__
#define KERNEL(threads) extern "C" __global__ __launch_bounds__(threads) void
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define CONSTANT static __device__ const
#define SHARED __shared__
#define LOCAL
#define BARRIER() __syncthreads()
#define THREAD ((int)threadIdx.x)
#define GROUP ((int)blockIdx.x)
#define RESTRICT __restrict__
#define BITS_OF_FLOAT(x) __float_as_uint(x)
#define FLOAT_OF_BITS(x) __uint_as_float(x)
#define BITS_OF_DOUBLE(x) ((uint64)__double_as_longlong(x))
#define DOUBLE_OF_BITS(x) __longlong_as_double((int64)(x))
#define ATOMIC_MIN(address, value) atomicMin(address, value)
#define ATOMIC_MAX(address, value) atomicMax(address, value)
#define ATOMIC_ADD(address, value) atomicAdd(address, value)
#define ATOMIC_EXCHANGE(address, value) atomicExch(address, value)
typedef long long int64;
typedef unsigned long long uint64;
#else
#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define KERNEL(threads) __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
#define FUNCTION static inline
#define GLOBAL __global
#define CONSTANT __constant
#define SHARED __local /* declares an array of the work-group's, at the top of a kernel */
#define LOCAL __local  /* qualifies a pointer into one */
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define THREAD ((int)get_local_id(0))
#define GROUP ((int)get_group_id(0))
#define RESTRICT restrict
#define BITS_OF_FLOAT(x) as_uint(x)
#define FLOAT_OF_BITS(x) as_float(x)
#define BITS_OF_DOUBLE(x) as_ulong(x)
#define DOUBLE_OF_BITS(x) as_double(x)
#define ATOMIC_MIN(address, value) atomic_min(address, value) /* of an int */
#define ATOMIC_MAX(address, value) atomic_max(address, value)
#define ATOMIC_ADD(address, value) atomic_add(address, value) /* these two give what was there before */
#define ATOMIC_EXCHANGE(address, value) atomic_xchg(address, value)
typedef long int64;
typedef ulong uint64;
#endif

#define UNROLL _Pragma("unroll")

/* The array of `type` that starts `offset` bytes into a buffer. */
#define AT(type, buffer, offset) ((GLOBAL type *)((buffer) + (offset)))
