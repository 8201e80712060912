#include "potential/cpu/kernels/packing.h"

#include "base/transpose.h"

/* Columns j onward of a tile's row. */
LS_INLINE ls_vec load_columns(const ls_real *row, size_t j, size_t columns, size_t step) {
    if (step == 1) return ls_load_some(row + j, columns - j);
    ls_real lanes[LS_WIDTH] = {0};
    for (size_t c = 0; c < LS_WIDTH && j + c < columns; c++)
        lanes[c] = row[(j + c) * step];
    return ls_load(lanes);
}

LS_INLINE void store_columns(ls_real *row, size_t j, size_t columns, size_t step, ls_vec a) {
    if (step == 1) {
        ls_store_some(row + j, a, columns - j);
        return;
    }
    ls_real lanes[LS_WIDTH];
    ls_store(lanes, a);
    for (size_t c = 0; c < LS_WIDTH && j + c < columns; c++)
        row[(j + c) * step] += lanes[c];
}

/* Moves a tile between its rows in a parameter, which are read or written in order, and its panels in a
 * matrix. */
LS_INLINE void move_rows(bool packs, ls_tile tile, ls_real *row, ls_real *panels) {
    const ls_vec scale = ls_splat((ls_real)tile.scale);
    const size_t whole = tile.step == 1 ? tile.columns / LS_LANES * LS_LANES : 0;
    const size_t height = ls_padded(tile.matrix.inputs);
    for (size_t i = 0; i < tile.rows; i++, row += tile.stride, panels += LS_LANES) {
        for (size_t j = 0; j < whole; j += LS_LANES) {
            ls_real *panel = panels + j * height;
            LS_UNROLL for (size_t c = 0; c < LS_LANES; c += LS_WIDTH) {
                ls_store(packs ? panel + c : row + j + c,
                         ls_mul(scale, ls_load(packs ? row + j + c : panel + c)));
            }
        }

        for (size_t j = whole; j < tile.columns; j += LS_WIDTH) {
            ls_real *panel = panels + j / LS_LANES * LS_LANES * height + j % LS_LANES;
            if (packs)
                ls_store(panel, ls_mul(scale, load_columns(row, j, tile.columns, tile.step)));
            else
                store_columns(row, j, tile.columns, tile.step, ls_mul(scale, ls_load(panel)));
        }
    }
}

static void pack(const ls_tile *given, const void *parameter, void *weights, void *transposed) {
    const ls_tile tile = *given;
    move_rows(true, tile, (ls_real *)parameter + tile.offset,
              (ls_real *)weights + ls_matrix_index(tile.matrix, tile.row, tile.column));

    /* Squares of LS_LANES are contiguous on both sides. */
    for (size_t row = tile.row; row < tile.row + tile.rows; row += LS_LANES)
        for (size_t column = tile.column; column < tile.column + tile.columns; column += LS_LANES) {
            const size_t from = ls_matrix_index(tile.matrix, row, column);
            const size_t to = ls_matrix_index(ls_matrix_transposed(tile.matrix), column, row);
            ls_transpose((ls_real *)transposed + to, LS_LANES, (ls_real *)weights + from, LS_LANES, LS_LANES,
                         LS_LANES);
        }
}

static void unpack(const ls_tile *tile, const void *gradient, void *parameter_gradient) {
    move_rows(false, *tile, (ls_real *)parameter_gradient + tile->offset,
              (ls_real *)gradient + ls_matrix_index(tile->matrix, tile->row, tile->column));
}

const ls_packing_kernels LS_KERNEL(ls_packing_kernels) = {pack, unpack};
