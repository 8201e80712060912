/* The vector registers of AVX-512, for base/simd.h. */
#include <immintrin.h>

#define LS_REGISTER_BYTES 64
#define LS_REGISTERS 32
#define LS_REGISTER_CONSTRAINT "v"
#define LS_PARTS_WANTED 1
typedef ls_real ls_register __attribute__((vector_size(LS_REGISTER_BYTES)));

#define ls_register_fma LS_BY_PRECISION(_mm512_fmadd_ps, _mm512_fmadd_pd)
#define ls_register_sqrt LS_BY_PRECISION(_mm512_sqrt_ps, _mm512_sqrt_pd)
