/* A frame's pairs in the radial networks of one family: from their tables, or else from the networks. */
#ifndef LS_POTENTIAL_RADIAL_PAIRS_H
#define LS_POTENTIAL_RADIAL_PAIRS_H

#include "potential/graph.h"
#include "potential/radial/radial.h"

typedef struct {
    const ls_graph *graph;
    bool wanted[LS_TABLE_LEVELS];
    ls_stencil *stencils[LS_TABLE_LEVELS]; /* [pairs] */
    size_t spare_bytes;
    ls_worker_rooms spare; /* for a tape, or a table's right ends */
} ls_radial_pairs;

/* For each frame: zero it but for the graph, note each network, and lay it out. */
void ls_radial_pairs_note(ls_radial_pairs *pairs, const ls_radial *radial);
void ls_radial_pairs_lay_out(ls_radial_pairs *pairs, const ls_layout *layout);

/* Comes first, for each of the graph's blocks of pairs. */
void ls_radial_pairs_locate(const ls_radial_pairs *pairs, const ls_radial *radial, ls_rows block);

/* Sets R, and R' unless `out` lacks a TANGENT, with a row for each of `rows`. Those are part of one block of
 * pairs, or for a network with a table, any list. */
void ls_radial_evaluate(const ls_radial *radial, const ls_radial_pairs *pairs, ls_rows rows, size_t worker,
                        ls_quantity out);

/* The gradient comes from the loss's derivatives by R, in the SECOND of `slopes`, and by R', in its ADJOINT.
 * With a table, a worker opens it, adds any lists of pairs, and closes it. */
void ls_radial_open_gradient(const ls_radial *radial, const ls_radial_pairs *pairs, size_t worker);
void ls_radial_add_gradient(const ls_radial *radial, const ls_radial_pairs *pairs, ls_rows rows,
                            size_t worker, const ls_quantity *slopes, const ls_gradients *gradients);
void ls_radial_close_gradient(const ls_radial *radial, const ls_radial_pairs *pairs, size_t worker,
                              const ls_gradients *gradients);

/* Without one, a pair costs too much to be taken twice. `slopes` has a row for each link's `half`, and this
 * takes one block of pairs. */
void ls_radial_add_network_gradient(const ls_radial *radial, const ls_radial_pairs *pairs, ls_rows block,
                                    size_t worker, ls_quantity slopes, const ls_gradients *gradients);

#endif
