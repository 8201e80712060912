#include "potential/kernels/pointwise.h"

#include "base/simd_math.h"

/* f, f' and f'' */
typedef struct {
    ls_vec value, slope, curve;
} jet;

/* f = z s with s = 1 / (1 + exp(-z)) */
LS_INLINE jet silu(ls_vec z) {
    const ls_vec one = ls_splat(1), decay = ls_vec_exp(ls_neg(z));
    const ls_vec s = ls_div(one, ls_add(one, decay)), rest = ls_mul(decay, s); /* rest = 1 - s */
    const ls_vec spread = ls_mul(s, rest);
    return (jet){ls_mul(z, s), ls_fma(z, spread, s), ls_mul(spread, ls_fma(z, ls_sub(rest, s), ls_splat(2)))};
}

/* f = g / (g + 2) with g = exp(2z) - 1, which keeps its relative accuracy near 0 */
LS_INLINE jet hyperbolic_tangent(ls_vec z) {
    const ls_vec growth = ls_vec_expm1(ls_add(z, z));
    const ls_vec t = ls_div(growth, ls_add(growth, ls_splat(2))), slope = ls_fma(ls_neg(t), t, ls_splat(1));
    return (jet){t, slope, ls_mul(ls_mul(ls_splat(-2), t), slope)};
}

static void activate(ls_rows rows, size_t width, ls_nonlinearity f, double gain, ls_view in, ls_view out,
                     ls_view slope, ls_view curve) {
    const ls_vec factor = ls_splat((ls_real)gain);
    for (size_t place = 0; place < rows.count; place++) {
        const size_t row = ls_row_at(&rows, place);
        const ls_real *z = ls_view_at(&in, row, 0);
        ls_real *values = ls_view_at(&out, row, 0), *slopes = ls_view_at(&slope, row, 0);
        ls_real *curves = ls_view_at(&curve, row, 0);
        for (size_t c = 0; c < width; c += LS_WIDTH) {
            const jet y = f == LS_SILU ? silu(ls_load(z + c)) : hyperbolic_tangent(ls_load(z + c));
            ls_store(values + c, ls_mul(factor, y.value));
            ls_store(slopes + c, ls_mul(factor, y.slope));
            ls_store(curves + c, ls_mul(factor, y.curve));
        }
    }
}

static void multiply(ls_rows rows, size_t width, ls_view out, ls_view a, ls_view b, ls_view c,
                     bool accumulate) {
    for (size_t m = 0; m < rows.components; m++) {
        const bool adds = accumulate || (m > 0 && out.component_stride == 0);
        for (size_t place = 0; place < rows.count; place++) {
            const size_t row = ls_row_at(&rows, place);
            const ls_real *x = ls_view_at(&a, row, m), *y = ls_view_at(&b, row, m);
            const ls_real *z = c.data ? ls_view_at(&c, row, m) : NULL;
            ls_real *result = ls_view_at(&out, row, m);
            for (size_t i = 0; i < width; i += LS_WIDTH) {
                const ls_vec first = ls_load(x + i);
                const ls_vec rest = z ? ls_mul(ls_load(y + i), ls_load(z + i)) : ls_load(y + i);
                ls_store(result + i, adds ? ls_fma(first, rest, ls_load(result + i)) : ls_mul(first, rest));
            }
        }
    }
}

static void add_scaled(ls_rows rows, size_t width, ls_view out, double factor, ls_view in) {
    const ls_vec scale = ls_splat((ls_real)factor);
    for (size_t place = 0; place < rows.count; place++) {
        const size_t row = ls_row_at(&rows, place);
        const ls_real *x = ls_view_at(&in, row, 0);
        ls_real *sum = ls_view_at(&out, row, 0);
        for (size_t c = 0; c < width; c += LS_WIDTH)
            ls_store(sum + c, ls_fma(scale, ls_load(x + c), ls_load(sum + c)));
    }
}

static void drain_lanes(void *lanes, size_t first, size_t count, double *sums) {
    for (size_t i = 0; i < count; i++) {
        ls_real *partial = (ls_real *)lanes + (first + i) * LS_LANES;
        sums[i] += ls_sum_lanes(partial);
        for (size_t c = 0; c < LS_LANES; c += LS_WIDTH)
            ls_store(partial + c, ls_splat(0));
    }
}

const ls_pointwise_kernels LS_KERNEL(ls_pointwise_kernels) = {activate, multiply, add_scaled, drain_lanes};
