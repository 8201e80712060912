/* The kernels that one model uses. */
#ifndef LS_POTENTIAL_KERNELS_KERNELS_H
#define LS_POTENTIAL_KERNELS_KERNELS_H

#include "potential/cpu/kernels/dense.h"
#include "potential/cpu/kernels/fitting.h"
#include "potential/cpu/kernels/folding.h"
#include "potential/cpu/kernels/packing.h"
#include "potential/cpu/kernels/pointwise.h"
#include "potential/cpu/kernels/polynomial.h"
#include "potential/cpu/kernels/sparse.h"
#include "potential/cpu/kernels/spline.h"

typedef struct {
    ls_isa isa;
    ls_dtype dtype;
    size_t element_size;
    const ls_dense_kernels *dense;
    const ls_fitting_kernels *fitting;
    const ls_folding_kernels *folding;
    const ls_packing_kernels *packing;
    const ls_pointwise_kernels *pointwise;
    const ls_polynomial_kernels *polynomial;
    const ls_sparse_kernels *sparse;
    const ls_spline_kernels *spline;
} ls_kernels;

static inline ls_kernels ls_kernels_for(ls_isa isa, ls_dtype dtype) {
    return (ls_kernels){isa,
                        dtype,
                        ls_dtype_size(dtype),
                        ls_dense_kernels_for(isa, dtype),
                        ls_fitting_kernels_for(isa, dtype),
                        ls_folding_kernels_for(isa, dtype),
                        ls_packing_kernels_for(isa, dtype),
                        ls_pointwise_kernels_for(isa, dtype),
                        ls_polynomial_kernels_for(isa, dtype),
                        ls_sparse_kernels_for(isa, dtype),
                        ls_spline_kernels_for(isa, dtype)};
}

#endif
