#include "engine/optim/kernels.h"

#include <math.h>

#define LS_PARTS 1
#include "base/simd.h"
#include "engine/optim/orthogonalize.h"

typedef struct {
    ls_descent given;
    factors by;
} descent;

LS_INLINE descent rounded(const ls_descent *sweep) {
    return (descent){*sweep, factors_of(sweep->coefficients)};
}

/* These work on the `n` elements from i on. */

LS_INLINE ls_vec load_at(const void *array, size_t i, size_t n) {
    return ls_load_some((const ls_real *)array + i, n);
}

LS_INLINE ls_vec store_at(void *array, size_t i, size_t n, ls_vec values) {
    ls_store_some((ls_real *)array + i, values, n);
    return values;
}

LS_INLINE ls_vec gradient_at(const descent *s, size_t i, size_t n) {
    const ls_vec gradient = s->given.gradient ? load_at(s->given.gradient, i, n) : in_all_lanes(0);
    return clipped_and_decayed(&s->by, gradient, load_at(s->given.weights, i, n));
}

LS_INLINE ls_vec follow_gradient(const descent *s, size_t i, size_t n, ls_vec g) {
    return store_at(s->given.m, i, n, first_moment(&s->by, load_at(s->given.m, i, n), g));
}

LS_INLINE ls_vec move(const descent *s, size_t i, size_t n, ls_vec direction) {
    return store_at(s->given.weights, i, n, moved(&s->by, load_at(s->given.weights, i, n), direction));
}

LS_INLINE void move_average(const descent *s, size_t i, size_t n, ls_vec weights) {
    if (s->given.average)
        store_at(s->given.average, i, n,
                 toward(load_at(s->given.average, i, n), weights, s->by.average_weight));
}

LS_INLINE void sgd_lanes(const descent *s, size_t i, size_t n) {
    ls_vec direction = gradient_at(s, i, n);
    if (s->given.m) {
        const ls_vec m =
            store_at(s->given.m, i, n, sgd_momentum(&s->by, load_at(s->given.m, i, n), direction));
        direction = s->given.nesterov ? nesterov_direction(&s->by, m, direction) : m;
    }
    move_average(s, i, n, move(s, i, n, direction));
}

/* A processor's own prefetching stops at each page. */
LS_INLINE void fetch_ahead(const void *array, size_t i) {
    __builtin_prefetch((const char *)array + i * sizeof(ls_real) + 1024);
}

/* Moves the moments, and returns the divisor. */
LS_INLINE ls_vec follow_moments(const descent *s, size_t i, size_t n) {
    const ls_vec g = gradient_at(s, i, n);
    follow_gradient(s, i, n, g);
    ls_vec v = store_at(s->given.v, i, n, second_moment(&s->by, load_at(s->given.v, i, n), g));
    if (s->given.peak) v = store_at(s->given.peak, i, n, ls_max(v, load_at(s->given.peak, i, n)));
    return adam_divisor(&s->by, v);
}

LS_INLINE void move_by_moments(const descent *s, size_t i, size_t n, ls_vec divisor) {
    move_average(s, i, n, move(s, i, n, ls_div(load_at(s->given.m, i, n), divisor)));
}

enum { LINE = LS_ALIGNMENT / sizeof(ls_real), LAG = 4 * LINE };

/* From a gradient to an average is so long a chain that a processor cannot overlap enough of them to keep its
 * divider busy. So the weights move LAG elements behind the moments. `count` is whole lines. */
LS_INLINE void adam_lines(const descent *s, size_t count) {
    ls_vec divisors[LAG / LS_WIDTH];
    for (size_t ahead = 0; ahead < count + LAG; ahead += LINE) {
        ls_vec *line = divisors + ahead % LAG / LS_WIDTH;
        fetch_ahead(s->given.weights, ahead);
        fetch_ahead(s->given.m, ahead);
        fetch_ahead(s->given.v, ahead);
        if (s->given.gradient) fetch_ahead(s->given.gradient, ahead);
        if (s->given.average) fetch_ahead(s->given.average, ahead);

        LS_UNROLL for (size_t k = 0; k < LINE; k += LS_WIDTH) {
            if (ahead >= LAG) move_by_moments(s, ahead - LAG + k, LS_WIDTH, line[k / LS_WIDTH]);
        }
        LS_UNROLL for (size_t k = 0; k < LINE; k += LS_WIDTH) {
            if (ahead < count) line[k / LS_WIDTH] = follow_moments(s, ahead + k, LS_WIDTH);
        }
    }
}

LS_INLINE bool is_plain(const descent *s) {
    const ls_coefficients *by = &s->given.coefficients;
    return s->given.gradient && s->given.average && !s->given.peak && !s->by.clamps && !s->by.decays &&
           by->clip_scale == 1 && by->shrink == 1;
}

static void adam(const ls_descent *sweep, size_t count) {
    descent s = rounded(sweep);
    const size_t whole = count / LINE * LINE;
    if (is_plain(&s)) { /* the compiler then drops the tests, and the products with 1 */
        s.by.clip_scale = s.by.shrink = in_all_lanes(1);
        adam_lines(&s, whole);
    } else {
        adam_lines(&s, whole);
    }

    for (size_t i = whole; i < count; i += LS_WIDTH)
        move_by_moments(&s, i, count - i, follow_moments(&s, i, count - i));
}

static void sgd(const ls_descent *sweep, size_t count) {
    const descent s = rounded(sweep);
    for (size_t i = 0; i < count; i += LS_WIDTH)
        sgd_lanes(&s, i, count - i);
}

static void average(void *averages, const void *weights, double weight, size_t count) {
    const ls_vec share = in_all_lanes(weight);
    for (size_t i = 0; i < count; i += LS_WIDTH) {
        const size_t n = count - i;
        store_at(averages, i, n, toward(load_at(averages, i, n), load_at(weights, i, n), share));
    }
}

static void add(void *sum, const void *a, const void *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        ((ls_real *)sum)[i] = ((const ls_real *)a)[i] + ((const ls_real *)b)[i];
}

static double sum_squares(const void *all, size_t count) {
    const ls_real *values = all;
    double partial[LS_LANES] = {0}, total = 0;
    size_t i = 0;
    for (; i + LS_LANES <= count; i += LS_LANES)
        for (size_t lane = 0; lane < LS_LANES; lane++)
            partial[lane] += (double)values[i + lane] * values[i + lane];

    for (; i < count; i++)
        total += (double)values[i] * values[i];
    for (size_t lane = 0; lane < LS_LANES; lane++)
        total += partial[lane];
    return total;
}

/* x - x is +0, unless x is not finite. */
static bool are_finite(const void *values, size_t count) {
    ls_register_bits found = {0};
    for (size_t i = 0; i < count; i += LS_WIDTH) {
        fetch_ahead(values, i);
        const ls_vec x = load_at(values, i, count - i);
        found |= (ls_register_bits)ls_sub(x, x).part[0];
    }

    ls_real_bits any = 0;
    for (size_t lane = 0; lane < LS_WIDTH; lane++)
        any |= found[lane];
    return any == 0;
}

typedef struct {
    const ls_descent *sweep;
    size_t count;
    double gain;
    ls_real *direction;
    const ls_real *orthogonal;
} muon_step;

static void find_direction(void *context, size_t piece, size_t seat) {
    (void)seat;
    const muon_step step = *(const muon_step *)context;
    const descent s = rounded(step.sweep);
    const size_t end = ls_min_size((piece + 1) * PIECE_ELEMENTS, step.count);
    for (size_t i = piece * PIECE_ELEMENTS; i < end; i += LS_WIDTH) {
        const size_t n = end - i;
        const ls_vec g = gradient_at(&s, i, n);
        store_at(step.direction, i, n, muon_direction(&s.by, follow_gradient(&s, i, n, g), g));
    }
}

static void follow_direction(void *context, size_t piece, size_t seat) {
    (void)seat;
    const muon_step step = *(const muon_step *)context;
    const descent s = rounded(step.sweep);
    const size_t end = ls_min_size((piece + 1) * PIECE_ELEMENTS, step.count);
    for (size_t i = piece * PIECE_ELEMENTS; i < end; i += LS_WIDTH) {
        const size_t n = end - i;
        move_average(&s, i, n, move(&s, i, n, muon_scaled(step.gain, load_at(step.orthogonal, i, n))));
    }
}

static void muon(const ls_descent *sweep, ls_matrix_shape matrix, void *scratch) {
    muon_step step = {sweep, matrix.rows * matrix.columns, ls_muon_gain(matrix), .direction = scratch};
    const size_t pieces = ls_divide_up(step.count, PIECE_ELEMENTS);
    ls_team_share(pieces, find_direction, &step);

    double squares = 0;
    for (size_t i = 0; i < step.count; i += LS_NORM_BLOCK)
        squares += sum_squares(step.direction + i, ls_min_size(LS_NORM_BLOCK, step.count - i));
    step.orthogonal = orthogonalized(scratch, matrix, sqrt(squares));

    ls_team_share(pieces, follow_direction, &step);
}

const ls_optim_kernels LS_KERNEL(ls_optim_kernels) = {adam, sgd, muon, average, add, sum_squares, are_finite};
