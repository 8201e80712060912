#include "potential/cpu/kernels/spline.h"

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

LS_INLINE void scale_row(panel_row *row, double factor) {
    LS_UNROLL for (size_t i = 0; i < WIDE_PARTS; i++) row->part[i] *= factor;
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
        for (size_t p = 0; p < count; p++) {
            read_row(&d[p], coefficients + p * width);
            scale_row(&d[p], grid->stretches[p]);
        }
        solve(grid->solves[0], count, d);
        for (size_t p = 0; p < count; p++)
            write_row(coefficients + p * width, &d[p]);

        panel_row end = {0};
        for (size_t i = grid->intervals; i-- > 0;) {
            write_row(ends + i * width, &end);
            if (ls_is_in_gap(grid->gap, i)) continue;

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
        for (size_t p = 0; p < count; p++)
            read_row(&d[p], (const ls_real *)gradient + p * width + c);
        solve(grid->solves[1], count, d);
        for (size_t p = 0; p < count; p++) {
            scale_row(&d[p], grid->stretches[p]);
            write_row((ls_real *)out + p * width + c, &d[p]);
        }
    }
}

/* ls_locate() for LS_LANES lengths side by side, in loops that the compiler turns into vectors. */
typedef struct {
    int32_t intervals[LS_LANES];
    double t[LS_LANES], inverses[LS_LANES];
} places;

LS_INLINE void set_place(places *found, size_t lane, ls_spline_place place) {
    found->intervals[lane] = place.interval;
    found->t[lane] = place.t;
    found->inverses[lane] = place.inverse;
}

static void locate_lanes(size_t intervals, double join, const double *given, size_t count,
                         ls_stencil *stencils) {
    double x[LS_LANES];
    for (size_t lane = 0; lane < LS_LANES; lane++)
        x[lane] = lane < count ? given[lane] : 0;

    places found;
    const ls_spline_piece first = ls_piece_of(intervals, join, false);
    for (size_t lane = 0; lane < LS_LANES; lane++)
        set_place(&found, lane, ls_place_in(intervals, first, x[lane]));
    for (size_t lane = 0; lane < count && join > 0; lane++)
        if (ls_is_past_join(join, x[lane]))
            set_place(&found, lane, ls_place_in(intervals, ls_piece_of(intervals, join, true), x[lane]));

    float values[LS_SPLINE_SUPPORT][LS_LANES], slopes[LS_SPLINE_SUPPORT][LS_LANES];
    LS_UNROLL for (int j = 0; j < LS_SPLINE_SUPPORT; j++) {
        for (size_t lane = 0; lane < LS_LANES; lane++) {
            values[j][lane] = (float)ls_stencil_value(intervals, j, found.t[lane]);
            slopes[j][lane] = (float)(ls_stencil_slope(j, found.t[lane]) * found.inverses[lane]);
        }
    }

    for (size_t lane = 0; lane < count; lane++) {
        stencils[lane].interval = (uint32_t)found.intervals[lane];
        LS_UNROLL for (int j = 0; j < LS_SPLINE_SUPPORT; j++) {
            stencils[lane].value[j] = values[j][lane];
            stencils[lane].slope[j] = slopes[j][lane];
        }
    }
}

static void locate(size_t intervals, double join, const double *x, size_t count, ls_stencil *stencils) {
    if (count == 1) ls_locate(intervals, join, *x, stencils);
    for (size_t n = 0; n < count && count > 1; n += LS_LANES)
        locate_lanes(intervals, join, x + n, ls_min_size(count - n, LS_LANES), stencils + n);
}

LS_INLINE void interpolate_one(bool sloped, ls_stencil stencil, size_t width, const ls_real *d,
                               const ls_real *end, ls_real *values, ls_real *slopes) {
    for (size_t c = 0; c < width; c += LS_WIDTH) {
        ls_vec value = ls_splat(0), slope = ls_splat(0);
        LS_UNROLL for (size_t j = 0; j < LS_SPLINE_SUPPORT; j++) {
            const ls_vec coefficient = ls_load_once(d + j * width + c);
            value = ls_fma(ls_splat(stencil.value[j]), coefficient, value);
            slope = ls_fma(ls_splat(stencil.slope[j]), coefficient, slope);
        }
        ls_store(values + c, ls_add(ls_load(end + c), value));
        if (sloped) ls_store(slopes + c, slope);
    }
}

static void interpolate(size_t intervals, size_t width, const void *table, const ls_stencil *stencils,
                        ls_rows rows, void *values, void *slopes) {
    for (size_t n = 0; n < rows.count; n++) {
        const ls_stencil *stencil = &stencils[ls_row_at(&rows, n)];
        const ls_real *d = (const ls_real *)table + stencil->interval * width;
        const ls_real *end = d + ls_spline_coefficients(intervals) * width;
        if (slopes)
            interpolate_one(true, *stencil, width, d, end, (ls_real *)values + n * width,
                            (ls_real *)slopes + n * width);
        else
            interpolate_one(false, *stencil, width, d, end, (ls_real *)values + n * width, NULL);
    }
}

LS_INLINE void add_to(ls_real *sum, ls_real factor, ls_vec term) {
    ls_store(sum, ls_fma(ls_splat(factor), term, ls_load(sum)));
}

static void scatter(size_t width, void *gradient, void *ends, const ls_stencil *stencils, ls_rows rows,
                    const void *values, const void *slopes) {
    for (size_t n = 0; n < rows.count; n++) {
        const ls_stencil stencil = stencils[ls_row_at(&rows, n)];
        ls_real *d = (ls_real *)gradient + stencil.interval * width,
                *end = (ls_real *)ends + stencil.interval * width;
        for (size_t c = 0; c < width; c += LS_WIDTH) {
            const ls_vec value = ls_load((const ls_real *)values + n * width + c);
            const ls_vec slope = ls_load((const ls_real *)slopes + n * width + c);
            LS_UNROLL for (size_t j = 0; j < LS_SPLINE_SUPPORT; j++) {
                const ls_vec sum = ls_fma(ls_splat(stencil.value[j]), value, ls_load(d + j * width + c));
                ls_store(d + j * width + c, ls_fma(ls_splat(stencil.slope[j]), slope, sum));
            }
            ls_store(end + c, ls_add(ls_load(end + c), value));
        }
    }
}

/* An interval's change moves every right end before it. */
static void fold_ends(const ls_spline_grid *grid, size_t width, void *gradient, void *ends) {
    ls_real across[LS_SPLINE_SUPPORT], *sums = ends;
    for (size_t j = 0; j < LS_SPLINE_SUPPORT; j++)
        across[j] = (ls_real)grid->across[j];

    for (size_t i = 1; i < grid->intervals; i++) {
        const bool changes = !ls_is_in_gap(grid->gap, i);
        for (size_t at = i * width; at < (i + 1) * width; at += LS_WIDTH) {
            const ls_vec before = ls_load(sums + at - width);
            ls_store(sums + at, ls_add(ls_load(sums + at), before));
            if (!changes) continue;
            LS_UNROLL for (size_t j = 0; j < LS_SPLINE_SUPPORT; j++) {
                add_to((ls_real *)gradient + at + j * width, across[j], before);
            }
        }
    }
}

LS_INLINE ls_vec raised(ls_vec largest, ls_vec a) {
    return ls_max(largest, ls_max(a, ls_neg(a)));
}

static double largest_lane(ls_vec a) {
    ls_real lanes[LS_WIDTH], largest = 0;
    ls_store(lanes, a);
    for (size_t c = 0; c < LS_WIDTH; c++)
        largest = lanes[c] > largest ? lanes[c] : largest;
    return largest;
}

static void measure_jumps(size_t intervals, size_t width, const void *table, double *jumps) {
    for (size_t i = 0; i + 1 < intervals; i++) {
        ls_vec largest = ls_splat(0);
        for (size_t c = 0; c < width; c += LS_WIDTH) {
            ls_vec jump = ls_splat(0);
            LS_UNROLL for (size_t j = 0; j < LS_COUNT(ls_sixth_difference); j++) jump =
                ls_fma(ls_splat(ls_sixth_difference[j]),
                       ls_load((const ls_real *)table + (i + j) * width + c), jump);
            largest = raised(largest, jump);
        }
        jumps[i] = largest_lane(largest);
    }
}

static double distance(const void *a, const void *b, size_t count) {
    ls_vec largest = ls_splat(0);
    for (size_t i = 0; i < count; i += LS_WIDTH) {
        const ls_vec other = b ? ls_load((const ls_real *)b + i) : ls_splat(0);
        largest = raised(largest, ls_sub(ls_load((const ls_real *)a + i), other));
    }
    return largest_lane(largest);
}

const ls_spline_kernels LS_KERNEL(ls_spline_kernels) = {fit,     unfit,     locate,        interpolate,
                                                        scatter, fold_ends, measure_jumps, distance};
