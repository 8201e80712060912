/* Any processor: libm's fma, which is correctly rounded with or without hardware for it. */
#include <math.h>

#define LS_PORTABLE 1
#define LS_REGISTER_BYTES 16
#define LS_REGISTERS 16
#define LS_PARTS_WANTED 1
typedef ls_real ls_register __attribute__((vector_size(LS_REGISTER_BYTES)));

/* Out of line: a call for each lane, at every use, would swell the generated kernels several times over. */
__attribute__((noinline, unused)) static ls_register ls_register_fma(ls_register a, ls_register b,
                                                                     ls_register c) {
    for (size_t i = 0; i < sizeof a / sizeof a[0]; i++)
        c[i] = LS_BY_PRECISION(fmaf, fma)(a[i], b[i], c[i]);
    return c;
}

static inline ls_register ls_register_sqrt(ls_register a) {
    for (size_t i = 0; i < sizeof a / sizeof a[0]; i++)
        a[i] = LS_BY_PRECISION(sqrtf, sqrt)(a[i]);
    return a;
}
