/* The kernels of the potentials, and their text. */
#ifndef LS_POTENTIAL_DEVICE_SOURCE_H
#define LS_POTENTIAL_DEVICE_SOURCE_H

#include "base/device/device.h"
#include "potential/program/routines.h"

/* The kernels before LS_KERNEL_GEOMETRY are the same for all models of a precision. The others have the
 * model's degrees in their text. */
typedef enum {
    LS_KERNEL_JOIN,
    LS_KERNEL_SINGLE_NUMBERS,
    LS_KERNEL_CHANNELS,
    LS_KERNEL_LANES,
    LS_KERNEL_TABLES,
    LS_KERNEL_POLYNOMIALS,
    LS_KERNEL_PRODUCT,
    LS_KERNEL_TALL_PRODUCT,
    LS_KERNEL_OUTER_PRODUCT,
    LS_KERNEL_GEOMETRY,
    LS_KERNEL_HEAT_FLUX,
    LS_KERNEL_CONVOLVE_VALUE,
    LS_KERNEL_CONVOLVE_ADJOINT,
    LS_KERNEL_CONVOLVE_TANGENT,
    LS_KERNEL_CONVOLVE_SECOND,
    LS_KERNEL_BLOCKS,
    LS_KERNELS,
} ls_kernel_name;

ls_kernel_name ls_kernel_for_job(int kind);

/* They last as long as the device. */
ls_status ls_compile_kernels(ls_device *device, const ls_routines *routines, ls_dtype dtype, size_t l_max,
                             ls_kernel *kernels[LS_KERNELS]);

/* The channels that a thread takes in a lean wave's convolutions. Such a wave has threads to spare, and four
 * channels share the work of finding an edge's rows, slots and stencil. In float64, or past degree 3, a GPU
 * lacks the registers and the shared memory for them. */
size_t ls_lean_channels(ls_dtype dtype, size_t l_max);

/* Turns a copy of those into the kernels of a lean wave, which has convolutions of its own. */
ls_status ls_compile_lean_kernels(ls_device *device, const ls_routines *routines, ls_dtype dtype,
                                  size_t l_max, ls_kernel *kernels[LS_KERNELS]);

/* Those of device/lists.h, which serve all models. */
enum {
    LS_KERNEL_FILL_LISTS,
    LS_KERNEL_COUNT_LISTS,
    LS_KERNEL_SUM_LISTS,
    LS_KERNEL_WRITE_GRAPH,
    LS_KERNEL_AVERAGE_GRADIENTS,
    LS_KERNEL_SHARE_VIRIALS,
    LS_LIST_KERNELS,
};

ls_status ls_compile_list_kernels(ls_device *device, ls_kernel *kernels[LS_LIST_KERNELS]);

#endif
