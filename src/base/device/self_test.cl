/* operands: [cases, 2, 3]   results: [cases, 2, 6]   The middle index is float32 or float64.
 * Both are held as float64, which loses nothing. self_test.c has the same formulas. */
#define WORK_OUT(real, in, out)                                                                              \
    {                                                                                                        \
        const real x = (real)(in)[0], y = (real)(in)[1], z = (real)(in)[2];                                  \
        (out)[0] = x * y;                                                                                    \
        (out)[1] = x * y + z;                                                                                \
        (out)[2] = fma(x, y, z);                                                                             \
        (out)[3] = x / y;                                                                                    \
        (out)[4] = sqrt(fabs(x));                                                                            \
        (out)[5] = (float)((in)[0] * (in)[1]);                                                               \
    }

KERNEL(64) self_test(GLOBAL const double *operands, GLOBAL double *results) {
    /* Each thread learns its case from another thread, which tests local memory and the barrier. */
    SHARED int cases[64];
    cases[THREAD] = GROUP * 64 + THREAD;
    BARRIER();
    const int i = cases[63 - THREAD];

    WORK_OUT(float, operands + 6 * i, results + 12 * i)
    WORK_OUT(double, operands + 6 * i + 3, results + 12 * i + 6)
}
