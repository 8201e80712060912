/* The potential part of the heat flux,  J = the sum over i and j of (r_i - r_j) dU_i/dr_j . v_j.
 *
 * Atom j reaches U_i along chains of edges, whose vectors add up to r_i - r_j. So J is a sum over edges of
 * (r_receiver - r_sender) times the edge's power. That is the energy's rate of change through that edge
 * alone, when its sender moves and the sender's nodes follow all atoms. No atom needs a position, so a
 * periodic cell needs no images. */
#ifndef LS_POTENTIAL_GEOMETRY_FLUX_H
#define LS_POTENTIAL_GEOMETRY_FLUX_H

#include "potential/geometry/geometry.h"

typedef struct {
    const ls_geometry *geometry;
    const ls_repulsion *repulsions;
    double *pair_powers;  /* [pairs]: that of the edge along the pair's vector, less that of the other */
    double (*by_atom)[3]; /* [atoms]: the flux of the pairs that start there */
} ls_flux;

/* For a system with velocities. It also takes the geometry's tangents and powers. */
void ls_flux_lay_out(ls_flux *self, ls_geometry *geometry, ls_scratch *scratch);

/* Once the pairs are measured: sets their tangents along the velocities, and zeroes the edges' powers. */
void ls_flux_begin(ls_flux *self);

/* Once the network has run. `repulsions` is NULL without ZBL. */
void ls_flux_finish(ls_flux *self, const ls_repulsion *repulsions, double flux[3]);

#endif
