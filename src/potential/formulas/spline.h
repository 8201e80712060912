/* Tables of functions R(x) on [0, 1] with R(1) = 0, in a coordinate u(x). dR/du is a quintic B-spline on
 * equal intervals, and R is its integral: forces stay the exact derivative of the energy, and nothing is lost
 * to cancellation. A table is [ls_spline_rows(), width]: the B-spline's coefficients, then R at each
 * interval's right end. Its gradient is that of the coefficients alone.
 *
 * If R'' jumps at some `join`, the table has two pieces that share no coefficient. Between them lie a few
 * intervals that stand for no length, and across which R does not change. A join of 0 is none. */
#ifndef LS_POTENTIAL_FORMULAS_SPLINE_H
#define LS_POTENTIAL_FORMULAS_SPLINE_H

#include <stdbool.h>

#include "base/formula.h"

/* x = u (1 - BEND + BEND u), which makes the last intervals four times as long as the first. The basis falls
 * as 1 / x, so a network is roughest at short range: even intervals would take half as many again. */
#define LS_SPLINE_BEND 0.6

enum {
    LS_SPLINE_SUPPORT = 6, /* coefficients that one interval depends on */
    LS_SPLINE_BAND = 4,    /* of the collocation matrix, on each side of the diagonal */
};

LS_FORMULA size_t ls_spline_coefficients(size_t intervals) {
    return intervals + LS_SPLINE_SUPPORT - 1;
}

LS_FORMULA size_t ls_spline_rows(size_t intervals) {
    return ls_spline_coefficients(intervals) + intervals;
}

/* The first of the intervals between two pieces. The second piece gets a quarter of all. */
LS_FORMULA size_t ls_spline_gap(size_t intervals, double join) {
    return join > 0 ? intervals - intervals / 4 - (LS_SPLINE_SUPPORT - 1) : intervals;
}

LS_FORMULA bool ls_is_in_gap(size_t gap, size_t interval) {
    return interval >= gap && interval < gap + LS_SPLINE_SUPPORT - 1;
}

/* Row p of a triangular solve:  y[p] = at[0] y[p] + the sum over q of at[q] y[the row solved q earlier] */
typedef struct {
    double at[LS_SPLINE_BAND + 1];
} ls_band_row;

/* At one x, with d the coefficients from `interval` on:  R' = slope . d,  R = right end + value . d */
typedef struct {
    uint32_t interval;
    float value[LS_SPLINE_SUPPORT], slope[LS_SPLINE_SUPPORT];
} ls_stencil;

/* A place in a table: `t` of the way through an interval. R' is `inverse` times the slope by u. */
typedef struct {
    int32_t interval;
    double t, inverse;
} ls_spline_place;

/* 120 times the splines that are not zero on an interval: [power of t][spline], for t in [0, 1]. */
LS_TABLE double ls_spline_pieces[LS_SPLINE_SUPPORT][LS_SPLINE_SUPPORT] = {
    {1, 26, 66, 26, 1, 0},    {-5, -50, 0, 50, 5, 0},  {10, 20, -60, 20, 10, 0},
    {-10, 20, 0, -20, 10, 0}, {5, -20, 30, -20, 5, 0}, {-1, 5, -10, 10, -5, 1},
};
LS_TABLE double ls_spline_areas[LS_SPLINE_SUPPORT] = {1, 57, 302, 302, 57, 1}; /* 720 times their integrals */
LS_TABLE double ls_spline_integrated[LS_SPLINE_SUPPORT] = {6, 3, 2, 1.5, 1.2, 1}; /* 6 / (power + 1) */

/* Applied to the coefficients, this is proportional to the jump in the fifth derivative at a knot. */
LS_TABLE float ls_sixth_difference[LS_SPLINE_SUPPORT + 1] = {1, -6, 15, -20, 15, -6, 1};

/* At `position` intervals from 0, in a piece that stops before the interval `end`. */
LS_FORMULA ls_spline_place ls_place_at(int32_t end, double position) {
    const int32_t interval = (int32_t)position < end ? (int32_t)position : end - 1;
    const ls_spline_place place = {interval, position - (double)interval, 1};
    return place;
}

/* Entry j of a stencil's two parts, unrounded. The slope is by u. */
LS_FORMULA double ls_stencil_value(size_t intervals, int j, double t) {
    double area = 0;
    for (int power = LS_SPLINE_SUPPORT - 1; power >= 0; power--)
        area = (area + ls_spline_pieces[power][j] * ls_spline_integrated[power]) * t;
    return (area - ls_spline_areas[j]) * (1 / (720 * (double)intervals));
}

LS_FORMULA double ls_stencil_slope(int j, double t) {
    double slope = 0;
    for (int power = LS_SPLINE_SUPPORT - 1; power >= 0; power--)
        slope = slope * t + ls_spline_pieces[power][j];
    return slope * (1.0 / 120);
}

/* A piece's intervals, and the lengths that they cover. Only the first piece is bent. */
typedef struct {
    size_t first, count;
    double start, span, bend;
} ls_spline_piece;

LS_FORMULA ls_spline_piece ls_piece_of(size_t intervals, double join, bool is_second) {
    const size_t gap = ls_spline_gap(intervals, join);
    const ls_spline_piece first = {0, gap, 0, join > 0 ? join : 1, LS_SPLINE_BEND},
                          second = {gap + LS_SPLINE_SUPPORT - 1, intervals / 4, join, 1 - join, 0};
    return is_second ? second : first;
}

LS_FORMULA bool ls_is_past_join(double join, double x) {
    return join > 0 && x > join;
}

LS_FORMULA ls_spline_place ls_place_in(size_t intervals, ls_spline_piece piece, double x) {
    const double bend = piece.bend, part = (x - piece.start) / piece.span;
    const double dx_du = sqrt((1 - bend) * (1 - bend) + 4 * bend * part);
    const double along = bend > 0 ? (dx_du - (1 - bend)) * (1 / (2 * LS_SPLINE_BEND)) : part;

    ls_spline_place place =
        ls_place_at((int32_t)(piece.first + piece.count), (double)piece.first + along * (double)piece.count);
    place.inverse = (double)piece.count / ((double)intervals * piece.span * dx_du);
    return place;
}

LS_FORMULA void ls_locate(size_t intervals, double join, double x, ls_stencil *stencil) {
    const ls_spline_place place =
        ls_place_in(intervals, ls_piece_of(intervals, join, ls_is_past_join(join, x)), x);
    stencil->interval = (uint32_t)place.interval;
    for (int j = 0; j < LS_SPLINE_SUPPORT; j++) {
        stencil->value[j] = (float)ls_stencil_value(intervals, j, place.t);
        stencil->slope[j] = (float)(ls_stencil_slope(j, place.t) * place.inverse);
    }
}

#endif
