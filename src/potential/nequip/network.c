#include "potential/nequip/network.h"

#include "base/dtype.h"
#include "base/elementary.h"
#include "potential/geometry.h"

/* The triples of degrees that the model's paths use, and where each one's slots start. */
typedef struct {
    bool used[LS_DEGREES][LS_DEGREES][LS_DEGREES];
    size_t offsets[LS_DEGREES][LS_DEGREES][LS_DEGREES];
    size_t count;
} slot_plan;

static size_t slots_for(slot_plan *slots, size_t l1, size_t l2, size_t l3) {
    if (!slots->used[l1][l2][l3]) {
        slots->used[l1][l2][l3] = true;
        slots->offsets[l1][l2][l3] = slots->count;
        slots->count += ls_couplings[l1][l2][l3].slot_count;
    }
    return slots->offsets[l1][l2][l3];
}

static void write_coupling(const ls_nequip *network, const ls_coupling *coupling, size_t l2, size_t offset) {
    for (size_t slot = 0; slot < coupling->slot_count; slot++)
        for (size_t b = 0; b < ls_components(l2); b++)
            ls_real_set(network->kernels->dtype, network->coupling.weights,
                        ls_matrix_index(network->coupling_matrix, l2 * l2 + b, offset + slot),
                        coupling->coefficients[slot * ls_components(l2) + b]);
}

static ls_status make_coupling(ls_weights *weights, size_t l_max, const slot_plan *slots,
                               ls_nequip *network) {
    const size_t harmonics = ls_harmonic_count(l_max);
    network->coupling_matrix = (ls_matrix){.inputs = harmonics, .outputs = slots->count};
    LS_CHECK(ls_weights_alloc(weights, ls_padded(harmonics) * ls_padded(slots->count),
                              &network->coupling.weights));
    for (size_t l1 = 0; l1 <= l_max; l1++)
        for (size_t l2 = 0; l2 <= l_max; l2++)
            for (size_t l3 = 0; l3 <= l_max; l3++)
                if (slots->used[l1][l2][l3])
                    write_coupling(network, &ls_couplings[l1][l2][l3], l2, slots->offsets[l1][l2][l3]);
    return LS_OK;
}

static ls_status make_paths(ls_weights *weights, slot_plan *slots, ls_nequip_layer *layer) {
    const ls_layer_layout *layout = layer->layout;
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, layer->paths, layout->path_count));
    for (size_t p = 0; p < layout->path_count; p++) {
        const ls_path_layout *path = &layout->paths[p];
        const ls_block *node = &layout->in.blocks[path->in], *message = &layout->message.blocks[path->out];
        const size_t l1 = ls_degree(path->in), l3 = ls_degree(path->out);
        layer->paths[p] = (ls_path){
            .kernels = ls_path_kernels_for(weights->kernels.isa, weights->kernels.dtype, l1, path->l2, l3),
            .l1 = l1,
            .l2 = path->l2,
            .l3 = l3,
            .width = node->width,
            .node_offset = node->offset,
            .message_offset = message->offset + path->message_column,
            .message_component_stride = message->width,
            .slot_offset = path->l2 ? slots_for(slots, l1, path->l2, l3) : 0,
            .radial_offset = path->radial_column,
        };
    }
    return LS_OK;
}

static ls_status declare_layer(ls_weights *weights, ls_nequip *network, size_t index) {
    ls_nequip_layer *layer = &network->layers[index];
    const ls_layer_layout *layout = layer->layout;
    const char *module = ls_pool_format(&weights->pool, "layer%zu_convnet.conv", index);
    const char *radial = ls_pool_format(&weights->pool, "layer%zu_convnet.conv.edge_mlp", index);
    if (!module || !radial) return LS_ERR_MEMORY;

    LS_CHECK(ls_irrep_linear_declare(weights, module, "linear_1.weight", &layout->in, &layout->in, false,
                                     &layer->linear_1));
    LS_CHECK(ls_radial_create(weights, &network->radial, radial, layout->radial_outputs, &layout->radial_used,
                              &layer->radial));
    LS_CHECK(ls_irrep_linear_declare(weights, module, "linear_2.weight", &layout->message, &layout->mixed,
                                     true, &layer->linear_2));
    if (index == 0) return LS_OK;
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, layer->self_connection, 1));
    return ls_self_connection_declare(weights, module, &layout->in, &layout->mixed,
                                      network->embedding.parameters[0], network->type_count,
                                      layer->self_connection);
}

static ls_status declare_layers(ls_weights *weights, const ls_nequip_spec *spec, ls_nequip *network) {
    ls_layer_layout *layouts;
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, layouts, spec->num_layers));
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, network->layers, spec->num_layers));
    ls_nequip_layout(spec, layouts);
    slot_plan slots = {0};
    slots_for(&slots, 0, 0, 0); /* the first harmonic as it is, whose tangent is that of the length */
    for (size_t k = 0; k < spec->num_layers; k++) {
        network->layers[k].layout = &layouts[k];
        LS_CHECK(declare_layer(weights, network, k));
        LS_CHECK(make_paths(weights, &slots, &network->layers[k]));
    }
    return make_coupling(weights, spec->l_max, &slots, network);
}

/* A table to multiply one-hot rows with. */
static ls_status declare_embedding(ls_weights *weights, size_t width, ls_nequip *network) {
    const ls_tensor_request request = {
        "type_embed", "embed_module.weight", weights->kernels.dtype, network->type_count,
        width,        .draw = LS_DRAW_NORMAL};
    const ls_spans rows = ls_whole(network->type_count), columns = ls_whole(width);
    const ls_cut cut = {.stride = width, .scale = 1, .rows = &rows, .columns = &columns};
    ls_model_tensor table;
    LS_CHECK(ls_weights_add_tensor(weights, request, &table));
    LS_CHECK(ls_linear_add_cut(weights, &network->embedding, table, cut, &network->embedding_matrix));
    return ls_linear_finish(weights, &network->embedding);
}

ls_status ls_nequip_declare(ls_weights *weights, const ls_model_spec *spec, void **out) {
    const ls_nequip_spec *shape = &spec->nequip;
    ls_nequip *network;
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, network, 1));
    *out = network;
    network->weights = weights;
    network->kernels = &weights->kernels;
    network->type_count = spec->type_count;
    network->layer_count = shape->num_layers;
    ls_model_spec_neighbour_scales(spec, network->sender_scales);

    LS_CHECK(declare_embedding(weights, shape->type_embed_num_features, network));
    network->radial.hidden = shape->radial_mlp;
    LS_CHECK(ls_bessel_declare(weights, "bessel_encode", spec, 2 * LS_PI / (spec->r_max * spec->r_max),
                               &network->radial.bessel));
    LS_CHECK(ls_table_grids_create(&weights->pool, spec->dtype, &network->radial.grids));

    LS_CHECK(declare_layers(weights, shape, network));
    return ls_mlp_declare_group(weights, "per_atom_energy_readout.mlp_module",
                                (ls_mlp_end){.channels = shape->num_features[0]}, shape->readout_mlp,
                                (ls_mlp_end){.channels = 1}, &network->readout);
}
