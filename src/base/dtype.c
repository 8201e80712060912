#include "base/dtype.h"

static const struct {
    const char *name;
    size_t size;
} dtypes[] = {
    [LS_F32] = {"float32", 4}, [LS_F64] = {"float64", 8}, [LS_I32] = {"int32", 4},
    [LS_I64] = {"int64", 8},   [LS_U8] = {"uint8", 1},
};
enum { DTYPE_COUNT = sizeof dtypes / sizeof *dtypes };

size_t ls_dtype_size(ls_dtype dtype) {
    return (unsigned)dtype < DTYPE_COUNT ? dtypes[dtype].size : 0;
}

const char *ls_dtype_name(ls_dtype dtype) {
    return (unsigned)dtype < DTYPE_COUNT ? dtypes[dtype].name : "unknown";
}

void ls_real_convert(ls_dtype to_dtype, void *to, ls_dtype from_dtype, const void *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        ls_real_set(to_dtype, to, i, ls_real_get(from_dtype, from, i));
}
