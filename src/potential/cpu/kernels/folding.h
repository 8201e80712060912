/* Folding a block W[u, v, w] of a self-connection with the types' embeddings e[t, v], and the reverse. */
#ifndef LS_POTENTIAL_KERNELS_FOLDING_H
#define LS_POTENTIAL_KERNELS_FOLDING_H

#include "potential/cpu/kernels/views.h"

/* The types that a call is for, in rising order. */
typedef struct {
    size_t count;
    const void *embeddings; /* [count, embedding] */
    void *const *folded;    /* [count]: the folded weights F of all blocks, or in reverse their gradient dF */
} ls_folded_types;

typedef struct {
    /* F[t][u, w] = the sum over v of e[t, v] W[u, v, w] */
    void (*fold)(const ls_fold *fold, const ls_folded_types *types, const void *weights);

    /* out[t, v] = the sum over u and w of W[u, v, w] dF[t][u, w] */
    void (*unfold_embeddings)(const ls_fold *fold, const ls_folded_types *types, const void *weights,
                              void *out);

    /* dW[u, v, w] = the sum over t of e[t, v] dF[t][u, w]. Sets out[count] to the block's from `first` on. */
    void (*unfold_weights)(const ls_fold *fold, const ls_folded_types *types, size_t first, size_t count,
                           void *out);

    /* out[:width] = the sum of in[block, :width], in order. The width need not be padded. */
    void (*add_blocks)(size_t blocks, size_t width, ls_view out, ls_view in);

    /* max |values|, or NaN if one of them is */
    double (*largest)(const void *values, size_t count);
} ls_folding_kernels;

LS_KERNEL_TABLE(ls_folding_kernels)

#endif
