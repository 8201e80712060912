/* Functions of a length x in cutoffs, with their slopes. */
#ifndef LS_POTENTIAL_FORMULAS_BASIS_H
#define LS_POTENTIAL_FORMULAS_BASIS_H

#include "base/elementary.h"

typedef struct {
    double value, slope;
} ls_sloped;

/* `factor` times the polynomial of power p that falls from 1 to 0 on [0, 1], and ends with no slope or
 * curvature.
 */
LS_FORMULA ls_sloped ls_envelope(double factor, double p, double x) {
    const double power = ls_pow(x, p - 1), rest = 1 - x;
    const ls_sloped envelope = {factor * (1 - power * x * (1 + p * rest * (1 + (p + 1) / 2 * rest))),
                                factor * (-p * (p + 1) * (p + 2) / 2 * power * rest * rest)};
    return envelope;
}

/* The Bessel functions  f[n](x) = envelope(x) sin(pi root[n] x) / (pi x),  taken one after the other. */
typedef struct {
    ls_sloped envelope;
    double x, inverse;
    double turn_sine, turn_cosine; /* of pi x */
    double root, sine, cosine;     /* of the last function */
} ls_bessel_walk;

LS_FORMULA ls_bessel_walk ls_bessel_start(double factor, double p, double x) {
    ls_bessel_walk walk = {ls_envelope(factor, p, x), x, x > 0 ? 1 / x : 0, 0, 0, 0, 0, 1};
    ls_sincospi(x, &walk.turn_sine, &walk.turn_cosine);
    return walk;
}

LS_FORMULA ls_sloped ls_bessel_next(ls_bessel_walk *walk, double root) {
    if (root == walk->root + 1) { /* untrained roots: one more turn by pi x */
        const double turned = walk->sine * walk->turn_cosine + walk->cosine * walk->turn_sine;
        walk->cosine = walk->cosine * walk->turn_cosine - walk->sine * walk->turn_sine;
        walk->sine = turned;
    } else {
        ls_sincospi(root * walk->x, &walk->sine, &walk->cosine);
    }
    walk->root = root;

    const double wave = walk->x > 0 ? walk->sine * walk->inverse * (1 / LS_PI) : root;
    const double wave_slope = (root * walk->cosine - wave) * walk->inverse;
    const ls_sloped f = {wave * walk->envelope.value,
                         wave_slope * walk->envelope.value + wave * walk->envelope.slope};
    return f;
}

/* A loss's derivative by a root, from those by the function's value and by its slope. */
LS_FORMULA double ls_bessel_by_root(ls_sloped envelope, double x, double root, double by_value,
                                    double by_slope) {
    double sine, cosine;
    ls_sincospi(root * x, &sine, &cosine);
    return cosine * envelope.value * by_value +
           (cosine * envelope.slope - LS_PI * root * sine * envelope.value) * by_slope;
}

/* Bump n is sin^4(pi t), while t = (count x + span - n) / (span + 1) is between 0 and 1. */
LS_FORMULA ls_sloped ls_bump(double count, double span, double n, double x) {
    const double rate = count / (span + 1), t = rate * x + (span - n) / (span + 1);
    double sine = 0, cosine = 0;
    if (t > 0 && t < 1) ls_sincospi(t, &sine, &cosine);

    const double cube = sine * sine * sine;
    const ls_sloped bump = {cube * sine, 4 * LS_PI * rate * cube * cosine};
    return bump;
}

#endif
