/* Arrays whose precision is known only at run time. `dtype` is LS_F32 or LS_F64 here. */
#ifndef LS_BASE_DTYPE_H
#define LS_BASE_DTYPE_H

#include "lockstep/dtype.h"

static inline double ls_real_get(ls_dtype dtype, const void *values, size_t i) {
    return dtype == LS_F32 ? (double)((const float *)values)[i] : ((const double *)values)[i];
}

static inline void ls_real_set(ls_dtype dtype, void *values, size_t i, double value) {
    if (dtype == LS_F32)
        ((float *)values)[i] = (float)value;
    else
        ((double *)values)[i] = value;
}

void ls_real_convert(ls_dtype to_dtype, void *to, ls_dtype from_dtype, const void *from, size_t count);

#endif
