#include "potential/geometry/graph.h"

#include <math.h>
#include <string.h>

#include "base/team.h"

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

/* The edges are ordered by a counting sort, of which each thread takes a part. A part has counts for all
 * the atoms, so there should not be many. */
enum { MOST_PARTS = 16, LEAST_PART_PAIRS = 2048 };

enum { RECEIVED, SENT, DIRECTIONS };

typedef struct {
    _Alignas(LS_ALIGNMENT) size_t first, end; /* its pairs in the graph */
    size_t most_links;
} graph_part;

typedef struct {
    ls_graph *graph;
    const ls_model_spec *spec;
    size_t spread; /* the most pairs of the graph that one of the system's makes */
    size_t part_count;

    /* [parts, atoms]: at first how many edges a part has at each atom; later where its next one goes among
     * that atom's. */
    int32_t (*counts)[DIRECTIONS];
    graph_part parts[MOST_PARTS];
} building;

static void lay_out(void *context, ls_scratch *scratch) {
    building *job = context;
    ls_graph *graph = job->graph;
    LS_TAKE(scratch, graph->pairs, job->spread * graph->system.pair_count);
    LS_TAKE(scratch, graph->lengths, job->spread * graph->system.pair_count);

    ls_adjacency *sides[] = {&graph->by_receiver, &graph->by_sender};
    for (size_t side = 0; side < LS_COUNT(sides); side++) {
        LS_TAKE(scratch, sides[side]->starts, graph->system.atom_count + 2);
        LS_TAKE(scratch, sides[side]->links, 2 * graph->system.pair_count);
    }

    LS_TAKE(scratch, job->counts, job->part_count * graph->system.atom_count);
}

static size_t part_start(const building *job, size_t count, size_t part) {
    return count * part / job->part_count;
}

/* Writes the graph's pair `p`, and returns 1. It returns 0 if the atoms are too far apart, or no owned one
 * receives. */
static inline size_t add_pair(const ls_graph *graph, size_t p, const ls_pair *given, double cutoff,
                              bool first_receives, bool second_receives) {
    const double *v = given->vector;
    const bool first = first_receives && (size_t)given->first < graph->system.owned_count,
               second = second_receives && (size_t)given->second < graph->system.owned_count;
    const double length = sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]), inverse_cutoff = 1 / cutoff;
    if (length * inverse_cutoff >= 1 || !(first || second)) return 0;

    graph->lengths[p] = length * inverse_cutoff;
    graph->pairs[p] = (ls_graph_pair){{given->first, given->second},
                                      {first ? 0 : LS_NO_EDGE, second ? 0 : LS_NO_EDGE},
                                      {v[0], v[1], v[2]},
                                      length,
                                      inverse_cutoff};
    return 1;
}

static void collect_pairs(void *context, size_t index, size_t seat) {
    (void)seat;
    building *job = context;
    const ls_graph *graph = job->graph;
    const ls_system *system = &graph->system;
    int32_t(*counts)[DIRECTIONS] = job->counts + index * system->atom_count;
    memset(counts, 0, system->atom_count * sizeof *counts);

    size_t next = job->parts[index].first, counted = next;
    const size_t end = part_start(job, system->pair_count, index + 1);
    for (size_t p = part_start(job, system->pair_count, index); p < end; p++) {
        const ls_pair *pair = &system->pairs[p];
        const int32_t first = system->types[pair->first], second = system->types[pair->second];
        const double there = ls_model_spec_cutoff(job->spec, (size_t)first, (size_t)second);
        const double back = ls_model_spec_cutoff(job->spec, (size_t)second, (size_t)first);
        const bool is_shared = there == back && (first == second || !graph->is_directed);
        next += add_pair(graph, next, pair, there, true, is_shared);
        if (!is_shared) next += add_pair(graph, next, pair, back, false, true);

        for (; counted < next; counted++)
            for (size_t side = 0; side < 2; side++) {
                const ls_graph_pair *made = &graph->pairs[counted];
                counts[made->atoms[side]][RECEIVED] += made->edges[side] != LS_NO_EDGE;
                counts[made->atoms[!side]][SENT] += made->edges[side] != LS_NO_EDGE;
            }
    }
    job->parts[index].end = next;
}

/* Each part first writes where it would start if no pair were left out. If that leaves gaps, the parts
 * write again, end to end. */
static void find_pairs(building *job) {
    for (size_t k = 0; k < job->part_count; k++)
        job->parts[k].first = job->spread * part_start(job, job->graph->system.pair_count, k);
    ls_team_share(job->part_count, collect_pairs, job);

    bool has_gaps = false;
    size_t count = 0;
    for (graph_part *part = job->parts; part < job->parts + job->part_count; part++) {
        const size_t own = part->end - part->first;
        has_gaps |= part->first != count;
        part->first = count;
        count += own;
    }
    job->graph->pair_count = count;
    if (has_gaps) ls_team_share(job->part_count, collect_pairs, job);
}

/* Adds up the parts' counts for a share of the atoms. An atom's total goes to starts[atom + 1]. */
static void add_counts(void *context, size_t index, size_t seat) {
    (void)seat;
    building *job = context;
    const size_t atoms = job->graph->system.atom_count, end = part_start(job, atoms, index + 1);
    int32_t *const starts[DIRECTIONS] = {job->graph->by_receiver.starts, job->graph->by_sender.starts};
    size_t most = 0;

    for (size_t atom = part_start(job, atoms, index); atom < end; atom++)
        for (size_t direction = 0; direction < DIRECTIONS; direction++) {
            int32_t total = 0;
            for (size_t part = 0; part < job->part_count; part++) {
                int32_t *count = &job->counts[part * atoms + atom][direction];
                const int32_t own = *count;
                if (own) *count = total; /* the others' lines need not leave their caches */
                total += own;
            }
            starts[direction][atom + 1] = total;
            most = ls_max_size(most, (size_t)total);
        }
    job->parts[index].most_links = most;
}

static void find_starts(building *job) {
    ls_graph *graph = job->graph;
    ls_team_share(job->part_count, add_counts, job);
    graph->most_links = 0;
    for (size_t k = 0; k < job->part_count; k++)
        graph->most_links = ls_max_size(graph->most_links, job->parts[k].most_links);

    int32_t *received = graph->by_receiver.starts, *sent = graph->by_sender.starts;
    received[0] = sent[0] = 0;
    for (size_t atom = 0; atom < graph->system.atom_count; atom++) {
        received[atom + 1] += received[atom];
        sent[atom + 1] += sent[atom];
    }
    graph->edge_count = (size_t)sent[graph->system.atom_count];
}

static void link_pairs(void *context, size_t index, size_t seat) {
    (void)seat;
    const building *job = context;
    const ls_adjacency received = job->graph->by_receiver, sent = job->graph->by_sender;
    int32_t(*places)[DIRECTIONS] = job->counts + index * job->graph->system.atom_count;

    for (size_t p = job->parts[index].first; p < job->parts[index].end; p++) {
        ls_graph_pair *pair = &job->graph->pairs[p];
        for (size_t side = 0; side < 2; side++) {
            if (pair->edges[side] == LS_NO_EDGE) continue;
            const int32_t receiver = pair->atoms[side], sender = pair->atoms[!side];
            const int32_t pair_side = (int32_t)(2 * p + side);
            const int32_t edge = pair->edges[side] = received.starts[receiver] + places[receiver][RECEIVED]++;

            received.links[edge] = (ls_link){sender, pair_side, edge};
            sent.links[sent.starts[sender] + places[sender][SENT]++] = (ls_link){receiver, pair_side, edge};
        }
    }
}

ls_status ls_graph_build(ls_graph *graph, const ls_model_spec *spec, const ls_system *system) {
    if (system->pair_count > INT32_MAX / 4)
        return ls_fail(LS_ERR_INPUT, "%zu pairs of atoms are within the cutoff; the limit is %d",
                       system->pair_count, INT32_MAX / 4);

    graph->system = *system;
    const size_t most_parts = ls_max_size(ls_min_size(system->pair_count / LEAST_PART_PAIRS, MOST_PARTS), 1);
    building job = {graph, spec, .spread = spec->has_pair_cutoffs || graph->is_directed ? 2 : 1,
                    .part_count = ls_min_size(ls_team_idle() + 1, most_parts)};
    LS_CHECK(ls_scratch_fit(&graph->scratch, lay_out, &job));

    find_pairs(&job);
    find_starts(&job);
    ls_team_share(job.part_count, link_pairs, &job);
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
