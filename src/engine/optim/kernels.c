#include "engine/optim/kernels.h"

#include <float.h>

#define LS_PARTS 1
#include "base/simd.h"

LS_INLINE ls_vec constant(double value) {
    return ls_splat((ls_real)value);
}

LS_INLINE ls_vec toward(ls_vec from, ls_vec to, double weight) {
    return ls_add(from, ls_mul(constant(weight), ls_sub(to, from)));
}

/* A moment whose gradient stays zero would decay into the subnormals and stick there, slowing every step. */
LS_INLINE ls_vec zero_if_subnormal(ls_vec a) {
    return ls_if_less(ls_max(a, ls_neg(a)), constant(LS_BY_PRECISION(FLT_MIN, DBL_MIN)), constant(0), a);
}

/* The `n` elements from i on; `w` are their weights. Returns the new ones. */
LS_INLINE ls_vec descend(const ls_adam_sweep *s, ls_vec w, size_t i, size_t n) {
    ls_real *m_at = (ls_real *)s->m + i, *v_at = (ls_real *)s->v + i;
    ls_vec g = ls_mul(constant(s->clip_scale), ls_load_some((const ls_real *)s->gradient + i, n));
    g = ls_max(ls_min(g, constant(s->clip_limit)), constant(-s->clip_limit));
    g = ls_add(g, ls_mul(constant(s->decay), w));

    const ls_vec m = zero_if_subnormal(toward(ls_load_some(m_at, n), g, 1 - s->beta1));
    ls_vec v = zero_if_subnormal(ls_add(ls_mul(constant(s->beta2), ls_load_some(v_at, n)),
                                        ls_mul(ls_mul(constant(1 - s->beta2), g), g)));
    ls_store_some(m_at, m, n);
    ls_store_some(v_at, v, n);
    if (s->peak) {
        v = ls_max(v, ls_load_some((ls_real *)s->peak + i, n));
        ls_store_some((ls_real *)s->peak + i, v, n);
    }
    const ls_vec divisor = ls_add(ls_mul(constant(s->root_scale), ls_sqrt(v)), constant(s->epsilon));
    return ls_sub(ls_mul(constant(s->shrink), w), ls_div(ls_mul(constant(s->step_size), m), divisor));
}

LS_INLINE void adam_lanes(const ls_adam_sweep *s, size_t i, size_t n) {
    ls_vec w = ls_load_some((ls_real *)s->weights + i, n);
    if (s->gradient) {
        w = descend(s, w, i, n);
        ls_store_some((ls_real *)s->weights + i, w, n);
    }
    if (s->average) {
        ls_real *average = (ls_real *)s->average + i;
        ls_store_some(average, toward(ls_load_some(average, n), w, s->average_weight), n);
    }
}

static void adam(const ls_adam_sweep *sweep, size_t count) {
    const ls_adam_sweep s = *sweep; /* no store can alias a copy, so its constants leave the loop */
    size_t i = 0;
    for (; i + LS_WIDTH <= count; i += LS_WIDTH)
        adam_lanes(&s, i, LS_WIDTH);
    if (i < count) adam_lanes(&s, i, count - i);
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

const ls_optim_kernels LS_KERNEL(ls_optim_kernels) = {.adam = adam, .add = add, .sum_squares = sum_squares};
