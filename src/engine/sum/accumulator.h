/* The exact sum of finite doubles. */
#ifndef LS_ENGINE_SUM_ACCUMULATOR_H
#define LS_ENGINE_SUM_ACCUMULATOR_H

#include <stdint.h>
#include <string.h>

#include "engine/sum/limbs.h"
#include "lockstep/dtype.h"

static inline void ls_accumulator_add(ls_accumulator *sum, double term) {
    uint64_t bits;
    memcpy(&bits, &term, sizeof bits);
    const ls_limb_moves moves = ls_limb_moves_of(bits);

    int64_t *limbs = sum->limbs + moves.first;
    limbs[0] += moves.sign * (int64_t)moves.sizes[0];
    limbs[1] += moves.sign * (int64_t)moves.sizes[1];
    limbs[2] += moves.sign * (int64_t)moves.sizes[2];
}

/* Adds a b, exactly unless it underflows. The product must be finite. */
void ls_accumulator_add_product(ls_accumulator *sum, double a, double b);

/* Adds `other` times `sign`, which is 1 or -1, and carries. */
void ls_accumulator_merge(ls_accumulator *sum, const ls_accumulator *other, int sign);

/* Brings every limb but the top one into [0, 2^32). Each value has exactly one such form. */
void ls_accumulator_carry(ls_accumulator *sum);

/* The nearest double, or an infinity if the sum is beyond them. */
double ls_accumulator_value(const ls_accumulator *sum);

/* The same for sum / divisor, rounded once to LS_F32 or LS_F64. */
double ls_accumulator_quotient(const ls_accumulator *sum, uint32_t divisor, ls_dtype dtype);

#endif
