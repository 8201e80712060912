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

/* Squares of LS_LANES are contiguous in a matrix and in its transpose. */
enum { SQUARE = LS_LANES * LS_LANES };

LS_INLINE void transpose_square(ls_real *restrict to, const ls_real *restrict from) {
    for (size_t a = 0; a < LS_LANES; a++)
        for (size_t b = 0; b < LS_LANES; b++)
            to[a * LS_LANES + b] = from[b * LS_LANES + a];
}

/* Rows are short runs in a parameter, and squares in a transpose, so both are fetched by hand. */
static void pack(const ls_tile *given, const void *parameter, void *weights, void *transposed) {
    const ls_tile tile = *given;
    const ls_vec scale = ls_splat((ls_real)tile.scale);
    for (size_t i = 0; i < tile.rows; i += LS_LANES)
        for (size_t j = 0; j < tile.columns; j += LS_LANES) {
            const size_t row = tile.row + i, column = tile.column + j;
            const ls_real *source = (const ls_real *)parameter + tile.offset + i * tile.stride;
            ls_real *square = (ls_real *)weights + ls_matrix_index(tile.matrix, row, column);
            ls_real *turned =
                (ls_real *)transposed + ls_matrix_index(ls_matrix_transposed(tile.matrix), column, row);

            for (size_t a = 0; a < ls_min_size(LS_LANES, tile.rows - i); a++, source += tile.stride) {
                __builtin_prefetch(source + LS_LANES * tile.stride + j);
                __builtin_prefetch(square + SQUARE + a * LS_LANES);
                __builtin_prefetch(turned + SQUARE + a * LS_LANES);
                for (size_t b = 0; b < LS_LANES && j + b < tile.columns; b += LS_WIDTH)
                    ls_store(square + a * LS_LANES + b,
                             ls_mul(scale, load_columns(source, j + b, tile.columns, tile.step)));
            }
            transpose_square(turned, square);
        }
}

static void unpack(const ls_tile *given, const void *gradient, void *parameter_gradient) {
    const ls_tile tile = *given;
    const ls_vec scale = ls_splat((ls_real)tile.scale);
    for (size_t i = 0; i < tile.rows; i++) {
        ls_real *target = (ls_real *)parameter_gradient + tile.offset + i * tile.stride;
        for (size_t j = 0; j < tile.columns; j += LS_WIDTH) {
            const ls_real *from =
                (const ls_real *)gradient + ls_matrix_index(tile.matrix, tile.row + i, tile.column + j);
            __builtin_prefetch(from + SQUARE);
            store_columns(target, j, tile.columns, tile.step, ls_mul(scale, ls_load(from)));
        }
    }
}

/* Types handled in one visit to the weights. */
enum { TYPE_TILE = 4, FOLD_VECTORS = LS_TILE_VECTORS(TYPE_TILE) };

/* The weights[embedding, outputs] of one input, and its rows of the folded ones. */
typedef struct {
    ls_fold fold;
    const ls_real *weights, *const *embeddings;
    ls_real *const *folded;
    size_t row;
} fold_input;

/* Each vector has `lanes`. The weights are swept by columns, in which a processor sees no stream, so this
 * fetches as many of the next input's in their order. */
LS_INLINE void fold_tile(size_t vectors, size_t w, size_t lanes, size_t types, const fold_input *in) {
    const ls_fold fold = in->fold;
    const ls_real *next = in->weights + fold.embedding * (fold.outputs + w);
    ls_vec sums[TYPE_TILE][FOLD_VECTORS] = {0};
    for (size_t v = 0; v < fold.embedding; v++) {
        LS_UNROLL for (size_t k = 0; k < vectors; k++) {
            __builtin_prefetch(next + (v * vectors + k) * LS_WIDTH);
            const ls_vec weight = ls_load_some(in->weights + v * fold.outputs + w + k * LS_WIDTH, lanes);
            LS_UNROLL for (size_t t = 0; t < types; t++) {
                sums[t][k] = ls_fma(ls_splat(in->embeddings[t][v]), weight, sums[t][k]);
            }
        }
    }

    LS_UNROLL for (size_t t = 0; t < types; t++) {
        LS_UNROLL for (size_t k = 0; k < vectors; k++) {
            ls_store_some(in->folded[t] + in->row + w + k * LS_WIDTH, sums[t][k], lanes);
        }
    }
}

LS_INLINE void fold_types(size_t types, ls_fold fold, const ls_real *weights,
                          const ls_real *const *embeddings, ls_real *const *folded) {
    const size_t whole = fold.outputs / LS_WIDTH * LS_WIDTH;
    for (size_t u = 0; u < fold.inputs; u++) {
        const fold_input in = {fold, weights + u * fold.embedding * fold.outputs, embeddings, folded,
                               u * fold.outputs};
        LS_SWEEP_CHANNELS(FOLD_VECTORS, whole, fold_tile, LS_WIDTH, types, &in);
        if (whole < fold.outputs) fold_tile(1, whole, fold.outputs - whole, types, &in);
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

/* What one channel v of the embedding needs. */
typedef struct {
    const present_type *types;
    const ls_real *weights;
    ls_real *gradient;
    bool accumulate;
    ls_vec factors[TYPE_TILE], sums[TYPE_TILE];
} unfolding;

enum { CHANNELS_AHEAD = 4 };

LS_INLINE void unfold_vector(size_t count, unfolding *own, size_t at, size_t folded_at, size_t lanes) {
    const ls_vec weight = ls_load_some(own->weights + at, lanes);
    ls_vec total = own->accumulate ? ls_load_some(own->gradient + at, lanes) : ls_splat(0);
    LS_UNROLL for (size_t t = 0; t < count; t++) {
        const ls_real *folded = own->types[t].folded + folded_at;
        const ls_vec term = lanes == LS_WIDTH ? ls_load_once(folded) : ls_load_some(folded, lanes);
        total = ls_fma(own->factors[t], term, total);
        own->sums[t] = ls_fma(weight, term, own->sums[t]);
    }
    ls_store_some(own->gradient + at, total, lanes);
}

/* Takes the outputs from `lane` on, LS_LANES apart. */
LS_INLINE void unfold_lanes(size_t count, ls_fold fold, unfolding *own, size_t v, size_t lane) {
    for (size_t u = 0; u < fold.inputs; u++) {
        const size_t row = (u * fold.embedding + v) * fold.outputs,
                     ahead = row + CHANNELS_AHEAD * fold.outputs;
        size_t w = lane;
        for (; w + LS_WIDTH <= fold.outputs; w += LS_LANES) {
            __builtin_prefetch(own->weights + ahead + w);
            __builtin_prefetch(own->gradient + ahead + w);
            unfold_vector(count, own, row + w, u * fold.outputs + w, LS_WIDTH);
        }
        if (w < fold.outputs) unfold_vector(count, own, row + w, u * fold.outputs + w, fold.outputs - w);
    }
}

/* dW[u, v, w] (+)= sum over t of e[t, v] dF[t][u, w],  de[t, v] = sum over u, w of W[u, v, w] dF[t][u, w] */
LS_INLINE void unfold_types(size_t count, ls_fold fold, unfolding own) {
    for (size_t v = 0; v < fold.embedding; v++) {
        _Alignas(LS_ALIGNMENT) ls_real lanes[TYPE_TILE * LS_LANES];
        for (size_t lane = 0; lane < LS_LANES; lane += LS_WIDTH) {
            LS_UNROLL for (size_t t = 0; t < TYPE_TILE; t++) {
                own.factors[t] = ls_splat(t < count ? own.types[t].embedding[v] : 0);
                own.sums[t] = ls_splat(0);
            }
            unfold_lanes(count, fold, &own, v, lane);
            LS_UNROLL for (size_t t = 0; t < TYPE_TILE; t++) {
                ls_store(lanes + t * LS_LANES + lane, own.sums[t]);
            }
        }

        ls_four sums;
        ls_sum_lanes_of_four(lanes, &sums);
        LS_UNROLL for (size_t t = 0; t < count; t++) {
            own.types[t].embedding_gradient[v] = sums[t];
        }
    }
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

        const unfolding own = {types, block, gradient, .accumulate = accumulate};
        switch (count) {
        case 0: unfold_types(0, *fold, own); break;
        case 1: unfold_types(1, *fold, own); break;
        case 2: unfold_types(2, *fold, own); break;
        case 3: unfold_types(3, *fold, own); break;
        default: unfold_types(TYPE_TILE, *fold, own);
        }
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

const ls_packing_kernels LS_KERNEL(ls_packing_kernels) = {pack, unpack, fold, unfold, add_blocks};
