/* What is known of bonds before any label is read: how long they are, and about how stiff. */
#ifndef LS_LABELS_BONDS_H
#define LS_LABELS_BONDS_H

#include "atoms/neighbours.h"

/* In Å. A bond is about as long as the radii of its two atoms together. */
double ls_bond_radius(int atomic_number);

double ls_largest_radius(const ls_frame *frame);

/* The noble gases and the placeholder X make no bonds, so the radii say nothing of their distances. */
bool ls_makes_bonds(int atomic_number);

/* The force constant of a bonded atom times the square of its bond's length, in eV. It is within a factor of
 * about four for molecules, metals, salts and covalent solids. */
double ls_usual_stiffness(int atomic_number);

typedef struct {
    double length;  /* in Å */
    double stretch; /* that length over the sum of the radii */
} ls_bond;

ls_bond ls_bond_of(const ls_frame *frame, const ls_pair *pair);

/* Fills bonds[atoms] with each atom's least stretched pair. An atom with none gets infinities. */
void ls_find_bonds(const ls_frame *frame, const ls_neighbours *list, ls_bond *bonds);

#endif
