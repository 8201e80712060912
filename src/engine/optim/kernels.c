#include "engine/optim/kernels.h"

#include <float.h>

#define LS_PARTS 1
#include "base/simd.h"
#include "engine/optim/orthogonalize.h"

LS_INLINE ls_vec constant(double value) {
    return ls_splat((ls_real)value);
}

/* A descent with its numbers rounded to our precision. The compiler will not take that out of a loop itself,
 * and it would cost more than the rest. */
typedef struct {
    ls_descent given;
    ls_vec clip_scale, highest, lowest, decay, shrink, step_size;
    ls_vec beta1, m_weight, beta2, v_weight, root_scale, epsilon, intake, average_weight;
    bool clamps;
} descent;

LS_INLINE descent rounded(const ls_descent *s) {
    return (descent){.given = *s,
                     .clip_scale = constant(s->clip_scale),
                     .highest = constant(s->clip_limit),
                     .lowest = constant(-s->clip_limit),
                     .decay = constant(s->decay),
                     .shrink = constant(s->shrink),
                     .step_size = constant(s->step_size),
                     .beta1 = constant(s->beta1),
                     .m_weight = constant(1 - s->beta1),
                     .beta2 = constant(s->beta2),
                     .v_weight = constant(1 - s->beta2),
                     .root_scale = constant(s->root_scale),
                     .epsilon = constant(s->epsilon),
                     .intake = constant(s->intake),
                     .average_weight = constant(s->average_weight),
                     .clamps = s->clip_limit <= DBL_MAX};
}

LS_INLINE ls_vec toward(ls_vec from, ls_vec to, ls_vec weight) {
    return ls_add(from, ls_mul(weight, ls_sub(to, from)));
}

/* A moment whose gradient stays zero would decay into the subnormals and stick there, slowing every step. */
LS_INLINE ls_vec zero_if_subnormal(ls_vec a) {
    return ls_if_less(ls_max(a, ls_neg(a)), constant(LS_BY_PRECISION(FLT_MIN, DBL_MIN)), constant(0), a);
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
    ls_vec g = s->given.gradient ? ls_mul(s->clip_scale, load_at(s->given.gradient, i, n)) : constant(0);
    if (s->clamps) g = ls_max(ls_min(g, s->highest), s->lowest);
    return ls_add(g, ls_mul(s->decay, load_at(s->given.weights, i, n)));
}

LS_INLINE ls_vec follow_gradient(const descent *s, size_t i, size_t n, ls_vec g) {
    return store_at(s->given.m, i, n, zero_if_subnormal(toward(load_at(s->given.m, i, n), g, s->m_weight)));
}

LS_INLINE ls_vec move(const descent *s, size_t i, size_t n, ls_vec direction) {
    const ls_vec shrunk = ls_mul(s->shrink, load_at(s->given.weights, i, n));
    return store_at(s->given.weights, i, n, ls_sub(shrunk, ls_mul(s->step_size, direction)));
}

LS_INLINE void adam_lanes(const descent *s, size_t i, size_t n) {
    const ls_vec g = gradient_at(s, i, n), m = follow_gradient(s, i, n, g);
    ls_vec v = ls_add(ls_mul(s->beta2, load_at(s->given.v, i, n)), ls_mul(ls_mul(s->v_weight, g), g));
    v = store_at(s->given.v, i, n, zero_if_subnormal(v));
    if (s->given.peak) v = store_at(s->given.peak, i, n, ls_max(v, load_at(s->given.peak, i, n)));
    const ls_vec weights = move(s, i, n, ls_div(m, ls_add(ls_mul(s->root_scale, ls_sqrt(v)), s->epsilon)));
    if (s->given.average)
        store_at(s->given.average, i, n, toward(load_at(s->given.average, i, n), weights, s->average_weight));
}

LS_INLINE void sgd_lanes(const descent *s, size_t i, size_t n) {
    ls_vec direction = gradient_at(s, i, n);
    if (s->given.m) {
        const ls_vec g = direction, beta = s->beta1;
        const ls_vec m = ls_add(ls_mul(beta, load_at(s->given.m, i, n)), ls_mul(s->intake, g));
        direction = store_at(s->given.m, i, n, zero_if_subnormal(m));
        if (s->given.nesterov) direction = ls_add(g, ls_mul(beta, direction));
    }
    move(s, i, n, direction);
}

static void adam(const ls_descent *sweep, size_t count) {
    const descent s = rounded(sweep);
    size_t i = 0;
    for (; i + LS_WIDTH <= count; i += LS_WIDTH)
        adam_lanes(&s, i, LS_WIDTH);
    if (i < count) adam_lanes(&s, i, count - i);
}

static void sgd(const ls_descent *sweep, size_t count) {
    const descent s = rounded(sweep);
    for (size_t i = 0; i < count; i += LS_WIDTH)
        sgd_lanes(&s, i, count - i);
}

static void average(void *averages, const void *weights, double weight, size_t count) {
    const ls_vec share = constant(weight);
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

static void muon(const ls_descent *sweep, ls_matrix_shape matrix, void *scratch) {
    const descent s = rounded(sweep);
    const size_t count = matrix.rows * matrix.columns;
    for (size_t i = 0; i < count; i += LS_WIDTH) {
        const size_t n = count - i;
        const ls_vec g = gradient_at(&s, i, n);
        store_at(scratch, i, n, brief(toward(g, follow_gradient(&s, i, n, g), s.beta1)));
    }
    orthogonalize(scratch, matrix, sqrt(sum_squares(scratch, count)));
    for (size_t i = 0; i < count; i += LS_WIDTH)
        move(&s, i, count - i, load_at(scratch, i, count - i));
}

const ls_optim_kernels LS_KERNEL(ls_optim_kernels) = {
    .adam = adam, .sgd = sgd, .muon = muon, .average = average, .add = add, .sum_squares = sum_squares};
