/* Exponentials on vectors, with the same bits on every ISA. NaN stays NaN. */
#ifndef LS_BASE_SIMD_MATH_H
#define LS_BASE_SIMD_MATH_H

#include "base/elementary.h"
#include "base/simd.h"

/* Arguments are clamped to this size, which keeps results, and their products with activations, normal. */
#define LS_EXP_LIMIT LS_BY_PRECISION(40, 200)

/* Adding this rounds to an integer k, and leaves k plus the exponent's bias in the lowest bits. */
#define LS_EXP_SHIFT LS_BY_PRECISION(0x1.8p23F + 127, 0x1.8p52 + 1023)

/* exp(x) = power (1 + result), where *power is a power of two. */
LS_INLINE ls_vec ls_vec_exp_split(ls_vec x, ls_vec *power) {
    enum { DEGREE = LS_BY_PRECISION(7, 13) };
    const ls_real ln2_high = (ls_real)(LS_LN2_HIGH + LS_LN2_LOW);
    const ls_real ln2_low = (ls_real)((LS_LN2_HIGH - ln2_high) + LS_LN2_LOW);

    /* x = k ln 2 + r, and the result is the Taylor series of exp(r) - 1. */
    x = ls_min(ls_max(x, ls_splat(-LS_EXP_LIMIT)), ls_splat(LS_EXP_LIMIT));
    const ls_vec shifted = ls_fma(x, ls_splat((ls_real)LS_LOG2_E), ls_splat(LS_EXP_SHIFT));
    const ls_vec k = ls_sub(shifted, ls_splat(LS_EXP_SHIFT));
    const ls_vec r = ls_fma(k, ls_splat(-ln2_low), ls_fma(k, ls_splat(-ln2_high), x));
    *power = ls_low_bits_to_exponent(shifted);

    ls_vec series = ls_splat((ls_real)ls_inverse_factorial[DEGREE]);
    LS_UNROLL for (int n = DEGREE - 1; n >= 2; n--) {
        series = ls_fma(series, r, ls_splat((ls_real)ls_inverse_factorial[n]));
    }
    return ls_fma(ls_mul(r, r), series, r);
}

LS_INLINE ls_vec ls_vec_exp(ls_vec x) {
    ls_vec power;
    const ls_vec rest = ls_vec_exp_split(x, &power);
    return ls_fma(power, rest, power);
}

/* exp(x) - 1 */
LS_INLINE ls_vec ls_vec_expm1(ls_vec x) {
    ls_vec power;
    const ls_vec rest = ls_vec_exp_split(x, &power);
    return ls_fma(power, rest, ls_sub(power, ls_splat(1)));
}

#endif
