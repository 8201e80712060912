/* The exact sum of finite doubles: a fixed-point integer over their whole range. */
#ifndef LS_ENGINE_SUM_ACCUMULATOR_H
#define LS_ENGINE_SUM_ACCUMULATOR_H

#include <stdint.h>
#include <string.h>

#include "lockstep/dtype.h"

enum { LS_ACCUMULATOR_LIMBS = 68 };

/* Its value is the sum of limbs[i] 2^(32 i - 1074). A zeroed one is 0, and two merge by adding their limbs.
 * Each term moves a limb by under 2^32, so it must be carried at least every 2^30 terms. */
typedef struct {
    int64_t limbs[LS_ACCUMULATOR_LIMBS];
} ls_accumulator;

static inline void ls_accumulator_add(ls_accumulator *sum, double term) {
    uint64_t bits;
    memcpy(&bits, &term, sizeof bits);
    const uint64_t exponent = bits >> 52 & 0x7ff, is_normal = exponent != 0;
    const uint64_t mantissa = (bits & 0xfffffffffffffU) | is_normal << 52;
    const uint64_t position = exponent - is_normal, shift = position % 32;
    const uint64_t upper = mantissa >> (32 - shift);
    const int64_t sign = bits >> 63 ? -1 : 1;
    int64_t *limbs = sum->limbs + position / 32;
    limbs[0] += sign * (uint32_t)(mantissa << shift);
    limbs[1] += sign * (uint32_t)upper;
    limbs[2] += sign * (int64_t)(upper >> 32);
}

/* Adds a b, exactly unless it underflows. The product must be finite. */
void ls_accumulator_add_product(ls_accumulator *sum, double a, double b);

/* Adds `other` times `sign`, which is 1 or -1, and carries. */
void ls_accumulator_merge(ls_accumulator *sum, const ls_accumulator *other, int sign);

/* Brings every limb but the top one into [0, 2^32), which is the one such form of the value. */
void ls_accumulator_carry(ls_accumulator *sum);

/* The nearest double, or an infinity if the sum is beyond them. */
double ls_accumulator_value(const ls_accumulator *sum);

/* The same for sum / divisor, rounded once to LS_F32 or LS_F64. */
double ls_accumulator_quotient(const ls_accumulator *sum, uint32_t divisor, ls_dtype dtype);

#endif
