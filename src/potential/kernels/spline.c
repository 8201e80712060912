#include "potential/kernels/spline.h"

/* Fitting works in double, on one panel of channels at a time. */
typedef double panel_row[LS_LANES];

static inline void add_row(double *restrict sum, double factor, const double *restrict row) {
    for (size_t c = 0; c < LS_LANES; c++)
        sum[c] += factor * row[c];
}

static inline void widen(double *restrict to, const ls_real *restrict from) {
    for (size_t c = 0; c < LS_LANES; c++)
        to[c] = from[c];
}

static inline void narrow(ls_real *restrict to, const double *restrict from) {
    for (size_t c = 0; c < LS_LANES; c++)
        to[c] = (ls_real)from[c];
}

static void solve(ls_band_row *const sweeps[2], size_t count, panel_row *y) {
    for (size_t falling = 0; falling < 2; falling++)
        for (size_t done = 0; done < count; done++) {
            const size_t p = falling ? count - 1 - done : done;
            const double *factors = sweeps[falling][p].at;
            panel_row sum = {0};
            add_row(sum, factors[0], y[p]);
            /* The nearest row comes last, since it was the last to be solved. */
            for (size_t q = LS_SPLINE_BAND; q > 0; q--)
                if (factors[q] != 0) add_row(sum, factors[q], y[falling ? p + q : p - q]);
            memcpy(y[p], sum, sizeof sum);
        }
}

static void fit(const ls_spline_grid *grid, size_t width, void *table, double *scratch) {
    const size_t count = ls_spline_coefficients(grid->intervals);
    panel_row *d = (panel_row *)scratch;
    for (size_t c = 0; c < width; c += LS_LANES) {
        ls_real *coefficients = (ls_real *)table + c, *ends = coefficients + count * width;
        for (size_t p = 0; p < count; p++)
            widen(d[p], coefficients + p * width);
        solve(grid->solves[0], count, d);
        for (size_t p = 0; p < count; p++)
            narrow(coefficients + p * width, d[p]);

        panel_row end = {0};
        for (size_t i = grid->intervals; i-- > 0;) {
            narrow(ends + i * width, end);
            panel_row change = {0};
            for (size_t j = 0; j < LS_SPLINE_SUPPORT; j++)
                add_row(change, grid->across[j], d[i + j]);
            add_row(end, 1, change);
        }
    }
}

static void unfit(const ls_spline_grid *grid, size_t width, const void *gradient, void *out,
                  double *scratch) {
    const size_t count = ls_spline_coefficients(grid->intervals);
    panel_row *d = (panel_row *)scratch;
    for (size_t c = 0; c < width; c += LS_LANES) {
        const ls_real *coefficients = (const ls_real *)gradient + c, *ends = coefficients + count * width;
        for (size_t p = 0; p < count; p++)
            widen(d[p], coefficients + p * width);

        panel_row to_the_left = {0}, end;
        for (size_t i = 0; i < grid->intervals; i++) {
            for (size_t j = 0; j < LS_SPLINE_SUPPORT; j++)
                add_row(d[i + j], grid->across[j], to_the_left);
            widen(end, ends + i * width);
            add_row(to_the_left, 1, end);
        }
        solve(grid->solves[1], count, d);
        for (size_t p = 0; p < count; p++)
            narrow((ls_real *)out + p * width + c, d[p]);
    }
}

typedef struct {
    ls_real value[LS_SPLINE_SUPPORT], slope[LS_SPLINE_SUPPORT];
} stencil_weights;

LS_INLINE stencil_weights rounded(const ls_stencil *stencil) {
    stencil_weights weights;
    for (size_t j = 0; j < LS_SPLINE_SUPPORT; j++) {
        weights.value[j] = (ls_real)stencil->value[j];
        weights.slope[j] = (ls_real)stencil->slope[j];
    }
    return weights;
}

static void interpolate(size_t intervals, size_t width, const void *table, const ls_stencil *stencils,
                        size_t count, void *values, void *slopes) {
    for (size_t n = 0; n < count; n++) {
        const stencil_weights weights = rounded(&stencils[n]);
        const ls_real *d = (const ls_real *)table + stencils[n].interval * width;
        const ls_real *end = d + ls_spline_coefficients(intervals) * width;
        for (size_t c = 0; c < width; c += LS_WIDTH) {
            ls_vec value = ls_splat(0), slope = ls_splat(0);
            LS_UNROLL for (size_t j = 0; j < LS_SPLINE_SUPPORT; j++) {
                const ls_vec coefficient = ls_load(d + j * width + c);
                value = ls_fma(ls_splat(weights.value[j]), coefficient, value);
                slope = ls_fma(ls_splat(weights.slope[j]), coefficient, slope);
            }
            ls_store((ls_real *)values + n * width + c, ls_add(ls_load(end + c), value));
            ls_store((ls_real *)slopes + n * width + c, slope);
        }
    }
}

static void scatter(size_t intervals, size_t width, void *gradient, const ls_stencil *stencils, size_t count,
                    const void *values, const void *slopes) {
    for (size_t n = 0; n < count; n++) {
        const stencil_weights weights = rounded(&stencils[n]);
        ls_real *d = (ls_real *)gradient + stencils[n].interval * width;
        ls_real *end = d + ls_spline_coefficients(intervals) * width;
        for (size_t c = 0; c < width; c += LS_WIDTH) {
            const ls_vec value = ls_load((const ls_real *)values + n * width + c);
            const ls_vec slope = ls_load((const ls_real *)slopes + n * width + c);
            LS_UNROLL for (size_t j = 0; j < LS_SPLINE_SUPPORT; j++) {
                const ls_vec sum = ls_fma(ls_splat(weights.value[j]), value, ls_load(d + j * width + c));
                ls_store(d + j * width + c, ls_fma(ls_splat(weights.slope[j]), slope, sum));
            }
            ls_store(end + c, ls_add(ls_load(end + c), value));
        }
    }
}

LS_INLINE ls_vec magnitude(ls_vec a) {
    return ls_max(a, ls_neg(a));
}

static void raise_to_largest_lane(double *largest, ls_vec a) {
    ls_real lanes[LS_WIDTH];
    ls_store(lanes, a);
    for (size_t c = 0; c < LS_WIDTH; c++)
        if (lanes[c] > *largest) *largest = lanes[c];
}

static void compare(const void *a, const void *b, size_t count, double *error, double *size) {
    ls_vec errors = ls_splat(0), sizes = ls_splat(0);
    for (size_t i = 0; i < count; i += LS_WIDTH) {
        const ls_vec exact = ls_load((const ls_real *)b + i);
        errors = ls_max(errors, magnitude(ls_sub(ls_load((const ls_real *)a + i), exact)));
        sizes = ls_max(sizes, magnitude(exact));
    }
    raise_to_largest_lane(error, errors);
    raise_to_largest_lane(size, sizes);
}

const ls_spline_kernels LS_KERNEL(ls_spline_kernels) = {fit, unfit, interpolate, scatter, compare};
