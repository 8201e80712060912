#include "engine/sum/kernels.h"

#include "base/memory.h"
#define LS_PARTS 1
#include "base/simd.h"

typedef LS_BY_PRECISION(int32_t, int64_t) limb;
typedef limb limb_register __attribute__((vector_size(LS_REGISTER_BYTES), aligned(sizeof(limb))));

enum {
    DIGIT_BITS = LS_BITS / 2,
    FRACTION_BITS = LS_BY_PRECISION(23, 52),
    EXPONENT_BIAS = LS_BY_PRECISION(127, 1023),
    LOWEST_T = LS_BY_PRECISION(-6, -28), /* level 1; it keeps every scale below a normal number */
    NOT_FINITE = -1,
};

static const ls_real radix = (ls_real)((int64_t)1 << DIGIT_BITS);

static double power_of_two(int exponent) {
    const uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

/* What a 1 in limb k is worth at this level: 2^(W t - W (k + 1)). */
static int limb_exponent(int level, int k) {
    return DIGIT_BITS * (LOWEST_T + level - 2 - k);
}

LS_INLINE int level_of(const ls_real *terms, size_t count) {
    limb largest = 0; /* Without their signs, floats and their bits have the same order. */
    for (size_t i = 0; i < count; i++) {
        limb bits;
        memcpy(&bits, terms + i, sizeof bits);
        bits &= LS_BY_PRECISION(INT32_MAX, INT64_MAX);
        largest = bits > largest ? bits : largest;
    }
    if (largest == 0) return 0;
    const int exponent = (int)(largest >> FRACTION_BITS) - EXPONENT_BIAS;
    if (exponent > EXPONENT_BIAS) return NOT_FINITE;
    const int excess = exponent - DIGIT_BITS * LOWEST_T;
    return excess < 0 ? 1 : 2 + excess / DIGIT_BITS;
}

/* A term's digits all have its sign, so to drop the lowest is to truncate it toward zero. */
static void shift_down(limb *limbs, size_t rise) {
    const size_t gone = ls_min_size(rise, LS_LIMBS) * LS_BLOCK;
    memmove(limbs + gone, limbs, ((size_t)LS_LIMBS * LS_BLOCK - gone) * sizeof *limbs);
    memset(limbs, 0, gone * sizeof *limbs);
}

/* Each step is exact: it scales by a power of two, or takes off the whole part. */
LS_INLINE void add_digits(limb *limbs, const ls_real *terms, size_t count, int level, bool first) {
    const ls_real scale = (ls_real)power_of_two(-limb_exponent(level, 0));
    for (size_t i = 0; i < count; i += LS_WIDTH) {
        ls_register rest = ls_load_some(terms + i, count - i).part[0] * scale;
        LS_UNROLL for (size_t k = 0; k < LS_LIMBS; k++) {
            limb_register *sum = (limb_register *)(limbs + k * LS_BLOCK + i);
            const limb_register digit = __builtin_convertvector(rest, limb_register);
            *sum = first ? digit : *sum + digit;
            rest = (rest - __builtin_convertvector(digit, ls_register)) * radix;
        }
    }
}

LS_INLINE bool add_block(limb *limbs, int8_t *level, const ls_real *terms, size_t count) {
    const int needed = level_of(terms, count), held = (uint8_t)*level;
    if (needed <= 0) return needed != NOT_FINITE;
    if (needed > held) *level = (int8_t)needed;
    if (held == 0) {
        add_digits(limbs, terms, count, needed, true);
        return true;
    }
    if (needed > held) shift_down(limbs, (size_t)(needed - held));
    add_digits(limbs, terms, count, *level, false);
    return true;
}

static bool add(void *all_limbs, int8_t *levels, const void *all_terms, size_t count) {
    limb *limbs = all_limbs;
    const ls_real *terms = all_terms;
    for (; count >= LS_BLOCK; count -= LS_BLOCK, terms += LS_BLOCK, limbs += (size_t)LS_LIMBS * LS_BLOCK)
        if (!add_block(limbs, levels++, terms, LS_BLOCK)) return false;
    return add_block(limbs, levels, terms, count);
}

static void collect(int64_t *restrict totals, bool packed, const void *block, size_t rise, size_t count) {
    const limb *restrict limbs = block;
    for (size_t k = rise; k < LS_LIMBS; k++, limbs += LS_BLOCK) {
        int64_t *restrict row = packed ? totals : totals + k * count;
        const size_t shift = packed ? DIGIT_BITS * (LS_LIMBS - 1 - k) : 0;
        for (size_t i = 0; i < count; i++)
            row[i] += (int64_t)((uint64_t)limbs[i] << shift);
    }
}

/* (double)total, by halves, since AVX2 cannot convert an int64. Only the final sum rounds. */
LS_INLINE double from_packed(int64_t total) {
    return (double)(int32_t)((uint64_t)total >> 32) * 0x1p32 + (double)(uint32_t)total;
}

LS_INLINE double from_limbs(int64_t high, int64_t middle, int64_t low) {
#if LS_BITS == 32
    /* Whether totals are packed depends on the launch, so this must round once too. */
    return (double)(((__int128)high * 0x10000 + middle) * 0x10000 + low);
#else
    return ((double)high * radix + (double)middle) * radix + (double)low;
#endif
}

static void round_totals(void *out, const int64_t *restrict totals, bool packed, int level, size_t count) {
    ls_real *restrict values = out;
    const double unit = power_of_two(limb_exponent(level, LS_LIMBS - 1));
    if (packed)
        for (size_t i = 0; i < count; i++)
            values[i] = (ls_real)(from_packed(totals[i]) * unit);
    else
        for (size_t i = 0; i < count; i++)
            values[i] = (ls_real)(from_limbs(totals[i], totals[count + i], totals[2 * count + i]) * unit);
}

const ls_sum_kernels LS_KERNEL(ls_sum_kernels) = {.add = add, .collect = collect, .round = round_totals};
