#include "physics/verdict.h"

#include <math.h>
#include <stdio.h>

#include "atoms/lattice.h"
#include "base/text.h"
#include "fit/cohesion.h"
#include "labels/bonds.h"

static const double COHESION_SLACK = 0.05; /* eV an atom, for a functional that binds no noble gas */
static const double EXPLOSIVE = -0.5;      /* eV an atom: free atoms lie far below the molecule */
static const double MOST_EXCESS = 3;       /* eV an atom, of a cohesive energy over that of the tables */
static const double LARGE_STRAIN = 0.1;

/* In kT. One pair crosses such a wall about once a second, and so one of a million pairs in a microsecond. */
static const double SAFE_WALL = 30;

ls_status ls_find_bonded(const ls_frame *frame, const ls_neighbours *list, ls_pool *pool, bool **is_bonded) {
    const double longest_stretch = 1.35;
    ls_bond *bonds;
    LS_CHECK(LS_POOL_ALLOC(pool, bonds, frame->atom_count));
    LS_CHECK(LS_POOL_ALLOC(pool, *is_bonded, frame->atom_count));
    ls_find_bonds(frame, list, bonds);
    for (size_t atom = 0; atom < frame->atom_count; atom++)
        (*is_bonded)[atom] = bonds[atom].stretch < longest_stretch;
    return LS_OK;
}

/* Mercury is hardly bound without dispersion, and in small clusters so are all atoms with a full s shell. */
double ls_sure_binding(int element, ls_matter matter) {
    const char *weak = matter == LS_MOLECULE ? " Be Mg Ca Sr Ba Ra Mn Zn Cd Hg Eu Yb " : " Hg ";
    if (!ls_makes_bonds(element) || ls_is_among(ls_element_symbol(element), weak)) return 0;
    return ls_cohesive_energy(element);
}

/* A share of the bonded atoms' cohesive energies. A dimer of chromium has little more than a tenth. */
double ls_least_cohesion(const ls_frame *frame, const bool *is_bonded, ls_matter matter) {
    double sum = 0;
    for (size_t atom = 0; atom < frame->atom_count; atom++)
        if (is_bonded[atom]) sum += ls_sure_binding(frame->atomic_numbers[atom], matter);

    const double share = matter >= LS_SLAB ? 0.25 : 0.1;
    return share * sum / (double)frame->atom_count - COHESION_SLACK;
}

/* Most solids melt where kT is about a thirtieth of their cohesive energy, and this is two thirds of that.
 * Molecules react long before, and matter with hydrogen is mostly made of them. */
double ls_usual_temperature(const ls_frame *frame, ls_matter matter) {
    enum { HYDROGEN = 1 };
    const double of_molecules = 600, least = 10;
    bool is_molecular = matter == LS_MOLECULE;
    double cohesion = 0;
    for (size_t atom = 0; atom < frame->atom_count; atom++) {
        is_molecular |= frame->atomic_numbers[atom] == HYDROGEN;
        cohesion += ls_cohesive_energy(frame->atomic_numbers[atom]) / (double)frame->atom_count;
    }

    const double temperature = fmax(cohesion / 45 / LS_BOLTZMANN, least);
    return is_molecular ? fmin(temperature, of_molecules) : temperature;
}

/* Matter in bulk always has some atom that is about to leave a surface. A molecule that holds together may
 * serve well until a bond breaks, and most models of one molecule are made without free atoms. */
void ls_judge_cohesion(ls_physics *result, double least, bool is_intact) {
    if (result->cohesion > result->usual_cohesion + MOST_EXCESS)
        ls_add_flaw(
            result, LS_FLAW_OVERBOUND, LS_DOUBT,
            "The cohesive energy is %.2f eV an atom, where about %.1f is usual. Either the structure has "
            "relaxed into a hole, or the model's unit or its free atoms are wrong.",
            result->cohesion, result->usual_cohesion);
    if (result->cohesion >= least) return;

    const bool may_serve = result->matter == LS_MOLECULE && is_intact && result->cohesion > EXPLOSIVE;
    ls_add_flaw(
        result, LS_FLAW_UNBOUND, may_serve ? LS_DOUBT : LS_FAILURE,
        "The %s is unbound: its cohesive energy is %.2f eV an atom, where about %.1f is usual, so %s. "
        "Train with the free atoms' energies as shifts (docs/energy-references.md).",
        ls_matter_names[result->matter], result->cohesion, result->usual_cohesion,
        may_serve ? "no bond can break as it should" : "atoms can boil off");
}

/* A relaxation with few steps may end before its atoms are close enough to count as collapsed. A wrong unit
 * or wrong free atoms are not the cause if the frame was plausibly bound before it fell. */
void ls_judge_fall(ls_physics *result, double fall) {
    const double excess = result->cohesion - result->usual_cohesion;
    if (fall > MOST_EXCESS && excess > MOST_EXCESS && excess - fall < MOST_EXCESS)
        ls_add_flaw(
            result, LS_FLAW_COLLAPSE, LS_FAILURE,
            "The structure collapsed as it relaxed: its energy fell by %.1f eV an atom from that of the "
            "lowest training frame.",
            fall);
}

/* The lowest frame may be a strained one, so this is never more than a doubt. */
void ls_judge_cell(ls_physics *result, const ls_frame *training_frame) {
    double largest = 0;
    for (size_t axis = 0; axis < 3; axis++) {
        const double *before = training_frame->cell[axis], *after = result->relaxed.cell[axis];
        double change[3] = {after[0] - before[0], after[1] - before[1], after[2] - before[2]};
        if (training_frame->periodic[axis])
            largest = fmax(largest, sqrt(ls_dot3(change, change) / ls_dot3(before, before)));
    }
    if (largest > LARGE_STRAIN)
        ls_add_flaw(
            result, LS_FLAW_DISTORTED, LS_DOUBT,
            "A cell vector moved by %.0f%% of its length from that of the lowest training frame, so the "
            "relaxed structure may be unlike any that the model has seen.",
            100 * largest);
}

double ls_safe_wall(const ls_physics *result) {
    return SAFE_WALL * LS_BOLTZMANN * result->temperature;
}

/* Adds one sentence, about the worst pair. A failure is for the pairs with low walls, and a doubt for
 * those with a hole behind a high one. */
static void judge_walls(ls_physics *result, ls_severity severity) {
    const ls_approach *worst = NULL;
    size_t count = 0;
    for (const ls_approach *a = result->approaches; a < result->approaches + result->approach_count; a++) {
        const bool is_low = a->wall < ls_safe_wall(result);
        if (severity == LS_FAILURE ? !is_low : is_low || !a->has_hole) continue;
        count++;
        if (!worst || a->wall < worst->wall) worst = a;
    }
    if (!worst) return;

    char what[128], others[64] = "";
    if (worst->has_hole)
        snprintf(what, sizeof what, "%s has a hole at %.2f Å, behind a wall of %.2f eV", worst->pair,
                 worst->hole, worst->wall);
    else
        snprintf(what, sizeof what, "%s repels by no more than %.2f eV at any distance", worst->pair,
                 worst->wall);
    if (count > 1) snprintf(others, sizeof others, " It is the worst of %zu such pairs.", count);
    ls_add_flaw(
        result, LS_FLAW_HOLE, severity, "%s, which is %s at %.0f K.%s%s", what,
        severity == LS_FAILURE ? "too little to keep atoms apart" : "enough", result->temperature, others,
        severity == LS_FAILURE ? " Add hotter or compressed frames to the data, or ZBL to the model." : "");
}

void ls_judge_holes(ls_physics *result) {
    judge_walls(result, LS_FAILURE);
    judge_walls(result, LS_DOUBT);
}

void ls_judge_elastic(ls_physics *result) {
    if (!result->elastic.is_known || result->elastic.is_stable) return;
    ls_add_flaw(
        result, LS_FLAW_UNSTABLE, LS_DOUBT,
        "The crystal is mechanically unstable: some strain lowers its energy. That is wrong if the real "
        "one is stable at 0 K.");
}
