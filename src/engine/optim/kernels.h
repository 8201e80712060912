/* The sweeps over a parameter's elements. */
#ifndef LS_ENGINE_OPTIM_KERNELS_H
#define LS_ENGINE_OPTIM_KERNELS_H

#include <stddef.h>

#include "base/isa.h"

/* With weights w and gradient g, element by element:
 *   g = clamp(clip_scale g, clip_limit) + decay w
 *   m += (1 - beta1) (g - m)            v = beta2 v + (1 - beta2) g^2            peak = max(peak, v)
 *   w = shrink w - step_size m / (root_scale sqrt(peak, or else v) + epsilon)
 *   average += average_weight (w - average)
 * Without a gradient only the last line runs. `peak` and `average` may be NULL too. */
typedef struct {
    void *weights, *m, *v, *peak, *average;
    const void *gradient;
    double clip_scale, clip_limit, decay, beta1, beta2, shrink, step_size, root_scale, epsilon,
        average_weight;
} ls_adam_sweep;

typedef struct {
    void (*adam)(const ls_adam_sweep *sweep, size_t count);

    /* sum = a + b, where `sum` may be `a`. */
    void (*add)(void *sum, const void *a, const void *b, size_t count);

    /* In double, in one order on every ISA. */
    double (*sum_squares)(const void *values, size_t count);
} ls_optim_kernels;

LS_KERNEL_TABLE(ls_optim_kernels)

#endif
