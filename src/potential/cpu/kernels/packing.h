/* Between parameters, as nequip stores them, and working weights. This runs once a step. */
#ifndef LS_POTENTIAL_KERNELS_PACKING_H
#define LS_POTENTIAL_KERNELS_PACKING_H

#include "potential/cpu/kernels/views.h"

typedef struct {
    /* Writes scale times the rectangle to the matrix, and to its transpose. */
    void (*pack)(const ls_tile *tile, const void *parameter, void *weights, void *transposed);

    /* The reverse, for gradients. With a step other than 1 it adds to the parameter's. */
    void (*unpack)(const ls_tile *tile, const void *gradient, void *parameter_gradient);
} ls_packing_kernels;

LS_KERNEL_TABLE(ls_packing_kernels)

#endif
