#include "potential/allegro/network.h"

#include "base/dtype.h"

/* Irreps as a set of bits. */
typedef unsigned irrep_set;

static bool has(irrep_set set, size_t irrep) {
    return set >> irrep & 1;
}

/* The irreps that a path joins to one of `set`. Paths can be walked either way. */
static irrep_set joined_to(irrep_set set, size_t l_max) {
    irrep_set joined = 0;
    for (size_t a = 0; a < LS_IRREPS; a++)
        for (size_t b = 0; b < LS_IRREPS; b++)
            if (has(set, a) && ls_irreps_connect(a, l_max, b)) joined |= 1U << b;
    return joined;
}

/* tensors[k] has the irreps that are allowed, that the layers before can make, and that the layers after can
 * use. */
static void choose_irreps(const ls_allegro_spec *spec, irrep_set *tensors) {
    irrep_set harmonics = 0;
    for (size_t l = 0; l <= spec->l_max; l++)
        harmonics |= 1U << ls_harmonic_irrep(l);
    const irrep_set allowed = spec->parity ? (1U << 2 * (spec->l_max + 1)) - 1 : harmonics;
    tensors[0] = harmonics;
    for (size_t k = 1; k < spec->num_layers; k++)
        tensors[k] = allowed & joined_to(tensors[k - 1], spec->l_max);
    tensors[spec->num_layers] = 1U << LS_EVEN_SCALARS;
    for (size_t k = spec->num_layers; k-- > 0;)
        tensors[k] &= joined_to(tensors[k + 1], spec->l_max);
}

static size_t components_before(irrep_set set, size_t irrep) {
    size_t count = 0;
    for (size_t earlier = 0; earlier < irrep; earlier++)
        count += has(set, earlier) ? ls_components(ls_degree(earlier)) : 0;
    return count;
}

/* In allegro's order, which is that of their weights. */
static void plan_paths(size_t l_max, irrep_set ins, irrep_set outs, ls_allegro_layer *layer) {
    layer->out_components = components_before(outs, LS_IRREPS);
    for (size_t out = 0; out < LS_IRREPS; out++)
        for (size_t in = 0; in < LS_IRREPS; in++)
            for (size_t l2 = 0; l2 <= l_max; l2++) {
                if (!has(ins, in) || !has(outs, out) || !ls_is_path(in, l2, out)) continue;
                const ls_coupling *coupling = &ls_couplings[ls_degree(in)][l2][ls_degree(out)];
                layer->paths[layer->path_count++] =
                    (ls_allegro_path){coupling, l2, components_before(ins, in), components_before(outs, out),
                                      layer->slot_count};
                layer->slot_count += coupling->slot_count;
            }
}

/* Stored as [channel, path], without the axis of a lone path, or that of channels which share their weights.
 */
static ls_status declare_path_weights(ls_weights *weights, const ls_allegro_spec *spec, size_t index,
                                      ls_allegro_layer *layer) {
    const size_t paths = layer->path_count, channels = spec->num_tensor_features;
    const bool by_channel = spec->tp_path_channel_coupling;
    const ls_tensor_request request = {
        .module = ls_pool_format(&weights->pool, "allegro.tps.%zu", index),
        .name = "weights",
        .rows = by_channel ? channels : paths,
        .columns = by_channel && paths > 1 ? paths : 0,
        .scalar = !by_channel && paths == 1,
        .draw = LS_DRAW_UNIFORM,
    };
    if (!request.module) return LS_ERR_MEMORY;
    LS_CHECK(ls_linear_add_parameter(weights, &layer->path_weights, request));
    const ls_spans row = ls_whole(1);
    ls_spans columns = {0};
    for (size_t p = 0; p < paths; p++)
        columns.at[columns.count++] = (ls_cut_span){p, channels, by_channel ? paths : 0};
    LS_CHECK(ls_packing_add(weights, &layer->path_weights.packing,
                            (ls_cut){.scale = 1, .rows = &row, .columns = &columns}, &layer->path_matrix));
    return ls_linear_finish(weights, &layer->path_weights);
}

/* The weights of an edge's harmonics are stored as [channel, l] from `first`, and used as [l, channel]. */
static ls_spans harmonic_weights(const ls_allegro_spec *spec, size_t first) {
    ls_spans spans = {0};
    for (size_t l = 0; l <= spec->l_max; l++)
        spans.at[spans.count++] = (ls_cut_span){first + l, spec->num_tensor_features, spec->l_max + 1};
    return spans;
}

/* scalars[0] to scalars[count - 1] */
static ls_spans scalar_sets(const ls_allegro_spec *spec, size_t count) {
    ls_spans spans = {0};
    for (size_t k = 0; k < count; k++)
        ls_spans_add(&spans, k * spec->num_scalar_features, spec->num_scalar_features);
    return spans;
}

static ls_status declare_networks(ls_weights *weights, const ls_allegro_spec *spec, ls_allegro *network) {
    const size_t scalars = spec->num_scalar_features, channels = spec->num_tensor_features,
                 by_degree = channels * (spec->l_max + 1);
    const ls_spans one_set = scalar_sets(spec, 1), weights_alone = harmonic_weights(spec, 0),
                   weights_after = harmonic_weights(spec, scalars);
    const ls_mlp_end embedded = {spec->radial_chemical_embed_dim, {&network->embedding.channels}},
                     plain = {.channels = scalars};
    const ls_mlp_end with_weights = {scalars + by_degree, {&one_set, &weights_after}};
    const ls_mlp_spec linear = {0};
    LS_CHECK(ls_mlp_declare_group(weights, "scalar_embed_mlp.mlp_module", embedded, spec->scalar_embed_mlp,
                                  plain, &network->scalar_embed));
    LS_CHECK(ls_mlp_declare_group(weights, "tensor_embed.env_embed_linear", plain, linear,
                                  (ls_mlp_end){by_degree, {&weights_alone}}, &network->tensor_embed));
    LS_CHECK(ls_mlp_declare_group(weights, "allegro.first_layer_env_embed_projection", plain, linear,
                                  with_weights, &network->projection));
    for (size_t k = 0; k < spec->num_layers; k++) {
        const char *module = ls_pool_format(&weights->pool, "allegro.latents.%zu", k);
        if (!module) return LS_ERR_MEMORY;
        const ls_spans earlier = scalar_sets(spec, k + 1),
                       from_tensors = {1, {{(k + 1) * scalars, channels, 1}}};
        const ls_mlp_end in = {(k + 1) * scalars + channels, {&earlier, &from_tensors}};
        LS_CHECK(ls_mlp_declare_group(weights, module, in, spec->allegro_mlp,
                                      k + 1 < spec->num_layers ? with_weights : plain,
                                      &network->layers[k].latent));
    }
    return LS_OK;
}

static ls_status make_spread(ls_weights *weights, size_t channels, ls_allegro *network) {
    const ls_matrix matrix = network->spread_matrix = (ls_matrix){.inputs = 1, .outputs = channels};
    LS_CHECK(ls_weights_alloc(weights, LS_LANES * network->tensor_width, &network->spread.weights));
    LS_CHECK(ls_weights_alloc(weights, LS_LANES * network->tensor_width, &network->spread.transposed));
    for (size_t c = 0; c < channels; c++) {
        ls_real_set(weights->kernels.dtype, network->spread.weights, ls_matrix_index(matrix, 0, c), 1);
        ls_real_set(weights->kernels.dtype, network->spread.transposed,
                    ls_matrix_index(ls_matrix_transposed(matrix), c, 0), 1);
    }
    return LS_OK;
}

ls_status ls_allegro_declare(ls_weights *weights, const ls_model_spec *spec, void **out) {
    const ls_allegro_spec *shape = &spec->allegro;
    ls_allegro *network;
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, network, 1));
    *out = network;
    network->kernels = &weights->kernels;
    network->l_max = shape->l_max;
    network->layer_count = shape->num_layers;
    network->scalar_width = ls_padded(shape->num_scalar_features);
    network->tensor_width = ls_padded(shape->num_tensor_features);
    ls_model_spec_neighbour_scales(spec, network->receiver_scales);
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, network->layers, shape->num_layers));
    LS_CHECK(make_spread(weights, shape->num_tensor_features, network));

    LS_CHECK(ls_embedding_declare(weights, spec, &network->embedding));
    LS_CHECK(declare_networks(weights, shape, network));
    irrep_set tensors[LS_MAX_LAYERS + 1];
    choose_irreps(shape, tensors);
    for (size_t k = 0; k < shape->num_layers; k++) {
        plan_paths(shape->l_max, tensors[k], tensors[k + 1], &network->layers[k]);
        LS_CHECK(declare_path_weights(weights, shape, k, &network->layers[k]));
    }
    const ls_spans all = scalar_sets(shape, shape->num_layers + 1);
    return ls_mlp_declare_group(weights, "edge_readout.mlp_module",
                                (ls_mlp_end){all.count * shape->num_scalar_features, {&all}},
                                shape->readout_mlp, (ls_mlp_end){.channels = 1}, &network->readout);
}
