#include "potential/kernels/dense.h"

enum {
    TILE_ROWS = 6,
    TILE_VECTORS = LS_TILE_VECTORS(TILE_ROWS),
    OUTER_TERMS = 48, /* rows taken at a time, which stay in the first cache; it fixes the order of a sum */
};

/* A tile of one or two rows has too few independent sums to keep the FMA units busy. */
static size_t next_tile_rows(size_t remaining) {
    if (remaining <= TILE_ROWS) return remaining;
    return remaining <= TILE_ROWS + 2 ? 4 : TILE_ROWS;
}

/* Calls tile(VECTORS, column, ROWS, ...) with constant sizes, across `columns`. */
#define SWEEP_COLUMNS(tile, ROWS, columns, ...)                                                              \
    LS_SWEEP_CHANNELS(TILE_VECTORS, columns, tile, ROWS, __VA_ARGS__)

#define SWEEP(tile, rows, ...)                                                                               \
    switch (rows) {                                                                                          \
    case 1: SWEEP_COLUMNS(tile, 1, __VA_ARGS__); break;                                                      \
    case 2: SWEEP_COLUMNS(tile, 2, __VA_ARGS__); break;                                                      \
    case 3: SWEEP_COLUMNS(tile, 3, __VA_ARGS__); break;                                                      \
    case 4: SWEEP_COLUMNS(tile, 4, __VA_ARGS__); break;                                                      \
    case 5: SWEEP_COLUMNS(tile, 5, __VA_ARGS__); break;                                                      \
    default: SWEEP_COLUMNS(tile, TILE_ROWS, __VA_ARGS__);                                                    \
    }

LS_INLINE void product_tile(size_t vectors, size_t column, size_t rows, ls_real *const *out,
                            const ls_real *const *in, size_t depth, const ls_real *weights, ls_matrix matrix,
                            bool accumulate) {
    ls_vec sums[TILE_ROWS][TILE_VECTORS];
    const ls_real *panels[TILE_VECTORS];
    LS_UNROLL for (size_t v = 0; v < vectors; v++) {
        panels[v] = weights + ls_matrix_index(matrix, 0, column + v * LS_WIDTH);
        LS_UNROLL for (size_t r = 0; r < rows; r++) sums[r][v] =
            accumulate ? ls_load(out[r] + column + v * LS_WIDTH) : ls_splat(0);
    }
    for (size_t k = 0; k < depth; k++)
        LS_UNROLL for (size_t r = 0; r < rows; r++) LS_UNROLL for (size_t v = 0; v < vectors; v++)
            sums[r][v] = ls_fma(ls_splat(in[r][k]), ls_load(panels[v] + k * LS_LANES), sums[r][v]);
    LS_UNROLL for (size_t r = 0; r < rows; r++) LS_UNROLL for (size_t v = 0; v < vectors; v++)
        ls_store(out[r] + column + v * LS_WIDTH, sums[r][v]);
}

static void product_strip(size_t rows, ls_real *const *out, const ls_real *const *in, size_t depth,
                          const ls_real *weights, ls_matrix matrix, bool accumulate) {
    SWEEP(product_tile, rows, ls_padded(matrix.outputs), out, in, depth, weights, matrix, accumulate)
}

static void product(ls_rows rows, ls_view out, ls_view in, const void *weights, ls_matrix matrix,
                    bool accumulate) {
    const size_t depth = in.data ? matrix.inputs : 0;
    size_t place = 0, component = 0;
    for (size_t remaining = rows.count * rows.components; remaining > 0;) {
        const size_t count = next_tile_rows(remaining);
        ls_real *outs[TILE_ROWS] = {0};
        const ls_real *ins[TILE_ROWS] = {0};
        for (size_t r = 0; r < count; r++) {
            const size_t row = ls_row_at(&rows, place);
            outs[r] = ls_view_at(&out, row, component);
            if (depth) ins[r] = ls_view_at(&in, row, component);
            if (++component == rows.components) {
                component = 0;
                place++;
            }
        }
        product_strip(count, outs, ins, depth, weights, matrix, accumulate);
        remaining -= count;
    }
}

typedef struct {
    const ls_real *in, *out;
} outer_term;

LS_INLINE void outer_tile(size_t vectors, size_t column, size_t rows, size_t input, const outer_term *terms,
                          size_t count, ls_real *gradient, ls_matrix matrix) {
    ls_vec sums[TILE_ROWS][TILE_VECTORS];
    LS_UNROLL for (size_t r = 0; r < rows; r++) LS_UNROLL for (size_t v = 0; v < vectors; v++) sums[r][v] =
        ls_splat(0);
    for (size_t t = 0; t < count; t++) {
        const ls_real *in = terms[t].in + input, *out = terms[t].out + column;
        LS_UNROLL for (size_t r = 0; r < rows; r++) LS_UNROLL for (size_t v = 0; v < vectors; v++)
            sums[r][v] = ls_fma(ls_splat(in[r]), ls_load(out + v * LS_WIDTH), sums[r][v]);
    }
    LS_UNROLL for (size_t v = 0; v < vectors; v++) {
        ls_real *panel = gradient + ls_matrix_index(matrix, input, column + v * LS_WIDTH);
        LS_UNROLL for (size_t r = 0; r < rows; r++)
            ls_store(panel + r * LS_LANES, ls_add(ls_load(panel + r * LS_LANES), sums[r][v]));
    }
}

static void add_terms(const outer_term *terms, size_t count, ls_real *gradient, ls_matrix matrix) {
    for (size_t input = 0; input < matrix.inputs;) {
        const size_t rows = next_tile_rows(matrix.inputs - input);
        SWEEP(outer_tile, rows, ls_padded(matrix.outputs), input, terms, count, gradient, matrix)
        input += rows;
    }
}

static void add_outer(ls_rows rows, void *gradient, ls_matrix matrix, const ls_view in[2],
                      const ls_view out[2]) {
    outer_term terms[OUTER_TERMS];
    size_t count = 0;
    for (size_t t = 0; t < 2; t++) {
        if (!in[t].data || !out[t].data) continue;
        for (size_t place = 0; place < rows.count; place++)
            for (size_t m = 0; m < rows.components; m++) {
                const size_t row = ls_row_at(&rows, place);
                terms[count++] = (outer_term){ls_view_at(&in[t], row, m), ls_view_at(&out[t], row, m)};
                if (count < OUTER_TERMS) continue;
                add_terms(terms, count, gradient, matrix);
                count = 0;
            }
    }
    if (count) add_terms(terms, count, gradient, matrix);
}

const ls_dense_kernels LS_KERNEL(ls_dense_kernels) = {product, add_outer};
