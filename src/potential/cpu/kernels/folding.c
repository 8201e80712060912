#include "potential/cpu/kernels/folding.h"

/* Types handled in one visit to the weights. */
enum { TYPE_TILE = 4, FOLD_VECTORS = LS_TILE_VECTORS(TYPE_TILE) };

typedef struct {
    const ls_real *embeddings;
    ls_real *folded[TYPE_TILE]; /* the block's */
} type_tile;

LS_INLINE type_tile tile_of(size_t count, size_t first, const ls_fold *fold, const ls_folded_types *types) {
    type_tile tile = {.embeddings = (const ls_real *)types->embeddings + first * fold->embedding};
    LS_UNROLL for (size_t t = 0; t < count; t++) {
        tile.folded[t] = (ls_real *)types->folded[first + t] + fold->folded_offset;
    }
    return tile;
}

/* Calls run(COUNT, first, ...) for each tile of the types, with a constant count. */
#define SWEEP_TYPES(run, types, ...)                                                                         \
    do {                                                                                                     \
        for (size_t tiled = 0; tiled < (types); tiled += TYPE_TILE)                                          \
            switch ((types)-tiled) {                                                                         \
            case 1: run(1, tiled, __VA_ARGS__); break;                                                       \
            case 2: run(2, tiled, __VA_ARGS__); break;                                                       \
            case 3: run(3, tiled, __VA_ARGS__); break;                                                       \
            default: run(TYPE_TILE, tiled, __VA_ARGS__);                                                     \
            }                                                                                                \
    } while (0)

/* Folding */

/* F[t][u, columns from w] = the sum over v of e[t, v] W[u, v, columns], where each vector has `lanes`. A
 * processor sees no stream in a sweep by columns, so this prefetches as many of the next input's weights
 * in their order. */
LS_INLINE void fold_columns(size_t vectors, size_t w, size_t lanes, size_t count, ls_fold fold, size_t u,
                            const type_tile *tile, const ls_real *weights) {
    const ls_real *next = weights + fold.embedding * (fold.outputs + w);
    ls_vec sums[TYPE_TILE][FOLD_VECTORS] = {0};
    for (size_t v = 0; v < fold.embedding; v++) {
        LS_UNROLL for (size_t k = 0; k < vectors; k++) {
            __builtin_prefetch(next + (v * vectors + k) * LS_WIDTH);
            const ls_vec weight = ls_load_some(weights + v * fold.outputs + w + k * LS_WIDTH, lanes);
            LS_UNROLL for (size_t t = 0; t < count; t++) {
                sums[t][k] = ls_fma(ls_splat(tile->embeddings[t * fold.embedding + v]), weight, sums[t][k]);
            }
        }
    }

    LS_UNROLL for (size_t t = 0; t < count; t++) {
        LS_UNROLL for (size_t k = 0; k < vectors; k++) {
            ls_store_some(tile->folded[t] + u * fold.outputs + w + k * LS_WIDTH, sums[t][k], lanes);
        }
    }
}

LS_INLINE void fold_tile(size_t count, size_t first, ls_fold fold, const ls_folded_types *types,
                         const ls_real *weights) {
    const type_tile tile = tile_of(count, first, &fold, types);
    const size_t whole = fold.outputs / LS_WIDTH * LS_WIDTH;
    for (size_t u = 0; u < fold.inputs; u++, weights += fold.embedding * fold.outputs) {
        LS_SWEEP_CHANNELS(FOLD_VECTORS, whole, fold_columns, LS_WIDTH, count, fold, u, &tile, weights);
        if (whole < fold.outputs)
            fold_columns(1, whole, fold.outputs - whole, count, fold, u, &tile, weights);
    }
}

static void fold(const ls_fold *fold, const ls_folded_types *types, const void *weights) {
    SWEEP_TYPES(fold_tile, types->count, *fold, types, (const ls_real *)weights + fold->offset);
}

/* The embeddings' gradient */

LS_INLINE void add_products(size_t count, const type_tile *tile, const ls_real *weights, size_t at,
                            size_t lanes, ls_vec sums[TYPE_TILE]) {
    const ls_vec weight = lanes == LS_WIDTH ? ls_load_once(weights) : ls_load_some(weights, lanes);
    LS_UNROLL for (size_t t = 0; t < count; t++) {
        sums[t] = ls_fma(weight, ls_load_some(tile->folded[t] + at, lanes), sums[t]);
    }
}

/* The lanes' parts of the sum over u and w of W[u, v, w] dF[t][u, w], for the outputs w from `lane` on,
 * LS_LANES apart. The rows lie far apart, so this prefetches as many of the next block's weights in their
 * order. */
LS_INLINE void sum_lanes(size_t count, ls_fold fold, const type_tile *tile, const ls_real *weights, size_t v,
                         size_t lane, ls_real *partial) {
    const ls_real *next = weights + (fold.embedding + v) * fold.inputs * fold.outputs;
    ls_vec sums[TYPE_TILE] = {0};
    for (size_t u = 0; u < fold.inputs; u++) {
        const ls_real *row = weights + (u * fold.embedding + v) * fold.outputs;
        size_t w = lane;
        for (; w + LS_WIDTH <= fold.outputs; w += LS_LANES) {
            __builtin_prefetch(next + u * fold.outputs + w);
            add_products(count, tile, row + w, u * fold.outputs + w, LS_WIDTH, sums);
        }
        if (w < fold.outputs)
            add_products(count, tile, row + w, u * fold.outputs + w, fold.outputs - w, sums);
    }

    LS_UNROLL for (size_t t = 0; t < TYPE_TILE; t++) {
        ls_store(partial + t * LS_LANES + lane, sums[t]);
    }
}

LS_INLINE void unfold_embeddings_of(size_t count, size_t first, ls_fold fold, const ls_folded_types *types,
                                    const ls_real *weights, ls_real *out) {
    const type_tile tile = tile_of(count, first, &fold, types);
    for (size_t v = 0; v < fold.embedding; v++) {
        _Alignas(LS_ALIGNMENT) ls_real partial[TYPE_TILE * LS_LANES];
        for (size_t lane = 0; lane < LS_LANES; lane += LS_WIDTH)
            sum_lanes(count, fold, &tile, weights, v, lane, partial);

        ls_four sums;
        ls_sum_lanes_of_four(partial, &sums);
        LS_UNROLL for (size_t t = 0; t < count; t++) {
            out[(first + t) * fold.embedding + v] = sums[t];
        }
    }
}

static void unfold_embeddings(const ls_fold *fold, const ls_folded_types *types, const void *weights,
                              void *out) {
    SWEEP_TYPES(unfold_embeddings_of, types->count, *fold, types, (const ls_real *)weights + fold->offset,
                out);
}

/* The weights' gradient */

/* Some rows and columns of dW[u, :, :], and where the first of them goes. */
typedef struct {
    size_t u, v, w, rows, columns;
    ls_real *out;
} rectangle;

LS_INLINE void unfold_columns(size_t count, bool accumulate, ls_fold fold, const type_tile *tile,
                              rectangle part, size_t column, size_t lanes) {
    ls_vec terms[TYPE_TILE];
    LS_UNROLL for (size_t t = 0; t < count; t++) {
        terms[t] = ls_load_some(tile->folded[t] + part.u * fold.outputs + part.w + column, lanes);
    }

    ls_real *out = part.out + column;
    for (size_t v = part.v; v < part.v + part.rows; v++, out += fold.outputs) {
        ls_vec sum = accumulate ? ls_load_some(out, lanes) : ls_splat(0);
        LS_UNROLL for (size_t t = 0; t < count; t++) {
            sum = ls_fma(ls_splat(tile->embeddings[t * fold.embedding + v]), terms[t], sum);
        }
        ls_store_some(out, sum, lanes);
    }
}

LS_INLINE void unfold_rectangle(size_t count, size_t first, ls_fold fold, const ls_folded_types *types,
                                rectangle part) {
    const type_tile tile = tile_of(count, first, &fold, types);
    size_t column = 0;
    for (; column + LS_WIDTH <= part.columns; column += LS_WIDTH)
        if (first == 0)
            unfold_columns(count, false, fold, &tile, part, column, LS_WIDTH);
        else
            unfold_columns(count, true, fold, &tile, part, column, LS_WIDTH);
    if (column < part.columns)
        unfold_columns(count, first > 0, fold, &tile, part, column, part.columns - column);
}

static void unfold_weights(const ls_fold *fold, const ls_folded_types *types, size_t first, size_t count,
                           void *out) {
    if (types->count == 0) memset(out, 0, count * sizeof(ls_real));
    for (size_t done = 0; done < count;) {
        const size_t row = (first + done) / fold->outputs, w = (first + done) % fold->outputs,
                     left = count - done;
        rectangle part = {row / fold->embedding,
                          row % fold->embedding,
                          w,
                          .rows = 1,
                          .columns = ls_min_size(fold->outputs - w, left),
                          .out = (ls_real *)out + done};
        if (part.columns == fold->outputs)
            part.rows = ls_min_size(fold->embedding - part.v, left / fold->outputs);

        SWEEP_TYPES(unfold_rectangle, types->count, *fold, types, part);
        done += part.rows * part.columns;
    }
}

static void add_blocks(size_t blocks, size_t width, ls_view out, ls_view in) {
    for (size_t c = 0; c < width; c += LS_WIDTH) {
        ls_vec sum = ls_splat(0);
        for (size_t block = 0; block < blocks; block++)
            sum = ls_add(sum, ls_load_some(ls_view_at(&in, block, 0) + c, width - c));
        ls_store_some(ls_view_at(&out, 0, 0) + c, sum, width - c);
    }
}

/* Without their signs, numbers are ordered as their bits are, and NaN comes above all. */
static double largest(const void *values, size_t count) {
    ls_real_bits found = 0;
    for (size_t i = 0; i < count; i++) {
        ls_real_bits bits;
        memcpy(&bits, (const ls_real *)values + i, sizeof bits);
        bits &= ~(ls_real_bits)0 >> 1;
        found = bits > found ? bits : found;
    }

    ls_real size;
    memcpy(&size, &found, sizeof size);
    return size;
}

const ls_folding_kernels LS_KERNEL(ls_folding_kernels) = {fold, unfold_embeddings, unfold_weights, add_blocks,
                                                          largest};
