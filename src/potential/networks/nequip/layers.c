#include "potential/networks/nequip/layers.h"

#include "base/elementary.h"
#include "potential/radial/radial.h"

typedef struct {
    const ls_layer_layout *layout;
    ls_irrep_map linear_1, linear_2, self_connection;
    ls_convolution_shape convolution;
} layer_weights;

struct ls_layers {
    const ls_model_spec *spec;
    ls_layer_form form;
    ls_type_table embedding;

    /* A node is scaled by 1 / sqrt(avg_num_neighbors). If all types share that, it is part of linear_1. */
    double common_scale;
    ls_operand sender_scales;

    ls_bessel bessel;
    ls_radial *radials;
    layer_weights *layers;
};

static bool has_self_connection(const ls_layers *self, size_t k) {
    return k > 0 || self->form.self_connection != LS_CONNECT_BY_EMBEDDING;
}

/* Operations */

static ls_slice gate(ls_net *net, ls_slice mixed, const ls_layer_layout *shape) {
    const ls_slice out = ls_net_rows(net, LS_ATOMS, shape->out.width);
    const ls_block *from = shape->mixed.blocks, *to = shape->out.blocks;
    for (size_t irrep = 0; irrep < LS_FIRST_GATED; irrep++)
        if (to[irrep].width)
            ls_net_activation(net, ls_part(mixed, from[irrep].offset, 0), to[irrep].width,
                              irrep == LS_EVEN_SCALARS ? LS_SILU : LS_TANH,
                              irrep == LS_EVEN_SCALARS ? LS_E3NN_SILU_GAIN : LS_E3NN_TANH_GAIN,
                              ls_part(out, to[irrep].offset, 0));
    if (!shape->gate_width) return out;

    const ls_slice gates = ls_net_rows(net, LS_ATOMS, shape->gate_width);
    ls_net_activation(net, ls_part(mixed, to[LS_EVEN_SCALARS].width, 0), shape->gate_width, LS_SILU,
                      LS_E3NN_SILU_GAIN, gates);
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
static ls_slice run_layer(ls_net *net, const ls_layers *self, size_t k, ls_slice in) {
    const layer_weights *layer = &self->layers[k];
    const ls_layer_layout *shape = layer->layout;
    const ls_slice mixed = ls_net_rows(net, LS_ATOMS, shape->mixed.width);
    if (has_self_connection(self, k)) ls_net_irrep_map(net, in, &layer->self_connection, mixed);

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

ls_slice ls_net_layers(ls_net *net, const ls_layers *layers) {
    ls_slice x = ls_net_type_table(net, &layers->embedding);
    for (size_t k = 0; k < layers->spec->nequip.num_layers; k++)
        x = run_layer(net, layers, k, x);
    return x;
}

/* Weights */

static ls_status declare_sender_scales(ls_weights *weights, const ls_model_spec *spec, ls_layers *self) {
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

static ls_status declare_radial(ls_weights *weights, ls_layers *self, size_t index) {
    const ls_layer_layout *layout = self->layers[index].layout;
    const char *module = ls_pool_format(&weights->pool, "layer%zu_convnet.conv.edge_mlp", index);
    if (!module) return LS_ERR_MEMORY;

    /* A solid harmonic is r^l times the usual one, and that goes into its paths' radial weights. */
    size_t powers[LS_MAX_SPANS];
    for (size_t p = 0; p < layout->path_count; p++)
        powers[p] = layout->paths[p].l2;

    const ls_radial_request request = {
        .module = module,
        .bessel = &self->bessel,
        .hidden = self->spec->nequip.radial_mlp,
        .outputs = layout->radial_outputs,
        .used = &layout->radial_used,
        .is_e3nn = self->form.is_e3nn,
        .powers = self->form.has_solid_harmonics ? powers : NULL,
        .r_max = self->spec->r_max,
    };
    return ls_radial_declare(weights, request, &self->radials[index]);
}

static ls_status declare_self_connection(ls_weights *weights, const ls_layers *self, const char *module,
                                         ls_irrep_map *map) {
    switch (self->form.self_connection) {
    case LS_CONNECT_BY_TYPE: return ls_irrep_by_type_declare(weights, module, "sc.weight", map);
    case LS_CONNECT_PLAINLY: return ls_irrep_linear_declare(weights, module, "sc.weight", map);
    default: return ls_self_connection_declare(weights, module, self->embedding.linear.parameters[0], map);
    }
}

static ls_status declare_layer(ls_weights *weights, ls_layers *self, size_t index,
                               const ls_layer_layout *layout) {
    layer_weights *layer = &self->layers[index];
    *layer = (layer_weights){
        layout,
        .linear_1 = {&layout->in, &layout->in, layout->in_order, .factor = self->common_scale,
                     .modes = self->form.linear_1_modes, .mode_name = "mode_1"},
        .linear_2 = {&layout->message, &layout->mixed, ls_odd_first, .factor = 1,
                     .modes = self->form.linear_2_modes, .mode_name = "mode_2"},
        .self_connection = {&layout->in, &layout->mixed, layout->in_order, .factor = 1},
    };
    const char *module = ls_pool_format(&weights->pool, "layer%zu_convnet.conv", index);
    if (!module) return LS_ERR_MEMORY;

    LS_CHECK(ls_irrep_linear_declare(weights, module, "linear_1.weight", &layer->linear_1));
    LS_CHECK(declare_radial(weights, self, index));
    LS_CHECK(ls_irrep_linear_declare(weights, module, "linear_2.weight", &layer->linear_2));
    if (has_self_connection(self, index))
        LS_CHECK(declare_self_connection(weights, self, module, &layer->self_connection));
    return list_paths(&weights->pool, index, layer);
}

ls_status ls_layers_declare(ls_weights *weights, const ls_model_spec *spec, ls_layer_form form,
                            ls_routines *routines, ls_layers **out) {
    const size_t count = spec->nequip.num_layers;
    ls_layer_layout *layouts;
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, *out, 1));
    ls_layers *self = *out;
    *self =
        (ls_layers){spec, form, .embedding = {spec->nequip.type_embed_num_features, .is_e3nn = form.is_e3nn}};

    LS_CHECK(LS_POOL_ALLOC(&weights->pool, self->layers, count));
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, self->radials, count));
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, layouts, count));
    ls_nequip_layout(spec, layouts);
    *routines = (ls_routines){.radials = self->radials, .radial_count = count, .shapes = layouts};

    LS_CHECK(ls_type_table_declare(weights, "type_embed", "embed_module.weight", &self->embedding));
    LS_CHECK(declare_sender_scales(weights, spec, self));
    LS_CHECK(ls_bessel_declare(weights, "bessel_encode", spec, 2 * LS_PI / (spec->r_max * spec->r_max),
                               &self->bessel));
    self->bessel.basis.xplor_start = form.xplor_start / spec->r_max;
    for (size_t k = 0; k < count; k++)
        LS_CHECK(declare_layer(weights, self, k, &layouts[k]));
    return LS_OK;
}

const ls_features *ls_layers_output(const ls_layers *layers) {
    return &layers->layers[layers->spec->nequip.num_layers - 1].layout->out;
}
