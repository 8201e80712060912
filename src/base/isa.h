/* Choosing among the builds of a kernel source. cmake/Kernels.cmake makes them. */
#ifndef LS_BASE_ISA_H
#define LS_BASE_ISA_H

#include <stdbool.h>

#include "base/status.h"
#include "lockstep/dtype.h"

/* Channels are padded to this many, and a sum across channels keeps this many partial sums, on every ISA. */
enum { LS_LANES = 16 };

/* From slowest to fastest. */
typedef enum { LS_ISA_GENERIC, LS_ISA_NEON, LS_ISA_AVX2, LS_ISA_AVX512, LS_ISA_COUNT } ls_isa;

const char *ls_isa_name(ls_isa isa);
bool ls_isa_supported(ls_isa isa);

/* The one that the environment's LS_ISA names, else the fastest that this processor has. */
ls_status ls_isa_choose(ls_isa *isa);

#if defined(__x86_64__)
#define LS_EACH_ISA(X, name)                                                                                 \
    X(name, generic, LS_ISA_GENERIC) X(name, avx2, LS_ISA_AVX2) X(name, avx512, LS_ISA_AVX512)
#elif defined(__aarch64__)
#define LS_EACH_ISA(X, name) X(name, generic, LS_ISA_GENERIC) X(name, neon, LS_ISA_NEON)
#else
#define LS_EACH_ISA(X, name) X(name, generic, LS_ISA_GENERIC)
#endif

#define LS_DECLARE_VARIANTS(name, isa, index) extern const name name##_##isa##_f32, name##_##isa##_f64;
#define LS_LIST_VARIANTS(name, isa, index) [index] = {&name##_##isa##_f32, &name##_##isa##_f64},

/* For a struct type `name` of which a kernel source defines `const name LS_KERNEL(name)`, defines
 * `const name *name_for(ls_isa, ls_dtype)`. The ISA must be supported, and the dtype LS_F32 or LS_F64. */
#define LS_KERNEL_TABLE(name)                                                                                \
    LS_EACH_ISA(LS_DECLARE_VARIANTS, name)                                                                   \
    static inline const name *name##_for(ls_isa isa, ls_dtype dtype) {                                       \
        static const name *const variants[LS_ISA_COUNT][2] = {LS_EACH_ISA(LS_LIST_VARIANTS, name)};          \
        return variants[isa][dtype == LS_F64];                                                               \
    }

#endif
