/* The words of base/formula.h and base/simd.h, for a vector of one lane. */

#define size_t uint64
#define uint64_t uint64
#define int64_t int64
#define uint32_t unsigned int
#define int32_t int
#define int16_t short

#ifdef __CUDACC_RTC__
#define LS_FORMULA FUNCTION
#define NAN DOUBLE_OF_BITS(0x7ff8000000000000)
#define INFINITY DOUBLE_OF_BITS(0x7ff0000000000000)
#define M_SQRT1_2 0.70710678118654752440
#define ALIGNED(bytes) __align__(bytes)
#else
#define LS_FORMULA FUNCTION __attribute__((always_inline))
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#endif

#define LS_LINKED FUNCTION
#define LS_INLINE LS_FORMULA
#define LS_TABLE CONSTANT
#define LS_GLOBAL GLOBAL
#define LS_UNROLL UNROLL
#define ls_double_of_bits DOUBLE_OF_BITS
#define ls_round_up(n, multiple) (((n) + (multiple)-1) / (multiple) * (multiple))

#define ls_vec ls_real
#define ls_splat(x) ((ls_real)(x))
#define ls_load_once(from) (*(from))
#define ls_store(to, a) (*(to) = (a))
#define ls_add(a, b) ((a) + (b))
#define ls_sub(a, b) ((a) - (b))
#define ls_mul(a, b) ((a) * (b))
#define ls_div(a, b) ((a) / (b))
#define ls_neg(a) (-(a))
#define ls_sqrt(a) sqrt(a)
#define ls_fma(a, b, c) fma(a, b, c)
#define ls_min(a, b) ((b) < (a) ? (b) : (a))
#define ls_max(a, b) ((a) < (b) ? (b) : (a))
#define ls_low_bits_to_exponent(a)                                                                           \
    LS_BY_PRECISION(FLOAT_OF_BITS(BITS_OF_FLOAT(a) << 23), DOUBLE_OF_BITS(BITS_OF_DOUBLE(a) << 52))
