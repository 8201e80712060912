/* For kernel sources: transposing by squares of four, which every ISA does in its registers. */
#ifndef LS_BASE_TRANSPOSE_H
#define LS_BASE_TRANSPOSE_H

#include "base/simd.h"

LS_INLINE void ls_transpose_four(ls_real *to, size_t to_stride, const ls_real *from, size_t from_stride) {
    ls_four in[4];
    LS_UNROLL for (size_t i = 0; i < 4; i++) {
        in[i] = *(const ls_four *)(from + i * from_stride);
    }

    LS_UNROLL for (size_t i = 0; i < 4; i += 2) {
        const ls_four upper = {in[0][i], in[1][i], in[0][i + 1], in[1][i + 1]};
        const ls_four lower = {in[2][i], in[3][i], in[2][i + 1], in[3][i + 1]};
        *(ls_four *)(to + i * to_stride) = (ls_four){upper[0], upper[1], lower[0], lower[1]};
        *(ls_four *)(to + (i + 1) * to_stride) = (ls_four){upper[2], upper[3], lower[2], lower[3]};
    }
}

/* to[c, r] = from[r, c], for from[rows, columns] */
LS_INLINE void ls_transpose(ls_real *to, size_t to_stride, const ls_real *from, size_t from_stride,
                            size_t rows, size_t columns) {
    const size_t whole_rows = rows / 4 * 4, whole_columns = columns / 4 * 4;
    for (size_t r = 0; r < whole_rows; r += 4)
        for (size_t c = 0; c < whole_columns; c += 4)
            ls_transpose_four(to + c * to_stride + r, to_stride, from + r * from_stride + c, from_stride);

    for (size_t r = 0; r < rows; r++)
        for (size_t c = r < whole_rows ? whole_columns : 0; c < columns; c++)
            to[c * to_stride + r] = from[r * from_stride + c];
}

#endif
