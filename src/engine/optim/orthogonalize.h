/* Muon's Newton-Schulz iteration, as part of kernels.c. Every result is rounded to bfloat16's precision where
 * torch rounds it. A product's terms are added in rising order, so neither tiles nor the ISA change a bit. */
#ifndef LS_ENGINE_OPTIM_ORTHOGONALIZE_H
#define LS_ENGINE_OPTIM_ORTHOGONALIZE_H

#include "engine/optim/formulas.h"
#include "engine/optim/muon_shape.h"

enum { TILE_ROWS = LS_MUON_TILE_ROWS, TILE_VECTORS = LS_LANES / LS_WIDTH };

static ls_real rounded_scalar(double x) {
    return round_to_bfloat16(ls_splat((ls_real)x)).part[0][0];
}

/* out = keep kept + left right, or the product alone if `kept` is NULL.
 * left[r, k] is at r row_stride + k depth_stride.   right: [depth, width]   out, kept: [rows, width] */
typedef struct {
    ls_real *out;
    const ls_real *left, *right, *kept;
    size_t row_stride, depth_stride, depth, width;
    double keep;
} product;

LS_INLINE void multiply_tile(const product *job, size_t row, size_t column) {
    ls_vec sums[TILE_ROWS][TILE_VECTORS] = {0};
    const ls_real *left = job->left + row * job->row_stride, *right = job->right + column;
    for (size_t k = 0; k < job->depth; k++, left += job->depth_stride, right += job->width) {
        LS_UNROLL for (size_t r = 0; r < TILE_ROWS; r++) {
            const ls_vec factor = ls_splat(left[r * job->row_stride]);
            LS_UNROLL for (size_t v = 0; v < TILE_VECTORS; v++) {
                sums[r][v] = ls_fma(factor, ls_load(right + v * LS_WIDTH), sums[r][v]);
            }
        }
    }
    LS_UNROLL for (size_t r = 0; r < TILE_ROWS; r++) {
        LS_UNROLL for (size_t v = 0; v < TILE_VECTORS; v++) {
            const size_t at = (row + r) * job->width + column + v * LS_WIDTH;
            ls_store(job->out + at, job->kept ? muon_blend(job->keep, ls_load(job->kept + at), sums[r][v])
                                              : round_to_bfloat16(sums[r][v]));
        }
    }
}

static void multiply(product job, size_t rows) {
    for (size_t row = 0; row < rows; row += TILE_ROWS)
        for (size_t column = 0; column < job.width; column += LS_LANES)
            multiply_tile(&job, row, column);
}

/* gram = y^T y, from the tiles on and below its diagonal. */
static void find_gram(ls_real *gram, const ls_real *y, size_t rows, size_t width) {
    const product job = {.out = gram,
                         .left = y,
                         .right = y,
                         .row_stride = 1,
                         .depth_stride = width,
                         .depth = rows,
                         .width = width};
    for (size_t column = 0; column < width; column += LS_LANES)
        for (size_t row = column; row < width; row += TILE_ROWS)
            multiply_tile(&job, row, column);
    for (size_t row = 0; row < width; row++)
        for (size_t column = ls_round_up(row + 1, LS_LANES); column < width; column++)
            gram[row * width + column] = gram[column * width + row];
}

/* With A = y^T y: next = a y + y (b A + c A A).   y, next: [rows, width]   squares: [3, width, width] */
static void take_round(ls_real *next, const ls_real *y, size_t rows, size_t width, ls_real *squares) {
    ls_real *gram = squares, *scaled = gram + width * width, *polynomial = scaled + width * width;
    find_gram(gram, y, rows, width);
    for (size_t i = 0; i < width * width; i += LS_WIDTH)
        ls_store(scaled + i, muon_scaled(LS_MUON_C, ls_load(gram + i)));
    multiply((product){polynomial, gram, scaled, gram, width, 1, width, width, LS_MUON_B}, width);
    multiply((product){next, y, polynomial, y, width, 1, width, width, LS_MUON_A}, rows);
}

/* Copies between a flat matrix and its upright, padded form, in the direction that `to_padded` says. */
static void turn(ls_real *flat, ls_real *padded, ls_matrix_shape matrix, bool to_padded) {
    const size_t width = ls_muon_padded(matrix).columns;
    const bool upright = matrix.rows > matrix.columns;
    const size_t row_stride = upright ? width : 1, column_stride = upright ? 1 : width;
    for (size_t r = 0; r < matrix.rows; r++)
        for (size_t c = 0; c < matrix.columns; c++) {
            ls_real *one = flat + r * matrix.columns + c,
                    *other = padded + r * row_stride + c * column_stride;
            *(to_padded ? other : one) = *(to_padded ? one : other);
        }
}

/* The matrix is at the start of the scratch memory, before and after. It has been rounded, and `norm` is its
 * Frobenius norm. */
static void orthogonalize(ls_real *scratch, ls_matrix_shape matrix, double norm) {
    const ls_matrix_shape padded = ls_muon_padded(matrix);
    const size_t count = padded.rows * padded.columns;
    ls_real *halves[2] = {scratch + count, scratch};
    memset(halves[0], 0, count * sizeof *scratch);
    turn(scratch, halves[0], matrix, true);

    const ls_vec divisor = ls_splat(rounded_scalar(rounded_scalar(norm) + LS_MUON_EPSILON));
    for (size_t i = 0; i < count; i += LS_WIDTH)
        ls_store(halves[0] + i, round_to_bfloat16(ls_div(ls_load(halves[0] + i), divisor)));
    for (size_t round = 0; round < LS_MUON_ROUNDS; round++)
        take_round(halves[(round + 1) % 2], halves[round % 2], padded.rows, padded.columns,
                   scratch + 2 * count);

    const double gain = ls_muon_gain(matrix);
    for (size_t i = 0; i < count; i += LS_WIDTH)
        ls_store(halves[0] + i, muon_scaled(gain, ls_load(halves[LS_MUON_ROUNDS % 2] + i)));
    turn(scratch, halves[0], matrix, false);
}

#endif
