/* What formulas/path.h and the generated contractions are written in: operations on the n components of one
 * vector of channels. The includer says whether UNROLL unrolls. */
#ifndef LS_POTENTIAL_FORMULAS_COMPONENTS_H
#define LS_POTENTIAL_FORMULAS_COMPONENTS_H

#define PASTE_DEGREES(name, l1, l2, l3) name##_##l1##_##l2##_##l3
#define OF_PATH(name, l1, l2, l3) PASTE_DEGREES(name, l1, l2, l3)

#define ADD_SCALED(y, scalar, x) ((y) = ls_fma(ls_splat(scalar), x, y))

/* x stays the same along a sender's edges, so the compiler scales it once. */
#define ADD_SCALED_PRODUCT(y, scalar, x, m) ((y) = ls_fma(ls_mul(ls_splat((ls_real)(scalar)), x), m, y))

LS_INLINE void clear(size_t n, ls_vec *x) {
    UNROLL for (size_t m = 0; m < n; m++) {
        x[m] = ls_splat(0);
    }
}

LS_INLINE void load(size_t n, ls_vec *x, LS_GLOBAL const ls_real *from, size_t stride) {
    UNROLL for (size_t m = 0; m < n; m++) {
        x[m] = ls_load_once(from + m * stride);
    }
}

LS_INLINE void store(size_t n, const ls_vec *x, LS_GLOBAL ls_real *to, size_t stride) {
    UNROLL for (size_t m = 0; m < n; m++) {
        ls_store(to + m * stride, x[m]);
    }
}

LS_INLINE void add(size_t n, ls_vec *y, const ls_vec *x) {
    UNROLL for (size_t m = 0; m < n; m++) {
        y[m] = ls_add(y[m], x[m]);
    }
}

LS_INLINE void add_scaled(size_t n, ls_vec *y, ls_vec factor, const ls_vec *x) {
    UNROLL for (size_t m = 0; m < n; m++) {
        y[m] = ls_fma(factor, x[m], y[m]);
    }
}

LS_INLINE ls_vec add_dot(size_t n, ls_vec sum, const ls_vec *x, const ls_vec *y) {
    UNROLL for (size_t m = 0; m < n; m++) {
        sum = ls_fma(x[m], y[m], sum);
    }
    return sum;
}

LS_INLINE void scale(size_t n, ls_vec *y, ls_vec factor, const ls_vec *x) {
    UNROLL for (size_t m = 0; m < n; m++) {
        y[m] = ls_mul(factor, x[m]);
    }
}

#endif
