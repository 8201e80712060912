/* Muon's Newton-Schulz iteration, as part of kernels.c. Every result is rounded to bfloat16's precision where
 * torch rounds it. A product's terms are added in rising order, so neither tiles, threads nor the ISA change
 * a bit. */
#ifndef LS_ENGINE_OPTIM_ORTHOGONALIZE_H
#define LS_ENGINE_OPTIM_ORTHOGONALIZE_H

#include "base/team.h"
#include "base/transpose.h"
#include "engine/optim/formulas.h"
#include "engine/optim/muon_shape.h"

enum {
    TILE_ROWS = LS_MUON_TILE_ROWS,
    TALL_ROWS = 2 * TILE_ROWS, /* of a tile with too few columns to keep the FMA units busy */
    PANEL_VECTORS = LS_LANES / LS_WIDTH,
    FITTING_PANELS = LS_REGISTERS / 2 / (TILE_ROWS * PANEL_VECTORS),
    MOST_PANELS = FITTING_PANELS > 1 ? FITTING_PANELS : 1,

    /* A thread's piece takes a few microseconds. */
    PIECE_PRODUCTS = 1 << 18,
    PIECE_ELEMENTS = 1 << 12,
};

static ls_real rounded_scalar(double x) {
    return round_to_bfloat16(ls_splat((ls_real)x)).part[0][0];
}

/* Products */

/* out = keep kept + left right, or the product alone if `kept` is NULL.
 * left[r, k] is at r row_stride + k depth_stride.   right: [depth, width]   out, kept: [rows, width] */
typedef struct {
    ls_real *out;
    const ls_real *left, *right, *kept;
    size_t row_stride, depth_stride, rows, depth, width;
    double keep;

    ls_real *scaled; /* if set, `out` is symmetric, and this gets c times it */
    size_t piece_rows;
} product;

LS_INLINE void multiply_tile(size_t rows, size_t panels, const product *job, size_t row, size_t column) {
    const size_t vectors = panels * PANEL_VECTORS;
    ls_vec sums[TALL_ROWS][MOST_PANELS * PANEL_VECTORS];
    LS_UNROLL for (size_t r = 0; r < rows; r++) {
        LS_UNROLL for (size_t v = 0; v < vectors; v++) {
            sums[r][v] = ls_splat(0);
        }
    }

    const ls_real *left = job->left + row * job->row_stride, *right = job->right + column;
    for (size_t k = 0; k < job->depth; k++, left += job->depth_stride, right += job->width) {
        LS_UNROLL for (size_t r = 0; r < rows; r++) {
            const ls_vec factor = ls_splat(left[r * job->row_stride]);
            LS_UNROLL for (size_t v = 0; v < vectors; v++) {
                sums[r][v] = ls_fma(factor, ls_load(right + v * LS_WIDTH), sums[r][v]);
            }
        }
    }

    LS_UNROLL for (size_t r = 0; r < rows; r++) {
        LS_UNROLL for (size_t v = 0; v < vectors; v++) {
            const size_t at = (row + r) * job->width + column + v * LS_WIDTH;
            ls_store(job->out + at, job->kept ? muon_blend(job->keep, ls_load(job->kept + at), sums[r][v])
                                              : round_to_bfloat16(sums[r][v]));
        }
    }
}

/* The first `columns` of TILE_ROWS or TALL_ROWS rows. */
static void multiply_rows(const product *given, size_t first, size_t rows, size_t columns) {
    const product job = *given;
    for (size_t column = 0; column < columns; column += (size_t)MOST_PANELS * LS_LANES) {
        // NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): it is read where MOST_PANELS is above 1
        const size_t panels = ls_min_size(MOST_PANELS, (columns - column) / LS_LANES);
        if (MOST_PANELS > 1 && panels == 1 && rows == TALL_ROWS) {
            multiply_tile(TALL_ROWS, 1, &job, first, column);
            continue;
        }

        for (size_t row = first; row < first + rows; row += TILE_ROWS)
            if (MOST_PANELS >= 4 && panels == 4)
                multiply_tile(TILE_ROWS, 4, &job, row, column);
            else if (MOST_PANELS >= 3 && panels == 3)
                multiply_tile(TILE_ROWS, 3, &job, row, column);
            else if (MOST_PANELS >= 2 && panels == 2)
                multiply_tile(TILE_ROWS, 2, &job, row, column);
            else
                multiply_tile(TILE_ROWS, 1, &job, row, column);
    }
}

/* Only the panels up to the diagonal are computed. Those before it are mirrored. */
static void multiply_symmetric_rows(const product *job, size_t first) {
    const size_t width = job->width, mirrored = first / LS_LANES * LS_LANES;
    multiply_rows(job, first, TALL_ROWS, mirrored + LS_LANES);
    for (size_t row = first; row < first + TALL_ROWS; row++)
        for (size_t at = row * width; at < row * width + mirrored + LS_LANES; at += LS_WIDTH)
            ls_store(job->scaled + at, muon_scaled(LS_MUON_C, ls_load(job->out + at)));

    ls_transpose(job->out + first, width, job->out + first * width, width, TALL_ROWS, mirrored);
    ls_transpose(job->scaled + first, width, job->scaled + first * width, width, TALL_ROWS, mirrored);
}

static void multiply_piece(void *context, size_t index, size_t seat) {
    (void)seat;
    const product *job = context;
    const size_t end = ls_min_size((index + 1) * job->piece_rows, job->rows);
    for (size_t row = index * job->piece_rows; row < end; row += TALL_ROWS)
        if (job->scaled)
            multiply_symmetric_rows(job, row);
        else
            multiply_rows(job, row, ls_min_size(TALL_ROWS, end - row), job->width);
}

static void multiply(product job) {
    job.piece_rows = ls_round_up(ls_divide_up(PIECE_PRODUCTS, job.depth * job.width), TALL_ROWS);
    ls_team_share(ls_divide_up(job.rows, job.piece_rows), multiply_piece, &job);
}

/* With A = y^T y: next = a y + y (b A + c A A).   y, next: [rows, width]   squares: [3, width, width] */
static void take_round(ls_real *next, const ls_real *y, size_t rows, size_t width, ls_real *squares) {
    ls_real *gram = squares, *scaled = gram + width * width, *polynomial = scaled + width * width;
    multiply((product){gram, y, y, NULL, 1, width, width, rows, width, .scaled = scaled});
    multiply((product){polynomial, gram, scaled, gram, width, 1, width, width, width, .keep = LS_MUON_B});
    multiply((product){next, y, polynomial, y, width, 1, rows, width, width, .keep = LS_MUON_A});
}

/* Between a flat matrix and its upright, padded form */

typedef struct {
    ls_matrix_shape matrix;
    ls_real *flat, *padded;
    ls_real divisor; /* on the way to the padded form, or 0 on the way back */
    size_t piece_rows;
} turning;

static void turn_piece(void *context, size_t index, size_t seat) {
    (void)seat;
    const turning *job = context;
    const ls_matrix_shape matrix = job->matrix, shape = ls_muon_padded(matrix);
    const size_t first = index * job->piece_rows, width = shape.columns;
    const size_t rows = ls_min_size(job->piece_rows, ls_max_size(matrix.rows, matrix.columns) - first);
    const size_t count = ls_min_size(job->piece_rows, shape.rows - first) * width;
    ls_real *padded = job->padded + first * width;
    const bool to_padded = job->divisor != 0;

    if (to_padded) memset(padded, 0, count * sizeof *padded);
    if (matrix.rows > matrix.columns)
        for (size_t r = 0; r < rows; r++) {
            ls_real *one = job->flat + (first + r) * matrix.columns, *other = padded + r * width;
            memcpy(to_padded ? other : one, to_padded ? one : other, matrix.columns * sizeof *one);
        }
    else if (to_padded)
        ls_transpose(padded, width, job->flat + first, matrix.columns, matrix.rows, rows);
    else
        ls_transpose(job->flat + first, matrix.columns, padded, width, rows, matrix.rows);

    for (size_t i = 0; to_padded && i < count; i += LS_WIDTH)
        ls_store(padded + i, round_to_bfloat16(ls_div(ls_load(padded + i), ls_splat(job->divisor))));
}

static void turn(turning job) {
    const ls_matrix_shape shape = ls_muon_padded(job.matrix);
    job.piece_rows = ls_round_up(ls_divide_up(PIECE_ELEMENTS, shape.columns), LS_LANES);
    ls_team_share(ls_divide_up(shape.rows, job.piece_rows), turn_piece, &job);
}

/* The matrix is at the start of the scratch memory. It has been rounded, and `norm` is its Frobenius norm.
 * Returns where in that memory the result lies. */
static const ls_real *orthogonalized(ls_real *scratch, ls_matrix_shape matrix, double norm) {
    const ls_matrix_shape padded = ls_muon_padded(matrix);
    const size_t count = padded.rows * padded.columns;
    ls_real *halves[2] = {scratch + count, scratch};
    turn((turning){matrix, scratch, halves[0],
                   .divisor = rounded_scalar(rounded_scalar(norm) + LS_MUON_EPSILON)});

    for (size_t round = 0; round < LS_MUON_ROUNDS; round++)
        take_round(halves[(round + 1) % 2], halves[round % 2], padded.rows, padded.columns,
                   scratch + 2 * count);

    ls_real *result = halves[(LS_MUON_ROUNDS + 1) % 2];
    turn((turning){matrix, result, halves[LS_MUON_ROUNDS % 2], .divisor = 0});
    return result;
}

#endif
