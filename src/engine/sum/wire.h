/* The 16-bit formats. Values round to nearest, ties to even, and overflow to infinity. */
#ifndef LS_ENGINE_SUM_WIRE_H
#define LS_ENGINE_SUM_WIRE_H

#include <stdint.h>

#include "lockstep/engine.h"

/* The format that a tensor really travels in, when `asked` is the option. */
static inline ls_wire_format ls_wire_format_for(ls_wire_format asked, ls_dtype dtype) {
    return dtype == LS_F32 ? asked : LS_WIRE_FULL;
}

static inline size_t ls_wire_size(ls_wire_format format, ls_dtype dtype) {
    return format == LS_WIRE_FULL ? ls_dtype_size(dtype) : sizeof(uint16_t);
}

/* From values[count] to the wire, and back. */
void ls_wire_write(ls_wire_format format, ls_dtype dtype, void *wire, const void *values, size_t count);
void ls_wire_read(ls_wire_format format, ls_dtype dtype, void *values, const void *wire, size_t count);

/* Both at once. `rounded` may be `values`. */
void ls_wire_round(ls_wire_format format, ls_dtype dtype, void *rounded, const void *values, size_t count);

#endif
