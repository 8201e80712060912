#include "potential/nequip/work.h"

/* e3nn scales each activation to a unit second moment, which it estimates from a fixed sample. */
#define SILU_GAIN 1.6791767923989418
#define TANH_GAIN 1.5937334472592695

/* Past this, R and R' of all pairs and layers would come from main memory, which costs more than to
 * interpolate them again for each edge in each pass. The bits are the same. */
enum { KEPT_RADIAL_BYTES = 16 << 20 };

/* Zeroing and adding the gradients of a strand costs as much as an atom does. */
enum { LEAST_STRAND_ATOMS = 24, MOST_STRANDS = 32 };

ls_status ls_nequip_create_work(ls_pool *pool, const void *network, const ls_geometry *geometry, void **out) {
    ls_nequip_work *work;
    LS_CHECK(LS_POOL_ALLOC(pool, work, 1));
    *out = work;
    work->network = network;
    work->geometry = geometry;
    LS_CHECK(LS_POOL_ALLOC(pool, work->layers, work->network->layer_count));
    for (size_t k = 0; k < work->network->layer_count; k++) {
        const ls_layer_layout *shape = work->network->layers[k].layout;
        const ls_block *blocks = shape->out.blocks;
        ls_nequip_layer_work *layer = &work->layers[k];
        layer->scalars[LS_EVEN_SCALARS] =
            (ls_activation){LS_SILU, SILU_GAIN, .width = blocks[LS_EVEN_SCALARS].width};
        layer->scalars[LS_ODD_SCALARS] =
            (ls_activation){LS_TANH, TANH_GAIN, .width = blocks[LS_ODD_SCALARS].width};
        layer->gating = (ls_activation){LS_SILU, SILU_GAIN, .width = shape->gate_width};
        layer->radial.row_stride = layer->halves.row_stride = ls_spans_width(&shape->radial_used);
        work->widest_radial = ls_max_size(work->widest_radial, layer->radial.row_stride);
    }
    return LS_OK;
}

/* The arrays of the reverse pass come from `passing`. With no gradient to come, a message or an output is not
 * read in reverse, and its array serves both ways. */
static void lay_out_layer(ls_nequip_layer_work *layer, const ls_layer_layout *shape, const ls_layout *layout,
                          ls_scratch *passing, const ls_system *system) {
    const size_t owned = system->owned_count;
    const ls_pass forward = layout->for_gradient ? LS_TANGENT : LS_VALUE,
                  reverse = layout->for_gradient ? LS_SECOND : LS_ADJOINT;
    const struct {
        ls_quantity *quantity;
        size_t rows, width;
        bool is_read_in_reverse;
    } arrays[] = {
        {&layer->node, system->atom_count, shape->in.width, true},
        {&layer->message, owned, shape->message.width, false},
        {&layer->mixed, owned, shape->mixed.width, true},
        {&layer->gates, owned, shape->gate_width, true},
        {&layer->out, owned, shape->out.width, false},
    };
    for (size_t i = 0; i < LS_COUNT(arrays); i++) {
        ls_quantity *quantity = arrays[i].quantity;
        const size_t count = arrays[i].rows * arrays[i].width;
        quantity->row_stride = arrays[i].width;
        quantity->data[reverse] = ls_scratch_take(passing, count, layout->element_size);
        quantity->data[forward] = layout->forces_only && !arrays[i].is_read_in_reverse
                                      ? quantity->data[reverse]
                                      : ls_take_reals(layout, count);
    }
    for (size_t irrep = 0; irrep < LS_FIRST_GATED; irrep++)
        ls_activation_lay_out(&layer->scalars[irrep], layout, owned);
    ls_activation_lay_out(&layer->gating, layout, owned);
}

/* A stage works on two layers in a row. So unless a gradient will read the adjoints, the even layers can
 * share their reverse arrays, and the odd ones theirs. */
static void lay_out_layers(ls_nequip_work *work, const ls_layout *layout) {
    const ls_nequip *network = work->network;
    const ls_system *system = &work->geometry->graph->system;
    const bool shares = layout->for_gradient || layout->forces_only;
    for (size_t parity = 0; parity < 2; parity++) {
        ls_scratch shared = {0};
        for (size_t k = parity; shares && k < network->layer_count; k += 2) {
            ls_scratch measure = {0}, rest = {0};
            ls_layout measuring = *layout;
            measuring.scratch = &rest;
            lay_out_layer(&work->layers[k], network->layers[k].layout, &measuring, &measure, system);
            shared.capacity = ls_max_size(shared.capacity, measure.used);
        }
        LS_TAKE(layout->scratch, shared.base, shared.capacity);
        for (size_t k = parity; k < network->layer_count; k += 2, shared.used = 0)
            lay_out_layer(&work->layers[k], network->layers[k].layout, layout,
                          shares ? &shared : layout->scratch, system);
    }
}

static void lay_out_radial(ls_nequip_work *work, const ls_layout *layout) {
    const ls_graph *graph = work->geometry->graph;
    size_t widths = 0;
    work->pairs = (ls_radial_pairs){.graph = graph};
    for (size_t k = 0; k < work->network->layer_count; k++)
        widths += work->layers[k].radial.row_stride;
    const bool too_large = 2 * graph->pair_count * widths * layout->element_size > KEPT_RADIAL_BYTES;
    for (size_t k = 0; k < work->network->layer_count; k++) {
        const ls_radial *network = work->network->layers[k].radial;
        ls_quantity *radial = &work->layers[k].radial;
        const bool kept = !too_large || !ls_radial_intervals(network);
        ls_radial_pairs_note(&work->pairs, network);
        radial->data[LS_VALUE] = kept ? ls_take_reals(layout, graph->pair_count * radial->row_stride) : NULL;
        radial->data[LS_TANGENT] =
            kept ? ls_take_reals(layout, graph->pair_count * radial->row_stride) : NULL;
    }
}

/* Halves are used at once, so all layers share the arrays. */
static void lay_out_gradients(ls_nequip_work *work, const ls_layout *layout) {
    const ls_graph *graph = work->geometry->graph;
    const size_t even = graph->system.owned_count / LEAST_STRAND_ATOMS / 2 * 2;
    work->strand_count = ls_max_size(1, ls_min_size(even, MOST_STRANDS));
    work->parts = ls_gradient_parts_lay_out(work->network->weights, layout->scratch, work->strand_count - 1);
    size_t widest = 0;
    for (size_t k = 0; k < work->network->layer_count; k++)
        if (!ls_radial_intervals(work->network->layers[k].radial))
            widest = ls_max_size(widest, work->layers[k].halves.row_stride);
    void *by_value = ls_take_reals(layout, 2 * graph->pair_count * widest);
    void *by_slope = ls_take_reals(layout, 2 * graph->pair_count * widest);
    for (size_t k = 0; k < work->network->layer_count; k++) {
        const bool has_table = ls_radial_intervals(work->network->layers[k].radial);
        work->layers[k].halves.data[LS_SECOND] = has_table ? NULL : by_value;
        work->layers[k].halves.data[LS_ADJOINT] = has_table ? NULL : by_slope;
    }
}

ls_atom_work ls_atom_work_lay_out(const ls_nequip_work *work, ls_scratch *scratch) {
    const size_t links = work->geometry->graph->most_links, size = work->network->kernels->element_size;
    ls_atom_work atom = {0};
    LS_TAKE(scratch, atom.hops, links);
    LS_TAKE(scratch, atom.pairs, links);
    LS_TAKE(scratch, atom.edges, links);
    atom.lanes = ls_scratch_take(scratch, links * ls_harmonic_count(work->geometry->l_max) * LS_LANES, size);
    for (ls_pass pass = 0; pass < LS_PASSES; pass++)
        atom.radial.data[pass] = ls_scratch_take(scratch, links * work->widest_radial, size);
    return atom;
}

void ls_nequip_lay_out(void *context, const ls_layout *layout) {
    ls_nequip_work *work = context;
    const ls_nequip *network = work->network;
    const ls_graph *graph = work->geometry->graph;
    const size_t atoms = graph->system.atom_count;
    ls_scratch room = {0};
    ls_atom_work_lay_out(work, &room);
    work->rooms = ls_scratch_take_rooms(layout->scratch, room.used);
    ls_fixed_lay_out(&work->one_hot, layout, atoms, network->type_count);
    ls_fixed_lay_out(&work->sender_scales, layout, atoms, 1);
    ls_learned_lay_out(&work->embedded, layout, atoms, network->layers[0].layout->in.width);
    work->slots.row_stride = ls_padded(network->coupling_matrix.outputs);
    work->slots.data[layout->for_gradient ? LS_TANGENT : LS_VALUE] =
        ls_take_reals(layout, graph->edge_count * work->slots.row_stride);
    (layout->for_gradient ? lay_out_gradients : lay_out_radial)(work, layout);
    ls_radial_pairs_lay_out(&work->pairs, layout);
    lay_out_layers(work, layout);
    ls_mlp_lay_out(&work->readout, layout, network->readout.hidden, graph->system.owned_count);
}
