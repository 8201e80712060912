/* The sweeps over a parameter's elements. */
#ifndef LS_ENGINE_OPTIM_KERNELS_H
#define LS_ENGINE_OPTIM_KERNELS_H

#include <stddef.h>

#include "base/isa.h"
#include "engine/optim/coefficients.h"
#include "engine/optim/muon_shape.h"
#include "lockstep/optimizer.h"

enum { LS_NORM_BLOCK = 256 }; /* a norm is made of the sums of squares of blocks of this many elements */

typedef struct {
    void *weights, *m, *v, *peak;
    void *average;        /* unless NULL, it moves too, as in `average`, while the weights are at hand */
    const void *gradient; /* zero if NULL */
    ls_coefficients coefficients;
    bool nesterov;
} ls_descent;

typedef struct {
    /* m += (1 - beta1) (g - m)        v = beta2 v + (1 - beta2) g^2        peak = max(peak, v), unless NULL
     * d = m / (root_scale sqrt(peak, or else v) + epsilon) */
    void (*adam)(const ls_descent *sweep, size_t count);

    /* m = beta1 m + intake g        d = m, or g + beta1 m for Nesterov, or g if m is NULL */
    void (*sgd)(const ls_descent *sweep, size_t count);

    /* m += (1 - beta1) (g - m)        d = sqrt(max(1, rows / columns)) orthogonalized(g + beta1 (m - g))
     * It shares its work with the team. */
    void (*muon)(const ls_descent *sweep, ls_matrix_shape matrix, void *scratch);

    /* average += weight (weights - average) */
    void (*average)(void *average, const void *weights, double weight, size_t count);

    /* sum = a + b, where `sum` may be `a`. */
    void (*add)(void *sum, const void *a, const void *b, size_t count);

    /* In double, in one order on every ISA. */
    double (*sum_squares)(const void *values, size_t count);

    bool (*are_finite)(const void *values, size_t count);
} ls_optim_kernels;

LS_KERNEL_TABLE(ls_optim_kernels)

#endif
