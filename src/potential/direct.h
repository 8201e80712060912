/* Float64 tensors that are used as they are, fixed or trained: Bessel roots, scales and shifts. */
#ifndef LS_POTENTIAL_DIRECT_H
#define LS_POTENTIAL_DIRECT_H

#include "potential/gradients.h"

#define LS_SCALE_SHIFT_MODULE "per_type_energy_scale_shift"

typedef struct {
    double *values; /* the working ones */
    size_t count;
    bool trainable;
    size_t derived;
} ls_direct;

/* Makes a trainable tensor a weight group of its own. */
ls_status ls_direct_declare(ls_weights *weights, ls_model_tensor tensor, bool trainable, ls_direct *out);

/* Declares the scales or the shifts, with a working value for each type: `otherwise` if none was given. */
ls_status ls_direct_declare_per_type(ls_weights *weights, const char *name, size_t type_count,
                                     const ls_per_type *given, double otherwise, bool trainable,
                                     ls_direct *out);

/* Where a frame adds the gradient, or NULL if the tensor is fixed. */
double *ls_direct_gradient(const ls_direct *direct, const ls_gradients *gradients);

#endif
