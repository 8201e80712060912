#include "engine/sum/kernels.h"

#include "base/memory.h"
#define LS_PARTS 1
#include "base/formula.h"
#include "base/simd.h"
#include "engine/sum/digits.h"

typedef limb limb_register __attribute__((vector_size(LS_REGISTER_BYTES), aligned(sizeof(limb))));

static double power_of_two(int exponent) {
    return ls_double_of_bits((uint64_t)(exponent + 1023) << 52);
}

LS_INLINE int level_of(const ls_real *terms, size_t count) {
    limb largest = 0;
    for (size_t i = 0; i < count; i++) {
        limb bits;
        memcpy(&bits, terms + i, sizeof bits);
        bits &= MAGNITUDE_BITS;
        largest = bits > largest ? bits : largest;
    }
    return level_of_largest(largest);
}

/* Raises a block's level by `rise`, which drops its lowest limbs. A term's digits all have the term's
 * sign, so dropping the lowest truncates each term toward zero. */
static void shift_down(limb *limbs, size_t rise) {
    const size_t gone = ls_min_size(rise, LS_LIMBS) * LS_BLOCK;
    memmove(limbs + gone, limbs, ((size_t)LS_LIMBS * LS_BLOCK - gone) * sizeof *limbs);
    memset(limbs, 0, gone * sizeof *limbs);
}

/* Takes the whole part off *x, toward zero. Every step is exact, in any rounding mode. */
LS_INLINE limb_register take_digit(ls_register *x) {
#if LS_BITS == 32
    const limb_register digit = __builtin_convertvector(*x, limb_register);
    *x -= __builtin_convertvector(digit, ls_register);
    return digit;
#else
    /* AVX2 cannot convert a double to an int64. But near `pivot` the doubles are exactly the whole
     * numbers, and their bits count upwards with them. */
    const ls_register pivot = ls_splat(0x1.8p52).part[0], one = ls_splat(1).part[0];
    const ls_register_bits sign = (ls_register_bits)*x & (uint64_t)1 << 63;
    const ls_register size = (ls_register)((ls_register_bits)*x ^ sign), nearby = size + pivot - pivot;
    const ls_register below = ls_register_select((ls_register_bits)(size < nearby), nearby - one, nearby);
    const ls_register whole = (ls_register)((ls_register_bits)below | sign);

    *x -= whole;
    return (limb_register)(whole + pivot) - (limb_register)pivot;
#endif
}

/* limbs[k, i] += digit k of terms[i] at this level. If they are the block's `first` terms, the limbs are
 * set instead. */
LS_INLINE void add_digits(limb *limbs, const ls_real *terms, size_t count, int level, bool first) {
    const ls_real scale = (ls_real)power_of_two(-limb_exponent(level, 0));
    for (size_t i = 0; i < count; i += LS_WIDTH) {
        ls_register rest = ls_load_some(terms + i, count - i).part[0] * scale;
        LS_UNROLL for (size_t k = 0; k < LS_LIMBS; k++) {
            limb_register *sum = (limb_register *)(limbs + k * LS_BLOCK + i);
            const limb_register digit = take_digit(&rest);
            *sum = first ? digit : *sum + digit;
            rest *= RADIX;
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

static bool measure(int8_t *levels, const void *all_terms, size_t count) {
    const ls_real *terms = all_terms;
    for (size_t i = 0; i < count; i += LS_BLOCK) {
        const int level =
            count - i >= LS_BLOCK ? level_of(terms + i, LS_BLOCK) : level_of(terms + i, count - i);
        if (level == NOT_FINITE) return false;
        *levels++ = (int8_t)level;
    }
    return true;
}

static void collect(int64_t *restrict totals, bool packed, const void *block, size_t rise, size_t count) {
    const limb *restrict limbs = block;
    if (packed && rise == 0) { /* the usual case, in one pass */
        const limb *middle = limbs + LS_BLOCK, *low = middle + LS_BLOCK;
        for (size_t i = 0; i < count; i++)
            totals[i] += ((int64_t)limbs[i] * 0x10000 + middle[i]) * 0x10000 + low[i];
        return;
    }

    for (size_t k = rise; k < LS_LIMBS; k++, limbs += LS_BLOCK) {
        int64_t *restrict row = packed ? totals : totals + k * count;
        const size_t shift = packed ? DIGIT_BITS * (LS_LIMBS - 1 - k) : 0;
        for (size_t i = 0; i < count; i++)
            row[i] += (int64_t)((uint64_t)limbs[i] << shift);
    }
}

static void merge(int64_t *restrict totals, const int64_t *restrict others, size_t count) {
    for (size_t i = 0; i < count; i++)
        totals[i] += others[i];
}

/* Gives (double)total, for which AVX2 has no instruction. Each half of total + 2^63 goes into the fraction
 * of a power of two, and those offsets are then subtracted exactly. Only the last addition rounds. */
LS_INLINE double from_packed(int64_t total) {
    const uint64_t raised = (uint64_t)total ^ (uint64_t)1 << 63;
    const double high = ls_double_of_bits((uint64_t)(1023 + 84) << 52 | raised >> 32);
    const double low = ls_double_of_bits((uint64_t)(1023 + 52) << 52 | (raised & UINT32_MAX));
    return (high - (0x1p84 + 0x1p63 + 0x1p52)) + low;
}

LS_INLINE double from_limbs(int64_t high, int64_t middle, int64_t low) {
#if LS_BITS == 32
    /* Whether totals are packed depends on the launch, so this must round only once, as from_packed()
     * does. */
    return (double)(((__int128)high * 0x10000 + middle) * 0x10000 + low);
#else
    return ((double)high * RADIX + (double)middle) * RADIX + (double)low;
#endif
}

static void round_totals(void *out, const int64_t *restrict totals, bool packed, int level, size_t count,
                         double divisor) {
    ls_real *restrict values = out;
    const double last_place = power_of_two(limb_exponent(level, LS_LIMBS - 1)) / divisor;
    if (packed)
        for (size_t i = 0; i < count; i++)
            values[i] = (ls_real)(from_packed(totals[i]) * last_place);
    else
        for (size_t i = 0; i < count; i++)
            values[i] =
                (ls_real)(from_limbs(totals[i], totals[count + i], totals[2 * count + i]) * last_place);
}

#if LS_BITS == 32
/* Rounds toward zero, and gives +0 in place of -0. From 2^23 on, a float is whole already. */
LS_INLINE ls_register truncated(ls_register x) {
    const ls_register_bits small = (ls_register_bits)(((limb_register)x & INT32_MAX) < 0x4b000000);
    ls_register fraction = (ls_register)((ls_register_bits)x & small);
    return ls_register_select(small, __builtin_convertvector(take_digit(&fraction), ls_register), x);
}

/* Truncated terms are still floats, and one float addition rounds their exact sum once, as the rule asks. */
static void sum_of_two(float *restrict values, const float *a, const float *b, float scale,
                       float last_place) {
    for (size_t i = 0; i < LS_BLOCK; i += LS_WIDTH) {
        const ls_register sum = truncated(ls_load(a + i).part[0] * scale * 0x1p24F) +
                                truncated(ls_load(b + i).part[0] * scale * 0x1p24F);
        ls_store(values + i, (ls_vec){{sum * last_place}});
    }
}

enum { TILE_VECTORS = 4 };

/* With no level left to rise, two digits of 24 bits serve in place of three of 16. This sums those of
 * `vectors` from the element i on, each of which has `lanes`. */
LS_INLINE void sum_tile(size_t vectors, size_t lanes, int32_t *high, int32_t *low, const float *const *terms,
                        size_t term_count, size_t i, float scale) {
    limb_register highs[TILE_VECTORS] = {0}, lows[TILE_VECTORS] = {0};
    for (size_t k = 0; k < term_count; k++) {
        LS_UNROLL for (size_t v = 0; v < vectors; v++) {
            const float *term = terms[k] + i + v * LS_WIDTH;
            __builtin_prefetch(term + LS_BLOCK);
            ls_register rest = ls_load_some(term, lanes).part[0] * scale;
            highs[v] += take_digit(&rest);
            lows[v] += __builtin_convertvector(rest * 0x1p24F, limb_register);
        }
    }

    LS_UNROLL for (size_t v = 0; v < vectors; v++) {
        *(limb_register *)(high + i + v * LS_WIDTH) = highs[v];
        *(limb_register *)(low + i + v * LS_WIDTH) = lows[v];
    }
}

LS_INLINE void sum_digits(int32_t *high, int32_t *low, const float *const *terms, size_t term_count,
                          int level, size_t count) {
    const float scale = (float)power_of_two(-limb_exponent(level, LS_LIMBS - 1) - 24);
    const size_t tile = (size_t)TILE_VECTORS * LS_WIDTH;
    size_t i = 0;
    for (; i + tile <= count; i += tile)
        sum_tile(TILE_VECTORS, LS_WIDTH, high, low, terms, term_count, i, scale);
    for (; i < count; i += LS_WIDTH)
        sum_tile(1, count - i, high, low, terms, term_count, i, scale);
}

static void collect_at_hand(int64_t *restrict totals, const float *const *terms, size_t term_count, int level,
                            size_t count) {
    _Alignas(LS_ALIGNMENT) int32_t high[LS_BLOCK], low[LS_BLOCK];
    sum_digits(high, low, terms, term_count, level, count);
    for (size_t i = 0; i < count; i++)
        totals[i] += (int64_t)high[i] * 0x1000000 + low[i];
}

static void sum_at_hand(float *restrict values, const float *const *terms, size_t term_count, int level,
                        size_t count, double divisor) {
    const int exponent = limb_exponent(level, LS_LIMBS - 1);
    if (term_count == 2 && count == LS_BLOCK && divisor == 1) {
        sum_of_two(values, terms[0], terms[1], (float)power_of_two(-exponent - 24),
                   (float)power_of_two(exponent));
        return;
    }

    _Alignas(LS_ALIGNMENT) int32_t high[LS_BLOCK], low[LS_BLOCK];
    sum_digits(high, low, terms, term_count, level, count);

    const double last_place = power_of_two(exponent) / divisor;
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(((double)high[i] * 0x1p24 + (double)low[i]) * last_place);
}
#endif

const ls_sum_kernels LS_KERNEL(ls_sum_kernels) = {
    .add = add,
    .measure = measure,
    .collect = collect,
    .merge = merge,
    .round = round_totals,
    .sum_at_hand = LS_BY_PRECISION(sum_at_hand, NULL),
    .collect_at_hand = LS_BY_PRECISION(collect_at_hand, NULL),
    .top_level = 2 + (EXPONENT_BIAS - DIGIT_BITS * LOWEST_T) / DIGIT_BITS,
};
