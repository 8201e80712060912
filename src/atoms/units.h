/* Units by name, and their sizes in eV and Å. */
#ifndef LS_ATOMS_UNITS_H
#define LS_ATOMS_UNITS_H

typedef enum {
    LS_QUANTITY_ENERGY,
    LS_QUANTITY_FORCE,
    LS_QUANTITY_STRESS,
    LS_QUANTITY_LENGTH,
    LS_QUANTITY_COUNT
} ls_quantity;

/* What one of the unit is in eV, eV/Å, eV/Å³ or Å, or 0 if it is no unit of that quantity. The case of the
 * letters does not matter. A force is ENERGY/LENGTH, and a stress is a pressure or ENERGY/LENGTH^3. */
double ls_unit_size(ls_quantity quantity, const char *name);

/* Some names, for a message. */
const char *ls_unit_examples(ls_quantity quantity);

#endif
