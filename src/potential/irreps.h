/* Irreducible representations of O(3): spherical harmonics and their couplings, by e3nn's conventions.
 * The generator defines what is declared here. */
#ifndef LS_POTENTIAL_IRREPS_H
#define LS_POTENTIAL_IRREPS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/formula.h"

enum {
    LS_MAX_L = 4,
    LS_DEGREES = LS_MAX_L + 1,
    LS_MAX_COMPONENTS = 2 * LS_MAX_L + 1,
    LS_MAX_HARMONICS = LS_DEGREES * LS_DEGREES,
};

static inline size_t ls_components(size_t l) {
    return 2 * l + 1;
}

static inline size_t ls_harmonic_count(size_t l_max) {
    return (l_max + 1) * (l_max + 1);
}

static inline bool ls_degrees_couple(size_t l1, size_t l2, size_t l3) {
    return l3 <= l1 + l2 && l1 <= l2 + l3 && l2 <= l1 + l3;
}

/* An irrep is numbered 2l if even and 2l + 1 if odd. */
enum { LS_EVEN_SCALARS, LS_ODD_SCALARS, LS_FIRST_GATED, LS_IRREPS = 2 * LS_DEGREES };

static inline size_t ls_degree(size_t irrep) {
    return irrep / 2;
}

static inline size_t ls_harmonic_irrep(size_t l) {
    return 2 * l + l % 2;
}

/* Whether the harmonic of degree l2 takes one irrep to the other. */
static inline bool ls_is_path(size_t in, size_t l2, size_t out) {
    return ls_degrees_couple(ls_degree(in), l2, ls_degree(out)) && (in + l2 + out) % 2 == 0;
}

static inline bool ls_irreps_connect(size_t in, size_t l_max, size_t out) {
    for (size_t l2 = 0; l2 <= l_max; l2++)
        if (ls_is_path(in, l2, out)) return true;
    return false;
}

/* The harmonics up to l_max as homogeneous polynomials of u, and their gradients. Degree l starts at index
 * l^2, and has squared norm 2l + 1 for a unit vector. */
void ls_harmonics(size_t l_max, const double u[3], double *values, double (*gradients)[3]);

/* A path takes x of degree l1 and an edge's harmonics Y of degree l2 to degree l3:
 *     out[k] = sum over a of A[k, a] x[a],    A[k, a] = sqrt(2 l3 + 1) sum over b of w3j[a, b, k] Y[b].
 * A is formed once an edge, for all channels and layers. Its distinct entries that are not zero are its
 * slots. */
typedef struct {
    size_t slot_count, entry_count;
    const double *coefficients;                                             /* [slots, 2 l2 + 1] */
    const struct ls_coupling_entry { unsigned char k, a, slot; } * entries; /* of A, row by row */
} ls_coupling;

extern const ls_coupling ls_couplings[LS_DEGREES][LS_DEGREES][LS_DEGREES];

#endif
