#include "potential/cpu/kernels/sparse.h"

enum { MOST_PRODUCTS = 4, APPLY_VECTORS = LS_TILE_VECTORS(MOST_PRODUCTS), SUM_VECTORS = LS_TILE_VECTORS(2) };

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

/* Some of the products of one component. Their b stay in registers while the rows go by. */
typedef struct {
    size_t rows, width, a_stride, out_stride;
    ls_real *out;
    bool accumulate;
    const ls_real *a[MOST_PRODUCTS], *b[MOST_PRODUCTS];
} products;

/* out[r] (+)= the sum over i of a[i][r] b[i], for `vectors` of channels from c. */
LS_INLINE void apply_tile(size_t vectors, size_t c, size_t count, products job) {
    ls_vec b[MOST_PRODUCTS][APPLY_VECTORS];
    LS_UNROLL for (size_t i = 0; i < count; i++) {
        LS_UNROLL for (size_t v = 0; v < vectors; v++) {
            b[i][v] = ls_load_once(job.b[i] + c + v * LS_WIDTH);
        }
    }

    for (size_t r = 0; r < job.rows; r++) {
        LS_UNROLL for (size_t v = 0; v < vectors; v++) {
            ls_real *out = job.out + r * job.out_stride + c + v * LS_WIDTH;
            ls_vec sum = job.accumulate ? ls_load(out) : ls_splat(0);
            LS_UNROLL for (size_t i = 0; i < count; i++) {
                sum = ls_fma(ls_load(job.a[i] + r * job.a_stride + c + v * LS_WIDTH), b[i][v], sum);
            }
            ls_store(out, sum);
        }
    }
}

static void apply_products(size_t count, const products *job) {
    switch (count) {
    case 0: LS_SWEEP_CHANNELS(APPLY_VECTORS, job->width, apply_tile, 0, *job); break;
    case 1: LS_SWEEP_CHANNELS(APPLY_VECTORS, job->width, apply_tile, 1, *job); break;
    case 2: LS_SWEEP_CHANNELS(APPLY_VECTORS, job->width, apply_tile, 2, *job); break;
    case 3: LS_SWEEP_CHANNELS(APPLY_VECTORS, job->width, apply_tile, 3, *job); break;
    default: LS_SWEEP_CHANNELS(APPLY_VECTORS, job->width, apply_tile, MOST_PRODUCTS, *job);
    }
}

static void apply(ls_rows rows, size_t width, const ls_sparse_map *map, ls_view out,
                  const ls_factors terms[2]) {
    const operands at = operands_at(terms, rows.first);
    products job = {rows.count, width, at.a_stride, .out_stride = out.row_stride};

    for (size_t m = 0; m < map->component_count; m++) {
        size_t count = 0;
        job.out = ls_view_at(&out, rows.first, 0) + m * width;
        job.accumulate = false;

        for (size_t t = 0; t < at.count; t++)
            for (size_t i = map->starts[m]; i < map->starts[m + 1]; i++) {
                if (count == MOST_PRODUCTS) {
                    apply_products(count, &job);
                    job.accumulate = true;
                    count = 0;
                }
                job.a[count] = at.a[t] + map->entries[i].a * width;
                job.b[count++] = at.b[t] + map->entries[i].b * width;
            }
        apply_products(count, &job);
    }
}

LS_INLINE void add_products(size_t vectors, ls_vec *sums, const ls_real *a, const ls_real *b) {
    LS_UNROLL for (size_t v = 0; v < vectors; v++) {
        sums[v] = ls_fma(ls_load(a + v * LS_WIDTH), ls_load(b + v * LS_WIDTH), sums[v]);
    }
}

/* out[m] = the sum over rows and entries of a[r, entry.a] b[r, entry.b]. Even and odd rows are summed
 * apart, which halves the chain of dependent additions. */
LS_INLINE void sum_tile(size_t vectors, size_t c, size_t rows, size_t width, ls_sparse_map map, ls_real *out,
                        operands at) {
    for (size_t m = 0; m < map.component_count; m++) {
        ls_vec even[SUM_VECTORS], odd[SUM_VECTORS];
        LS_UNROLL for (size_t v = 0; v < vectors; v++) {
            even[v] = odd[v] = ls_splat(0);
        }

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

        LS_UNROLL for (size_t v = 0; v < vectors; v++) {
            ls_store(out + m * width + c + v * LS_WIDTH, ls_add(even[v], odd[v]));
        }
    }
}

static void sum(ls_rows rows, size_t width, const ls_sparse_map *map, ls_view out,
                const ls_factors terms[2]) {
    const operands at = operands_at(terms, rows.first);
    LS_SWEEP_CHANNELS(SUM_VECTORS, width, sum_tile, rows.count, width, *map, ls_view_at(&out, 0, 0), at);
}

/* out[m] = the sum over the entries of m of coefficient in[entry.a] */
LS_INLINE void combine_tile(size_t vectors, size_t c, size_t width, ls_sparse_map map, ls_real *out,
                            const ls_real *in) {
    for (size_t m = 0; m < map.component_count; m++) {
        ls_vec sums[SUM_VECTORS];
        LS_UNROLL for (size_t v = 0; v < vectors; v++) {
            sums[v] = ls_splat(0);
        }

        for (size_t i = map.starts[m]; i < map.starts[m + 1]; i++) {
            const ls_vec coefficient = ls_splat((ls_real)map.coefficients[i]);
            const ls_real *x = in + map.entries[i].a * width + c;
            LS_UNROLL for (size_t v = 0; v < vectors; v++) {
                sums[v] = ls_fma(coefficient, ls_load(x + v * LS_WIDTH), sums[v]);
            }
        }

        LS_UNROLL for (size_t v = 0; v < vectors; v++) {
            ls_store(out + m * width + c + v * LS_WIDTH, sums[v]);
        }
    }
}

static void combine(ls_rows rows, size_t width, const ls_sparse_map *map, ls_view out, ls_view in) {
    for (size_t row = rows.first; row < rows.first + rows.count; row++)
        LS_SWEEP_CHANNELS(SUM_VECTORS, width, combine_tile, width, *map, ls_view_at(&out, row, 0),
                          ls_view_at(&in, row, 0));
}

const ls_sparse_kernels LS_KERNEL(ls_sparse_kernels) = {apply, sum, combine};
