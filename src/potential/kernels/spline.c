#include "potential/kernels/spline.h"

/* Fitting works in float64, on one panel of LS_LANES channels at a time. */
enum { WIDE_LANES = LS_REGISTER_BYTES / sizeof(double), WIDE_PARTS = LS_LANES / WIDE_LANES };
typedef double wide __attribute__((vector_size(LS_REGISTER_BYTES)));
typedef ls_real narrow __attribute__((vector_size(WIDE_LANES * sizeof(ls_real)), aligned(sizeof(ls_real))));

typedef struct {
    wide part[WIDE_PARTS];
} panel_row;

LS_INLINE void add_row(panel_row *sum, double factor, const panel_row *row) {
    LS_UNROLL for (size_t i = 0; i < WIDE_PARTS; i++) sum->part[i] += factor * row->part[i];
}

LS_INLINE void copy_row(panel_row *to, const panel_row *from) {
    LS_UNROLL for (size_t i = 0; i < WIDE_PARTS; i++) to->part[i] = from->part[i];
}

LS_INLINE void read_row(panel_row *to, const ls_real *from) {
    LS_UNROLL for (size_t i = 0; i < WIDE_PARTS; i++) to->part[i] =
        __builtin_convertvector(((const narrow *)from)[i], wide);
}

LS_INLINE void write_row(ls_real *to, const panel_row *from) {
    LS_UNROLL for (size_t i = 0; i < WIDE_PARTS; i++)((narrow *)to)[i] =
        __builtin_convertvector(from->part[i], narrow);
}

/* `direction` is 1 to go up from the first row, and -1 to go down from the last. */
LS_INLINE void sweep(const ls_band_row *factors, size_t count, panel_row *y, ptrdiff_t direction) {
    panel_row previous = {0};
    for (size_t done = 0; done < count; done++) {
        const size_t p = direction > 0 ? done : count - 1 - done;
        panel_row sum = {0};
        add_row(&sum, factors[p].at[0], &y[p]);
        LS_UNROLL for (ptrdiff_t q = LS_SPLINE_BAND; q > 1; q--) if (factors[p].at[q] != 0)
            add_row(&sum, factors[p].at[q], &y[p] - q * direction);
        add_row(&sum, factors[p].at[1], &previous);
        copy_row(&previous, &sum);
        copy_row(&y[p], &sum);
    }
}

static void solve(ls_band_row *const sweeps[2], size_t count, panel_row *y) {
    sweep(sweeps[0], count, y, 1);
    sweep(sweeps[1], count, y, -1);
}

static void fit(const ls_spline_grid *grid, size_t width, void *table, double *scratch) {
    const size_t count = ls_spline_coefficients(grid->intervals);
    panel_row *d = (panel_row *)scratch;
    for (size_t c = 0; c < width; c += LS_LANES) {
        ls_real *coefficients = (ls_real *)table + c, *ends = coefficients + count * width;
        for (size_t p = 0; p < count; p++)
            read_row(&d[p], coefficients + p * width);
        solve(grid->solves[0], count, d);
        for (size_t p = 0; p < count; p++)
            write_row(coefficients + p * width, &d[p]);

        panel_row end = {0};
        for (size_t i = grid->intervals; i-- > 0;) {
            write_row(ends + i * width, &end);
            panel_row change = {0};
            LS_UNROLL for (size_t j = 0; j < LS_SPLINE_SUPPORT; j++)
                add_row(&change, grid->across[j], &d[i + j]);
            add_row(&end, 1, &change);
        }
    }
}

static void unfit(const ls_spline_grid *grid, size_t width, const void *gradient, void *out,
                  double *scratch) {
    const size_t count = ls_spline_coefficients(grid->intervals);
    panel_row *d = (panel_row *)scratch;
    for (size_t c = 0; c < width; c += LS_LANES) {
        const ls_real *coefficients = (const ls_real *)gradient + c, *ends = coefficients + count * width;
        /* An interval's change moves every right end before it. */
        panel_row before = {0}, row;
        for (size_t i = 0; i < grid->intervals; i++) {
            copy_row(&d[i], &before);
            read_row(&row, ends + i * width);
            add_row(&before, 1, &row);
        }
        for (size_t p = count; p-- > 0;) {
            read_row(&row, coefficients + p * width);
            LS_UNROLL for (size_t j = 0; j < LS_SPLINE_SUPPORT; j++) if (p >= j && p - j < grid->intervals)
                add_row(&row, grid->across[j], &d[p - j]);
            copy_row(&d[p], &row);
        }
        solve(grid->solves[1], count, d);
        for (size_t p = 0; p < count; p++)
            write_row((ls_real *)out + p * width + c, &d[p]);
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
