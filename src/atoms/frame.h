/* One arrangement of atoms. */
#ifndef LS_ATOMS_FRAME_H
#define LS_ATOMS_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LS_MAX_COORDINATE 1e9 /* of positions and periodic cell vectors */

/* A view: the arrays belong to whoever made it. */
typedef struct {
    size_t atom_count;
    const uint8_t *atomic_numbers; /* [atoms] */
    const double *positions;       /* [atoms, 3], anywhere, also outside the cell */
    double cell[3][3];             /* rows are the cell vectors; zero if there is no cell */
    bool periodic[3];
} ls_frame;

/* |det cell|, which is 0 for a frame with no cell. */
double ls_frame_volume(const ls_frame *frame);

#endif
