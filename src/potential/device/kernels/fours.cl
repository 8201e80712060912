/* Makes the vectors of the formulas that follow four float32 channels wide. */

#undef ls_vec
#undef ls_splat
#undef ls_load_once
#undef ls_store
#define ls_load_once(from) (*(GLOBAL const ls_vec *)(from))
#define ls_store(to, a) (*(GLOBAL ls_vec *)(to) = (a))

/* OpenCL has arithmetic on vectors, and CUDA has none. */
#ifndef __CUDACC_RTC__
#define ls_vec float4
#define ls_splat(x) ((float4)((float)(x)))
#else
LS_INLINE four multiply_four(four a, four b) {
    EACH_OF_FOUR(i) a.at[i] *= b.at[i];
    return a;
}

#undef ls_add
#undef ls_mul
#undef ls_fma
#define ls_vec four
#define ls_splat(x) same_four((float)(x))
#define ls_add add_four
#define ls_mul multiply_four
#define ls_fma fma_four
#endif
