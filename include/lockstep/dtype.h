/* The element types of tensors. */
#ifndef LOCKSTEP_DTYPE_H
#define LOCKSTEP_DTYPE_H

#include <stddef.h>

#include "lockstep/status.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { LS_F32 = 0, LS_F64 = 1, LS_I32 = 2, LS_I64 = 3, LS_U8 = 4 } ls_dtype;

/** Bytes in one element, or 0 for a value that is no ls_dtype. */
LS_API size_t ls_dtype_size(ls_dtype dtype);

/** "float32", "int64" and so on, or "unknown". The text is static. */
LS_API const char *ls_dtype_name(ls_dtype dtype);

#ifdef __cplusplus
}
#endif
#endif
