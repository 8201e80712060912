#include "potential/cpu/kernels/pointwise.h"

#include "potential/formulas/activation.h"

static void activate(ls_rows rows, size_t width, ls_nonlinearity f, double gain, ls_view in, ls_view out,
                     ls_view slope, ls_view curve) {
    const ls_vec factor = ls_splat((ls_real)gain);
    for (size_t row = rows.first; row < rows.first + rows.count; row++) {
        const ls_real *z = ls_view_at(&in, row, 0);
        ls_real *values = ls_view_at(&out, row, 0), *slopes = ls_view_at(&slope, row, 0);
        ls_real *curves = curve.data ? ls_view_at(&curve, row, 0) : NULL;

        for (size_t c = 0; c < width; c += LS_WIDTH) {
            const ls_jet y = ls_activate(f, ls_load(z + c));
            ls_store(values + c, ls_mul(factor, y.value));
            ls_store(slopes + c, ls_mul(factor, y.slope));
            if (curves) ls_store(curves + c, ls_mul(factor, y.curve));
        }
    }
}

static void bend(ls_rows rows, size_t width, ls_view out, ls_factors first, ls_factors second,
                 ls_view third) {
    for (size_t row = rows.first; row < rows.first + rows.count; row++) {
        const ls_real *a = ls_view_at(&first.a, row, 0), *b = ls_view_at(&first.b, row, 0);
        const ls_real *x = ls_view_at(&second.a, row, 0), *y = ls_view_at(&second.b, row, 0);
        const ls_real *z = ls_view_at(&third, row, 0);
        ls_real *result = ls_view_at(&out, row, 0);
        for (size_t c = 0; c < width; c += LS_WIDTH)
            ls_store(result + c, ls_fma(ls_load(x + c), ls_mul(ls_load(y + c), ls_load(z + c)),
                                        ls_mul(ls_load(a + c), ls_load(b + c))));
    }
}

/* A view along two axes, of which only the inner may be summed. */
typedef struct {
    ls_real *at;
    size_t outer, inner;
} walk;

typedef struct {
    size_t outer_count, inner_count, width;
    walk out, a[2], b[2];
    bool accumulate;
} products;

LS_INLINE walk walk_of(const ls_view *view, size_t first, bool rows_inside) {
    return (walk){ls_view_at(view, first, 0), rows_inside ? view->component_stride : view->row_stride,
                  rows_inside ? view->row_stride : view->component_stride};
}

enum { TILE_VECTORS = LS_TILE_VECTORS(2) };

/* out[place] (+)= the sum over terms of a[place] b[place], for `vectors` of channels from c. If `summed`,
 * all places go into the first. If `scalar`, b has one number for all channels. */
LS_INLINE void product_tile(size_t vectors, size_t c, size_t terms, bool scalar, bool summed,
                            const products *job) {
    ls_vec sums[TILE_VECTORS];
    for (size_t place = 0; place < (summed ? 1 : job->inner_count); place++) {
        ls_real *out = job->out.at + place * job->out.inner + c;
        LS_UNROLL for (size_t v = 0; v < vectors; v++) {
            sums[v] = job->accumulate ? ls_load(out + v * LS_WIDTH) : ls_splat(0);
        }

        for (size_t j = place; j < (summed ? job->inner_count : place + 1); j++) {
            LS_UNROLL for (size_t t = 0; t < terms; t++) {
                const ls_real *a = job->a[t].at + j * job->a[t].inner + c,
                              *b = job->b[t].at + j * job->b[t].inner;
                LS_UNROLL for (size_t v = 0; v < vectors; v++) {
                    sums[v] = ls_fma(ls_load(a + v * LS_WIDTH),
                                     scalar ? ls_splat(*b) : ls_load(b + c + v * LS_WIDTH), sums[v]);
                }
            }
        }

        LS_UNROLL for (size_t v = 0; v < vectors; v++) {
            ls_store(out + v * LS_WIDTH, sums[v]);
        }
    }
}

LS_INLINE void run_products(size_t terms, bool scalar, products job) {
    for (size_t i = 0; i < job.outer_count; i++) {
        if (job.out.inner == 0)
            LS_SWEEP_CHANNELS(TILE_VECTORS, job.width, product_tile, terms, scalar, true, &job);
        else
            LS_SWEEP_CHANNELS(TILE_VECTORS, job.width, product_tile, terms, scalar, false, &job);
        job.out.at += job.out.outer;
        LS_UNROLL for (size_t t = 0; t < terms; t++) {
            job.a[t].at += job.a[t].outer;
            job.b[t].at += job.b[t].outer;
        }
    }
}

LS_INLINE void sum_products(bool scalar, ls_rows rows, size_t width, ls_view out, const ls_factors terms[2],
                            bool accumulate) {
    const bool rows_inside = rows.components == 1 || out.component_stride != 0;
    products job = {
        .outer_count = rows_inside ? rows.components : rows.count,
        .inner_count = rows_inside ? rows.count : rows.components,
        .width = width,
        .out = walk_of(&out, rows.first, rows_inside),
        .accumulate = accumulate,
    };

    size_t count = 0;
    for (size_t t = 0; t < 2; t++) {
        if (!terms[t].a.data || !terms[t].b.data) continue;
        job.a[count] = walk_of(&terms[t].a, rows.first, rows_inside);
        job.b[count++] = walk_of(&terms[t].b, rows.first, rows_inside);
    }

    switch (count) {
    case 0: run_products(0, scalar, job); break;
    case 1: run_products(1, scalar, job); break;
    default: run_products(2, scalar, job);
    }
}

static void multiply(ls_rows rows, size_t width, ls_view out, const ls_factors terms[2], bool accumulate) {
    sum_products(false, rows, width, out, terms, accumulate);
}

static void weigh(ls_rows rows, size_t width, ls_view out, const ls_factors terms[2], bool accumulate) {
    sum_products(true, rows, width, out, terms, accumulate);
}

static void add_dots(ls_rows rows, size_t width, ls_factors term, double *sums, size_t stride) {
    for (size_t row = rows.first; row < rows.first + rows.count; row++)
        for (size_t m = 0; m < rows.components; m++) {
            const ls_real *a = ls_view_at(&term.a, row, m), *b = ls_view_at(&term.b, row, m);
            ls_real partial[LS_LANES];
            LS_UNROLL for (size_t lane = 0; lane < LS_LANES; lane += LS_WIDTH) {
                ls_vec sum = ls_splat(0);
                for (size_t c = lane; c < width; c += LS_LANES)
                    sum = ls_fma(ls_load(a + c), ls_load(b + c), sum);
                ls_store(partial + lane, sum);
            }
            sums[row * stride + m] += ls_sum_lanes(partial);
        }
}

static void add(ls_rows rows, size_t width, ls_view out, ls_view in) {
    for (size_t row = rows.first; row < rows.first + rows.count; row++) {
        const ls_real *x = ls_view_at(&in, row, 0);
        ls_real *sum = ls_view_at(&out, row, 0);
        for (size_t c = 0; c < width; c += LS_WIDTH)
            ls_store(sum + c, ls_add(ls_load(sum + c), ls_load(x + c)));
    }
}

/* Returns what follows those sets of lanes. */
LS_INLINE ls_real *empty_lanes(ls_real *partial, size_t sets) {
    LS_UNROLL for (size_t c = 0; c < sets * LS_LANES; c += LS_WIDTH) {
        ls_store(partial + c, ls_splat(0));
    }
    return partial + sets * LS_LANES;
}

static void drain_lanes(void *lanes, size_t count, size_t row_count, const int32_t *places, double *sums) {
    typedef double four_sums __attribute__((vector_size(4 * sizeof(double)), aligned(sizeof(double))));
    ls_real *partial = lanes;

    for (size_t n = 0; n < count; n++) {
        double *sum = sums + (size_t)places[n] * row_count, *const end = sum + row_count;
        for (; end - sum >= 4; sum += 4, partial = empty_lanes(partial, 4)) {
            ls_four terms;
            ls_sum_lanes_of_four(partial, &terms);
            *(four_sums *)sum += __builtin_convertvector(terms, four_sums);
        }
        for (; sum < end; sum++, partial = empty_lanes(partial, 1))
            *sum += ls_sum_lanes(partial);
    }
}

static void exponentiate(void *x, size_t count) {
    for (size_t i = 0; i < count; i += LS_WIDTH)
        ls_store((ls_real *)x + i, ls_vec_exp(ls_load((ls_real *)x + i)));
}

const ls_pointwise_kernels LS_KERNEL(ls_pointwise_kernels) = {
    activate, bend, multiply, weigh, add_dots, add, drain_lanes, exponentiate,
};
