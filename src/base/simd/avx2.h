/* The vector registers of AVX2 with FMA, for base/simd.h. */
#include <immintrin.h>

#define LS_REGISTER_BYTES 32
#define LS_REGISTERS 16
#define LS_REGISTER_CONSTRAINT "x"
#define LS_PARTS_WANTED 2
typedef ls_real ls_register __attribute__((vector_size(LS_REGISTER_BYTES)));

#define ls_register_fma LS_BY_PRECISION(_mm256_fmadd_ps, _mm256_fmadd_pd)
#define ls_register_sqrt LS_BY_PRECISION(_mm256_sqrt_ps, _mm256_sqrt_pd)
