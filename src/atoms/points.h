/* A frame's atoms, wrapped into the cell, together with those of their periodic images that are within
 * reach of it. The search for neighbours then needs to know nothing of periodicity. */
#ifndef LS_ATOMS_POINTS_H
#define LS_ATOMS_POINTS_H

#include "atoms/lattice.h"

typedef struct {
    double position[3];
    int32_t atom, shift[3]; /* position = the atom's + shift * cell, but for rounding */
} ls_point;

/* A zeroed one is empty. Its memory is kept from one frame to the next. */
typedef struct {
    ls_point *items; /* sorted by atom, and then by shift */
    uint32_t *homes; /* [atoms]: each one's point inside the cell */
    size_t count, capacity, home_capacity;
    ls_lattice lattice;
    double cutoff, reach; /* reach: the cutoff, and room for the rounding of wrapped positions */
    double margins[3];    /* the reach, in cells along each axis of the lattice */
} ls_points;

/* LS_ERR_INPUT: periodic cell vectors that span nothing, or a frame past the limits. */
ls_status ls_points_place(ls_points *points, const ls_frame *frame, double cutoff);

/* Fails where ls_points_place() would, but sets only the lattice, the reach and the margins. It is quick
 * for all but extreme frames. */
ls_status ls_points_check(ls_points *points, const ls_frame *frame, double cutoff);

void ls_points_release(ls_points *points);

#endif
