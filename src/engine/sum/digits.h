/* The levels and digits of the exact sum, in one precision. Devices compile this file too, so a new name here
 * needs a line in device/kernels/lanes.cl. */
#ifndef LS_ENGINE_SUM_DIGITS_H
#define LS_ENGINE_SUM_DIGITS_H

#include "base/simd.h"

typedef LS_BY_PRECISION(int32_t, int64_t) limb;

#define DIGIT_BITS (LS_BITS / 2)
#define RADIX ((ls_real)((int64_t)1 << DIGIT_BITS))
#define FRACTION_BITS LS_BY_PRECISION(23, 52)
#define EXPONENT_BIAS LS_BY_PRECISION(127, 1023)
#define LOWEST_T LS_BY_PRECISION(-6, -28) /* level 1; it keeps every scale a normal number */
#define NOT_FINITE (-1)

/* Without their signs, floats and their bits have the same order. */
#define MAGNITUDE_BITS LS_BY_PRECISION(0x7fffffff, 0x7fffffffffffffff)

/* What a 1 in limb k is worth at this level: 2^(W t - W (k + 1)). */
LS_INLINE int limb_exponent(int level, int k) {
    return DIGIT_BITS * (LOWEST_T + level - 2 - k);
}

/* The level of a block, from the bits of its largest magnitude. */
LS_INLINE int level_of_largest(limb largest) {
    if (largest == 0) return 0;
    const int exponent = (int)(largest >> FRACTION_BITS) - EXPONENT_BIAS;
    if (exponent > EXPONENT_BIAS) return NOT_FINITE;
    const int excess = exponent - DIGIT_BITS * LOWEST_T;
    return excess < 0 ? 1 : 2 + excess / DIGIT_BITS;
}

#endif
