/* Predictions as extended XYZ that ASE reads. */
#ifndef LS_DATA_XYZ_WRITE_H
#define LS_DATA_XYZ_WRITE_H

#include "base/text.h"
#include "data/dataset.h"

typedef struct {
    double energy;
    const double *atom_energies; /* [atoms] */
    const double *forces;        /* [atoms, 3] */
    const double *stress;        /* [3, 3]; not read if the cell has no volume */
    const double *forces_std;    /* [atoms]; NULL unless a committee made them, and then the next two count */
    double max_forces_std, energy_std;
} ls_xyz_results;

/* Appends a frame of a data set that was read with its text: every field and column of the input, its
 * labels as original_dataset_*, and the results as energy, energies, forces and stress, and a
 * committee's spreads under their names.
 * Threads may format frames of one data set at the same time. */
ls_status ls_xyz_format_prediction(const ls_dataset *dataset, size_t index, const ls_xyz_results *results,
                                   ls_text *out);

#endif
