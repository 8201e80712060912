/* The chemical elements. */
#ifndef LS_ATOMS_ELEMENTS_H
#define LS_ATOMS_ELEMENTS_H

#include <stddef.h>

enum { LS_ELEMENT_COUNT = 119 }; /* atomic numbers 1 to 118, and 0 for the placeholder X */

const char *ls_element_symbol(int atomic_number);

/* The standard atomic weight in g/mol, or the mass of a long-lived isotope if there is none. 0 for X. */
double ls_element_mass(int atomic_number);

/* In Å. It is 0 for X and for all after curium. */
double ls_covalent_radius(int atomic_number);

/* The atomic number of the `length` bytes at `symbol`, or -1. */
int ls_element_number(const char *symbol, size_t length);

#endif
