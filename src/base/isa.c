#include "base/isa.h"

#include <string.h>

#include "base/variable.h"

static const char *const names[LS_ISA_COUNT] = {"generic", "neon", "avx2", "avx512"};

const char *ls_isa_name(ls_isa isa) {
    return names[isa];
}

bool ls_isa_supported(ls_isa isa) {
#if defined(__x86_64__)
    if (isa == LS_ISA_AVX2) return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (isa == LS_ISA_AVX512)
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
#elif defined(__aarch64__)
    if (isa == LS_ISA_NEON) return true;
#endif
    return isa == LS_ISA_GENERIC;
}

ls_status ls_isa_choose(ls_isa *isa) {
    *isa = LS_ISA_GENERIC;
    for (ls_isa candidate = 0; candidate < LS_ISA_COUNT; candidate++)
        if (ls_isa_supported(candidate)) *isa = candidate;

    const char *wanted = ls_variable("LS_ISA");
    if (!wanted) return LS_OK;

    for (ls_isa candidate = 0; candidate < LS_ISA_COUNT; candidate++) {
        if (strcmp(wanted, names[candidate]) != 0) continue;
        if (!ls_isa_supported(candidate))
            return ls_fail(LS_ERR_INPUT, "LS_ISA=%s, which this processor lacks; its fastest is %s", wanted,
                           names[*isa]);
        *isa = candidate;
        return LS_OK;
    }
    return ls_fail(LS_ERR_INPUT, "LS_ISA=%s is unknown; expected generic, avx2, avx512 or neon", wanted);
}
