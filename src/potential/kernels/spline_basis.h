/* The coordinate u(x) of a table, and the quintic B-splines in it. */
#ifndef LS_POTENTIAL_KERNELS_SPLINE_BASIS_H
#define LS_POTENTIAL_KERNELS_SPLINE_BASIS_H

#include "potential/kernels/spline.h"

/* x = u (1 - BEND + BEND u), which makes the last intervals four times as long as the first. The basis falls
 * as 1 / x, so a network is roughest at short range: even intervals would take half as many again. */
#define LS_SPLINE_BEND 0.6

enum { LS_STENCIL_ROOM = 8 }; /* the support, padded to whole vectors */

/* ls_stencil, by u and unrounded. */
typedef struct {
    size_t interval;
    double value[LS_STENCIL_ROOM], slope[LS_STENCIL_ROOM];
} ls_exact_stencil;

/* At `position` intervals from 0. */
static inline ls_exact_stencil ls_stencil_at(size_t intervals, double position) {
    /* 120 times the splines that are not zero on an interval: [power of t][spline], for t in [0, 1]. */
    static const double pieces[LS_SPLINE_SUPPORT][LS_STENCIL_ROOM] = {
        {1, 26, 66, 26, 1, 0},    {-5, -50, 0, 50, 5, 0},  {10, 20, -60, 20, 10, 0},
        {-10, 20, 0, -20, 10, 0}, {5, -20, 30, -20, 5, 0}, {-1, 5, -10, 10, -5, 1},
    };
    static const double areas[LS_STENCIL_ROOM] = {1, 57, 302, 302, 57, 1}; /* 720 times their integrals */
    static const double integrated[LS_SPLINE_SUPPORT] = {6, 3, 2, 1.5, 1.2, 1}; /* 6 / (power + 1) */
    const double scale = 1 / (720 * (double)intervals);
    ls_exact_stencil stencil = {.interval = ls_min_size((uint32_t)position, intervals - 1)};
    const double t = position - (double)stencil.interval;
    for (size_t j = 0; j < LS_STENCIL_ROOM; j++) {
        double slope = 0, area = 0;
        for (size_t power = LS_SPLINE_SUPPORT; power-- > 0;) {
            slope = slope * t + pieces[power][j];
            area = (area + pieces[power][j] * integrated[power]) * t;
        }
        stencil.slope[j] = slope * (1.0 / 120);
        stencil.value[j] = (area - areas[j]) * scale;
    }
    return stencil;
}

#endif
