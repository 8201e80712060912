/* The directed edges that a model passes messages along. */
#ifndef LS_POTENTIAL_GRAPH_H
#define LS_POTENTIAL_GRAPH_H

#include "potential/kernels/views.h"
#include "potential/scratch.h"
#include "potential/spec.h"
#include "potential/system.h"

/* Threads take pairs this many at a time. */
enum { LS_PAIR_BLOCK = 64, LS_NO_EDGE = -1 };

/* An edge, seen from one of its ends. `half` is twice its pair, plus its place among the pair's edges. */
typedef struct {
    int32_t other, half, edge;
} ls_link;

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
    size_t most_links;                   /* of one atom, in either */
    ls_scratch scratch;
} ls_graph;

ls_status ls_graph_build(ls_graph *graph, const ls_model_spec *spec, const ls_system *system);
void ls_graph_release(ls_graph *graph);

static inline size_t ls_pair_block_count(const ls_graph *graph) {
    return ls_divide_up(graph->pair_count, LS_PAIR_BLOCK);
}

static inline ls_rows ls_pair_block(const ls_graph *graph, size_t block) {
    return ls_block_of_rows(graph->pair_count, LS_PAIR_BLOCK, block);
}

#endif
