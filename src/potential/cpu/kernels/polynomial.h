/* A sparse cubic in each channel's components. program/call.h has the formulas. */
#ifndef LS_POTENTIAL_KERNELS_POLYNOMIAL_H
#define LS_POTENTIAL_KERNELS_POLYNOMIAL_H

#include "potential/cpu/kernels/views.h"

/* The inputs of LS_CALL_CUBIC and LS_CALL_CUBIC_TERMS. Components are `width` apart. */
typedef struct {
    size_t rows, width;
    const ls_cubic *cubic;
    ls_view partners[2], x, tangent; /* the second partner and the tangent may both be absent */
    void *const *coefficients;       /* of each row, or their gradient */
} ls_cubic_operands;

typedef struct {
    void (*apply)(const ls_cubic_operands *in, ls_view out);
    void (*add_gradient)(const ls_cubic_operands *in);

    /* For each of `sets`: coefficients[t, c] = the sum over k of u[t, k] weights[k, c] */
    void (*mix)(const ls_mix *mix, const double *u, size_t sets, const void *const *weights,
                void *const *coefficients);

    /* The reverse, for gradients. */
    void (*unmix)(const ls_mix *mix, const double *u, size_t sets, const void *const *coefficients,
                  void *const *weights);
} ls_polynomial_kernels;

LS_KERNEL_TABLE(ls_polynomial_kernels)

#endif
