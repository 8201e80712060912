/* Tables of functions R(x) on [0, 1] with R(1) = 0, in a coordinate u(x). dR/du is a quintic B-spline on
 * equal intervals, and R is its integral: forces stay the exact derivative of the energy, and nothing is lost
 * to cancellation. A table is [ls_spline_rows(), width]: the B-spline's coefficients, then R at each
 * interval's right end. Its gradient is that of the coefficients alone. */
#ifndef LS_POTENTIAL_FORMULAS_SPLINE_H
#define LS_POTENTIAL_FORMULAS_SPLINE_H

#include "base/formula.h"

/* x = u (1 - BEND + BEND u), which makes the last intervals four times as long as the first. The basis falls
 * as 1 / x, so a network is roughest at short range: even intervals would take half as many again. */
#define LS_SPLINE_BEND 0.6

enum {
    LS_SPLINE_SUPPORT = 6, /* coefficients that one interval depends on */
    LS_SPLINE_BAND = 4,    /* of the collocation matrix, on each side of the diagonal */
    LS_STENCIL_ROOM = 8,   /* the support, padded to whole vectors */
};

LS_FORMULA size_t ls_spline_coefficients(size_t intervals) {
    return intervals + LS_SPLINE_SUPPORT - 1;
}

LS_FORMULA size_t ls_spline_rows(size_t intervals) {
    return ls_spline_coefficients(intervals) + intervals;
}

/* Row p of a triangular solve: y[p] = at[0] y[p] + the sum over q of at[q] y[the row solved q rows earlier].
 */
typedef struct {
    double at[LS_SPLINE_BAND + 1];
} ls_band_row;

/* At one x, with d the coefficients from `interval` on:  R' = slope . d,  R = right end + value . d */
typedef struct {
    uint32_t interval;
    float value[LS_SPLINE_SUPPORT], slope[LS_SPLINE_SUPPORT];
} ls_stencil;

/* The same by u, and unrounded. */
typedef struct {
    size_t interval;
    double value[LS_STENCIL_ROOM], slope[LS_STENCIL_ROOM];
} ls_exact_stencil;

/* 120 times the splines that are not zero on an interval: [power of t][spline], for t in [0, 1]. */
LS_TABLE double ls_spline_pieces[LS_SPLINE_SUPPORT][LS_STENCIL_ROOM] = {
    {1, 26, 66, 26, 1, 0},    {-5, -50, 0, 50, 5, 0},  {10, 20, -60, 20, 10, 0},
    {-10, 20, 0, -20, 10, 0}, {5, -20, 30, -20, 5, 0}, {-1, 5, -10, 10, -5, 1},
};
LS_TABLE double ls_spline_areas[LS_STENCIL_ROOM] = {1, 57, 302, 302, 57, 1}; /* 720 times their integrals */
LS_TABLE double ls_spline_integrated[LS_SPLINE_SUPPORT] = {6, 3, 2, 1.5, 1.2, 1}; /* 6 / (power + 1) */

/* Of the coefficients, it goes as the jump in the fifth derivative at a knot. */
LS_TABLE float ls_sixth_difference[LS_SPLINE_SUPPORT + 1] = {1, -6, 15, -20, 15, -6, 1};

/* At `position` intervals from 0. */
LS_FORMULA ls_exact_stencil ls_stencil_at(size_t intervals, double position) {
    const double scale = 1 / (720 * (double)intervals);
    ls_exact_stencil stencil;
    stencil.interval = (uint32_t)position < intervals ? (uint32_t)position : intervals - 1;
    const double t = position - (double)stencil.interval;

    for (int j = 0; j < LS_STENCIL_ROOM; j++) {
        double slope = 0, area = 0;
        for (int power = LS_SPLINE_SUPPORT - 1; power >= 0; power--) {
            slope = slope * t + ls_spline_pieces[power][j];
            area = (area + ls_spline_pieces[power][j] * ls_spline_integrated[power]) * t;
        }
        stencil.slope[j] = slope * (1.0 / 120);
        stencil.value[j] = (area - ls_spline_areas[j]) * scale;
    }
    return stencil;
}

LS_FORMULA void ls_locate(size_t intervals, double x, ls_stencil *stencil) {
    const double bend = LS_SPLINE_BEND;
    const double stretch = sqrt((1 - bend) * (1 - bend) + 4 * bend * x), inverse = 1 / stretch;
    const double u = (stretch - (1 - bend)) * (1 / (2 * bend));
    const ls_exact_stencil exact = ls_stencil_at(intervals, u * (double)intervals);

    stencil->interval = (uint32_t)exact.interval;
    for (int j = 0; j < LS_SPLINE_SUPPORT; j++) {
        stencil->value[j] = (float)exact.value[j];
        stencil->slope[j] = (float)(exact.slope[j] * inverse);
    }
}

#endif
