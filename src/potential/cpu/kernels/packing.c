#include "potential/cpu/kernels/packing.h"

/* Columns j onward of a tile's row. */
LS_INLINE ls_vec load_columns(const ls_real *row, size_t j, size_t columns, size_t step) {
    if (step == 1) return ls_load_some(row + j, columns - j);
    ls_real lanes[LS_WIDTH] = {0};
    for (size_t c = 0; c < LS_WIDTH && j + c < columns; c++)
        lanes[c] = row[(j + c) * step];
    return ls_load(lanes);
}

LS_INLINE void store_columns(ls_real *row, size_t j, size_t columns, size_t step, ls_vec a) {
    if (step == 1) {
        ls_store_some(row + j, a, columns - j);
        return;
    }
    ls_real lanes[LS_WIDTH];
    ls_store(lanes, a);
    for (size_t c = 0; c < LS_WIDTH && j + c < columns; c++)
        row[(j + c) * step] += lanes[c];
}

static void pack(const ls_tile *tile, const void *parameter, void *weights, void *transposed) {
    const ls_real *source = (const ls_real *)parameter + tile->offset;
    const ls_vec scale = ls_splat((ls_real)tile->scale);
    for (size_t j = 0; j < tile->columns; j += LS_WIDTH) {
        ls_real *panel = (ls_real *)weights + ls_matrix_index(tile->matrix, tile->row, tile->column + j);
        for (size_t i = 0; i < tile->rows; i++)
            ls_store(panel + i * LS_LANES,
                     ls_mul(scale, load_columns(source + i * tile->stride, j, tile->columns, tile->step)));
    }
    /* Squares of LS_LANES are contiguous on both sides. */
    for (size_t j = 0; j < tile->columns; j += LS_LANES)
        for (size_t i = 0; i < tile->rows; i += LS_LANES) {
            const size_t row = tile->row + i, column = tile->column + j;
            const ls_real *restrict from = (ls_real *)weights + ls_matrix_index(tile->matrix, row, column);
            ls_real *restrict to =
                (ls_real *)transposed + ls_matrix_index(ls_matrix_transposed(tile->matrix), column, row);
            for (size_t a = 0; a < LS_LANES; a++)
                for (size_t b = 0; b < LS_LANES; b++)
                    to[a * LS_LANES + b] = from[b * LS_LANES + a];
        }
}

static void unpack(const ls_tile *tile, const void *gradient, void *parameter_gradient) {
    ls_real *target = (ls_real *)parameter_gradient + tile->offset;
    const ls_vec scale = ls_splat((ls_real)tile->scale);
    for (size_t j = 0; j < tile->columns; j += LS_WIDTH) {
        const ls_real *panel =
            (const ls_real *)gradient + ls_matrix_index(tile->matrix, tile->row, tile->column + j);
        for (size_t i = 0; i < tile->rows; i++)
            store_columns(target + i * tile->stride, j, tile->columns, tile->step,
                          ls_mul(scale, ls_load(panel + i * LS_LANES)));
    }
}

/* The weights of one input are swept by columns, in which a processor sees no stream. This fetches a place in
 * those of the next input. */
LS_INLINE void fetch_next_input(ls_fold fold, size_t u, const ls_real *place) {
    __builtin_prefetch(place + (u + 1 < fold.inputs ? fold.embedding * fold.outputs : 0));
}

/* Types handled in one visit to the weights. */
enum { TYPE_TILE = 4 };

LS_INLINE void fold_types(size_t types, ls_fold fold, const ls_real *weights,
                          const ls_real *const *embeddings, ls_real *const *folded) {
    for (size_t u = 0; u < fold.inputs; u++)
        for (size_t w = 0; w < fold.outputs; w += LS_WIDTH) {
            const ls_real *column = weights + u * fold.embedding * fold.outputs + w;
            ls_vec sums[TYPE_TILE];
            LS_UNROLL for (size_t t = 0; t < types; t++) sums[t] = ls_splat(0);
            for (size_t v = 0; v < fold.embedding; v++) {
                fetch_next_input(
                    fold, u, weights + u * fold.embedding * fold.outputs + w * fold.embedding + v * LS_WIDTH);
                const ls_vec weight = ls_load_some(column + v * fold.outputs, fold.outputs - w);
                LS_UNROLL for (size_t t = 0; t < types; t++) sums[t] =
                    ls_fma(ls_splat(embeddings[t][v]), weight, sums[t]);
            }
            LS_UNROLL for (size_t t = 0; t < types; t++)
                ls_store_some(folded[t] + u * fold.outputs + w, sums[t], fold.outputs - w);
        }
}

static void fold(const ls_fold *fold, const void *weights, const void *embeddings, void *const *folded,
                 size_t type_count) {
    const ls_real *block = (const ls_real *)weights + fold->offset;
    for (size_t next = 0; next < type_count;) {
        const ls_real *rows[TYPE_TILE] = {0};
        ls_real *targets[TYPE_TILE] = {0};
        size_t count = 0;
        for (; next < type_count && count < TYPE_TILE; next++) {
            if (!folded[next]) continue;
            rows[count] = (const ls_real *)embeddings + next * fold->embedding;
            targets[count++] = (ls_real *)folded[next] + fold->folded_offset;
        }
        switch (count) {
        case 0: break;
        case 1: fold_types(1, *fold, block, rows, targets); break;
        case 2: fold_types(2, *fold, block, rows, targets); break;
        case 3: fold_types(3, *fold, block, rows, targets); break;
        default: fold_types(TYPE_TILE, *fold, block, rows, targets);
        }
    }
}

typedef struct {
    const ls_real *embedding, *folded;
    ls_real *embedding_gradient;
} present_type;

/* Embedding channels whose partial sums are kept at a time. */
enum { EMBEDDING_TILE = 32 };

/* For v from `first`, one tile:
 * dW[u, v, w] (+)= sum over t of e[t, v] dF[t][u, w],  de[t, v] += sum over u, w of W[u, v, w] dF[t][u, w] */
LS_INLINE void unfold_types(size_t count, ls_fold fold, size_t first, const present_type *types,
                            const ls_real *weights, ls_real *gradient, bool accumulate) {
    _Alignas(LS_ALIGNMENT) ls_real lanes[EMBEDDING_TILE][TYPE_TILE][LS_LANES] = {0};
    const size_t end = ls_min_size(first + EMBEDDING_TILE, fold.embedding);
    for (size_t u = 0; u < fold.inputs; u++)
        for (size_t w = 0; w < fold.outputs; w += LS_WIDTH) {
            const size_t left = fold.outputs - w;
            ls_vec terms[TYPE_TILE];
            LS_UNROLL for (size_t t = 0; t < count; t++) terms[t] =
                ls_load_some(types[t].folded + u * fold.outputs + w, left);
            for (size_t v = first; v < end; v++) {
                const size_t at = (u * fold.embedding + v) * fold.outputs + w;
                const size_t in_order = (u * fold.outputs + w) * fold.embedding + v * LS_WIDTH;
                fetch_next_input(fold, u, weights + in_order);
                fetch_next_input(fold, u, gradient + in_order);
                const ls_vec weight = ls_load_some(weights + at, left);
                ls_vec total = accumulate ? ls_load_some(gradient + at, left) : ls_splat(0);
                LS_UNROLL for (size_t t = 0; t < count; t++) {
                    ls_real *partial = lanes[v - first][t] + w % LS_LANES;
                    total = ls_fma(ls_splat(types[t].embedding[v]), terms[t], total);
                    ls_store(partial, ls_fma(weight, terms[t], ls_load(partial)));
                }
                ls_store_some(gradient + at, total, left);
            }
        }
    for (size_t v = first; v < end; v++)
        for (size_t t = 0; t < count; t++)
            types[t].embedding_gradient[v] += ls_sum_lanes(lanes[v - first][t]);
}

static void unfold(const ls_fold *fold, const void *weights, const void *embeddings,
                   const void *const *folded, size_t type_count, void *weight_gradient,
                   void *embedding_gradient) {
    const ls_real *block = (const ls_real *)weights + fold->offset;
    ls_real *gradient = (ls_real *)weight_gradient + fold->offset;
    size_t next = 0;
    for (bool accumulate = false; next < type_count; accumulate = true) {
        present_type types[TYPE_TILE];
        size_t count = 0;
        for (; next < type_count && count < TYPE_TILE; next++)
            if (folded[next])
                types[count++] = (present_type){(const ls_real *)embeddings + next * fold->embedding,
                                                (const ls_real *)folded[next] + fold->folded_offset,
                                                (ls_real *)embedding_gradient + next * fold->embedding};
        for (size_t v = 0; v < fold->embedding; v += EMBEDDING_TILE)
            switch (count) {
            case 0: unfold_types(0, *fold, v, types, block, gradient, accumulate); break;
            case 1: unfold_types(1, *fold, v, types, block, gradient, accumulate); break;
            case 2: unfold_types(2, *fold, v, types, block, gradient, accumulate); break;
            case 3: unfold_types(3, *fold, v, types, block, gradient, accumulate); break;
            default: unfold_types(TYPE_TILE, *fold, v, types, block, gradient, accumulate);
            }
    }
}

const ls_packing_kernels LS_KERNEL(ls_packing_kernels) = {pack, unpack, fold, unfold};
