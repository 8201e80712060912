/* The gradients of the derived tensors, from one frame or a part of one. */
#ifndef LS_POTENTIAL_CPU_GRADIENTS_H
#define LS_POTENTIAL_CPU_GRADIENTS_H

#include "potential/scratch.h"
#include "potential/weights/weights.h"

typedef struct {
    const ls_weights *weights;
    char *buffers;
    const void **touched; /* each tensor's buffer, or NULL if it has not been used */
} ls_gradients;

ls_gradients ls_gradients_lay_out(const ls_weights *weights, ls_scratch *scratch);
void ls_gradients_reset(const ls_gradients *gradients);

/* The buffer to add to, which is zeroed on the first call after a reset. */
void *ls_gradient_of(const ls_gradients *gradients, size_t derived);

/* For a tensor that several threads are about to set between them: it counts as used, and is not zeroed. */
void ls_gradient_claim(const ls_gradients *gradients, size_t derived);

/* Room for threads to take parts of a frame at once. */
typedef struct {
    const ls_weights *weights;
    char *base;
    size_t size; /* of each, in bytes */
} ls_gradient_parts;

ls_gradient_parts ls_gradient_parts_lay_out(const ls_weights *weights, ls_scratch *scratch, size_t count);
ls_gradients ls_gradient_part(const ls_gradient_parts *parts, size_t index);

/* Adds the first `count` parts in order, with the team's help. */
void ls_gradients_add(ls_isa isa, const ls_gradients *gradients, const ls_gradient_parts *parts,
                      size_t count);

#endif
