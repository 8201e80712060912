#include "potential/geometry/graph.h"

#include <math.h>
#include <string.h>

ls_status ls_system_of_frame(const ls_model_spec *spec, const ls_frame *frame,
                             const ls_neighbours *neighbours, int32_t **types, size_t *capacity,
                             ls_system *system) {
    LS_CHECK(ls_reserve(types, capacity, frame->atom_count, sizeof **types));
    for (size_t atom = 0; atom < frame->atom_count; atom++) {
        (*types)[atom] = spec->type_of_element[frame->atomic_numbers[atom]];
        if ((*types)[atom] == LS_NO_TYPE)
            return ls_fail(LS_ERR_INPUT, "atom %zu is %s, an element that the model lacks", atom + 1,
                           ls_element_symbol(frame->atomic_numbers[atom]));
    }

    *system = (ls_system){frame->atom_count, frame->atom_count, *types, neighbours->pairs,
                          .pair_count = neighbours->count};
    return LS_OK;
}

typedef struct {
    ls_graph *graph;
    size_t most_pairs;
} graph_sizes;

static void lay_out(void *context, ls_scratch *scratch) {
    const graph_sizes *sizes = context;
    ls_graph *graph = sizes->graph;
    LS_TAKE(scratch, graph->pairs, sizes->most_pairs);
    LS_TAKE(scratch, graph->lengths, sizes->most_pairs);
    ls_adjacency *sides[] = {&graph->by_receiver, &graph->by_sender};
    for (size_t side = 0; side < LS_COUNT(sides); side++) {
        LS_TAKE(scratch, sides[side]->starts, graph->system.atom_count + 2);
        LS_TAKE(scratch, sides[side]->links, 2 * graph->system.pair_count);
    }
}

static inline void add_pair(ls_graph *graph, const ls_pair *given, double cutoff, bool first_receives,
                            bool second_receives) {
    const double *v = given->vector;
    const bool first = first_receives && (size_t)given->first < graph->system.owned_count,
               second = second_receives && (size_t)given->second < graph->system.owned_count;
    const double length = sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]), inverse_cutoff = 1 / cutoff;
    if (length * inverse_cutoff >= 1 || !(first || second)) return;
    graph->lengths[graph->pair_count] = length * inverse_cutoff;
    graph->pairs[graph->pair_count++] = (ls_graph_pair){{given->first, given->second},
                                                        {first ? 0 : LS_NO_EDGE, second ? 0 : LS_NO_EDGE},
                                                        {v[0], v[1], v[2]},
                                                        length,
                                                        inverse_cutoff};
}

static void collect_pairs(ls_graph *graph, const ls_model_spec *spec) {
    const ls_system *system = &graph->system;
    graph->pair_count = 0;
    for (size_t p = 0; p < system->pair_count; p++) {
        const ls_pair *pair = &system->pairs[p];
        const int32_t first = system->types[pair->first], second = system->types[pair->second];
        const double there = ls_model_spec_cutoff(spec, (size_t)first, (size_t)second);
        const double back = ls_model_spec_cutoff(spec, (size_t)second, (size_t)first);
        const bool is_shared = there == back && (first == second || !graph->is_directed);
        add_pair(graph, pair, there, true, is_shared);
        if (!is_shared) add_pair(graph, pair, back, false, true);
    }
}

/* A counting sort of the edges. Counts go two places up, so that filling leaves the starts in place. */
static void sort_edges(ls_graph *graph, ls_adjacency *adjacency, bool by_sender) {
    int32_t *starts = adjacency->starts;
    memset(starts, 0, (graph->system.atom_count + 2) * sizeof *starts);
    for (size_t p = 0; p < graph->pair_count; p++)
        for (size_t side = 0; side < 2; side++)
            starts[graph->pairs[p].atoms[side ^ by_sender] + 2] += graph->pairs[p].edges[side] != LS_NO_EDGE;
    for (size_t atom = 0; atom < graph->system.atom_count; atom++) {
        graph->most_links = ls_max_size(graph->most_links, (size_t)starts[atom + 2]);
        starts[atom + 2] += starts[atom + 1];
    }

    for (size_t p = 0; p < graph->pair_count; p++) {
        ls_graph_pair *pair = &graph->pairs[p];
        for (size_t side = 0; side < 2; side++) {
            if (pair->edges[side] == LS_NO_EDGE) continue;
            const int32_t place = starts[pair->atoms[side ^ by_sender] + 1]++;
            if (!by_sender) pair->edges[side] = place;
            adjacency->links[place] =
                (ls_link){pair->atoms[side ^ !by_sender], (int32_t)(2 * p + side), pair->edges[side]};
        }
    }
}

ls_status ls_graph_build(ls_graph *graph, const ls_model_spec *spec, const ls_system *system) {
    if (system->pair_count > INT32_MAX / 4)
        return ls_fail(LS_ERR_INPUT, "%zu pairs of atoms are within the cutoff; the limit is %d",
                       system->pair_count, INT32_MAX / 4);
    graph->system = *system;
    graph_sizes sizes = {graph, system->pair_count * (spec->has_pair_cutoffs || graph->is_directed ? 2 : 1)};
    LS_CHECK(ls_scratch_fit(&graph->scratch, lay_out, &sizes));

    collect_pairs(graph, spec);
    graph->most_links = 0;
    sort_edges(graph, &graph->by_receiver, false);
    sort_edges(graph, &graph->by_sender, true);
    graph->edge_count = (size_t)graph->by_sender.starts[system->atom_count];
    return LS_OK;
}

void ls_graph_list_keys(const ls_graph *graph, ls_keying key, size_t type_count, size_t first_atom,
                        size_t atom_count, int32_t *keys) {
    const int32_t *types = graph->system.types, *starts = graph->by_receiver.starts;
    for (size_t atom = first_atom; atom < first_atom + atom_count; atom++) {
        if (key == LS_BY_TYPE) *keys++ = types[atom];
        for (int32_t edge = starts[atom]; key != LS_BY_TYPE && edge < starts[atom + 1]; edge++)
            *keys++ = (int32_t)ls_key_of(key, (size_t)types[atom],
                                         (size_t)types[graph->by_receiver.links[edge].other], type_count);
    }
}

void ls_graph_release(ls_graph *graph) {
    ls_scratch_release(&graph->scratch);
}
