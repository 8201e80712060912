/* Takes atoms through the path kernels, one at a time. */
#ifndef LS_POTENTIAL_CPU_CONVOLUTION_H
#define LS_POTENTIAL_CPU_CONVOLUTION_H

#include "potential/cpu/convolver.h"

/* Runs an LS_CALL_CONVOLVE for a block. The SECOND adds to the gradient of the layer's table, which the
 * thread must have opened, or else sets the convolver's derivatives. */
void ls_convolve(const ls_convolver *convolver, const ls_call_context *context, const ls_call *call,
                 size_t seat);

#endif
