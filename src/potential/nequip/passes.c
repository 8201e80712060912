/* A layer is a list of stages, with the exchange of ghosts between them. A stage works on one block of atoms
 * at a time. layout.h names a layer's quantities. */
#include <string.h>

#include "base/dtype.h"
#include "potential/architecture.h"
#include "potential/nequip/network.h"
#include "potential/runs.h"

/* e3nn scales each activation to a unit second moment, which it estimates from a fixed sample. */
#define SILU_GAIN 1.6791767923989418
#define TANH_GAIN 1.5937334472592695

typedef struct {
    ls_quantity node, radial, message, mixed, gates, out;
    ls_activation scalars[LS_FIRST_GATED], gating;
} layer_work;

typedef struct {
    const ls_nequip *network;
    const ls_geometry *geometry;
    ls_quantity one_hot, embedded, slots;
    void *lanes;
    ls_radial_work radial;
    layer_work *layers;
    ls_mlp_tape readout;
} nequip_work;

static ls_status create_work(ls_pool *pool, const void *weights, ls_geometry *geometry, void **out) {
    const ls_nequip *network = weights;
    nequip_work *work;
    LS_CHECK(LS_POOL_ALLOC(pool, work, 1));
    *out = work;
    work->network = network;
    work->geometry = geometry;
    geometry->sender_scales = network->sender_scales;
    LS_CHECK(LS_POOL_ALLOC(pool, work->layers, network->layer_count));
    for (size_t k = 0; k < network->layer_count; k++) {
        const ls_layer_layout *shape = network->layers[k].layout;
        const ls_block *blocks = shape->out.blocks;
        layer_work *layer = &work->layers[k];
        layer->scalars[LS_EVEN_SCALARS] =
            (ls_activation){LS_SILU, SILU_GAIN, .width = blocks[LS_EVEN_SCALARS].width};
        layer->scalars[LS_ODD_SCALARS] =
            (ls_activation){LS_TANH, TANH_GAIN, .width = blocks[LS_ODD_SCALARS].width};
        layer->gating = (ls_activation){LS_SILU, SILU_GAIN, .width = shape->gate_width};
        layer->radial.row_stride = ls_spans_width(&shape->radial_used);
    }
    return LS_OK;
}

static void lay_out_layer(layer_work *layer, const ls_layer_layout *shape, const ls_layout *layout,
                          const ls_system *system) {
    const size_t owned = system->owned_count;
    ls_quantity_lay_out(&layer->node, layout, system->atom_count, shape->in.width);
    ls_quantity_lay_out(&layer->message, layout, owned, shape->message.width);
    ls_quantity_lay_out(&layer->mixed, layout, owned, shape->mixed.width);
    ls_quantity_lay_out(&layer->gates, layout, owned, shape->gate_width);
    ls_quantity_lay_out(&layer->out, layout, owned, shape->out.width);
    for (size_t irrep = 0; irrep < LS_FIRST_GATED; irrep++)
        ls_activation_lay_out(&layer->scalars[irrep], layout, owned);
    ls_activation_lay_out(&layer->gating, layout, owned);
}

/* Each layer keeps its R and R'. The loss's derivatives by them are used at once, so all layers share those.
 */
static void lay_out_radial(nequip_work *work, const ls_layout *layout) {
    const ls_graph *graph = work->geometry->graph;
    ls_radial_lay_out(&work->radial, layout, &work->network->radial, graph->lengths, graph->pair_count);
    size_t widest = 0;
    for (size_t k = 0; k < work->network->layer_count; k++)
        widest = ls_max_size(widest, work->layers[k].radial.row_stride);
    for (ls_pass pass = 0; pass < LS_PASSES; pass++) {
        if (ls_is_forward(pass) == layout->for_gradient) continue;
        void *shared = layout->for_gradient ? ls_take_reals(layout, graph->pair_count * widest) : NULL;
        for (size_t k = 0; k < work->network->layer_count; k++) {
            ls_quantity *radial = &work->layers[k].radial;
            radial->data[pass] =
                layout->for_gradient ? shared : ls_take_reals(layout, graph->pair_count * radial->row_stride);
        }
    }
}

static size_t lane_count(const ls_geometry *geometry) {
    return geometry->graph->most_sent * ls_harmonic_count(geometry->l_max) * LS_LANES;
}

static void lay_out(void *context, const ls_layout *layout) {
    nequip_work *work = context;
    const ls_nequip *network = work->network;
    const ls_graph *graph = work->geometry->graph;
    const size_t owned = graph->system.owned_count;
    if (!layout->for_gradient) work->lanes = ls_take_reals(layout, lane_count(work->geometry));
    ls_fixed_lay_out(&work->one_hot, layout, owned, network->type_count);
    ls_learned_lay_out(&work->embedded, layout, owned, network->layers[0].layout->in.width);
    work->slots.row_stride = ls_padded(network->coupling_matrix.outputs);
    work->slots.data[layout->for_gradient ? LS_TANGENT : LS_VALUE] =
        ls_take_reals(layout, graph->edge_count * work->slots.row_stride);
    lay_out_radial(work, layout);
    for (size_t k = 0; k < network->layer_count; k++)
        lay_out_layer(&work->layers[k], network->layers[k].layout, layout, &graph->system);
    ls_mlp_lay_out(&work->readout, layout, network->readout.hidden, owned);
}

/* What a stage works with. */
typedef struct {
    nequip_work *work;
    const ls_graph *graph;
    ls_pass pass;
    ls_gradients *gradients;
    ls_quantity outputs;

    const ls_nequip_layer *layer;
    const layer_work *arrays;
    ls_quantity in;
    ls_convolution convolution;
} stage;

static void for_blocks(const stage *at, size_t atoms, void (*run)(const stage *, ls_rows)) {
    for (size_t first = 0; first < atoms; first += LS_BLOCK_ATOMS)
        run(at,
            (ls_rows){.first = first, .count = ls_min_size(LS_BLOCK_ATOMS, atoms - first), .components = 1});
}

static ls_sweep sweep_of(const stage *at, ls_rows rows, const ls_packed *packed) {
    return ls_sweep_of(at->work->network->kernels, at->pass, rows, at->gradients, packed);
}

static void embed(const stage *at, ls_rows atoms) {
    const ls_nequip *network = at->work->network;
    const ls_quantity *one_hot = &at->work->one_hot;
    if (at->pass == LS_VALUE) {
        ls_clear(sweep_of(at, atoms, NULL), one_hot);
        for (size_t atom = atoms.first; atom < atoms.first + atoms.count; atom++)
            ls_real_set(network->kernels->dtype, one_hot->data[LS_VALUE],
                        atom * one_hot->row_stride + (size_t)at->graph->system.types[atom], 1);
    }
    const ls_packed *packed = &network->embedding.packed;
    ls_apply_matrix(sweep_of(at, atoms, packed), packed, network->embedding_matrix, *one_hot,
                    at->work->embedded, false);
}

static void read_out(const stage *at, ls_rows atoms) {
    const ls_nequip *network = at->work->network;
    ls_apply_mlp(sweep_of(at, atoms, &network->readout.linear.packed), &network->readout, &at->work->readout,
                 &at->work->layers[network->layer_count - 1].out, &at->outputs, false);
}

static void apply_linear(const stage *at, ls_rows atoms, const ls_irrep_linear *linear, ls_quantity in,
                         ls_quantity out) {
    const ls_packed *packed = &linear->linear.packed;
    ls_apply_irrep_map(sweep_of(at, atoms, packed), &linear->map, packed, in, out, false);
}

static void connect_self(const stage *at, ls_rows atoms) {
    const ls_self_connection *connection = at->layer->self_connection;
    ls_rows run = {.first = atoms.first, .list = at->graph->by_type};
    for (size_t type;
         connection && ls_next_run(&run, at->graph->system.types, atoms.first + atoms.count, &type);) {
        const ls_packed *packed = &connection->by_type[type];
        ls_apply_irrep_map(sweep_of(at, run, packed), &connection->map, packed, at->in, at->arrays->mixed,
                           true);
    }
}

static void activate(const stage *at, ls_rows atoms) {
    const ls_layer_layout *shape = at->layer->layout;
    const layer_work *arrays = at->arrays;
    const ls_sweep sweep = sweep_of(at, atoms, NULL);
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

static void gate(const stage *at, ls_rows atoms) {
    const ls_layer_layout *shape = at->layer->layout;
    for (size_t irrep = LS_FIRST_GATED; irrep < LS_IRREPS; irrep++) {
        const size_t width = shape->out.blocks[irrep].width;
        if (!width) continue;
        atoms.components = ls_components(ls_degree(irrep));
        ls_apply_product(sweep_of(at, atoms, NULL), width,
                         ls_slice(at->arrays->mixed, shape->mixed.blocks[irrep].offset, width),
                         ls_slice(at->arrays->gates, shape->gate_columns[irrep], 0),
                         ls_slice(at->arrays->out, shape->out.blocks[irrep].offset, width), false);
    }
}

static void convolve(const stage *at, ls_rows atoms) {
    const ls_adjacency *edges = ls_is_forward(at->pass) ? &at->graph->by_receiver : &at->graph->by_sender;
    const size_t harmonics = at->convolution.harmonic_count;
    if (!ls_is_forward(at->pass)) ls_clear(sweep_of(at, atoms, NULL), &at->arrays->node);
    for (size_t atom = atoms.first; atom < atoms.first + atoms.count; atom++) {
        const ls_link *links = edges->links + edges->starts[atom];
        const size_t count = (size_t)(edges->starts[atom + 1] - edges->starts[atom]);
        for (size_t p = 0; p < at->layer->layout->path_count; p++)
            at->layer->paths[p].kernels[at->pass](&at->convolution, &at->layer->paths[p], atom, links, count);
        for (size_t n = 0; at->pass == LS_ADJOINT && n < count; n++)
            at->work->network->kernels->pointwise->drain_lanes(at->work->lanes, n * harmonics, harmonics,
                                                               at->work->geometry->edge_adjoints +
                                                                   (size_t)links[n].edge * harmonics);
    }
}

static void before_exchange(const stage *at, ls_rows atoms) {
    apply_linear(at, atoms, &at->layer->linear_1, at->in, at->arrays->node);
}

static void after_exchange(const stage *at, ls_rows atoms) {
    convolve(at, atoms);
    apply_linear(at, atoms, &at->layer->linear_2, at->arrays->message, at->arrays->mixed);
    connect_self(at, atoms);
    activate(at, atoms);
    gate(at, atoms);
}

static void back_to_messages(const stage *at, ls_rows atoms) {
    gate(at, atoms);
    activate(at, atoms);
    apply_linear(at, atoms, &at->layer->linear_2, at->arrays->message, at->arrays->mixed);
}

static void back_to_input(const stage *at, ls_rows atoms) {
    apply_linear(at, atoms, &at->layer->linear_1, at->in, at->arrays->node);
    connect_self(at, atoms);
}

static void exchange(const stage *at) {
    const ls_system *system = &at->graph->system;
    if (system->exchange)
        system->exchange(system->exchange_context, !ls_is_forward(at->pass),
                         at->work->network->kernels->dtype, at->arrays->node.data[at->pass],
                         at->arrays->node.row_stride);
}

static void enter_layer(stage *at, size_t index) {
    const nequip_work *work = at->work;
    const layer_work *arrays = &work->layers[index];
    at->layer = &work->network->layers[index];
    at->arrays = arrays;
    at->in = index ? work->layers[index - 1].out : work->embedded;
    at->convolution = (ls_convolution){
        .length_tangent = work->geometry->length_tangents,
        .node_stride = arrays->node.row_stride,
        .message_stride = arrays->message.row_stride,
        .slot_stride = work->slots.row_stride,
        .radial_stride = arrays->radial.row_stride,
        .lanes = work->lanes,
        .harmonic_count = ls_harmonic_count(work->geometry->l_max),
    };
    for (size_t pass = 0; pass < LS_PASSES; pass++) {
        at->convolution.node[pass] = arrays->node.data[pass];
        at->convolution.message[pass] = arrays->message.data[pass];
        at->convolution.slots[pass] = work->slots.data[pass];
        at->convolution.radial[pass] = arrays->radial.data[pass];
    }
}

static void run_forward(stage *at) {
    nequip_work *work = at->work;
    const size_t owned = at->graph->system.owned_count;
    const ls_rows edges = {.count = at->graph->edge_count, .components = 1};
    ls_apply_matrix(sweep_of(at, edges, NULL), &work->network->coupling, work->network->coupling_matrix,
                    work->geometry->harmonics, work->slots, false);
    for_blocks(at, owned, embed);
    for (size_t k = 0; k < work->network->layer_count; k++) {
        enter_layer(at, k);
        for_blocks(at, owned, before_exchange);
        exchange(at);
        if (at->pass == LS_VALUE) ls_radial_evaluate(at->layer->radial, &work->radial, &at->arrays->radial);
        for_blocks(at, owned, after_exchange);
    }
    for_blocks(at, owned, read_out);
}

static void run_reverse(stage *at) {
    nequip_work *work = at->work;
    const ls_system *system = &at->graph->system;
    if (at->pass == LS_ADJOINT)
        memset(work->lanes, 0, lane_count(work->geometry) * work->network->kernels->element_size);
    for_blocks(at, system->owned_count, read_out);
    for (size_t k = work->network->layer_count; k-- > 0;) {
        enter_layer(at, k);
        for_blocks(at, system->owned_count, back_to_messages);
        if (at->pass == LS_SECOND) {
            ls_sweep pairs = sweep_of(at, (ls_rows){.count = at->graph->pair_count}, NULL);
            ls_clear(pairs, &at->arrays->radial);
            pairs.pass = LS_ADJOINT;
            ls_clear(pairs, &at->arrays->radial);
        }
        for_blocks(at, system->atom_count, convolve);
        if (at->pass == LS_SECOND)
            ls_radial_add_gradient(at->layer->radial, &work->radial, &at->arrays->radial, at->gradients);
        exchange(at);
        for_blocks(at, system->owned_count, back_to_input);
    }
    for_blocks(at, system->owned_count, embed);
}

static void run(void *context, ls_quantity outputs, ls_gradients *gradients) {
    nequip_work *work = context;
    stage at = {work, work->geometry->graph, gradients ? LS_TANGENT : LS_VALUE, .outputs = outputs};
    run_forward(&at);
    at.pass = gradients ? LS_SECOND : LS_ADJOINT;
    at.gradients = gradients;
    run_reverse(&at);
}

const ls_architecture_ops ls_nequip_ops = {ls_nequip_declare, create_work, lay_out, run};
