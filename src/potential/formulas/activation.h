/* The nonlinearities, lane by lane. */
#ifndef LS_POTENTIAL_FORMULAS_ACTIVATION_H
#define LS_POTENTIAL_FORMULAS_ACTIVATION_H

#include "base/simd_math.h"
#include "potential/spec.h"

/* f, f' and f'' */
typedef struct {
    ls_vec value, slope, curve;
} ls_jet;

/* f = z s with s = 1 / (1 + exp(-z)) */
LS_INLINE ls_jet ls_silu(ls_vec z) {
    const ls_vec one = ls_splat(1), decay = ls_vec_exp(ls_neg(z));
    const ls_vec s = ls_div(one, ls_add(one, decay)), rest = ls_mul(decay, s); /* rest = 1 - s */
    const ls_vec spread = ls_mul(s, rest);
    const ls_jet f = {ls_mul(z, s), ls_fma(z, spread, s),
                      ls_mul(spread, ls_fma(z, ls_sub(rest, s), ls_splat(2)))};
    return f;
}

/* f = g / (g + 2) with g = exp(2z) - 1, which keeps its relative accuracy near 0 */
LS_INLINE ls_jet ls_tanh(ls_vec z) {
    const ls_vec growth = ls_vec_expm1(ls_add(z, z));
    const ls_vec t = ls_div(growth, ls_add(growth, ls_splat(2))), slope = ls_fma(ls_neg(t), t, ls_splat(1));
    const ls_jet f = {t, slope, ls_mul(ls_mul(ls_splat(-2), t), slope)};
    return f;
}

/* f = 1 / (1 + exp(-z)) */
LS_INLINE ls_jet ls_sigmoid(ls_vec z) {
    const ls_vec one = ls_splat(1), decay = ls_vec_exp(ls_neg(z));
    const ls_vec s = ls_div(one, ls_add(one, decay)), rest = ls_mul(decay, s), slope = ls_mul(s, rest);
    const ls_jet f = {s, slope, ls_mul(slope, ls_sub(rest, s))};
    return f;
}

/* f = 1 / z */
LS_INLINE ls_jet ls_reciprocal(ls_vec z) {
    const ls_vec inverse = ls_div(ls_splat(1), z), square = ls_mul(inverse, inverse);
    const ls_jet f = {inverse, ls_neg(square), ls_mul(ls_add(inverse, inverse), square)};
    return f;
}

/* f = 1 / sqrt(z) */
LS_INLINE ls_jet ls_inverse_root(ls_vec z) {
    const ls_vec root = ls_div(ls_splat(1), ls_sqrt(z)), inverse = ls_mul(root, root);
    const ls_vec slope = ls_mul(ls_mul(ls_splat(-0.5), root), inverse);
    const ls_jet f = {root, slope, ls_mul(ls_mul(ls_splat(-1.5), slope), inverse)};
    return f;
}

/* `f` is an ls_nonlinearity other than the identity. */
LS_INLINE ls_jet ls_activate(unsigned f, ls_vec z) {
    if (f == LS_SILU) return ls_silu(z);
    if (f == LS_TANH) return ls_tanh(z);
    if (f == LS_SIGMOID) return ls_sigmoid(z);
    return f == LS_RECIPROCAL ? ls_reciprocal(z) : ls_inverse_root(z);
}

#endif
