/* Weight gradients. Threads share them out by matrix, and each takes all atoms in order, so the way in which
 * the passes cut the atoms is no part of the arithmetic. */
#include "base/team.h"
#include "potential/nequip/work.h"
#include "potential/runs.h"

enum { SORTED_ATOMS = 256 }; /* that are grouped by type at a time; it fixes the order of a sum */

typedef enum { LINEAR_2, SELF_CONNECTION, LINEAR_1, MAP_KINDS } map_kind;

typedef struct {
    map_kind kind;
    size_t irrep;
} matrix_name;

/* The radial network's parts, and the matrices, with the two kinds spread evenly among the pieces. */
typedef struct {
    const ls_nequip_work *work;
    size_t layer;
    const ls_gradients *gradients;
    size_t radial_parts, matrix_count;
    matrix_name matrices[MAP_KINDS * LS_IRREPS];
} layer_pieces;

static ls_sweep sweep_of(const ls_nequip_work *work, ls_rows rows, const ls_gradients *gradients,
                         const ls_packed *packed) {
    return ls_sweep_of(work->network->kernels, LS_SECOND, rows, gradients, packed);
}

static ls_rows all_atoms(const ls_nequip_work *work) {
    return (ls_rows){.count = work->geometry->graph->system.owned_count, .components = 1};
}

static void add_self_connection(const layer_pieces *at, size_t irrep) {
    const ls_nequip_work *work = at->work;
    const ls_self_connection *connection = work->network->layers[at->layer].self_connection;
    const ls_system *system = &work->geometry->graph->system;
    int32_t order[SORTED_ATOMS] = {0};
    for (size_t first = 0; first < system->owned_count; first += SORTED_ATOMS) {
        const size_t count = ls_min_size(SORTED_ATOMS, system->owned_count - first);
        ls_sort_rows(system->types, first, first + count, order);
        ls_rows run = {.list = order};
        for (size_t type; ls_next_run(&run, system->types, count, &type);)
            ls_add_irrep_gradient(sweep_of(work, run, at->gradients, &connection->by_type[type]),
                                  &connection->map, irrep, ls_nequip_input(work, at->layer),
                                  work->layers[at->layer].mixed);
    }
}

static void add_matrix(const layer_pieces *at, matrix_name name) {
    if (name.kind == SELF_CONNECTION) {
        add_self_connection(at, name.irrep);
        return;
    }
    const ls_nequip_work *work = at->work;
    const ls_nequip_layer *layer = &work->network->layers[at->layer];
    const ls_nequip_layer_work *arrays = &work->layers[at->layer];
    const bool first = name.kind == LINEAR_1;
    const ls_irrep_linear *linear = first ? &layer->linear_1 : &layer->linear_2;
    ls_add_irrep_gradient(
        sweep_of(work, all_atoms(work), at->gradients, &linear->linear.packed), &linear->map, name.irrep,
        first ? ls_nequip_input(work, at->layer) : arrays->message, first ? arrays->node : arrays->mixed);
}

static void add_piece(void *context, size_t index, size_t worker) {
    const layer_pieces *at = context;
    const size_t count = at->radial_parts + at->matrix_count;
    const size_t parts_before = ls_divide_up(index * at->radial_parts, count);
    if (ls_divide_up((index + 1) * at->radial_parts, count) == parts_before)
        add_matrix(at, at->matrices[index - parts_before]);
    else
        ls_radial_add_gradient(at->work->network->layers[at->layer].radial, &at->work->pairs, parts_before,
                               at->radial_parts, worker, at->work->layers[at->layer].halves, at->gradients);
}

/* No edge has written these. */
static void clear_absent_halves(const ls_nequip_work *work, const ls_quantity *halves) {
    const ls_graph *graph = work->geometry->graph;
    for (size_t half = 0; graph->edge_count < 2 * graph->pair_count && half < 2 * graph->pair_count; half++) {
        if (graph->pairs[half / 2].edges[half % 2] != LS_NO_EDGE) continue;
        ls_sweep sweep = sweep_of(work, (ls_rows){.first = half, .count = 1}, NULL, NULL);
        ls_clear(sweep, halves);
        sweep.pass = LS_ADJOINT;
        ls_clear(sweep, halves);
    }
}

void ls_nequip_add_layer_gradients(const ls_nequip_work *work, size_t index, const ls_gradients *gradients) {
    const ls_nequip_layer *layer = &work->network->layers[index];
    const ls_self_connection *connection = layer->self_connection;
    const ls_system *system = &work->geometry->graph->system;
    const ls_irrep_map *maps[MAP_KINDS] = {&layer->linear_2.map, connection ? &connection->map : NULL,
                                           &layer->linear_1.map};
    layer_pieces pieces = {work, index, gradients,
                           .radial_parts =
                               ls_min_size(ls_radial_gradient_parts(layer->radial), ls_team_idle() + 1)};
    for (map_kind kind = 0; kind < MAP_KINDS; kind++)
        for (size_t irrep = 0; maps[kind] && irrep < LS_IRREPS; irrep++)
            if (maps[kind]->matrices[irrep].inputs)
                pieces.matrices[pieces.matrix_count++] = (matrix_name){kind, irrep};

    /* Pieces share these, so none of them may be the first to ask. */
    ls_radial_open_gradient(layer->radial, gradients);
    ls_gradient_of(gradients, layer->linear_1.linear.packed.derived);
    ls_gradient_of(gradients, layer->linear_2.linear.packed.derived);
    for (size_t atom = 0; connection && atom < system->owned_count; atom++)
        ls_gradient_of(gradients, connection->by_type[system->types[atom]].derived);

    clear_absent_halves(work, &work->layers[index].halves);
    ls_team_share(pieces.radial_parts + pieces.matrix_count, add_piece, &pieces);
}

void ls_nequip_add_end_gradients(const ls_nequip_work *work, ls_quantity outputs,
                                 const ls_gradients *gradients) {
    const ls_nequip *network = work->network;
    ls_add_matrix_gradient(sweep_of(work, all_atoms(work), gradients, &network->embedding.packed),
                           network->embedding_matrix, work->one_hot, work->embedded);
    ls_add_mlp_gradient(sweep_of(work, all_atoms(work), gradients, &network->readout.linear.packed),
                        &network->readout, &work->readout, ls_nequip_input(work, network->layer_count),
                        outputs);
}
