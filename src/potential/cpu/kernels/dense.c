#include "potential/cpu/kernels/dense.h"

enum {
    TILE_ROWS = 6,
    TILE_VECTORS = LS_TILE_VECTORS(TILE_ROWS),
    BATCH_ROWS = 48, /* taken at a time, and so kept in the first cache */
};

/* Calls tile(ROWS, row, ...) with constant sizes, down `count` rows. A tile of one or two rows has too few
 * independent sums to keep the FMA units busy, so the one before it is cut short. */
#define SWEEP_ROWS(tile, count, ...)                                                                         \
    do {                                                                                                     \
        size_t row = 0, left = (count);                                                                      \
        for (; left == TILE_ROWS || left > TILE_ROWS + 2; row += TILE_ROWS, left -= TILE_ROWS)               \
            tile(TILE_ROWS, row, __VA_ARGS__);                                                               \
        for (; left >= 4 && left != 5; row += 4, left -= 4)                                                  \
            tile(4, row, __VA_ARGS__);                                                                       \
        switch (left) {                                                                                      \
        case 1: tile(1, row, __VA_ARGS__); break;                                                            \
        case 2: tile(2, row, __VA_ARGS__); break;                                                            \
        case 3: tile(3, row, __VA_ARGS__); break;                                                            \
        case 5: tile(5, row, __VA_ARGS__); break;                                                            \
        default: break;                                                                                      \
        }                                                                                                    \
    } while (0)

/* Where some rows start, on both sides of a matrix. */
typedef struct {
    size_t count;
    struct {
        ls_real *in, *out;
    } at[BATCH_ROWS];
} row_batch;

typedef struct {
    ls_real *weights; /* or their gradient */
    ls_matrix matrix;
    size_t depth;
    bool accumulate;
} operands;

/* Has `run` take each term of each component of each row, in that order, a batch at a time. */
LS_INLINE void take_batches(ls_rows rows, size_t terms, const ls_view *in, const ls_view *out,
                            void (*run)(const row_batch *, const operands *), const operands *with) {
    row_batch batch;
    size_t count = 0;
    for (size_t place = 0; place < rows.count; place++) {
        const size_t row = ls_row_at(&rows, place);
        for (size_t m = 0; m < rows.components; m++) {
            if (count == BATCH_ROWS) {
                batch.count = count;
                run(&batch, with);
                count = 0;
            }
            LS_UNROLL for (size_t t = 0; t < terms; t++) {
                batch.at[count].in = ls_view_at(&in[t], row, m);
                batch.at[count++].out = ls_view_at(&out[t], row, m);
            }
        }
    }

    batch.count = count;
    if (count) run(&batch, with);
}

/* out[rows, vectors] (+)= in[rows, depth] W[depth, vectors], with the sums in registers. */
LS_INLINE void product_tile(size_t rows, size_t first, size_t vectors, size_t column, const row_batch *batch,
                            operands with) {
    ls_vec sums[TILE_ROWS][TILE_VECTORS];
    const ls_real *panels[TILE_VECTORS];
    LS_UNROLL for (size_t v = 0; v < vectors; v++) {
        panels[v] = with.weights + ls_matrix_index(with.matrix, 0, column + v * LS_WIDTH);
    }

    if (with.accumulate) {
        LS_UNROLL for (size_t r = 0; r < rows; r++) {
            LS_UNROLL for (size_t v = 0; v < vectors; v++) {
                sums[r][v] = ls_load(batch->at[first + r].out + column + v * LS_WIDTH);
            }
        }
    } else {
        LS_UNROLL for (size_t r = 0; r < rows; r++) {
            LS_UNROLL for (size_t v = 0; v < vectors; v++) {
                sums[r][v] = ls_splat(0);
            }
        }
    }

    for (size_t k = 0; k < with.depth; k++) {
        LS_UNROLL for (size_t r = 0; r < rows; r++) {
            LS_UNROLL for (size_t v = 0; v < vectors; v++) {
                sums[r][v] = ls_fma(ls_splat(batch->at[first + r].in[k]), ls_load(panels[v] + k * LS_LANES),
                                    sums[r][v]);
            }
        }
    }

    LS_UNROLL for (size_t r = 0; r < rows; r++) {
        ls_real *out = batch->at[first + r].out + column;
        LS_UNROLL for (size_t v = 0; v < vectors; v++) {
            ls_store(out + v * LS_WIDTH, sums[r][v]);
        }
    }
}

LS_INLINE void product_columns(size_t vectors, size_t column, const row_batch *batch, operands with) {
    SWEEP_ROWS(product_tile, batch->count, vectors, column, batch, with);
}

static void multiply_batch(const row_batch *batch, const operands *given) {
    const operands with = *given;
    LS_SWEEP_CHANNELS(TILE_VECTORS, ls_padded(with.matrix.outputs), product_columns, batch, with);
}

static void product(ls_rows rows, ls_view out, ls_view in, const void *weights, ls_matrix matrix,
                    bool accumulate) {
    const operands with = {(ls_real *)weights, matrix, in.data ? matrix.inputs : 0, accumulate};
    take_batches(rows, 1, in.data ? &in : &out, &out, multiply_batch, &with);
}

/* G[rows from `input`, vectors] += the sum over the batch of in^T out, with the sums in registers. */
LS_INLINE void outer_tile(size_t rows, size_t input, size_t vectors, size_t column, const row_batch *batch,
                          operands with) {
    ls_vec sums[TILE_ROWS][TILE_VECTORS];
    LS_UNROLL for (size_t v = 0; v < vectors; v++) {
        const ls_real *panel = with.weights + ls_matrix_index(with.matrix, input, column + v * LS_WIDTH);
        LS_UNROLL for (size_t r = 0; r < rows; r++) {
            sums[r][v] = ls_load(panel + r * LS_LANES);
        }
    }

    for (size_t t = 0; t < batch->count; t++) {
        const ls_real *in = batch->at[t].in + input, *out = batch->at[t].out + column;
        LS_UNROLL for (size_t r = 0; r < rows; r++) {
            LS_UNROLL for (size_t v = 0; v < vectors; v++) {
                sums[r][v] = ls_fma(ls_splat(in[r]), ls_load(out + v * LS_WIDTH), sums[r][v]);
            }
        }
    }

    LS_UNROLL for (size_t v = 0; v < vectors; v++) {
        ls_real *panel = with.weights + ls_matrix_index(with.matrix, input, column + v * LS_WIDTH);
        LS_UNROLL for (size_t r = 0; r < rows; r++) {
            ls_store(panel + r * LS_LANES, sums[r][v]);
        }
    }
}

LS_INLINE void outer_columns(size_t vectors, size_t column, const row_batch *batch, operands with) {
    SWEEP_ROWS(outer_tile, with.matrix.inputs, vectors, column, batch, with);
}

static void add_batch(const row_batch *batch, const operands *given) {
    const operands with = *given;
    LS_SWEEP_CHANNELS(TILE_VECTORS, ls_padded(with.matrix.outputs), outer_columns, batch, with);
}

static void add_outer(ls_rows rows, void *gradient, ls_matrix matrix, const ls_view in[2],
                      const ls_view out[2]) {
    const operands with = {gradient, .matrix = matrix};
    const bool has_first = in[0].data && out[0].data, has_second = in[1].data && out[1].data;
    if (has_first && has_second)
        take_batches(rows, 2, in, out, add_batch, &with);
    else if (has_first || has_second)
        take_batches(rows, 1, in + has_second, out + has_second, add_batch, &with);
}

const ls_dense_kernels LS_KERNEL(ls_dense_kernels) = {product, add_outer};
