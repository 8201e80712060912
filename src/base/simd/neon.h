/* The vector registers of Arm's NEON, for base/simd.h. */
#include <arm_neon.h>

#define LS_REGISTER_BYTES 16
#define LS_REGISTERS 32
#define LS_PARTS_WANTED 2
typedef ls_real ls_register __attribute__((vector_size(LS_REGISTER_BYTES)));

#define ls_register_fma(a, b, c) LS_BY_PRECISION(vfmaq_f32, vfmaq_f64)(c, a, b)
#define ls_register_sqrt LS_BY_PRECISION(vsqrtq_f32, vsqrtq_f64)
