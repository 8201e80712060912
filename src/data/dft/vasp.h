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

/* Of a title such as "PAW_PBE Ti_sv 26Sep2005", or 0. */
uint8_t ls_vasp_element(ls_span title);

/* Takes the number of atoms of the next species off the front. */
ls_status ls_vasp_add_species(ls_vasp_species *species, ls_span *rest);

/* Adds the frame, which has rows for all the atoms, and a stress with VASP's sign, which is a pressure's. */
ls_status ls_vasp_add_step(ls_steps *steps, const ls_vasp_species *species);

#endif
