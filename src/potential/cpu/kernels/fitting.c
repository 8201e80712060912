#define LS_PARTS 1
#include "potential/cpu/kernels/fitting.h"

/* Solving works in float64, on a strip of LS_WIDTH channels at a time. */
enum { WIDE_LANES = LS_REGISTER_BYTES / sizeof(double), WIDE_PARTS = LS_WIDTH / WIDE_LANES };
typedef double wide __attribute__((vector_size(LS_REGISTER_BYTES)));
typedef double widened __attribute__((vector_size(LS_WIDTH * sizeof(double))));

typedef struct {
    wide part[WIDE_PARTS];
} strip;

/* Compilers convert a whole register well, and half of one badly. */
typedef union {
    widened whole;
    strip parts;
} conversion;

LS_INLINE strip widen(ls_vec a) {
    return (conversion){.whole = __builtin_convertvector(a.part[0], widened)}.parts;
}

LS_INLINE ls_vec narrow(strip a) {
    return (ls_vec){{__builtin_convertvector((conversion){.parts = a}.whole, ls_register)}};
}

LS_INLINE strip scaled(double factor, strip a) {
    LS_UNROLL for (size_t i = 0; i < WIDE_PARTS; i++) {
        a.part[i] *= factor;
    }
    return a;
}

/* sum + factor a, rounded twice */
LS_INLINE strip plus(strip sum, double factor, strip a) {
    LS_UNROLL for (size_t i = 0; i < WIDE_PARTS; i++) {
        sum.part[i] += factor * a.part[i];
    }
    return sum;
}

/* The last two results of a triangular solve. Only rows near a piece's ends need earlier ones. */
typedef struct {
    strip last, before;
} recurrence;

/* Solves one row for the right side y, into *at. `direction` is 1 if the rows go up, and -1 if down. */
LS_INLINE strip solve_row(const ls_band_row *factors, strip y, recurrence *past, strip *at,
                          ptrdiff_t direction) {
    strip sum = plus((strip){0}, factors->at[0], y);
    LS_UNROLL for (ptrdiff_t q = LS_SPLINE_BAND; q > 2; q--) {
        if (factors->at[q] != 0) sum = plus(sum, factors->at[q], at[-q * direction]);
    }
    if (factors->at[2] != 0) sum = plus(sum, factors->at[2], past->before);

    past->before = past->last;
    past->last = plus(sum, factors->at[1], past->last);
    return *at = past->last;
}

LS_INLINE ls_vec raised(ls_vec largest, ls_vec a) {
    const ls_vec size = {{(ls_register)((ls_register_bits)a.part[0] & (~(ls_real_bits)0 >> 1))}};
    return ls_max(largest, size);
}

/* The lanes must not be negative, so that they are ordered as their bits are. */
LS_INLINE double largest_lane(ls_vec a) {
    ls_real_bits lanes[LS_WIDTH], bits = 0;
    memcpy(lanes, &a, sizeof lanes);
#pragma GCC unroll 1
    for (size_t c = 0; c < LS_WIDTH; c++)
        bits = lanes[c] > bits ? lanes[c] : bits;

    ls_real largest;
    memcpy(&largest, &bits, sizeof largest);
    return largest;
}

/* Solves for the coefficients d from the last on, and sums the intervals' changes into their right ends. */
LS_INLINE void descend(const ls_spline_grid *grid, size_t stride, ls_real *table, strip *d) {
    const size_t count = ls_spline_coefficients(grid->intervals);
    recurrence past = {0};
    strip end = {0};
    for (size_t p = count; p-- > 0;) {
        ls_store(table + p * stride, narrow(solve_row(&grid->solves[0][1][p], d[p], &past, &d[p], -1)));
        if (p >= grid->intervals) continue;

        ls_store(table + (count + p) * stride, narrow(end));
        strip change = {0};
        LS_UNROLL for (size_t j = 0; j < LS_SPLINE_SUPPORT; j++) {
            change = plus(change, grid->across[j], d[p + j]);
        }
        if (!ls_is_in_gap(grid->gap, p)) end = plus(end, 1, change);
    }
}

static double fit(const ls_spline_grid *given, size_t stride, size_t width, void *table, double *scratch) {
    const ls_spline_grid grid = *given;
    strip *d = (strip *)scratch;
    ls_vec largest = ls_splat(0);
    for (size_t c = 0; c < width; c += LS_WIDTH) {
        ls_real *column = (ls_real *)table + c;
        recurrence past = {0};
        for (size_t p = 0; p < ls_spline_coefficients(grid.intervals); p++) {
            const ls_vec slope = ls_load(column + p * stride);
            largest = raised(largest, slope);
            solve_row(&grid.solves[0][0][p], scaled(grid.dx_du[p], widen(slope)), &past, &d[p], 1);
        }

        descend(&grid, stride, column, d);
    }
    return largest_lane(largest);
}

static void unfit(const ls_spline_grid *given, size_t stride, size_t width, const void *gradient, void *out,
                  double *scratch) {
    const ls_spline_grid grid = *given;
    const size_t count = ls_spline_coefficients(grid.intervals);
    strip *d = (strip *)scratch;
    for (size_t c = 0; c < width; c += LS_WIDTH) {
        recurrence past = {0};
        for (size_t p = 0; p < count; p++) {
            const ls_real *row = (const ls_real *)gradient + p * stride + c;
            __builtin_prefetch(row + LS_LANES);
            solve_row(&grid.solves[1][0][p], widen(ls_load(row)), &past, &d[p], 1);
        }

        past = (recurrence){0};
        for (size_t p = count; p-- > 0;) {
            const strip solved = solve_row(&grid.solves[1][1][p], d[p], &past, &d[p], -1);
            ls_store((ls_real *)out + p * stride + c, narrow(scaled(grid.dx_du[p], solved)));
        }
    }
}

static void measure_jumps(size_t intervals, size_t stride, size_t width, const void *table, double *jumps) {
    for (size_t i = 0; i + 1 < intervals; i++) {
        ls_vec largest = ls_splat(0);
        for (size_t c = 0; c < width; c += LS_WIDTH) {
            ls_vec jump = ls_splat(0);
            LS_UNROLL for (size_t j = 0; j < LS_COUNT(ls_sixth_difference); j++) {
                jump = ls_fma(ls_splat(ls_sixth_difference[j]),
                              ls_load((const ls_real *)table + (i + j) * stride + c), jump);
            }
            largest = raised(largest, jump);
        }
        jumps[i] = largest_lane(largest);
    }
}

static double distance(const void *a, const void *b, size_t count) {
    ls_vec largest = ls_splat(0);
    for (size_t i = 0; i < count; i += LS_WIDTH)
        largest = raised(largest, ls_sub(ls_load((const ls_real *)a + i), ls_load((const ls_real *)b + i)));
    return largest_lane(largest);
}

const ls_fitting_kernels LS_KERNEL(ls_fitting_kernels) = {fit, unfit, measure_jumps, distance};
