#include "engine/sum/wire.h"

#include <string.h>

#include "base/memory.h"

enum {
    MAGNITUDE = 0x7fffffff,
    INFINITE = 0x7f800000,
    REBIAS = (127 - 15) << 23, /* between the exponents of float32 and float16 */
    HALF_INFINITE = 0x7c00,
    HALF_NAN = 0x7e00,
    HALF_LEAST_NORMAL = 0x0400,
    BFLOAT_NAN = 0x7fc0,
};

static uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static float value_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint32_t drop_bits(uint32_t bits, int dropped) {
    /* Shifts right, and rounds to nearest with ties to even. */
    return (bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

static uint16_t to_bfloat16(float value) {
    const uint32_t bits = bits_of(value);
    return (uint16_t)((bits & MAGNITUDE) > INFINITE ? BFLOAT_NAN : drop_bits(bits, 16));
}

static uint16_t to_float16(float value) {
    const uint32_t size = bits_of(value) & MAGNITUDE;
    /* Next to 0.5, float32 has the spacing of float16's subnormals, so the addition does the rounding. */
    const uint32_t subnormal = bits_of(value_of(size) + 0.5F) - bits_of(0.5F);

    uint32_t half = size < bits_of(0x1p-14F) ? subnormal : drop_bits(size - REBIAS, 13);
    half = half > HALF_INFINITE ? HALF_INFINITE : half;
    return (uint16_t)((size > INFINITE ? HALF_NAN : half) | (bits_of(value) >> 16 & 0x8000));
}

static float from_float16(uint16_t half) {
    const uint32_t size = half & 0x7fffU;
    const uint32_t large = size >= HALF_INFINITE ? size << 13 | INFINITE : (size << 13) + REBIAS;
    const uint32_t subnormal = bits_of((float)(int32_t)size * 0x1p-24F);
    return value_of((size < HALF_LEAST_NORMAL ? subnormal : large) | (half & 0x8000U) << 16);
}

void ls_wire_write(ls_wire_format format, ls_dtype dtype, void *wire, const void *values, size_t count) {
    uint16_t *to = wire;
    const float *from = values;
    if (format == LS_WIRE_FULL)
        memcpy(wire, values, count * ls_dtype_size(dtype));
    else if (format == LS_WIRE_FLOAT16)
        for (size_t i = 0; i < count; i++)
            to[i] = to_float16(from[i]);
    else
        for (size_t i = 0; i < count; i++)
            to[i] = to_bfloat16(from[i]);
}

void ls_wire_read(ls_wire_format format, ls_dtype dtype, void *values, const void *wire, size_t count) {
    float *to = values;
    const uint16_t *from = wire;
    if (format == LS_WIRE_FULL)
        memcpy(values, wire, count * ls_dtype_size(dtype));
    else if (format == LS_WIRE_FLOAT16)
        for (size_t i = 0; i < count; i++)
            to[i] = from_float16(from[i]);
    else
        for (size_t i = 0; i < count; i++)
            to[i] = value_of((uint32_t)from[i] << 16);
}

void ls_wire_round(ls_wire_format format, ls_dtype dtype, void *rounded, const void *values, size_t count) {
    if (format == LS_WIRE_FULL) {
        if (rounded != values) memcpy(rounded, values, count * ls_dtype_size(dtype));
        return;
    }

    uint16_t wire[1024];
    for (size_t at = 0; at < count; at += LS_COUNT(wire)) {
        const size_t some = ls_min_size(LS_COUNT(wire), count - at);
        ls_wire_write(format, dtype, wire, (const float *)values + at, some);
        ls_wire_read(format, dtype, (float *)rounded + at, wire, some);
    }
}
