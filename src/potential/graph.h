/* The directed edges that a model passes messages along. */
#ifndef LS_POTENTIAL_GRAPH_H
#define LS_POTENTIAL_GRAPH_H

#include "potential/kernels/paths.h"
#include "potential/scratch.h"
#include "potential/system.h"

/* Stages work on blocks of this many atoms, and weight gradients add the blocks in order. So the size is part
 * of the arithmetic, and must not depend on the launch. */
enum { LS_BLOCK_ATOMS = 32, LS_NO_EDGE = -1 };

/* The edges between two atoms that share a cutoff, and so a radial weight. */
typedef struct {
    int32_t atoms[2];
    int32_t edges[2]; /* the edge that atoms[k] receives, or LS_NO_EDGE */
    double vector[3]; /* from atoms[0] to atoms[1] */
    double length, inverse_cutoff;
} ls_graph_pair;

/* Atom i has links[starts[i]] to links[starts[i + 1] - 1]. */
typedef struct {
    int32_t *starts;
    ls_link *links;
} ls_adjacency;

/* A zeroed one is empty. */
typedef struct {
    ls_system system;
    size_t pair_count, edge_count;
    ls_graph_pair *pairs;
    double *lengths;                     /* [pairs], in cutoffs */
    ls_adjacency by_receiver, by_sender; /* edges are numbered in the first's order */
    size_t most_sent;                    /* edges from one atom */
    int32_t *by_type;                    /* the owned atoms, each block sorted by type */
    ls_scratch scratch;
} ls_graph;

ls_status ls_graph_build(ls_graph *graph, const ls_model_spec *spec, const ls_system *system);
void ls_graph_release(ls_graph *graph);

#endif
