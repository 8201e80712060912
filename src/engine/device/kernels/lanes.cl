/* What the engine's kernels need besides base/device/formula.cl. Their text stands twice in one program, once
 * for each precision. */
#define LS_ON_DEVICE

#ifndef FLT_MIN
#define FLT_MIN 0x1p-126f
#endif
#ifndef DBL_MIN
#define DBL_MIN 0x1p-1022
#endif
#ifndef DBL_MAX
#define DBL_MAX 0x1.fffffffffffffp1023
#endif

/* A name that exists once for each precision gets LS_BITS as its suffix. */
#define PASTE(name, bits) name##_##bits
#define SUFFIXED(name, bits) PASTE(name, bits)
#define TYPED(name) SUFFIXED(name, LS_BITS)

#define BITS_OF_REAL(x) LS_BY_PRECISION(BITS_OF_FLOAT(x), BITS_OF_DOUBLE(x))
#define without_sign(a) fabs(a)
#define ls_if_less(a, b, yes, no) ((a) < (b) ? (yes) : (no))

/* The names of sum/digits.h and optim/formulas.h. */
#define limb TYPED(limb)
#define limb_exponent TYPED(limb_exponent)
#define level_of_largest TYPED(level_of_largest)
#define in_all_lanes TYPED(in_all_lanes)
#define factors TYPED(factors)
#define factors_of TYPED(factors_of)
#define toward TYPED(toward)
#define zero_if_subnormal TYPED(zero_if_subnormal)
#define clipped_and_decayed TYPED(clipped_and_decayed)
#define moved TYPED(moved)
#define first_moment TYPED(first_moment)
#define second_moment TYPED(second_moment)
#define adam_divisor TYPED(adam_divisor)
#define sgd_momentum TYPED(sgd_momentum)
#define nesterov_direction TYPED(nesterov_direction)
#define muon_direction TYPED(muon_direction)
#define muon_scaled TYPED(muon_scaled)
#define muon_blend TYPED(muon_blend)
#define round_to_bfloat16 TYPED(round_to_bfloat16)

/* To eight significant bits, with ties to even. */
FUNCTION float round_to_bfloat16_32(float a) {
    const uint32_t bits = BITS_OF_FLOAT(a);
    return FLOAT_OF_BITS((bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000);
}

FUNCTION double round_to_bfloat16_64(double a) {
    const uint64 bits = BITS_OF_DOUBLE(a), last_place = (uint64)1 << 45;
    return DOUBLE_OF_BITS((bits + (last_place / 2 - 1) + (bits >> 45 & 1)) & ~(last_place - 1));
}

/* Every kernel calls the engine's buffer `memory`. */
#define REGION(name) (AT(const ls_regions, memory, 0)->name)
