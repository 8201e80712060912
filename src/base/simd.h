/* Vectors for kernel sources, which the build compiles once for each ISA and precision.
 *
 * An ls_vec holds LS_WIDTH lanes, which divides LS_LANES. Every operation here is correctly rounded and works
 * lane by lane, so the width cannot change a result. To sum across channels, add channel c into
 * partial[c % LS_LANES] in rising order and finish with ls_sum_lanes(). */
#ifndef LS_BASE_SIMD_H
#define LS_BASE_SIMD_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/isa.h"

#if LS_BITS == 32
typedef float ls_real;
typedef uint32_t ls_real_bits;
#define LS_BY_PRECISION(f32, f64) f32
#else
typedef double ls_real;
typedef uint64_t ls_real_bits;
#define LS_BY_PRECISION(f32, f64) f64
#endif

#define LS_PASTE_VARIANT(name, isa, bits) name##_##isa##_f##bits
#define LS_VARIANT(name, isa, bits) LS_PASTE_VARIANT(name, isa, bits)
#define LS_KERNEL(name) LS_VARIANT(name, LS_TARGET, LS_BITS)

#include LS_TARGET_HEADER

/* Registers in a vector. A source that keeps many vectors live defines this as 1 before including us. */
#ifndef LS_PARTS
#define LS_PARTS LS_PARTS_WANTED
#endif

enum { LS_REGISTER_WIDTH = LS_REGISTER_BYTES / sizeof(ls_real), LS_WIDTH = LS_PARTS * LS_REGISTER_WIDTH };

typedef ls_real_bits ls_register_bits __attribute__((vector_size(LS_REGISTER_BYTES)));
typedef ls_real ls_unaligned __attribute__((vector_size(LS_REGISTER_BYTES), aligned(sizeof(ls_real))));

typedef struct {
    ls_register part[LS_PARTS];
} ls_vec;

#define LS_INLINE static inline __attribute__((always_inline))

/* Unrolls a loop of constant length, so that the arrays it indexes stay in registers. */
#if defined(__clang__)
#define LS_UNROLL _Pragma("clang loop unroll(full)")
#else
#define LS_UNROLL _Pragma("GCC unroll 16")
#endif

/* Returns the vector whose part p is `expression`. */
#if LS_PARTS == 1
#define LS_RETURN_PARTS(expression)                                                                          \
    const size_t p = 0;                                                                                      \
    (void)p;                                                                                                 \
    return (ls_vec) {                                                                                        \
        { expression }                                                                                       \
    }
#else
#define LS_RETURN_PARTS(expression)                                                                          \
    ls_vec result;                                                                                           \
    LS_UNROLL for (size_t p = 0; p < LS_PARTS; p++) result.part[p] = (expression);                           \
    return result
#endif

LS_INLINE ls_vec ls_load(const ls_real *from) {
    LS_RETURN_PARTS(((const ls_unaligned *)from)[p]);
}

/* Hides from the compiler where a register's value came from. */
LS_INLINE ls_register ls_register_held(ls_register a) {
#ifdef LS_REGISTER_CONSTRAINT
    __asm__("" : "+" LS_REGISTER_CONSTRAINT(a));
#endif
    return a;
}

/* For a vector that is used more than once. On x86, GCC would load it again for each use. */
LS_INLINE ls_vec ls_load_once(const ls_real *from) {
    LS_RETURN_PARTS(ls_register_held(((const ls_unaligned *)from)[p]));
}

LS_INLINE void ls_store(ls_real *to, ls_vec a) {
    LS_UNROLL for (size_t p = 0; p < LS_PARTS; p++) {
        ((ls_unaligned *)to)[p] = a.part[p];
    }
}

/* x - 0 is x, even for -0. */
LS_INLINE ls_vec ls_splat(ls_real x) {
    LS_RETURN_PARTS(x - (ls_register){0});
}

/* Loads the first `count` lanes, or all if there are as many, and sets the others to 0. The pointer is
 * volatile so that the loop does not become a memcpy(): a call, even one that is never made, drives the
 * caller's vectors out of their registers. */
LS_INLINE ls_vec ls_load_some(const ls_real *from, size_t count) {
    if (__builtin_expect(count >= LS_WIDTH, 1)) return ls_load(from);

    ls_real lanes[LS_WIDTH] = {0};
    for (size_t i = 0; i < count; i++)
        lanes[i] = ((const volatile ls_real *)from)[i];
    return ls_load(lanes);
}

LS_INLINE void ls_store_some(ls_real *to, ls_vec a, size_t count) {
    if (__builtin_expect(count >= LS_WIDTH, 1)) {
        ls_store(to, a);
        return;
    }

    ls_real lanes[LS_WIDTH];
    ls_store(lanes, a);
    for (size_t i = 0; i < count; i++)
        ((volatile ls_real *)to)[i] = lanes[i];
}

LS_INLINE ls_vec ls_add(ls_vec a, ls_vec b) {
    LS_RETURN_PARTS(a.part[p] + b.part[p]);
}

LS_INLINE ls_vec ls_sub(ls_vec a, ls_vec b) {
    LS_RETURN_PARTS(a.part[p] - b.part[p]);
}

LS_INLINE ls_vec ls_mul(ls_vec a, ls_vec b) {
    LS_RETURN_PARTS(a.part[p] * b.part[p]);
}

LS_INLINE ls_vec ls_div(ls_vec a, ls_vec b) {
    LS_RETURN_PARTS(a.part[p] / b.part[p]);
}

LS_INLINE ls_vec ls_neg(ls_vec a) {
    LS_RETURN_PARTS(-a.part[p]);
}

LS_INLINE ls_vec ls_sqrt(ls_vec a) {
    LS_RETURN_PARTS(ls_register_sqrt(a.part[p]));
}

/* a b + c, rounded once. */
LS_INLINE ls_vec ls_fma(ls_vec a, ls_vec b, ls_vec c) {
    LS_RETURN_PARTS(ls_register_fma(a.part[p], b.part[p], c.part[p]));
}

/* Shifts the lowest bits of each lane up into its exponent. */
LS_INLINE ls_vec ls_low_bits_to_exponent(ls_vec a) {
    LS_RETURN_PARTS((ls_register)((ls_register_bits)a.part[p] << LS_BY_PRECISION(23, 52)));
}

LS_INLINE ls_register ls_register_select(ls_register_bits mask, ls_register yes, ls_register no) {
    return (ls_register)((mask & (ls_register_bits)yes) | (~mask & (ls_register_bits)no));
}

/* a < b ? yes : no, which gives `no` if a or b is NaN. */
LS_INLINE ls_vec ls_if_less(ls_vec a, ls_vec b, ls_vec yes, ls_vec no) {
    LS_RETURN_PARTS(ls_register_select((ls_register_bits)(a.part[p] < b.part[p]), yes.part[p], no.part[p]));
}

/* These two give a if either is NaN. */
LS_INLINE ls_vec ls_min(ls_vec a, ls_vec b) {
    return ls_if_less(b, a, b, a);
}

LS_INLINE ls_vec ls_max(ls_vec a, ls_vec b) {
    return ls_if_less(a, b, b, a);
}

typedef ls_real ls_four __attribute__((vector_size(4 * sizeof(ls_real)), aligned(sizeof(ls_real))));

LS_INLINE void ls_sum_quarters(const ls_real partial[LS_LANES], ls_four *sums) {
    const ls_four *quarters = (const ls_four *)partial;
    *sums = (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
}

/* Adds 16 partial sums pairwise, in an order that is the same on every ISA. */
LS_INLINE ls_real ls_sum_lanes(const ls_real partial[LS_LANES]) {
    ls_four sums;
    ls_sum_quarters(partial, &sums);
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

/* The same for four sets of lanes, which share the last two additions. */
LS_INLINE void ls_sum_lanes_of_four(const ls_real partial[4 * LS_LANES], ls_four *sums) {
    ls_four a, b, halves[2];
    LS_UNROLL for (size_t i = 0; i < 2; i++) {
        ls_sum_quarters(partial + 2 * i * LS_LANES, &a);
        ls_sum_quarters(partial + (2 * i + 1) * LS_LANES, &b);
        halves[i] = (ls_four){a[0], a[1], b[0], b[1]} + (ls_four){a[2], a[3], b[2], b[3]};
    }

    a = halves[0];
    b = halves[1];
    *sums = (ls_four){a[0], a[2], b[0], b[2]} + (ls_four){a[1], a[3], b[1], b[3]};
}

#endif
