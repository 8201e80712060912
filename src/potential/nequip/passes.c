/* NequIP's four passes. Only the convolution reads other atoms' rows, so a stage takes a block of atoms from
 * one convolution up to the next, and threads meet, and ghosts are exchanged, once a layer. */
#include "base/dtype.h"
#include "base/team.h"
#include "potential/architecture.h"
#include "potential/nequip/work.h"
#include "potential/runs.h"

/* Atoms in a block. Smaller blocks waste more of a matrix product, and serve only to feed threads. */
enum { LARGEST_BLOCK = 36, SMALLEST_BLOCK = 6, BLOCKS_FOR_A_THREAD = 4 };

typedef struct stage stage;
typedef void (*block_work)(const stage *at, ls_rows rows);

struct stage {
    const ls_nequip_work *work;
    const ls_graph *graph;
    ls_pass pass;
    ls_quantity outputs;
    size_t layer;
    const ls_gradients *gradients; /* NULL but in the SECOND pass, where each strand has its own */
    size_t worker;

    block_work run;
    size_t row_count, block_rows;
    bool fills_table; /* `run` adds to the gradient of the layer's radial table */
};

static void run_block(void *context, size_t index, size_t worker) {
    stage at = *(const stage *)context;
    at.worker = worker;
    at.run(&at, ls_block_of_rows(at.row_count, at.block_rows, index));
}

static void run_strand(void *context, size_t index, size_t worker) {
    stage at = *(const stage *)context;
    const ls_gradients own = index ? ls_gradient_part(&at.work->parts, index - 1) : *at.gradients;
    const ls_radial *radial = at.fills_table ? at.work->network->layers[at.layer].radial : NULL;
    const size_t strands = at.work->strand_count, end = at.row_count * (index + 1) / strands;
    at.worker = worker;
    at.gradients = &own;
    if (radial) ls_radial_open_gradient(radial, &at.work->pairs, worker);
    for (size_t first = at.row_count * index / strands; first < end; first += at.block_rows)
        at.run(&at, (ls_rows){first, ls_min_size(at.block_rows, end - first), .components = 1});
    if (radial) ls_radial_close_gradient(radial, &at.work->pairs, worker, &own);
}

static void for_blocks(stage at, size_t rows, size_t block_rows, block_work run) {
    at.run = run;
    at.row_count = rows;
    at.block_rows = block_rows;
    if (at.gradients)
        ls_team_share(at.work->strand_count, run_strand, &at);
    else
        ls_team_share(ls_divide_up(rows, block_rows), run_block, &at);
}

static void for_atoms(const stage *at, size_t atoms, block_work run) {
    const size_t helpers = at->gradients ? 0 : ls_team_idle(),
                 even = atoms / (BLOCKS_FOR_A_THREAD * (helpers + 1));
    for_blocks(*at, atoms,
               helpers && even < LARGEST_BLOCK ? ls_max_size(even + 1, SMALLEST_BLOCK) : LARGEST_BLOCK, run);
}

static ls_sweep weighted_sweep(const stage *at, ls_rows rows, const ls_packed *packed) {
    return ls_sweep_of(at->work->network->kernels, at->pass, rows, at->gradients, packed);
}

static ls_sweep sweep_of(const stage *at, ls_rows rows) {
    return weighted_sweep(at, rows, NULL);
}

/* Operations on a block */

static void embed(const stage *at, ls_rows atoms) {
    const ls_nequip_work *work = at->work;
    const ls_nequip *network = work->network;
    const ls_dtype dtype = network->kernels->dtype;
    if (at->pass == LS_VALUE) ls_clear(sweep_of(at, atoms), &work->one_hot);
    for (size_t atom = atoms.first; at->pass == LS_VALUE && atom < atoms.first + atoms.count; atom++) {
        const size_t type = (size_t)at->graph->system.types[atom];
        ls_real_set(dtype, work->one_hot.data[LS_VALUE], atom * work->one_hot.row_stride + type, 1);
        ls_real_set(dtype, work->sender_scales.data[LS_VALUE], atom, network->sender_scales[type]);
    }
    ls_apply_matrix(weighted_sweep(at, atoms, &network->embedding.packed), &network->embedding.packed,
                    network->embedding_matrix, work->one_hot, work->embedded, false);
}

static void form_slots(const stage *at, ls_rows atoms) {
    const ls_nequip_work *work = at->work;
    const int32_t *starts = at->graph->by_receiver.starts + atoms.first;
    const ls_rows edges = {(size_t)starts[0], (size_t)(starts[atoms.count] - starts[0]), .components = 1};
    ls_apply_matrix(sweep_of(at, edges), &work->network->coupling, work->network->coupling_matrix,
                    work->geometry->harmonics, work->slots, false);
}

static void read_out(const stage *at, ls_rows atoms) {
    const ls_nequip *network = at->work->network;
    ls_apply_mlp(weighted_sweep(at, atoms, &network->readout.linear.packed), &network->readout,
                 &at->work->readout, ls_nequip_input(at->work, network->layer_count), at->outputs);
}

/* node = linear_1(in), times the sender's neighbour normalisation */
static void make_nodes(const stage *at, size_t k, ls_rows atoms) {
    const ls_irrep_linear *linear = &at->work->network->layers[k].linear_1;
    const ls_quantity node = at->work->layers[k].node;
    const ls_sweep sweep = weighted_sweep(at, atoms, &linear->linear.packed);
    if (!ls_is_forward(at->pass))
        ls_apply_weights(sweep, node.row_stride, node, at->work->sender_scales, node, false);
    ls_apply_irrep_map(sweep, &linear->map, &linear->linear.packed, ls_nequip_input(at->work, k), node,
                       false);
    if (ls_is_forward(at->pass))
        ls_apply_weights(sweep, node.row_stride, node, at->work->sender_scales, node, false);
}

static void mix(const stage *at, size_t k, ls_rows atoms) {
    const ls_irrep_linear *linear = &at->work->network->layers[k].linear_2;
    const ls_nequip_layer_work *arrays = &at->work->layers[k];
    ls_apply_irrep_map(weighted_sweep(at, atoms, &linear->linear.packed), &linear->map,
                       &linear->linear.packed, arrays->message, arrays->mixed, false);
}

static void connect_self(const stage *at, size_t k, ls_rows atoms) {
    const ls_self_connection *connection = at->work->network->layers[k].self_connection;
    if (!connection) return;
    int32_t order[LARGEST_BLOCK] = {0};
    ls_sort_rows(at->graph->system.types, atoms.first, atoms.first + atoms.count, order);
    ls_rows run = {.list = order};
    for (size_t type; ls_next_run(&run, at->graph->system.types, atoms.count, &type);)
        ls_apply_irrep_map(weighted_sweep(at, run, &connection->by_type[type]), &connection->map,
                           &connection->by_type[type], ls_nequip_input(at->work, k),
                           at->work->layers[k].mixed, true);
}

static void activate(const stage *at, size_t k, ls_rows atoms) {
    const ls_layer_layout *shape = at->work->network->layers[k].layout;
    const ls_nequip_layer_work *arrays = &at->work->layers[k];
    const ls_sweep sweep = sweep_of(at, atoms);
    for (size_t irrep = 0; irrep < LS_FIRST_GATED; irrep++)
        if (arrays->scalars[irrep].width)
            ls_apply_activation(sweep, &arrays->scalars[irrep],
                                ls_slice(arrays->mixed, shape->mixed.blocks[irrep].offset, 0),
                                ls_slice(arrays->out, shape->out.blocks[irrep].offset, 0));
    if (shape->gate_width)
        ls_apply_activation(sweep, &arrays->gating,
                            ls_slice(arrays->mixed, shape->out.blocks[LS_EVEN_SCALARS].width, 0),
                            arrays->gates);
}

static void gate(const stage *at, size_t k, ls_rows atoms) {
    const ls_layer_layout *shape = at->work->network->layers[k].layout;
    const ls_nequip_layer_work *arrays = &at->work->layers[k];
    for (size_t irrep = LS_FIRST_GATED; irrep < LS_IRREPS; irrep++) {
        const size_t width = shape->out.blocks[irrep].width;
        if (!width) continue;
        atoms.components = ls_components(ls_degree(irrep));
        ls_apply_product(sweep_of(at, atoms), width,
                         ls_slice(arrays->mixed, shape->mixed.blocks[irrep].offset, width),
                         ls_slice(arrays->gates, shape->gate_columns[irrep], 0),
                         ls_slice(arrays->out, shape->out.blocks[irrep].offset, width));
    }
}

/* Stages */

static void start_forward(const stage *at, ls_rows atoms) {
    form_slots(at, atoms);
    embed(at, atoms);
    make_nodes(at, 0, atoms);
}

static void through_layer(const stage *at, ls_rows atoms) {
    const size_t k = at->layer;
    ls_nequip_convolve(at->work, k, at->pass, atoms, at->worker, at->gradients);
    mix(at, k, atoms);
    connect_self(at, k, atoms);
    activate(at, k, atoms);
    gate(at, k, atoms);
    if (k + 1 < at->work->network->layer_count)
        make_nodes(at, k + 1, atoms);
    else
        read_out(at, atoms);
}

static void back_to_messages(const stage *at, size_t k, ls_rows atoms) {
    gate(at, k, atoms);
    activate(at, k, atoms);
    mix(at, k, atoms);
}

static void start_reverse(const stage *at, ls_rows atoms) {
    read_out(at, atoms);
    back_to_messages(at, at->work->network->layer_count - 1, atoms);
}

static void back_to_nodes(const stage *at, ls_rows atoms) {
    ls_nequip_convolve(at->work, at->layer, at->pass, atoms, at->worker, at->gradients);
}

static void back_from_nodes(const stage *at, ls_rows atoms) {
    make_nodes(at, at->layer, atoms);
    connect_self(at, at->layer, atoms);
    if (at->layer > 0)
        back_to_messages(at, at->layer - 1, atoms);
    else
        embed(at, atoms);
}

static void back_through_layer(const stage *at, ls_rows atoms) {
    back_to_nodes(at, atoms);
    back_from_nodes(at, atoms);
}

/* The first layer's nodes follow from the types, so ghosts make their own, and only weights lie behind them.
 */
static void exchange(const stage *at) {
    const ls_system *system = &at->graph->system;
    const ls_quantity *node = &at->work->layers[at->layer].node;
    if (system->exchange && (at->layer > 0 || at->pass == LS_SECOND))
        system->exchange(system->exchange_context, !ls_is_forward(at->pass),
                         at->work->network->kernels->dtype, node->data[at->pass], node->row_stride);
}

static void evaluate_radial(const stage *at, ls_rows pairs) {
    const ls_nequip *network = at->work->network;
    const ls_quantity radial = at->work->layers[at->layer].radial;
    if (at->layer == 0) ls_radial_pairs_locate(&at->work->pairs, network->layers[0].radial, pairs);
    if (radial.data[LS_VALUE])
        ls_radial_evaluate(network->layers[at->layer].radial, &at->work->pairs, pairs, at->worker,
                           ls_slice(radial, pairs.first * radial.row_stride, 0));
}

static void run_forward(stage *at) {
    const ls_system *system = &at->graph->system;
    for_atoms(at, system->atom_count, start_forward);
    for (at->layer = 0; at->layer < at->work->network->layer_count; at->layer++) {
        ls_self_connection *connection = at->work->network->layers[at->layer].self_connection;
        exchange(at);
        if (at->pass == LS_VALUE) {
            if (connection) ls_self_connection_fold(connection, system->types, system->owned_count);
            for_blocks(*at, at->graph->pair_count, LS_PAIR_BLOCK, evaluate_radial);
        }
        for_atoms(at, system->owned_count, through_layer);
    }
}

static void back_through_radial(const stage *at, ls_rows pairs) {
    ls_radial_add_network_gradient(at->work->network->layers[at->layer].radial, &at->work->pairs, pairs,
                                   at->worker, at->work->layers[at->layer].halves, at->gradients);
}

static void run_reverse(stage *at) {
    const ls_system *system = &at->graph->system;
    for_atoms(at, system->owned_count, start_reverse);
    for (at->layer = at->work->network->layer_count; at->layer-- > 0;) {
        stage convolving = *at;
        convolving.fills_table = ls_radial_intervals(at->work->network->layers[at->layer].radial);
        if (system->exchange || system->atom_count > system->owned_count) {
            for_atoms(&convolving, system->atom_count, back_to_nodes);
            exchange(at);
            for_atoms(at, system->owned_count, back_from_nodes);
        } else {
            for_atoms(&convolving, system->owned_count, back_through_layer);
        }
        if (at->gradients && !convolving.fills_table)
            for_blocks(*at, at->graph->pair_count, LS_PAIR_BLOCK, back_through_radial);
    }
}

static void run(void *context, ls_quantity outputs, const ls_gradients *gradients) {
    const ls_nequip_work *work = context;
    stage at = {work, work->geometry->graph, gradients ? LS_TANGENT : LS_VALUE, .outputs = outputs};
    run_forward(&at);
    at.pass = gradients ? LS_SECOND : LS_ADJOINT;
    at.gradients = gradients;
    const size_t parts = gradients ? work->strand_count - 1 : 0;
    for (size_t index = 0; index < parts; index++) {
        const ls_gradients part = ls_gradient_part(&work->parts, index);
        ls_gradients_reset(&part);
    }
    run_reverse(&at);
    ls_gradients_add(gradients, &work->parts, parts);
}

const ls_architecture_ops ls_nequip_ops = {ls_nequip_declare, ls_nequip_create_work, ls_nequip_lay_out, run};
