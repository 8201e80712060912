/* What a model makes of one frame. */
#ifndef LS_POTENTIAL_PREDICTION_H
#define LS_POTENTIAL_PREDICTION_H

/* The arrays belong to whatever made the prediction, and last until its next frame. */
typedef struct {
    double energy;
    const double *atom_energies; /* [atoms] */
    const double *forces;        /* [atoms, 3] */
    double virial[3][3];         /* -dE/dstrain */
    double stress[3][3];         /* -virial / volume, or NaN if the cell has no volume */
    double heat_flux[3];         /* its potential part, if the system has velocities: see geometry/flux.h */

    /* The above are a committee's means, and these the errors that it expects. */
    const double *forces_std; /* [atoms]: the length of a force's error; 0 for a ghost. Or NULL */
    double max_forces_std, energy_std;
} ls_prediction;

/* What a committee's spreads are multiplied by. A factor of 0 has not been measured, and counts as 1. */
typedef struct {
    double energy, forces;
} ls_calibration;

#endif
