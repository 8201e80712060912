/* Allegro is strictly local, so each block of atoms, with the edges that they receive, is a problem of its
 * own. A block's arrays number its atoms and edges from 0. */
#ifndef LS_POTENTIAL_ALLEGRO_BLOCK_H
#define LS_POTENTIAL_ALLEGRO_BLOCK_H

#include "potential/geometry.h"

typedef struct {
    const ls_kernels *kernels;
    const ls_geometry *geometry;
    size_t first_atom, atom_count, first_edge, edge_count;
    ls_pass pass;
    const ls_gradients *gradients; /* NULL but in the SECOND pass */
} ls_block_pass;

/* `packed` is NULL for operations without weights. */
static inline ls_sweep ls_block_sweep(const ls_block_pass *block, size_t rows, const ls_packed *packed) {
    return ls_sweep_of(block->kernels, block->pass, (ls_rows){.count = rows, .components = 1},
                       block->gradients, packed);
}

/* The edges of one of the block's atoms. */
static inline ls_sweep ls_atom_sweep(const ls_block_pass *block, size_t atom) {
    const int32_t *starts = block->geometry->graph->by_receiver.starts + block->first_atom + atom;
    ls_sweep sweep = ls_block_sweep(block, (size_t)(starts[1] - starts[0]), NULL);
    sweep.rows.first = (size_t)starts[0] - block->first_edge;
    return sweep;
}

static inline size_t ls_block_type(const ls_block_pass *block, size_t atom) {
    return (size_t)block->geometry->graph->system.types[block->first_atom + atom];
}

static inline size_t ls_block_neighbour_type(const ls_block_pass *block, size_t edge) {
    const ls_graph *graph = block->geometry->graph;
    return (size_t)graph->system.types[graph->by_receiver.links[block->first_edge + edge].other];
}

/* In cutoffs. */
static inline double ls_block_length(const ls_block_pass *block, size_t edge) {
    const ls_graph *graph = block->geometry->graph;
    return graph->lengths[graph->by_receiver.links[block->first_edge + edge].half / 2];
}

/* What the geometry has for the block's edge: dE/dx, and then dE/dY for the harmonics past the first. */
static inline double *ls_block_edge_adjoints(const ls_block_pass *block, size_t edge) {
    return block->geometry->edge_adjoints +
           (block->first_edge + edge) * ls_harmonic_count(block->geometry->l_max);
}

#endif
