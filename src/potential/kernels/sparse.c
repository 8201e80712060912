#include "potential/kernels/sparse.h"

enum { TILE_ROWS = 4, SUM_VECTORS = LS_TILE_VECTORS(2) };

/* The terms that are there, from some row on. */
typedef struct {
    size_t count;
    const ls_real *a[2], *b[2];
    size_t a_stride, b_stride;
} operands;

LS_INLINE operands operands_at(const ls_factors terms[2], size_t row) {
    operands at = {.count = terms[1].a.data && terms[1].b.data ? 2 : 1,
                   .a_stride = terms[0].a.row_stride,
                   .b_stride = terms[0].b.row_stride};
    for (size_t t = 0; t < at.count; t++) {
        at.a[t] = ls_view_at(&terms[t].a, row, 0);
        at.b[t] = ls_view_at(&terms[t].b, row, 0);
    }
    return at;
}

LS_INLINE void apply_tile(size_t rows, size_t width, ls_sparse_map map, ls_real *out, size_t out_stride,
                          operands at) {
    for (size_t m = 0; m < map.component_count; m++)
        for (size_t c = 0; c < width; c += LS_WIDTH) {
            ls_vec sums[TILE_ROWS];
            LS_UNROLL for (size_t r = 0; r < rows; r++) sums[r] = ls_splat(0);
            for (size_t t = 0; t < at.count; t++)
                for (size_t i = map.starts[m]; i < map.starts[m + 1]; i++) {
                    const ls_real *a = at.a[t] + map.entries[i].a * width + c;
                    const ls_vec b = ls_load(at.b[t] + map.entries[i].b * width + c);
                    LS_UNROLL for (size_t r = 0; r < rows; r++) sums[r] =
                        ls_fma(ls_load(a + r * at.a_stride), b, sums[r]);
                }
            LS_UNROLL for (size_t r = 0; r < rows; r++)
                ls_store(out + r * out_stride + m * width + c, sums[r]);
        }
}

static void apply(ls_rows rows, size_t width, const ls_sparse_map *map, ls_view out,
                  const ls_factors terms[2]) {
    size_t row = rows.first;
    for (; row + TILE_ROWS <= rows.first + rows.count; row += TILE_ROWS)
        apply_tile(TILE_ROWS, width, *map, ls_view_at(&out, row, 0), out.row_stride, operands_at(terms, row));
    for (; row < rows.first + rows.count; row++)
        apply_tile(1, width, *map, ls_view_at(&out, row, 0), out.row_stride, operands_at(terms, row));
}

LS_INLINE void add_products(size_t vectors, ls_vec *sums, const ls_real *a, const ls_real *b) {
    LS_UNROLL for (size_t v = 0; v < vectors; v++) sums[v] =
        ls_fma(ls_load(a + v * LS_WIDTH), ls_load(b + v * LS_WIDTH), sums[v]);
}

/* Even and odd rows are summed apart, which halves the chain of dependent additions. */
LS_INLINE void sum_tile(size_t vectors, size_t c, size_t rows, size_t width, ls_sparse_map map, ls_real *out,
                        operands at) {
    for (size_t m = 0; m < map.component_count; m++) {
        ls_vec even[SUM_VECTORS], odd[SUM_VECTORS];
        LS_UNROLL for (size_t v = 0; v < vectors; v++) even[v] = odd[v] = ls_splat(0);
        for (size_t t = 0; t < at.count; t++)
            for (size_t i = map.starts[m]; i < map.starts[m + 1]; i++) {
                const ls_real *a = at.a[t] + map.entries[i].a * width + c,
                              *b = at.b[t] + map.entries[i].b * width + c;
                for (size_t r = 0; r < rows; r += 2) {
                    add_products(vectors, even, a + r * at.a_stride, b + r * at.b_stride);
                    if (r + 1 < rows)
                        add_products(vectors, odd, a + (r + 1) * at.a_stride, b + (r + 1) * at.b_stride);
                }
            }
        LS_UNROLL for (size_t v = 0; v < vectors; v++)
            ls_store(out + m * width + c + v * LS_WIDTH, ls_add(even[v], odd[v]));
    }
}

static void sum(ls_rows rows, size_t width, const ls_sparse_map *map, ls_view out,
                const ls_factors terms[2]) {
    const operands at = operands_at(terms, rows.first);
    LS_SWEEP_CHANNELS(SUM_VECTORS, width, sum_tile, rows.count, width, *map, ls_view_at(&out, 0, 0), at);
}

const ls_sparse_kernels LS_KERNEL(ls_sparse_kernels) = {apply, sum};
