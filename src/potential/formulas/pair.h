/* From the vector between two atoms to what a network reads of it, and back. It is always in float64. */
#ifndef LS_POTENTIAL_FORMULAS_PAIR_H
#define LS_POTENTIAL_FORMULAS_PAIR_H

#include "potential/formulas/basis.h"
#include "potential/formulas/stress.h"
#include "potential/irreps.h"

enum { LS_NO_EDGE = -1 };

/* The edges between two atoms that share a cutoff, and so a radial weight. */
typedef struct {
    int32_t atoms[2];
    int32_t edges[2]; /* the edge that atoms[k] receives, or LS_NO_EDGE */
    double vector[3]; /* from atoms[0] to atoms[1] */
    double length, inverse_cutoff;
} ls_graph_pair;

/* An edge, seen from one of its ends. `pair_side` is twice its pair's number, plus its side: 0 or 1. */
typedef struct {
    int32_t other, pair_side, edge;
} ls_link;

/* The harmonics of each edge, divided by those of the pair's vector. The second edge runs against the
 * vector. */
LS_TABLE double ls_edge_signs[2][25] = {
    {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1},
    {1, -1, -1, -1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1, 1, 1, 1, 1, 1, 1, 1, 1, 1},
};

/* values[harmonics], and their derivatives by the vector. The first harmonic is constant, so its place among
 * those goes to the length in cutoffs. `gradients` is scratch. */
LS_FORMULA void ls_pair_harmonics(size_t l_max, const ls_graph_pair *pair, double *values,
                                  double (*gradients)[3], double (*jacobian)[3]) {
    const double inverse = 1 / pair->length;
    const double u[3] = {pair->vector[0] * inverse, pair->vector[1] * inverse, pair->vector[2] * inverse};
    ls_harmonics(l_max, u, values, gradients);
    for (int d = 0; d < 3; d++)
        jacobian[0][d] = u[d] * pair->inverse_cutoff;

    /* A polynomial of degree l grows by l Y along u; normalising the vector takes that out. */
    for (size_t l = 1; l <= l_max; l++)
        for (size_t b = l * l; b < (l + 1) * (l + 1); b++)
            for (int d = 0; d < 3; d++)
                jacobian[b][d] = (gradients[b][d] - (double)l * values[b] * u[d]) * inverse;
}

LS_FORMULA double ls_dot3(const double *a, const double *b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* The screened nuclear repulsion of Ziegler, Biersack and Littmark. Term i of the screening function is
 * weight[i] exp(-decay[i] screening length), where `screening` is the sum of both atoms'. */
enum { LS_ZBL_TERMS = 4 };

typedef struct {
    double half_coulomb; /* each edge of a pair takes half */
    double polynomial_cutoff_p;
    double weights[LS_ZBL_TERMS], decays[LS_ZBL_TERMS];
} ls_zbl_form;

typedef struct {
    double charge, screening;
    double radius; /* the envelope ends at the sum of both atoms'; if that is 0, at the pair's cutoff */
    double factor; /* of the edges that the atom receives */
} ls_zbl_atom;

typedef struct {
    double energies[2]; /* of the pair's edges, or 0 */
    double slope;       /* of their sum, by the length */
} ls_repulsion;

LS_FORMULA double ls_zbl_exponent(const ls_zbl_form *form, const ls_zbl_atom *atoms, int term,
                                  double length) {
    return -form->decays[term] * ((atoms[0].screening + atoms[1].screening) * length);
}

/* `atoms` are the pair's two, and `exponentials` those of the exponents above. */
LS_FORMULA ls_repulsion ls_zbl_pair(const ls_zbl_form *form, const ls_zbl_atom *atoms,
                                    const ls_graph_pair *pair, const double *exponentials) {
    const double reach = atoms[0].radius + atoms[1].radius, inverse = 1 / pair->length;
    ls_repulsion repulsion = {{0, 0}, 0};
    if (reach > 0 && pair->length >= reach) return repulsion;

    ls_sloped screened = {0, 0};
    for (int i = 0; i < LS_ZBL_TERMS; i++) {
        const double rate = form->decays[i] * (atoms[0].screening + atoms[1].screening);
        const double term = form->weights[i] * exponentials[i];
        screened.value += term;
        screened.slope -= (rate + inverse) * term; /* with that of 1 / r */
    }

    const double bare = form->half_coulomb * atoms[0].charge * atoms[1].charge * inverse;
    const double inverse_cutoff = reach > 0 ? 1 / reach : pair->inverse_cutoff;
    const ls_sloped envelope = ls_envelope(1, form->polynomial_cutoff_p, pair->length * inverse_cutoff);

    double factors = 0;
    for (int side = 0; side < 2; side++) {
        if (pair->edges[side] == LS_NO_EDGE) continue;
        repulsion.energies[side] = atoms[side].factor * (bare * screened.value * envelope.value);
        factors += atoms[side].factor;
    }

    repulsion.slope =
        factors *
        (bare * (screened.slope * envelope.value + screened.value * envelope.slope * inverse_cutoff));
    return repulsion;
}

/* Adds what that slope means for dE/dvector. */
LS_FORMULA void ls_add_repulsion(const ls_graph_pair *pair, double slope, double *gradient) {
    const double along = slope / pair->length;
    for (int d = 0; d < 3; d++)
        gradient[d] += along * pair->vector[d];
}

/* An edge's power is the energy's rate of change through that edge, when only its sender moves. This is the
 * part that goes through its harmonics and its repulsion. `adjoints` [count] are the edge's. */
LS_FORMULA double ls_direct_power(size_t count, const ls_graph_pair *pair, int side, double (*jacobian)[3],
                                  const double *adjoints, ls_repulsion repulsion, const double *velocity) {
    double power = 0;
    for (size_t b = 0; b < count; b++)
        power += ls_edge_signs[side][b] * adjoints[b] * ls_dot3(jacobian[b], velocity);

    /* The two edges share the slope as they share the energy. */
    const double energy = repulsion.energies[0] + repulsion.energies[1];
    if (energy != 0)
        power += repulsion.energies[side] / energy * repulsion.slope * ls_dot3(pair->vector, velocity) /
                 pair->length;
    return side ? -power : power;
}

/* The reverse of ls_find_stress(): from a loss's derivative by the stress to that by dE/dstrain. */
LS_FORMULA void ls_find_strain(const double *by_stress, double volume, double *strain) {
    for (int k = 0; k < 9; k++)
        strain[k] = volume > 0 ? 0.5 * (by_stress[k] + by_stress[k % 3 * 3 + k / 3]) / volume : 0;
}

/* The last step of a sum over a frame's atoms, of which atom i went to partial[i % 16] in rising order. */
LS_FORMULA double ls_sum_sixteen(const double *partial) {
    double quarters[4];
    for (int i = 0; i < 4; i++)
        quarters[i] = (partial[i] + partial[i + 8]) + (partial[i + 4] + partial[i + 12]);
    return (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
}

#endif
