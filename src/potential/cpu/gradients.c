#include "potential/cpu/gradients.h"

#include <string.h>

#include "base/team.h"
#include "potential/cpu/kernels/pointwise.h"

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
    void *buffer = gradients->buffers + gradients->weights->derived_starts[derived];
    if (!gradients->touched[derived]) {
        const ls_derived_tensor *tensor = &gradients->weights->derived[derived];
        gradients->touched[derived] =
            memset(buffer, 0, ls_padded(tensor->count) * ls_dtype_size(tensor->dtype));
    }
    return buffer;
}

void ls_gradient_claim(const ls_gradients *gradients, size_t derived) {
    gradients->touched[derived] = gradients->buffers + gradients->weights->derived_starts[derived];
}

ls_gradient_parts ls_gradient_parts_lay_out(const ls_weights *weights, ls_scratch *scratch, size_t count) {
    ls_scratch one = {0};
    ls_gradients_lay_out(weights, &one);
    return (ls_gradient_parts){weights, ls_scratch_take(scratch, count, one.used), one.used};
}

ls_gradients ls_gradient_part(const ls_gradient_parts *parts, size_t index) {
    ls_scratch scratch = {.base = parts->base + index * parts->size, .capacity = parts->size};
    return ls_gradients_lay_out(parts->weights, &scratch);
}

typedef struct {
    ls_isa isa;
    const ls_gradients *gradients;
    const ls_gradient_parts *parts;
    size_t count;
} addition;

static void add_tensor(void *context, size_t derived, size_t seat) {
    (void)seat;
    const addition *job = context;
    const ls_weights *weights = job->gradients->weights;
    const ls_derived_tensor *tensor = &weights->derived[derived];
    for (size_t index = 0; index < job->count; index++) {
        void *terms = (void *)ls_gradient_part(job->parts, index).touched[derived];
        if (terms)
            ls_pointwise_kernels_for(job->isa, tensor->dtype)
                ->add((ls_rows){.count = 1}, ls_padded(tensor->count),
                      (ls_view){.data = ls_gradient_of(job->gradients, derived)}, (ls_view){.data = terms});
    }
}

void ls_gradients_add(ls_isa isa, const ls_gradients *gradients, const ls_gradient_parts *parts,
                      size_t count) {
    if (count)
        ls_team_share(gradients->weights->derived_count, add_tensor,
                      &(addition){isa, gradients, parts, count});
}
