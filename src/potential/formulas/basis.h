/* Functions of a length x in cutoffs, with their slopes. */
#ifndef LS_POTENTIAL_FORMULAS_BASIS_H
#define LS_POTENTIAL_FORMULAS_BASIS_H

#include "base/elementary.h"
#include "potential/program/shapes.h"

typedef struct {
    double value, slope;
} ls_sloped;

/* `factor` times the polynomial of power p that falls from 1 to 0 on [0, 1]. It ends with no slope and no
 * curvature. */
LS_FORMULA ls_sloped ls_envelope(double factor, double p, double x) {
    const double power = ls_pow(x, p - 1), rest = 1 - x;
    const ls_sloped envelope = {factor * (1 - power * x * (1 + p * rest * (1 + (p + 1) / 2 * rest))),
                                factor * (-p * (p + 1) * (p + 2) / 2 * power * rest * rest)};
    return envelope;
}

/* `factor` times XPLOR's envelope, which is 1 up to `start`. Its curvature jumps there, and at 1. */
LS_FORMULA ls_sloped ls_xplor_envelope(double factor, double start, double x) {
    const double rest = 1 - x * x, past = x * x - start * start, whole = 1 - start * start;
    const double scaled = factor / (whole * whole * whole) * rest;
    const ls_sloped flat = {factor, 0},
                    falling = {scaled * rest * (rest + 3 * past), -12 * scaled * x * past};
    return x < start ? flat : falling;
}

LS_FORMULA ls_sloped ls_basis_envelope(const ls_basis *basis, double x) {
    const ls_sloped none = {basis->factor, 0};
    if (basis->xplor_start > 0) return ls_xplor_envelope(basis->factor, basis->xplor_start, x);
    return basis->polynomial_cutoff_p > 0 ? ls_envelope(basis->factor, basis->polynomial_cutoff_p, x) : none;
}

/* What the Bessel functions are of, in cutoffs: x itself, or Agnesi's
 *     1 / (1 + a u^p / (1 + u^(p - q))),    where u is the length over the mean of the atoms' radii. */
LS_FORMULA ls_sloped ls_basis_argument(const ls_basis *basis, double x, double sum_of_radii) {
    const ls_sloped plain = {x, 1};
    if (basis->agnesi.a == 0) return plain;

    const double p = basis->agnesi.p, rest = p - basis->agnesi.q, r_max = basis->agnesi.r_max;
    const double u = 2 * r_max * x / sum_of_radii, bend = ls_pow(u, rest);
    const double rise = basis->agnesi.a * ls_pow(u, p) / (1 + bend), s = 1 / (1 + rise);
    const double rise_slope = x > 0 ? rise * (p - rest * bend / (1 + bend)) / x : 0;
    const ls_sloped transformed = {s / r_max, -s * s * rise_slope / r_max};
    return transformed;
}

/* The Bessel functions  f[n](x) = envelope(x) sin(pi root[n] t) / (pi t)  of that argument t(x), taken one
 * after the other. */
typedef struct {
    ls_sloped envelope, t;
    double inverse, root_unit;
    double turn_sine, turn_cosine; /* of pi t */
    double root, sine, cosine;     /* of the last function */
} ls_bessel_walk;

LS_FORMULA ls_bessel_walk ls_bessel_start(const ls_basis *basis, double x, double sum_of_radii) {
    const ls_sloped t = ls_basis_argument(basis, x, sum_of_radii);
    ls_bessel_walk walk = {
        ls_basis_envelope(basis, x), t, t.value > 0 ? 1 / t.value : 0, basis->root_unit, 0, 0, 0, 0, 1};
    ls_sincospi(t.value, &walk.turn_sine, &walk.turn_cosine);
    return walk;
}

LS_FORMULA ls_sloped ls_bessel_next(ls_bessel_walk *walk, double entry) {
    const double root = entry * walk->root_unit;
    if (root == walk->root + 1) { /* untrained roots: one more turn by pi t */
        const double turned = walk->sine * walk->turn_cosine + walk->cosine * walk->turn_sine;
        walk->cosine = walk->cosine * walk->turn_cosine - walk->sine * walk->turn_sine;
        walk->sine = turned;
    } else {
        ls_sincospi(root * walk->t.value, &walk->sine, &walk->cosine);
    }
    walk->root = root;

    const double wave = walk->t.value > 0 ? walk->sine * walk->inverse * (1 / LS_PI) : root;
    const double wave_slope = (root * walk->cosine - wave) * walk->inverse * walk->t.slope;
    const ls_sloped f = {wave * walk->envelope.value,
                         wave_slope * walk->envelope.value + wave * walk->envelope.slope};
    return f;
}

/* A loss's derivative by an entry of the roots' tensor, from those by the function's value and its slope. */
LS_FORMULA double ls_bessel_by_root(const ls_bessel_walk *at, double entry, double by_value,
                                    double by_slope) {
    const double root = entry * at->root_unit;
    const ls_sloped envelope = at->envelope;
    double sine, cosine;
    ls_sincospi(root * at->t.value, &sine, &cosine);
    return at->root_unit *
           (cosine * envelope.value * by_value +
            (cosine * envelope.slope - LS_PI * root * sine * envelope.value * at->t.slope) * by_slope);
}

/* envelope(x) x^power, for a whole power. */
LS_FORMULA ls_sloped ls_enveloped_power(const ls_basis *basis, double x) {
    const ls_sloped envelope = ls_basis_envelope(basis, x);
    if (basis->power == 0) return envelope;

    const double lower = ls_pow(x, basis->power - 1);
    const ls_sloped f = {envelope.value * lower * x,
                         (envelope.slope * x + envelope.value * basis->power) * lower};
    return f;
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
