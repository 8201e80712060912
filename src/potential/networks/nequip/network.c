#include "potential/networks/nequip/network.h"

#include "base/dtype.h"
#include "base/elementary.h"
#include "potential/networks/nequip/equivariant.h"
#include "potential/radial/radial.h"

/* e3nn scales each activation to a unit second moment, which it estimates from a fixed sample. */
#define SILU_GAIN 1.6791767923989418
#define TANH_GAIN 1.5937334472592695

typedef struct {
    const ls_layer_layout *layout;
    ls_irrep_map linear_1, linear_2, self_connection; /* the first layer has no self-connection */
    ls_convolution_shape convolution;
} layer_weights;

typedef struct {
    const ls_nequip_spec *spec;
    ls_linear embedding;
    ls_matrix embedding_matrix;
    ls_operand one_hot;

    /* A node is scaled by 1 / sqrt(avg_num_neighbors). If all types share that, it is part of linear_1. */
    double common_scale;
    ls_operand sender_scales;

    ls_bessel bessel;
    ls_radial *radials;
    layer_weights *layers;
    ls_mlp readout;
} nequip;

/* Operations */

static ls_slice gate(ls_net *net, ls_slice mixed, const ls_layer_layout *shape) {
    const ls_slice out = ls_net_rows(net, LS_ATOMS, shape->out.width);
    const ls_block *from = shape->mixed.blocks, *to = shape->out.blocks;
    for (size_t irrep = 0; irrep < LS_FIRST_GATED; irrep++)
        if (to[irrep].width)
            ls_net_activation(net, ls_part(mixed, from[irrep].offset, 0), to[irrep].width,
                              irrep == LS_EVEN_SCALARS ? LS_SILU : LS_TANH,
                              irrep == LS_EVEN_SCALARS ? SILU_GAIN : TANH_GAIN,
                              ls_part(out, to[irrep].offset, 0));
    if (!shape->gate_width) return out;

    const ls_slice gates = ls_net_rows(net, LS_ATOMS, shape->gate_width);
    ls_net_activation(net, ls_part(mixed, to[LS_EVEN_SCALARS].width, 0), shape->gate_width, LS_SILU,
                      SILU_GAIN, gates);
    for (size_t irrep = LS_FIRST_GATED; irrep < LS_IRREPS; irrep++) {
        const size_t width = to[irrep].width;
        if (width)
            ls_net_multiply(net, ls_part(mixed, from[irrep].offset, width), ls_components(ls_degree(irrep)),
                            width, ls_part(gates, shape->gate_columns[irrep], 0),
                            ls_part(out, to[irrep].offset, width));
    }
    return out;
}

/* The self-connection comes first, so that nothing reads `in` after the convolution. */
static ls_slice run_layer(ls_net *net, const nequip *self, size_t k, ls_slice in) {
    const layer_weights *layer = &self->layers[k];
    const ls_layer_layout *shape = layer->layout;
    const ls_slice mixed = ls_net_rows(net, LS_ATOMS, shape->mixed.width);
    if (k > 0) ls_net_irrep_map(net, in, &layer->self_connection, mixed);

    ls_slice node = ls_net_rows(net, LS_ATOMS, shape->in.width);
    ls_net_irrep_map(net, in, &layer->linear_1, node);
    if (self->sender_scales.storage != LS_NOWHERE) {
        const ls_slice plain = node;
        node = ls_net_rows(net, LS_ATOMS, shape->in.width);
        ls_net_scale(net, plain, shape->in.width, ls_net_by_type(net, self->sender_scales, 1), node);
    }

    const ls_slice message = ls_net_convolve(net, node, &layer->convolution, shape->message.width);
    ls_net_irrep_map(net, message, &layer->linear_2, mixed);
    return gate(net, mixed, shape);
}

static ls_net list_operations(const nequip *self, size_t type_count) {
    ls_net net = ls_net_of_atoms(self->spec->l_max);
    ls_slice x = ls_net_rows(&net, LS_ATOMS, self->layers[0].layout->in.width);
    ls_net_linear(&net, ls_net_by_type(&net, self->one_hot, ls_padded(type_count)), 1, self->embedding.packed,
                  self->embedding_matrix, LS_NO_KEY, x);

    for (size_t k = 0; k < self->spec->num_layers; k++)
        x = run_layer(&net, self, k, x);

    const ls_slice energy = ls_net_output();
    ls_net_mlp(&net, &self->readout, x, &energy);
    return net;
}

/* Weights */

/* A table to multiply one-hot rows with. */
static ls_status declare_embedding(ls_weights *weights, nequip *self) {
    const size_t types = weights->type_count, width = self->spec->type_embed_num_features;
    const ls_tensor_request request = {
        "type_embed",           "embed_module.weight",      weights->dtype, types, width,
        .draw = LS_DRAW_NORMAL, .type_axis = LS_TYPES_FIRST};
    const ls_spans rows = ls_whole(types), columns = ls_whole(width);
    const ls_cut cut = {.stride = width, .scale = 1, .rows = &rows, .columns = &columns};
    ls_model_tensor table;
    LS_CHECK(ls_weights_add_tensor(weights, request, &table));
    LS_CHECK(ls_linear_add_cut(weights, &self->embedding, table, cut, &self->embedding_matrix));
    LS_CHECK(ls_linear_finish(weights, &self->embedding, 0));

    LS_CHECK(ls_weights_add_working(weights, types * ls_padded(types), &self->one_hot));
    for (size_t type = 0; type < types; type++)
        ls_real_set(weights->dtype, ls_working_values(weights, self->one_hot), type * ls_padded(types) + type,
                    1);
    return LS_OK;
}

static ls_status declare_sender_scales(ls_weights *weights, const ls_model_spec *spec, nequip *self) {
    double scales[LS_MAX_TYPES];
    bool are_alike = true;
    ls_model_spec_neighbour_scales(spec, scales);
    for (size_t type = 1; type < spec->type_count; type++)
        are_alike &= scales[type] == scales[0];

    self->common_scale = are_alike ? scales[0] : 1;
    return are_alike ? LS_OK
                     : ls_weights_add_constants(weights, scales, spec->type_count, &self->sender_scales);
}

static ls_status list_paths(ls_pool *pool, size_t index, layer_weights *layer) {
    const ls_layer_layout *layout = layer->layout;
    ls_path_shape *paths;
    LS_CHECK(LS_POOL_ALLOC(pool, paths, layout->path_count));
    layer->convolution = (ls_convolution_shape){paths, layout->path_count, .radial = index};

    for (size_t p = 0; p < layout->path_count; p++) {
        const ls_path_layout *path = &layout->paths[p];
        const ls_block *node = &layout->in.blocks[path->in], *message = &layout->message.blocks[path->out];
        paths[p] = (ls_path_shape){
            .l1 = ls_degree(path->in),
            .l2 = path->l2,
            .l3 = ls_degree(path->out),
            .width = node->width,
            .node_offset = node->offset,
            .message_offset = message->offset + path->message_column,
            .message_component_stride = message->width,
            .radial_offset = path->radial_column,
        };
    }
    return LS_OK;
}

static ls_status declare_layer(ls_weights *weights, nequip *self, size_t index,
                               const ls_layer_layout *layout) {
    layer_weights *layer = &self->layers[index];
    *layer = (layer_weights){
        layout,
        .linear_1 = {&layout->in, &layout->in, .factor = self->common_scale},
        .linear_2 = {&layout->message, &layout->mixed, .odd_first = true, .factor = 1},
        .self_connection = {&layout->in, &layout->mixed, .factor = 1},
    };
    const char *module = ls_pool_format(&weights->pool, "layer%zu_convnet.conv", index);
    const char *radial = ls_pool_format(&weights->pool, "layer%zu_convnet.conv.edge_mlp", index);
    if (!module || !radial) return LS_ERR_MEMORY;

    LS_CHECK(ls_irrep_linear_declare(weights, module, "linear_1.weight", &layer->linear_1));
    LS_CHECK(ls_radial_declare(weights, radial, &self->bessel, self->spec->radial_mlp, layout->radial_outputs,
                               &layout->radial_used, &self->radials[index]));
    LS_CHECK(ls_irrep_linear_declare(weights, module, "linear_2.weight", &layer->linear_2));
    if (index > 0)
        LS_CHECK(ls_self_connection_declare(weights, module, self->embedding.parameters[0],
                                            &layer->self_connection));
    return list_paths(&weights->pool, index, layer);
}

ls_status ls_nequip_build(ls_weights *weights, const ls_model_spec *spec, ls_routines *routines) {
    const size_t layers = spec->nequip.num_layers;
    ls_layer_layout *layouts;
    nequip *self;
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, self, 1));
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, self->layers, layers));
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, self->radials, layers));
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, layouts, layers));
    self->spec = &spec->nequip;
    ls_nequip_layout(self->spec, layouts);

    LS_CHECK(declare_embedding(weights, self));
    LS_CHECK(declare_sender_scales(weights, spec, self));
    LS_CHECK(ls_bessel_declare(weights, "bessel_encode", spec, 2 * LS_PI / (spec->r_max * spec->r_max),
                               &self->bessel));
    for (size_t k = 0; k < layers; k++)
        LS_CHECK(declare_layer(weights, self, k, &layouts[k]));
    LS_CHECK(ls_mlp_declare_group(weights, "per_atom_energy_readout.mlp_module",
                                  (ls_mlp_end){.channels = self->spec->num_features[0]},
                                  self->spec->readout_mlp, (ls_mlp_end){.channels = 1}, &self->readout));

    *routines = (ls_routines){.radials = self->radials, .radial_count = layers, .shapes = layouts};
    ls_net net = list_operations(self, spec->type_count);
    return ls_routines_take(&weights->pool, &net, routines);
}
