/* How the CPU's kernels are told where numbers are. Offsets and strides count elements, so callers need not
 * know the precision. */
#ifndef LS_POTENTIAL_KERNELS_VIEWS_H
#define LS_POTENTIAL_KERNELS_VIEWS_H

#include "potential/program/shapes.h"

/* Channel c of component m of row r is at data[offset + r * row_stride + m * component_stride + c]. */
typedef struct {
    void *data;
    size_t offset, row_stride, component_stride;
} ls_view;

/* Rows first to first + count - 1, or those that a list has in these places. */
typedef struct {
    size_t first, count, components;
    const int32_t *list;
} ls_rows;

/* Of `count` rows that are cut into blocks of `size`. */
static inline ls_rows ls_block_of_rows(size_t count, size_t size, size_t block) {
    return (ls_rows){
        .first = block * size, .count = ls_min_size(size, count - block * size), .components = 1};
}

static inline size_t ls_row_at(const ls_rows *rows, size_t place) {
    return rows->list ? (size_t)rows->list[rows->first + place] : rows->first + place;
}

#ifdef LS_BITS
#include "base/simd.h"

static inline ls_real *ls_view_at(const ls_view *view, size_t row, size_t component) {
    return (ls_real *)view->data + view->offset + row * view->row_stride + component * view->component_stride;
}

/* Calls tile(VECTORS, channel, ...) across `width` channels, with as many vectors as fit, up to `most`. That
 * count is a constant in each call, so a tile's sums stay in registers. */
#define LS_SWEEP_CHANNELS(most, width, tile, ...)                                                            \
    do {                                                                                                     \
        size_t channel = 0;                                                                                  \
        for (; (most) >= 4 && channel + 4 * (size_t)LS_WIDTH <= (width); channel += 4 * (size_t)LS_WIDTH)    \
            tile(4, channel, __VA_ARGS__);                                                                   \
        for (; (most) >= 2 && channel + 2 * (size_t)LS_WIDTH <= (width); channel += 2 * (size_t)LS_WIDTH)    \
            tile(2, channel, __VA_ARGS__);                                                                   \
        for (; channel < (width); channel += LS_WIDTH)                                                       \
            tile(1, channel, __VA_ARGS__);                                                                   \
    } while (0)

/* The `most` that leaves registers for the operands, in a tile of so many rows. */
#define LS_TILE_VECTORS(rows)                                                                                \
    (4 * LS_PARTS * ((rows) + 1) < LS_REGISTERS ? 4 : 2 * LS_PARTS * ((rows) + 1) < LS_REGISTERS ? 2 : 1)
#endif

#endif
