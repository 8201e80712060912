/* The directed edges that a model passes messages along. */
#ifndef LS_POTENTIAL_GEOMETRY_GRAPH_H
#define LS_POTENTIAL_GEOMETRY_GRAPH_H

#include "potential/formulas/pair.h"
#include "potential/program/call.h"
#include "potential/scratch.h"
#include "potential/system.h"

/* Threads take pairs this many at a time. */
enum { LS_PAIR_BLOCK = 64 };

/* Atom i has links[starts[i]] to links[starts[i + 1] - 1]. */
typedef struct {
    int32_t *starts;
    ls_link *links;
} ls_adjacency;

/* A zeroed one is empty. */
typedef struct {
    bool is_directed; /* set by the owner: atoms of two types then make a pair for each direction */

    ls_system system;
    size_t pair_count, edge_count;
    ls_graph_pair *pairs;
    double *lengths;                     /* [pairs], in cutoffs */
    ls_adjacency by_receiver, by_sender; /* edges are numbered in the first's order */
    size_t most_links;                   /* of one atom, in either */
    ls_scratch scratch;
} ls_graph;

/* A whole frame, with its neighbours. Its atoms' types go to an array that grows. An element that the spec
 * lacks is LS_ERR_INPUT. */
ls_status ls_system_of_frame(const ls_model_spec *spec, const ls_frame *frame,
                             const ls_neighbours *neighbours, int32_t **types, size_t *capacity,
                             ls_system *system);

ls_status ls_graph_build(ls_graph *graph, const ls_model_spec *spec, const ls_system *system);
void ls_graph_release(ls_graph *graph);

static inline size_t ls_pair_block_count(const ls_graph *graph) {
    return ls_divide_up(graph->pair_count, LS_PAIR_BLOCK);
}

/* In cutoffs. */
static inline double ls_edge_length(const ls_graph *graph, size_t edge) {
    return graph->lengths[graph->by_receiver.links[edge].pair_side / 2];
}

/* The type of the receiver or the sender of a pair's first edge. */
static inline size_t ls_pair_type(const ls_graph *graph, const ls_graph_pair *pair, ls_keying end) {
    return (size_t)graph->system.types[pair->atoms[(pair->edges[0] == LS_NO_EDGE) != (end == LS_BY_SENDER)]];
}

/* The keys of some atoms, or of the edges that they receive. */
void ls_graph_list_keys(const ls_graph *graph, ls_keying key, size_t type_count, size_t first_atom,
                        size_t atom_count, int32_t *keys);

#endif
