/* Prints one core's float32 FMA peak in GFLOP/s, for each vector instruction set that the processor has. */
#include "probe.h"

enum { ROUNDS = 1 << 20, TRIALS = 40 };

/* Runs x = x a + b in `chains` registers, enough to hide the latency of every FMA unit.
 * It returns, from the function that it is in, how many multiply-adds it did. */
#define RUN_CHAINS(bytes, chains)                                                                            \
    do {                                                                                                     \
        typedef float vector __attribute__((vector_size(bytes)));                                            \
        static volatile vector unknown;                                                                      \
        const vector a = unknown + 0.5F, b = unknown + 1;                                                    \
        vector x[chains];                                                                                    \
        _Pragma("GCC unroll 32") for (size_t c = 0; c < (chains); c++) x[c] = unknown;                       \
        for (size_t round = 0; round < ROUNDS; round++)                                                      \
            _Pragma("GCC unroll 32") for (size_t c = 0; c < (chains); c++) x[c] = x[c] * a + b;              \
        _Pragma("GCC unroll 32") for (size_t c = 0; c < (chains); c++) unknown = x[c];                       \
        return (double)ROUNDS * (chains) * (bytes) / sizeof(float);                                          \
    } while (0)

#if defined(__x86_64__)
__attribute__((target("avx2,fma"))) static double avx2(void) {
    RUN_CHAINS(32, 12);
}

__attribute__((target("avx512f"))) static double avx512(void) {
    RUN_CHAINS(64, 24);
}
#elif defined(__aarch64__)
static double neon(void) {
    RUN_CHAINS(16, 24);
}
#endif

/* The best trial: whatever else the machine does can only slow one down. */
__attribute__((unused)) static void print_peak(const char *name, double (*loop)(void)) {
    static const char *separator = "";
    double best = 0;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        const double began = now(), multiply_adds = loop();
        best = fmax(best, 2e-9 * multiply_adds / (now() - began));
    }
    printf("%s\"%s\": %g", separator, name, best);
    separator = ", ";
}

int main(void) {
    printf("{");
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) print_peak("avx2", avx2);
    if (__builtin_cpu_supports("avx512vl")) print_peak("avx512", avx512);
#elif defined(__aarch64__)
    print_peak("neon", neon);
#endif
    printf("}\n");
    return EXIT_SUCCESS;
}
