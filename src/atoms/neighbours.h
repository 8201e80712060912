/* The pairs of atoms within a cutoff, in time linear in the atom count. */
#ifndef LS_ATOMS_NEIGHBOURS_H
#define LS_ATOMS_NEIGHBOURS_H

#include "atoms/frame.h"
#include "atoms/separation.h"
#include "base/status.h"

enum {
    LS_MAX_ATOMS = 50000000,  /* in a frame */
    LS_MAX_NEIGHBOURS = 4096, /* pairs listed under one atom */
};

/* vector = position[second] - position[first] + shift * cell */
typedef struct {
    int32_t first, second;
    int32_t shift[3];
    double vector[3];
} ls_pair;

/* The vector is computed from the frame's own positions and cell, so that wrapping leaves no trace in its
 * bits. */
static inline void ls_pair_set_vector(ls_pair *pair, const ls_frame *frame) {
    ls_find_separation(frame->positions + 3 * (size_t)pair->first,
                       frame->positions + 3 * (size_t)pair->second, pair->shift, (const double *)frame->cell,
                       frame->periodic, pair->vector);
}

/* Zero it before the first use. Its memory is kept from one frame to the next. */
typedef struct {
    ls_pair *pairs;
    size_t count, capacity;
    /* Settings that change only the speed. With a skin, a search reaches that much further, and serves the
     * frames that follow until they have drifted by as much. */
    size_t threads;
    double skin;
    size_t search_count;
    struct ls_neighbour_scratch *scratch;
} ls_neighbours;

/* Lists each pair closer than `cutoff` once: (i, j, S) stands for (j, i, -S) too, and an atom may pair with
 * its own images. Pairs are sorted by first, second and shift, and first <= second.
 * LS_ERR_INPUT: two atoms on one spot, periodic cell vectors that span nothing, or a frame past the limits.
 */
ls_status ls_neighbours_find(ls_neighbours *list, const ls_frame *frame, double cutoff);

void ls_neighbours_release(ls_neighbours *list);

#endif
