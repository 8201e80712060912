#include "potential/cpu/kernels/spline.h"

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

/* R = right end + value . d,  R' = slope . d,  with the coefficients d [LS_SPLINE_SUPPORT, width]. */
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

const ls_spline_kernels LS_KERNEL(ls_spline_kernels) = {locate, interpolate, scatter, fold_ends};
