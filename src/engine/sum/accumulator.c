#include "engine/sum/accumulator.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>

enum { TOP = LS_ACCUMULATOR_LIMBS - 1 };

void ls_accumulator_add_product(ls_accumulator *sum, double a, double b) {
    const double product = a * b;
    ls_accumulator_add(sum, product);
    /* fma() gives exactly what the product's rounding lost. */
    ls_accumulator_add(sum, fma(a, b, -product));
}

void ls_accumulator_merge(ls_accumulator *sum, const ls_accumulator *other, int sign) {
    for (int i = 0; i <= TOP; i++)
        sum->limbs[i] += sign * other->limbs[i];
    ls_accumulator_carry(sum);
}

void ls_accumulator_carry(ls_accumulator *sum) {
    for (int i = 0; i < TOP; i++) {
        sum->limbs[i + 1] += sum->limbs[i] >> 32;
        sum->limbs[i] = (uint32_t)sum->limbs[i];
    }
}

typedef unsigned __int128 wide;

/* Rounds bits * 2^exponent to the nearest value of the type, with ties to even. `bits` has more digits
 * than a double. */
static double round_to(ls_dtype dtype, wide bits, int exponent) {
    const int digits = dtype == LS_F32 ? FLT_MANT_DIG : DBL_MANT_DIG;
    const int least = (dtype == LS_F32 ? FLT_MIN_EXP : DBL_MIN_EXP) - digits;

    /* A subnormal result keeps fewer digits. */
    const uint64_t high = (uint64_t)(bits >> 64);
    const int length = high ? 128 - __builtin_clzll(high) : 64 - __builtin_clzll((uint64_t)bits);
    const int dropped = length - digits > least - exponent ? length - digits : least - exponent;
    if (dropped > length) return 0;

    const wide below_half = ((wide)1 << (dropped - 1)) - 1;
    const double value =
        ldexp((double)((bits + below_half + (bits >> dropped & 1)) >> dropped), exponent + dropped);
    return dtype == LS_F32 && value > FLT_MAX ? INFINITY : value;
}

double ls_accumulator_quotient(const ls_accumulator *sum, uint32_t divisor, ls_dtype dtype) {
    ls_accumulator size = *sum;
    ls_accumulator_carry(&size);
    const bool negative = size.limbs[TOP] < 0;
    if (negative) {
        size = (ls_accumulator){0};
        ls_accumulator_merge(&size, sum, -1);
    }

    int top = TOP;
    while (top >= 0 && size.limbs[top] == 0)
        top--;
    if (top < 0) return 0;

    /* Take the leading 95 bits or more, which leaves over 60 in the quotient. Its lowest bit can then
     * stand for everything that follows, without changing the rounding. */
    wide leading = 0;
    bool has_more = false;
    for (int i = top; i > top - 3; i--)
        leading = leading << 32 | (uint64_t)(i < 0 ? 0 : size.limbs[i]);
    const uint64_t fourth = top < 3 ? 0 : (uint64_t)size.limbs[top - 3];
    leading = leading << 30 | fourth >> 2;

    for (int i = top - 4; i >= 0; i--)
        has_more |= size.limbs[i] != 0;
    has_more |= fourth % 4 != 0 || leading % divisor != 0;

    const double value = round_to(dtype, leading / divisor | has_more, 32 * (top - 2) - 30 - 1074);
    return negative ? -value : value;
}

double ls_accumulator_value(const ls_accumulator *sum) {
    return ls_accumulator_quotient(sum, 1, LS_F64);
}
