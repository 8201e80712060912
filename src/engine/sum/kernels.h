/* The arithmetic of the exact sum, block by block. docs/same-bits.md gives the rule.
 *
 * A limb is an integer as wide as a term. It holds a digit of half that width, W, which is 16 bits for
 * float32 and 32 for float64. A block's level stands for the least t such that |term| < 2^(W t) for all its
 * terms. Level 0 means that all were zero, and then the block's limbs are not set. */
#ifndef LS_ENGINE_SUM_KERNELS_H
#define LS_ENGINE_SUM_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/isa.h"

enum {
    LS_BLOCK = 256,
    LS_LIMBS = 3,
    LS_MOST_TERMS = 32767, /* that an int32 limb, or three packed in an int64, can hold */
    LS_MOST_AT_HAND = 127, /* terms that `sum_at_hand` takes */
};

/* Totals are int64 [count] if packed, which only float32 can be, and [LS_LIMBS, count] if not. */
typedef struct {
    /* Adds terms[count] to limbs[blocks, LS_LIMBS, LS_BLOCK], raising levels[blocks] as it must.
     * Returns false, with only some added, if one is not finite. */
    bool (*add)(void *limbs, int8_t *levels, const void *terms, size_t count);

    /* Sets levels[blocks] to those of terms[count]. Returns false if one is not finite. */
    bool (*measure)(int8_t *levels, const void *terms, size_t count);

    /* Adds one block's limbs to totals whose level is `rise` above theirs. */
    void (*collect)(int64_t *totals, bool packed, const void *limbs, size_t rise, size_t count);

    /* totals[count] += others[count] */
    void (*merge)(int64_t *totals, const int64_t *others, size_t count);

    /* values[count] = totals 2^(W t - 3 W) / divisor */
    void (*round)(void *values, const int64_t *totals, bool packed, int level, size_t count, double divisor);

    /* Gives the same bits as add, collect and round, but straight from one block of
     * terms[term_count][count] whose final level is known. It is NULL for float64. */
    void (*sum_at_hand)(float *values, const float *const *terms, size_t term_count, int level, size_t count,
                        double divisor);

    /* The same without the rounding: adds the terms to packed totals. */
    void (*collect_at_hand)(int64_t *totals, const float *const *terms, size_t term_count, int level,
                            size_t count);

    /* A packed total below this level cannot round to infinity. */
    int top_level;
} ls_sum_kernels;

LS_KERNEL_TABLE(ls_sum_kernels)

#endif
