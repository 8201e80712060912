#include "fit/cohesion.h"

#include <math.h>

#include "atoms/elements.h"
#include "base/elementary.h"

typedef struct {
    double cohesion;          /* per atom: Kittel's, half a bond for H, and a guess for Pm, At, Fr and Pa */
    double electronegativity; /* Pauling's */
    double valence;           /* the usual one */
} element_facts;

/* The placeholder X, and the elements after curium, are bound by nothing. */
static const element_facts facts[LS_ELEMENT_COUNT] = {
    {0, 0, 0},       {2.24, 2.20, 1}, {0.00, 0.00, 0}, {1.63, 0.98, 1}, /* H He Li */
    {3.32, 1.57, 2}, {5.81, 2.04, 3}, {7.37, 2.55, 4},                  /* Be B C */
    {4.92, 3.04, 3}, {2.60, 3.44, 2}, {0.84, 3.98, 1},                  /* N O F */
    {0.02, 0.00, 0}, {1.11, 0.93, 1}, {1.51, 1.31, 2},                  /* Ne Na Mg */
    {3.39, 1.61, 3}, {4.63, 1.90, 4}, {3.43, 2.19, 3},                  /* Al Si P */
    {2.85, 2.58, 2}, {1.40, 3.16, 1}, {0.08, 0.00, 0},                  /* S Cl Ar */
    {0.93, 0.82, 1}, {1.84, 1.00, 2}, {3.90, 1.36, 3},                  /* K Ca Sc */
    {4.85, 1.54, 4}, {5.31, 1.63, 4}, {4.10, 1.66, 3},                  /* Ti V Cr */
    {2.92, 1.55, 2}, {4.28, 1.83, 3}, {4.39, 1.88, 2},                  /* Mn Fe Co */
    {4.44, 1.91, 2}, {3.49, 1.90, 1}, {1.35, 1.65, 2},                  /* Ni Cu Zn */
    {2.81, 1.81, 3}, {3.85, 2.01, 4}, {2.96, 2.18, 3},                  /* Ga Ge As */
    {2.46, 2.55, 2}, {1.22, 2.96, 1}, {0.12, 0.00, 0},                  /* Se Br Kr */
    {0.85, 0.82, 1}, {1.72, 0.95, 2}, {4.37, 1.22, 3},                  /* Rb Sr Y */
    {6.25, 1.33, 4}, {7.57, 1.60, 5}, {6.82, 2.16, 6},                  /* Zr Nb Mo */
    {6.85, 1.90, 4}, {6.74, 2.20, 4}, {5.75, 2.28, 3},                  /* Tc Ru Rh */
    {3.89, 2.20, 2}, {2.95, 1.93, 1}, {1.16, 1.69, 2},                  /* Pd Ag Cd */
    {2.52, 1.78, 3}, {3.14, 1.96, 4}, {2.75, 2.05, 3},                  /* In Sn Sb */
    {2.19, 2.10, 2}, {1.11, 2.66, 1}, {0.16, 0.00, 0},                  /* Te I Xe */
    {0.80, 0.79, 1}, {1.90, 0.89, 2}, {4.47, 1.10, 3},                  /* Cs Ba La */
    {4.32, 1.12, 3}, {3.70, 1.13, 3}, {3.40, 1.14, 3},                  /* Ce Pr Nd */
    {3.20, 1.13, 3}, {2.14, 1.17, 3}, {1.86, 1.20, 3},                  /* Pm Sm Eu */
    {4.14, 1.20, 3}, {4.05, 1.10, 3}, {3.04, 1.22, 3},                  /* Gd Tb Dy */
    {3.14, 1.23, 3}, {3.29, 1.24, 3}, {2.42, 1.25, 3},                  /* Ho Er Tm */
    {1.60, 1.10, 3}, {4.43, 1.27, 3}, {6.44, 1.30, 4},                  /* Yb Lu Hf */
    {8.10, 1.50, 5}, {8.90, 2.36, 6}, {8.03, 1.90, 4},                  /* Ta W Re */
    {8.17, 2.20, 4}, {6.94, 2.20, 3}, {5.84, 2.28, 2},                  /* Os Ir Pt */
    {3.81, 2.54, 1}, {0.67, 2.00, 2}, {1.88, 1.62, 1},                  /* Au Hg Tl */
    {2.03, 1.87, 2}, {2.18, 2.02, 3}, {1.50, 2.00, 2},                  /* Pb Bi Po */
    {0.90, 2.20, 1}, {0.20, 0.00, 0}, {0.75, 0.79, 1},                  /* At Rn Fr */
    {1.66, 0.90, 2}, {4.25, 1.10, 3}, {6.20, 1.30, 4},                  /* Ra Ac Th */
    {5.90, 1.50, 5}, {5.55, 1.38, 4}, {4.73, 1.36, 4},                  /* Pa U Np */
    {3.60, 1.28, 4}, {2.73, 1.13, 3}, {3.99, 1.28, 3},                  /* Pu Am Cm */
};

double ls_cohesive_energy(int element) {
    return facts[element].cohesion;
}

/* Of the elements that have bonds left, the least electronegative if the sign is -1, or the most if it is 1.
 * Gives 0 if there is none. */
static int find_extreme(const double *bonds_left, double sign) {
    int found = 0;
    for (int element = 1; element < LS_ELEMENT_COUNT; element++) {
        const double lead = sign * (facts[element].electronegativity - facts[found].electronegativity);
        if (bonds_left[element] > 0 && (!found || lead > 0)) found = element;
    }
    return found;
}

/* Pauling found that a bond between unlike atoms is stronger than the mean of the two like bonds by d^2
 * eV, where d is the difference of their electronegativities. That overshoots for salts, so here it levels
 * off as his ionic character does: 4 (1 - exp(-d^2 / 4)). The most unlike atoms pair up first. */
static double formation_energy(double *bonds_left) {
    double energy = 0;
    while (true) {
        const int donor = find_extreme(bonds_left, -1), acceptor = find_extreme(bonds_left, 1);
        if (donor == acceptor) return energy;

        const double bonds = fmin(bonds_left[donor], bonds_left[acceptor]);
        const double d = facts[acceptor].electronegativity - facts[donor].electronegativity;
        energy += bonds * 4 * (1 - ls_exp(-d * d / 4));
        bonds_left[donor] -= bonds;
        bonds_left[acceptor] -= bonds;
    }
}

double ls_atomization_energy(const ls_frame *frame) {
    double bonds[LS_ELEMENT_COUNT] = {0}, of_elements = 0;
    for (size_t atom = 0; atom < frame->atom_count; atom++) {
        const size_t element = frame->atomic_numbers[atom];
        of_elements += facts[element].cohesion;
        bonds[element] += facts[element].valence;
    }
    return of_elements + formation_energy(bonds);
}

/* A bond weakens by a factor of e for about every 0.6 Å that it is stretched. */
double ls_bond_reach(int first_element, int second_element) {
    const double stretch = 2.2;
    return ls_covalent_radius(first_element) + ls_covalent_radius(second_element) + stretch;
}
