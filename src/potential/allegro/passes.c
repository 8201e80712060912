/* Allegro's four passes, block by block. network.h names the quantities. */
#include <math.h>

#include "base/dtype.h"
#include "potential/allegro/network.h"
#include "potential/architecture.h"

/* A block ends at this many edges. Like LS_BLOCK_ATOMS, it is part of the arithmetic. */
enum { BLOCK_EDGES = 120 };

/* A frame whose VALUE and ADJOINT arrays need more than this keeps one block's at a time, and computes them
 * again for a gradient. The bits are the same. */
enum { KEPT_BYTES = 32 << 20 };

typedef struct {
    ls_quantity weights, tensors_out; /* by edge */
    /* By atom. With `slots` the entries of each path's matrix (irreps.h), weighted = path_weights slots. */
    ls_quantity environment, path_weights, slots, weighted;
    ls_mlp_tape latent;
} layer_work;

typedef struct {
    const ls_allegro *network;
    const ls_geometry *geometry;
    ls_scratch for_forces, for_gradient; /* views into the evaluator's memory */
    bool keeps_blocks;

    ls_block_pass block;
    ls_quantity outputs;
    ls_embedding_work embedding;
    ls_mlp_tape scalar_embed, readout;
    ls_quantity two_body, tensor_weights, harmonics, tensors, scalars, energies;
    ls_quantity receiver_scales, harmonic_sums;
    layer_work *layers;
} allegro_work;

static ls_status create_work(ls_pool *pool, const void *network, ls_geometry *geometry, void **out) {
    allegro_work *work;
    LS_CHECK(LS_POOL_ALLOC(pool, work, 1));
    *out = work;
    work->network = network;
    work->geometry = geometry;
    return LS_POOL_ALLOC(pool, work->layers, work->network->layer_count);
}

static void rewind_blocks(allegro_work *work) {
    work->block = (ls_block_pass){.kernels = work->network->kernels, .geometry = work->geometry};
}

static bool next_block(allegro_work *work) {
    const ls_graph *graph = work->geometry->graph;
    ls_block_pass *block = &work->block;
    block->first_atom += block->atom_count;
    block->first_edge += block->edge_count;
    block->atom_count = block->edge_count = 0;
    while (block->first_atom + block->atom_count < graph->system.owned_count &&
           block->atom_count < LS_BLOCK_ATOMS && block->edge_count < BLOCK_EDGES)
        block->edge_count =
            (size_t)graph->by_receiver.starts[block->first_atom + ++block->atom_count] - block->first_edge;
    return block->atom_count > 0;
}

static void lay_out_block(allegro_work *work, ls_scratch *scratch, bool for_gradient) {
    const ls_allegro *network = work->network;
    const ls_layout layout = {scratch, network->kernels->element_size, for_gradient};
    const size_t edges = work->block.edge_count, atoms = work->block.atom_count,
                 width = network->tensor_width;
    const size_t harmonics = ls_harmonic_count(network->l_max), by_degree = (network->l_max + 1) * width;
    ls_embedding_lay_out(&work->embedding, &layout, &network->embedding, edges);
    ls_mlp_lay_out(&work->scalar_embed, &layout, network->scalar_embed.hidden, edges);
    ls_quantity_lay_out(&work->two_body, &layout, edges, network->scalar_width);
    ls_quantity_lay_out(&work->tensor_weights, &layout, edges, by_degree);
    ls_quantity_lay_out(&work->harmonics, &layout, edges, harmonics * width);
    work->harmonics.data[LS_SECOND] = NULL; /* no weights come before them */
    ls_fixed_lay_out(&work->harmonic_sums, &layout, edges, harmonics * LS_LANES);
    ls_quantity_lay_out(&work->tensors, &layout, edges, harmonics * width);
    ls_quantity_lay_out(&work->scalars, &layout, edges, (network->layer_count + 1) * network->scalar_width);
    ls_fixed_lay_out(&work->receiver_scales, &layout, atoms, 1);
    for (size_t k = 0; k < network->layer_count; k++) {
        const ls_allegro_layer *shape = &network->layers[k];
        layer_work *layer = &work->layers[k];
        ls_quantity_lay_out(&layer->weights, &layout, edges, by_degree);
        ls_quantity_lay_out(&layer->environment, &layout, atoms, harmonics * width);
        ls_learned_lay_out(&layer->path_weights, &layout, atoms, shape->path_count * width);
        ls_quantity_lay_out(&layer->slots, &layout, atoms, shape->slot_count * width);
        ls_quantity_lay_out(&layer->weighted, &layout, atoms, shape->slot_count * width);
        ls_quantity_lay_out(&layer->tensors_out, &layout, edges, shape->out_components * width);
        ls_mlp_lay_out(&layer->latent, &layout, shape->latent.hidden, edges);
    }
    ls_mlp_lay_out(&work->readout, &layout, network->readout.hidden, edges);
    ls_quantity_lay_out(&work->energies, &layout, edges, LS_LANES);
}

static void lay_out(void *context, const ls_layout *layout) {
    allegro_work *work = context;
    size_t total = 0, largest = 0;
    for (rewind_blocks(work); next_block(work);) {
        ls_scratch measure = {0};
        lay_out_block(work, &measure, layout->for_gradient);
        total += measure.used;
        largest = ls_max_size(largest, measure.used);
    }
    if (!layout->for_gradient) work->keeps_blocks = total <= KEPT_BYTES;
    const size_t size = work->keeps_blocks && !layout->for_gradient ? total : largest;
    *(layout->for_gradient ? &work->for_gradient : &work->for_forces) =
        (ls_scratch){.base = ls_scratch_take(layout->scratch, size, 1), .capacity = size};
}

/* Steps. Those of the layers are given the layer's number. */

static ls_sweep over_edges(const allegro_work *work, const ls_packed *packed) {
    return ls_block_sweep(&work->block, work->block.edge_count, packed);
}

static ls_sweep over_atoms(const allegro_work *work, const ls_packed *packed) {
    return ls_block_sweep(&work->block, work->block.atom_count, packed);
}

static ls_quantity component(const allegro_work *work, ls_quantity whole, size_t index) {
    return ls_slice(whole, index * work->network->tensor_width, work->network->tensor_width);
}

static ls_quantity scalar_set(const allegro_work *work, size_t index) {
    return ls_slice(work->scalars, index * work->network->scalar_width, 0);
}

static ls_quantity tensors_in(const allegro_work *work, size_t k) {
    return k ? work->layers[k - 1].tensors_out : work->tensors;
}

static void apply_network(const allegro_work *work, const ls_mlp *mlp, const ls_mlp_tape *tape,
                          const ls_quantity *in, const ls_quantity *out, bool shared) {
    ls_apply_mlp(over_edges(work, &mlp->linear.packed), mlp, tape, in, out, shared);
}

/* out += Y weights, with one weight for each degree and channel */
static void weigh_harmonics(const allegro_work *work, ls_sweep sweep, ls_quantity weights, ls_quantity out) {
    const size_t width = work->network->tensor_width;
    for (size_t l = 0; l <= work->network->l_max; l++) {
        sweep.rows.components = ls_components(l);
        ls_apply_product(sweep, width, component(work, work->harmonics, l * l),
                         ls_slice(weights, l * width, 0), component(work, out, l * l), true);
    }
}

static void spread_harmonics(const allegro_work *work) {
    const ls_block_pass *block = &work->block;
    if (block->pass == LS_SECOND) return;
    const size_t count = ls_harmonic_count(work->network->l_max);
    ls_quantity single = ls_slice(work->geometry->harmonics, block->first_edge * count, 1);
    if (block->pass == LS_ADJOINT) { /* a product writes whole panels */
        single = ls_slice(work->harmonic_sums, 0, LS_LANES);
        single.data[LS_ADJOINT] = single.data[LS_VALUE];
    }
    ls_sweep sweep = over_edges(work, NULL);
    sweep.rows.components = count;
    ls_apply_matrix(sweep, &work->network->spread, work->network->spread_matrix, single,
                    component(work, work->harmonics, 0), false);
    for (size_t edge = 0; block->pass == LS_ADJOINT && edge < block->edge_count; edge++)
        for (size_t b = 1; b < count; b++)
            ls_block_edge_adjoints(block, edge)[b] +=
                ls_real_get(block->kernels->dtype, single.data[LS_ADJOINT], (edge * count + b) * LS_LANES);
}

static void embed(const allegro_work *work) {
    ls_apply_embedding(&work->block, &work->network->embedding, &work->embedding);
}

static void embed_scalars(const allegro_work *work) {
    apply_network(work, &work->network->scalar_embed, &work->scalar_embed, &work->embedding.out,
                  &work->two_body, false);
}

static void project(const allegro_work *work) {
    const ls_quantity out[] = {scalar_set(work, 0), work->layers[0].weights};
    apply_network(work, &work->network->tensor_embed, NULL, &work->two_body, &work->tensor_weights, false);
    apply_network(work, &work->network->projection, NULL, &work->two_body, out, true);
}

static void embed_tensors(const allegro_work *work) {
    weigh_harmonics(work, over_edges(work, NULL), work->tensor_weights, work->tensors);
}

static void sum_environment(const allegro_work *work, size_t k) {
    for (size_t atom = 0; atom < work->block.atom_count; atom++)
        weigh_harmonics(work, ls_atom_sweep(&work->block, atom), work->layers[k].weights,
                        ls_one_row(work->layers[k].environment, atom));
}

/* The path weights carry the neighbour normalisation. */
static void form_slots(const allegro_work *work, size_t k) {
    const ls_allegro_layer *layer = &work->network->layers[k];
    const layer_work *arrays = &work->layers[k];
    const ls_packed *packed = &layer->path_weights.packed;
    ls_apply_matrix(over_atoms(work, packed), packed, layer->path_matrix, work->receiver_scales,
                    arrays->path_weights, false);
    for (const ls_allegro_path *path = layer->paths; path < layer->paths + layer->path_count; path++) {
        const size_t harmonics = ls_components(path->l2);
        for (size_t i = 0; i < path->coupling->slot_count * harmonics; i++)
            if (path->coupling->coefficients[i] != 0)
                ls_apply_scaled(over_atoms(work, NULL), work->network->tensor_width,
                                path->coupling->coefficients[i],
                                component(work, arrays->environment, path->l2 * path->l2 + i % harmonics),
                                component(work, arrays->slots, path->first_slot + i / harmonics));
    }
}

static void weigh_slots(const allegro_work *work, size_t k) {
    const ls_allegro_layer *layer = &work->network->layers[k];
    const layer_work *arrays = &work->layers[k];
    const size_t width = work->network->tensor_width;
    for (size_t p = 0; p < layer->path_count; p++) {
        const ls_allegro_path *path = &layer->paths[p];
        ls_sweep sweep = over_atoms(work, NULL);
        sweep.rows.components = path->coupling->slot_count;
        ls_apply_product(sweep, width, component(work, arrays->slots, path->first_slot),
                         ls_slice(arrays->path_weights, p * width, 0),
                         component(work, arrays->weighted, path->first_slot), false);
    }
}

static void contract(const allegro_work *work, size_t k) {
    const ls_allegro_layer *layer = &work->network->layers[k];
    const ls_quantity in = tensors_in(work, k), out = work->layers[k].tensors_out;
    for (size_t atom = 0; atom < work->block.atom_count; atom++) {
        const ls_sweep sweep = ls_atom_sweep(&work->block, atom);
        const ls_quantity matrix = ls_one_row(work->layers[k].weighted, atom);
        for (const ls_allegro_path *path = layer->paths; path < layer->paths + layer->path_count; path++)
            for (size_t i = 0; i < path->coupling->entry_count; i++) {
                const struct ls_coupling_entry entry = path->coupling->entries[i];
                ls_apply_product(sweep, work->network->tensor_width, component(work, in, path->in + entry.a),
                                 component(work, matrix, path->first_slot + entry.slot),
                                 component(work, out, path->out + entry.k), true);
            }
    }
}

static void update_scalars(const allegro_work *work, size_t k) {
    const ls_quantity in[] = {work->scalars, work->layers[k].tensors_out};
    ls_quantity out[LS_MAX_PIECES] = {scalar_set(work, k + 1)};
    if (k + 1 < work->network->layer_count) out[1] = work->layers[k + 1].weights;
    apply_network(work, &work->network->layers[k].latent, &work->layers[k].latent, in, out, true);
}

/* Where the i-th of `count` steps comes in this pass. */
static size_t in_order(const allegro_work *work, size_t i, size_t count) {
    return ls_is_forward(work->block.pass) ? i : count - 1 - i;
}

static void run_layers(const allegro_work *work) {
    static void (*const steps[])(const allegro_work *, size_t) = {sum_environment, form_slots, weigh_slots,
                                                                  contract, update_scalars};
    const size_t count = work->network->layer_count * LS_COUNT(steps);
    for (size_t i = 0; i < count; i++) {
        const size_t step = in_order(work, i, count);
        steps[step % LS_COUNT(steps)](work, step / LS_COUNT(steps));
    }
}

static void read_out(const allegro_work *work) {
    apply_network(work, &work->network->readout, &work->readout, &work->scalars, &work->energies, false);
}

/* Each pair of atoms has two edges, hence the root of 2. */
static void sum_energies(const allegro_work *work) {
    const ls_block_pass *block = &work->block;
    for (size_t atom = 0; atom < block->atom_count; atom++)
        ls_apply_scaled(ls_atom_sweep(block, atom), LS_LANES,
                        M_SQRT1_2 * work->network->receiver_scales[ls_block_type(block, atom)],
                        work->energies, ls_one_row(work->outputs, block->first_atom + atom));
}

/* Zeroes what this pass's steps add to. */
static void clear_sums(const allegro_work *work) {
    const ls_sweep edges = over_edges(work, NULL), atoms = over_atoms(work, NULL);
    const bool forward = ls_is_forward(edges.pass);
    ls_clear(edges, &work->tensors);
    if (!forward) {
        ls_clear(edges, &work->energies);
        ls_clear(edges, &work->tensor_weights);
        ls_clear(edges, &work->harmonics);
    }
    for (const layer_work *layer = work->layers; layer < work->layers + work->network->layer_count; layer++) {
        ls_clear(edges, &layer->tensors_out);
        ls_clear(atoms, &layer->environment);
        ls_clear(atoms, forward ? &layer->slots : &layer->weighted);
        if (!forward) ls_clear(edges, &layer->weights);
    }
    ls_sweep outputs = atoms;
    outputs.rows.first = work->block.first_atom;
    if (forward) ls_clear(outputs, &work->outputs);
}

static void run_pass(allegro_work *work, ls_pass pass, ls_gradients *gradients) {
    static void (*const steps[])(const allegro_work *) = {
        spread_harmonics, embed, embed_scalars, project, embed_tensors, run_layers, read_out, sum_energies,
    };
    ls_block_pass *block = &work->block;
    block->pass = pass;
    block->gradients = gradients;
    for (size_t atom = 0; pass == LS_VALUE && atom < block->atom_count; atom++)
        ls_real_set(block->kernels->dtype, work->receiver_scales.data[LS_VALUE], atom,
                    work->network->receiver_scales[ls_block_type(block, atom)]);
    clear_sums(work);
    for (size_t i = 0; i < LS_COUNT(steps); i++)
        steps[in_order(work, i, LS_COUNT(steps))](work);
}

static void run(void *context, ls_quantity outputs, ls_gradients *gradients) {
    allegro_work *work = context;
    work->outputs = outputs;
    work->for_forces.used = 0;
    for (rewind_blocks(work); next_block(work);) {
        if (!work->keeps_blocks) work->for_forces.used = 0;
        lay_out_block(work, &work->for_forces, false);
        if (!gradients || !work->keeps_blocks) {
            run_pass(work, LS_VALUE, NULL);
            run_pass(work, LS_ADJOINT, NULL);
        }
        if (!gradients) continue;
        work->for_gradient.used = 0;
        lay_out_block(work, &work->for_gradient, true);
        run_pass(work, LS_TANGENT, NULL);
        run_pass(work, LS_SECOND, gradients);
    }
}

const ls_architecture_ops ls_allegro_ops = {ls_allegro_declare, create_work, lay_out, run};
