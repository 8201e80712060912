/* The layout of an exact sum of finite doubles: a fixed-point integer over their whole range. Kernels compile
 * this text too. */
#ifndef LS_ENGINE_SUM_LIMBS_H
#define LS_ENGINE_SUM_LIMBS_H

#include "base/formula.h"

enum { LS_ACCUMULATOR_LIMBS = 68 };

/* Its value is the sum of limbs[i] 2^(32 i - 1074). A zeroed one is 0, and two are merged by adding their
 * limbs. Each term changes a limb by less than 2^32, so it must be carried at least once every 2^30 terms. */
typedef struct {
    int64_t limbs[LS_ACCUMULATOR_LIMBS];
} ls_accumulator;

/* A term moves limbs[first + k] by sign * sizes[k]. */
typedef struct {
    int32_t first, sign;
    uint32_t sizes[3];
} ls_limb_moves;

LS_FORMULA ls_limb_moves ls_limb_moves_of(uint64_t bits) {
    const uint64_t exponent = bits >> 52 & 0x7ff, is_normal = exponent != 0;
    const uint64_t mantissa = (bits & 0xfffffffffffffU) | is_normal << 52;

    const uint64_t position = exponent - is_normal, shift = position % 32;
    const uint64_t upper = mantissa >> (32 - shift);
    const ls_limb_moves moves = {(int32_t)(position / 32),
                                 bits >> 63 ? -1 : 1,
                                 {(uint32_t)(mantissa << shift), (uint32_t)upper, (uint32_t)(upper >> 32)}};
    return moves;
}

#endif
