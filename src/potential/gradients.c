#include "potential/gradients.h"

#include <string.h>

ls_gradients ls_gradients_lay_out(const ls_weights *weights, ls_scratch *scratch) {
    ls_gradients gradients = {.weights = weights};
    LS_TAKE(scratch, gradients.touched, weights->derived_count);
    LS_TAKE(scratch, gradients.buffers, weights->derived_bytes);
    return gradients;
}

void ls_gradients_reset(const ls_gradients *gradients) {
    for (size_t i = 0; i < gradients->weights->derived_count; i++)
        gradients->touched[i] = NULL;
}

void *ls_gradient_of(const ls_gradients *gradients, size_t derived) {
    if (!gradients) return NULL;
    void *buffer = gradients->buffers + gradients->weights->derived_starts[derived];
    if (!gradients->touched[derived]) {
        const ls_derived_tensor *tensor = &gradients->weights->derived[derived];
        gradients->touched[derived] = memset(buffer, 0, tensor->count * ls_dtype_size(tensor->dtype));
    }
    return buffer;
}

void ls_gradients_add(const ls_gradients *gradients, const ls_gradients *part, size_t derived) {
    if (!part->touched[derived]) return;
    const ls_derived_tensor *tensor = &gradients->weights->derived[derived];
    ls_pointwise_kernels_for(gradients->weights->kernels.isa, tensor->dtype)
        ->add(ls_gradient_of(gradients, derived), part->touched[derived], tensor->count);
}
