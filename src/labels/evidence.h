/* What a file's labels say of each other, and what its atoms say of its units. Nothing is judged here. */
#ifndef LS_LABELS_EVIDENCE_H
#define LS_LABELS_EVIDENCE_H

#include "labels/stress_slope.h"

/* Whatever could not be measured is NaN. The rest takes lengths to be in the unit that was found. */
typedef struct {
    const char *length_unit; /* NULL for Å, or where the distances do not tell */
    double bonded_share;     /* of the atoms: those whose nearest neighbour is at a bond's length */
    double relaxed_share;    /* the same, less those whose bond is squeezed */
    bool is_stretched;       /* most atoms have no neighbour as close as a usual bond */
    double volume;           /* of a usual frame with a stress */

    double force_size, stress_size; /* the RMS component in a usual frame */
    double unexplained;             /* the share of the forces' squares that the fit to them misses */
    /* The fit's stiffness over that of such atoms in eV and Å. It is negative if forces drive atoms away. */
    double stiffness;
    double atom_energy; /* the energies over those of the same atoms with all their electrons, in Hartree */

    ls_estimate energy_slope; /* of the labels on what the forces predict */
    ls_stress_fit stress;
    ls_estimate energy_on_stress; /* the slope of the energies on what the stress predicts */
} ls_evidence;

/* It fails only for lack of memory. */
ls_status ls_gather_evidence(const ls_subset *frames, ls_scope scope, ls_evidence *evidence);

#endif
