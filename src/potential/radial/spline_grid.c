#include "potential/radial/spline_grid.h"

#include "base/memory.h"

enum { SUPPORT = LS_SPLINE_SUPPORT, BAND = LS_SPLINE_BAND };

/* `along` goes from 0 to 1 over the piece. */
static double length_in(ls_spline_piece piece, double along) {
    return piece.start + piece.span * (along * (1 - piece.bend + piece.bend * along));
}

double ls_spline_length(const ls_spline_grid *grid, double position) {
    const ls_spline_piece piece =
        ls_piece_of(grid->intervals, grid->join, position >= (double)(grid->gap + SUPPORT - 1));
    return length_in(piece, fmin((position - (double)piece.first) / (double)piece.count, 1));
}

/* The knots, and the midpoints of the first two and last two intervals: one point for each coefficient, all
 * inside the piece. In units of an interval. */
static double point_position(size_t intervals, size_t p) {
    const size_t from_end = ls_spline_coefficients(intervals) - 1 - p;
    if (p < 4) return 0.5 * (double)p;
    return from_end < 4 ? (double)intervals - 0.5 * (double)from_end : (double)(p - 2);
}

typedef double band_row[2 * BAND + 1];

static double *entry(band_row *matrix, size_t row, size_t column) {
    return &matrix[row][BAND + column - row];
}

/* In place, into L with a unit diagonal and U. A B-spline collocation matrix needs no pivoting. */
static void factorise(band_row *matrix, size_t count) {
    for (size_t p = 0; p < count; p++) {
        const size_t end = ls_min_size(p + BAND + 1, count);
        for (size_t row = p + 1; row < end; row++) {
            const double factor = *entry(matrix, row, p) /= *entry(matrix, p, p);
            for (size_t column = p + 1; column < end; column++)
                *entry(matrix, row, column) -= factor * *entry(matrix, p, column);
        }
    }
}

/* L then U solves the system; U^T then L^T solves its transpose. */
static void write_solves(band_row *factors, size_t count, ls_spline_grid *grid) {
    for (size_t p = 0; p < count; p++) {
        double *lower = grid->solves[0][0][p].at, *upper = grid->solves[0][1][p].at;
        double *upper_transposed = grid->solves[1][0][p].at, *lower_transposed = grid->solves[1][1][p].at;
        const double inverse = 1 / *entry(factors, p, p);
        lower[0] = lower_transposed[0] = 1;
        upper[0] = upper_transposed[0] = inverse;

        for (size_t q = 1; q <= BAND && q <= p; q++) {
            lower[q] = -*entry(factors, p, p - q);
            upper_transposed[q] = -*entry(factors, p - q, p) * inverse;
        }
        for (size_t q = 1; q <= BAND && p + q < count; q++) {
            upper[q] = -*entry(factors, p, p + q) * inverse;
            lower_transposed[q] = -*entry(factors, p + q, p);
        }
    }
}

/* Sets a piece's points, and their rows of the collocation matrix. */
static void sample_piece(ls_spline_grid *grid, ls_spline_piece piece, band_row *matrix) {
    const double squeeze = piece.span * ((double)grid->intervals / (double)piece.count);
    for (size_t own = 0; own < ls_spline_coefficients(piece.count); own++) {
        const size_t p = piece.first + own;
        const double position = point_position(piece.count, own), along = position / (double)piece.count;
        grid->points[p] = length_in(piece, along);
        grid->dx_du[p] = squeeze * (1 - piece.bend + 2 * piece.bend * along);

        const ls_spline_place place =
            ls_place_at((int32_t)(piece.first + piece.count), (double)piece.first + position);
        for (size_t j = 0, column = (size_t)place.interval; j < SUPPORT; j++, column++)
            if (column + BAND >= p && column <= p + BAND) /* the spline is zero outside the band */
                *entry(matrix, p, column) = ls_stencil_slope((int)j, place.t);
    }
}

void ls_spline_grid_make(size_t intervals, double join, double *memory, ls_spline_grid *grid) {
    const size_t count = ls_spline_coefficients(intervals);
    ls_band_row *solves = (ls_band_row *)(memory + 2 * count);
    band_row *matrix = (band_row *)(solves + 4 * count);
    *grid =
        (ls_spline_grid){intervals, ls_spline_gap(intervals, join), join, memory, .dx_du = memory + count};
    for (size_t i = 0; i < 4; i++)
        grid->solves[i / 2][i % 2] = solves + i * count;
    for (size_t j = 0; j < SUPPORT; j++)
        grid->across[j] = ls_stencil_value(intervals, (int)j, 0);

    sample_piece(grid, ls_piece_of(intervals, join, false), matrix);
    if (join > 0) sample_piece(grid, ls_piece_of(intervals, join, true), matrix);
    factorise(matrix, count);
    write_solves(matrix, count, grid);
}
