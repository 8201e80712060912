/* Preloaded into a one-thread run with LS_ISA=generic, whose kernels call libm for every multiply-add.
 * It counts those calls, and at exit writes the counts to the file that FMA_COUNTS names. */
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static size_t singles, doubles;
static float (*real_fmaf)(float, float, float);
static double (*real_fma)(double, double, double);

float fmaf(float x, float y, float z) {
    singles++;
    return real_fmaf(x, y, z);
}

double fma(double x, double y, double z) {
    doubles++;
    return real_fma(x, y, z);
}

__attribute__((constructor)) static void find_libm(void) {
    *(void **)&real_fmaf = dlsym(RTLD_NEXT, "fmaf");
    *(void **)&real_fma = dlsym(RTLD_NEXT, "fma");
}

__attribute__((destructor)) static void write_counts(void) {
    const char *path = getenv("FMA_COUNTS");
    FILE *file = path ? fopen(path, "w") : NULL;
    if (!file) return;
    fprintf(file, "{\"float32\": %zu, \"float64\": %zu}\n", singles, doubles);
    fclose(file);
}
