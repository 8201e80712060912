/* All that the executors know of a network. */
#ifndef LS_POTENTIAL_PROGRAM_ROUTINES_H
#define LS_POTENTIAL_PROGRAM_ROUTINES_H

#include "potential/program/features.h"

typedef struct ls_routines {
    ls_routine forces, training;
    ls_routine flux; /* the forces, and what the nodes' tangents add to the heat flux */
    ls_atom_features features;

    const struct ls_radial *radials; /* those that its convolutions number */
    size_t radial_count;

    /* A network may have functions of just an edge's length and two types, and a routine for forces that
     * looks them up in tables. `two_body` gives their slopes. The width is 0 if there are none. */
    size_t two_body_width;
    ls_routine two_body, tabulated;

    const void *shapes; /* the network's own, for writing other programs' files */
} ls_routines;

/* Whether the heat flux needs its own routine. Without convolutions, the edges' adjoints say it all. */
static inline bool ls_runs_flux_routine(const ls_routines *routines, bool wants_flux) {
    return wants_flux && routines->forces.convolves;
}

/* These lower a finished network of atoms, and release it. The first sets `forces`, `training`, `flux`
 * and `features`. */
ls_status ls_routines_take(ls_pool *pool, ls_net *net, ls_routines *routines);
ls_status ls_routines_take_tabulated(ls_pool *pool, ls_net *net, ls_routines *routines);

/* The same for the curve of the two-body functions. */
ls_status ls_routines_take_two_body(ls_pool *pool, ls_net *net, ls_routines *routines);

#endif
