/* Between parameters, as nequip stores them, and working weights. This runs once a step. */
#ifndef LS_POTENTIAL_KERNELS_PACKING_H
#define LS_POTENTIAL_KERNELS_PACKING_H

#include "potential/cpu/kernels/views.h"

typedef struct {
    /* Writes scale times the rectangle to the matrix, and to its transpose. */
    void (*pack)(const ls_tile *tile, const void *parameter, void *weights, void *transposed);

    /* The reverse, for gradients. With a step other than 1 it adds to the parameter's. */
    void (*unpack)(const ls_tile *tile, const void *gradient, void *parameter_gradient);

    /* folded[t][u, w] = the sum over v of embeddings[t, v] W[u, v, w], unless folded[t] is NULL */
    void (*fold)(const ls_fold *fold, const void *weights, const void *embeddings, void *const *folded,
                 size_t type_count);

    /* The reverse, for the types whose folded gradient is not NULL. Sets the block's gradient, and what it
     * adds to those types' rows of the embeddings'. */
    void (*unfold)(const ls_fold *fold, const void *weights, const void *embeddings,
                   const void *const *folded, size_t type_count, void *weight_gradient,
                   void *embedding_gradient);

    /* out[:width] = the sum of in[block, :width], in order. The width need not be padded. */
    void (*add_blocks)(size_t blocks, size_t width, ls_view out, ls_view in);
} ls_packing_kernels;

LS_KERNEL_TABLE(ls_packing_kernels)

#endif
