/* Float64 tensors that are used as they are, fixed or trained: Bessel roots, scales and shifts. */
#ifndef LS_POTENTIAL_WEIGHTS_DIRECT_H
#define LS_POTENTIAL_WEIGHTS_DIRECT_H

#include "potential/program/net.h"
#include "potential/weights/weights.h"

#define LS_SCALE_SHIFT_MODULE "per_type_energy_scale_shift"

/* Each of these gives the working values as `weights`, and if they are trained, their `term`. */

/* For the open group's k-th parameter. Its pullback must have zeroed the gradient. */
ls_status ls_direct_join(ls_weights *weights, size_t k, ls_packed *out);

/* A tensor that is trained becomes a weight group of its own. One that is not serves as its own working
 * values. */
ls_status ls_direct_declare(ls_weights *weights, ls_model_tensor tensor, bool trainable, ls_packed *out);

/* Declares the scales or the shifts, with a working value for each type: `otherwise` if none was given. */
ls_status ls_direct_declare_per_type(ls_weights *weights, const char *name, const ls_per_type *given,
                                     double otherwise, bool trainable, ls_packed *out);

/* Adds an einsum to the open group's calls. `b` may be absent. */
ls_status ls_add_einsum(ls_weights *weights, ls_calls *calls, ls_einsum shape, ls_operand out, ls_operand a,
                        ls_operand b);

#endif
