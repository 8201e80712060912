#include "potential/networks/allegro/weights.h"

#include <math.h>

/* The weights of an edge's harmonics are stored as [channel, l] from `first`, and used as [l, channel]. */
static void add_degrees(ls_spans *spans, const ls_allegro_spec *spec, size_t first, size_t lowest,
                        size_t highest) {
    for (size_t l = lowest; l <= highest; l++)
        spans->at[spans->count++] = (ls_cut_span){first + l, spec->num_tensor_features, spec->l_max + 1};
}

static bool has_weights(const ls_allegro_spec *spec, size_t index) {
    return index > 0 && index < spec->num_layers;
}

/* The MLP's outputs, as a frame has them if it forms them. */
static ls_spans outputs_of(const ls_allegro_spec *spec, size_t index) {
    ls_spans spans = ls_whole(index > spec->num_layers ? 1 : spec->num_scalar_features);
    if (has_weights(spec, index)) add_degrees(&spans, spec, spec->num_scalar_features, 0, spec->l_max);
    return spans;
}

/* Folding a last layer into what follows pays unless that layer narrows the scalars. */
static ls_status declare_mlp(ls_weights *weights, const ls_allegro_spec *spec, const char *module,
                             size_t inputs, ls_mlp_spec hidden, size_t index, ls_allegro *network) {
    if (!module) return LS_ERR_MEMORY;
    const ls_spans used = outputs_of(spec, index);
    const bool open =
        index <= spec->num_layers && hidden.depth > 0 && hidden.width <= spec->num_scalar_features;
    const size_t outputs = used.at[0].length + (used.count - 1) * spec->num_tensor_features;

    network->mlps[index].exit_width = open ? ls_padded(hidden.width) : ls_spans_width(&used);
    return ls_mlp_declare_group(weights, module, (ls_mlp_end){inputs, .open = true}, hidden,
                                (ls_mlp_end){outputs, &used, open}, &network->mlps[index].mlp);
}

static ls_status declare_factor(ls_weights *weights, const char *module, size_t inputs, size_t outputs,
                                ls_mlp *mlp) {
    return ls_mlp_declare(weights, module, (ls_mlp_end){inputs, .open = true}, (ls_mlp_spec){0},
                          (ls_mlp_end){.channels = outputs}, mlp);
}

/* In allegro's order. */
static ls_status declare_parameters(ls_weights *weights, const ls_model_spec *model, ls_allegro *network) {
    const ls_allegro_spec *spec = &model->allegro;
    const size_t scalars = spec->num_scalar_features, channels = spec->num_tensor_features,
                 by_degree = channels * (spec->l_max + 1), layers = spec->num_layers;

    LS_CHECK(ls_embedding_declare(weights, model, &network->embedding));
    LS_CHECK(declare_mlp(weights, spec, "scalar_embed_mlp.mlp_module", spec->radial_chemical_embed_dim,
                         spec->scalar_embed_mlp, 0, network));
    LS_CHECK(
        declare_factor(weights, "tensor_embed.env_embed_linear", scalars, by_degree, &network->tensor_embed));
    LS_CHECK(declare_factor(weights, "allegro.first_layer_env_embed_projection", scalars, scalars + by_degree,
                            &network->projection));

    for (size_t k = 0; k < layers; k++)
        LS_CHECK(declare_mlp(weights, spec, ls_pool_format(&weights->pool, "allegro.latents.%zu", k),
                             (k + 1) * scalars + channels, spec->allegro_mlp, k + 1, network));
    for (size_t k = 0; k < layers; k++)
        LS_CHECK(ls_tensor_product_declare(weights, spec, k, &network->layers[k].product));
    return declare_mlp(weights, spec, "edge_readout.mlp_module", (layers + 1) * scalars, spec->readout_mlp,
                       layers + 1, network);
}

typedef struct {
    size_t count;
    ls_factor at[LS_MAX_FACTORS];
} factors;

static void append_whole(factors *list, const ls_mlp_layer *layer, const ls_spans *columns) {
    list->at[list->count++] = (ls_factor){layer, 0, layer->inputs, columns};
}

static void append_open_end(factors *list, const ls_mlp *mlp, const ls_spans *columns) {
    if (mlp->end == mlp->hidden.depth) append_whole(list, &mlp->layers[mlp->end], columns);
}

/* From an MLP's exit to some `columns` of its scalars and weights. */
static factors leaving(const ls_allegro *network, size_t index, const ls_spans *scalars,
                       const ls_spans *columns) {
    factors list = {0};
    append_open_end(&list, &network->mlps[index].mlp, index ? columns : scalars);
    if (index == 0) append_whole(&list, &network->projection.layers[0], columns);
    return list;
}

/* The columns of an MLP's first layer. */
static ls_spans entry_of(const ls_allegro_spec *spec, const ls_allegro *network, size_t index) {
    const ls_mlp_spec hidden = network->mlps[index].mlp.hidden;
    return hidden.depth ? ls_whole(hidden.width) : outputs_of(spec, index);
}

static ls_status join_mlp(ls_weights *weights, const ls_allegro_spec *spec, ls_allegro *network,
                          size_t index) {
    ls_allegro_mlp *own = &network->mlps[index];
    const size_t width = spec->num_scalar_features;
    const ls_spans scalars = ls_whole(width), entry = entry_of(spec, network, index);

    LS_CHECK(LS_POOL_ALLOC(&weights->pool, own->from_mlps, index));
    for (size_t from = 0; from < index; from++) {
        factors list = leaving(network, from, &scalars, &scalars);
        list.at[list.count++] = (ls_factor){&own->mlp.layers[0], from * width, width, &entry};
        LS_CHECK(ls_chain_declare(weights, list.at, list.count, &own->from_mlps[from]));
    }

    if (index > spec->num_layers) return LS_OK;
    const ls_factor rest = {&own->mlp.layers[0], index * width, spec->num_tensor_features, &entry};
    return ls_chain_declare(weights, &rest, 1, &own->from_tensors);
}

static ls_status join_environment(ls_weights *weights, const ls_allegro_spec *spec, ls_allegro *network,
                                  size_t k) {
    const ls_spans scalars = ls_whole(spec->num_scalar_features);
    for (size_t l = 0; l <= spec->l_max; l++) {
        ls_spans degree = {0};
        add_degrees(&degree, spec, spec->num_scalar_features, l, l);
        const factors list = leaving(network, k, &scalars, &degree);
        if (list.count == 0) break;

        if (l == 0)
            LS_CHECK(LS_POOL_ALLOC(&weights->pool, network->layers[k].to_environment, spec->l_max + 1));
        LS_CHECK(ls_chain_declare(weights, list.at, list.count, &network->layers[k].to_environment[l]));
    }
    return LS_OK;
}

static ls_status join_all(ls_weights *weights, const ls_allegro_spec *spec, ls_allegro *network) {
    const ls_spans scalars = ls_whole(spec->num_scalar_features), entry = entry_of(spec, network, 0);
    LS_CHECK(ls_embedding_fold_into(weights, &network->mlps[0].mlp.layers[0], &entry, &network->embedding));

    ls_spans degrees = {0};
    factors list = {0};
    add_degrees(&degrees, spec, 0, 0, spec->l_max);
    append_open_end(&list, &network->mlps[0].mlp, &scalars);
    append_whole(&list, &network->tensor_embed.layers[0], &degrees);
    LS_CHECK(ls_chain_declare(weights, list.at, list.count, &network->to_tensors));

    for (size_t k = 0; k <= spec->num_layers; k++) {
        if (k < spec->num_layers) LS_CHECK(join_environment(weights, spec, network, k));
        LS_CHECK(join_mlp(weights, spec, network, k + 1));
    }
    return LS_OK;
}

static ls_status declare_scales(ls_weights *weights, const ls_model_spec *spec, ls_allegro *network) {
    double scales[LS_MAX_TYPES];
    ls_model_spec_neighbour_scales(spec, scales);
    LS_CHECK(ls_weights_add_constants(weights, scales, spec->type_count, &network->receiver_scales));

    for (size_t type = 0; type < spec->type_count; type++)
        scales[type] *= M_SQRT1_2;
    return ls_weights_add_constants(weights, scales, spec->type_count, &network->energy_scales);
}

ls_status ls_allegro_declare(ls_weights *weights, const ls_model_spec *spec, ls_allegro *network) {
    const ls_allegro_spec *shape = &spec->allegro;
    network->l_max = shape->l_max;
    network->layer_count = shape->num_layers;
    network->scalar_width = ls_padded(shape->num_scalar_features);
    network->tensor_width = ls_padded(shape->num_tensor_features);
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, network->layers, shape->num_layers));
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, network->mlps, shape->num_layers + 2));

    LS_CHECK(declare_scales(weights, spec, network));
    LS_CHECK(declare_parameters(weights, spec, network));
    return join_all(weights, shape, network);
}
