/* What VASP's two outputs have in common. */
#ifndef LS_DATA_DFT_VASP_H
#define LS_DATA_DFT_VASP_H

#include "data/dft/steps.h"

/* The atoms come species by species. */
typedef struct {
    size_t count, atom_count, sizes[LS_MAX_DFT_SPECIES];
    uint8_t numbers[LS_MAX_DFT_SPECIES];
} ls_vasp_species;

#define LS_VASP_UNITS                                                                                        \
    { "eV", "eV/Angstrom", "kbar", "Angstrom" }

/* The atomic number in a POTCAR title such as "PAW_PBE Ti_sv 26Sep2005", or 0. */
uint8_t ls_vasp_element(ls_span title);

/* Whether this value of ICHARG fixes the density, as for a band structure. Such a density never converges
 * to the run's atoms. */
static inline bool ls_vasp_fixes_density(ls_span value) {
    size_t mode;
    return ls_take_count(&value, 99, &mode) && mode >= 10;
}

/* Takes the number of atoms of the next species off the front. */
ls_status ls_vasp_add_species(ls_vasp_species *species, ls_span *rest);

/* Adds the frame, which has rows for all the atoms, and a stress with VASP's sign, which is a pressure's. */
ls_status ls_vasp_add_step(ls_steps *steps, const ls_vasp_species *species);

#endif
