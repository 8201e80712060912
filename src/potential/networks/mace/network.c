/* MACE takes the harmonics of the vector from sender to receiver, and we of its opposite. That is the model
 * of the inverted structure, which has the same energy, so no weight changes its sign. */
#include "potential/networks/mace/network.h"

#include "base/dtype.h"
#include "potential/networks/mace/layout.h"
#include "potential/networks/mace/product.h"
#include "potential/networks/mace/radial.h"

/* Under MACE's names. The nonlinear block calls `linear` linear_1, and only it has the last three. */
typedef struct {
    ls_mace_layout layout;
    ls_convolution_shape convolution;
    ls_irrep_map linear_up, linear, skip_tp;
    ls_mace_product product;
    ls_irrep_map product_linear, readout;

    ls_irrep_map linear_res, linear_2;
    struct {
        ls_linear linear;
        ls_matrix alpha, beta;
    } divisor;
} layer_weights;

typedef struct {
    const ls_mace_spec *spec;
    ls_type_table embedding;
    ls_operand ones; /* a panel for each type */

    /* A message is divided by avg_num_neighbors. If all types share that, it is part of `linear`. */
    double common_scale;
    ls_operand receiver_scales;

    ls_mace_basis radial_basis;
    ls_radial *radials;
    ls_product_bases bases;
    layer_weights *layers;

    /* The last layer's readout has a hidden layer, unless it is the only one. */
    ls_features hidden, energy;
    ls_irrep_map last_readout;
} mace;

static bool has_skip_from_input(ls_mace_block block) {
    return block != LS_MACE_PLAIN && block != LS_MACE_DENSITY;
}

static bool has_hidden_readout(const mace *self, size_t layer) {
    return layer > 0 && layer + 1 == self->spec->num_layers;
}

/* Operations */

static ls_slice mapped(ls_net *net, ls_slice in, const ls_irrep_map *map) {
    const ls_slice out = ls_net_rows(net, LS_ATOMS, map->out->width);
    ls_net_irrep_map(net, in, map, out);
    return out;
}

static ls_slice activated(ls_net *net, ls_slice in, size_t width, ls_nonlinearity f, double gain) {
    const ls_slice out = ls_net_rows(net, LS_ATOMS, width);
    ls_net_activation(net, in, width, f, gain, out);
    return out;
}

/* 1 / (1 + density), or 1 / (alpha + beta density), in each lane of a panel */
static ls_slice inverse_divisor(ls_net *net, const layer_weights *layer, ls_slice ones, ls_slice density) {
    const ls_slice divisor = ls_net_rows(net, LS_ATOMS, LS_LANES);
    if (layer->layout.block == LS_MACE_NONLINEAR) {
        ls_net_linear(net, ones, 1, layer->divisor.linear.packed, layer->divisor.alpha, LS_NO_KEY, divisor);
        ls_net_linear(net, density, 1, layer->divisor.linear.packed, layer->divisor.beta, LS_NO_KEY, divisor);
    } else {
        ls_net_add(net, ones, LS_LANES, divisor);
        ls_net_add(net, density, LS_LANES, divisor);
    }
    return activated(net, divisor, LS_LANES, LS_RECIPROCAL, 1);
}

/* out += linear(convolution(node)) / neighbours */
static void add_messages(ls_net *net, const mace *self, const layer_weights *layer, ls_slice node,
                         ls_slice out) {
    const ls_mace_layout *shape = &layer->layout;
    const size_t width = layer->linear.out->width;
    if (shape->density_width)
        ls_net_add(net, ls_net_by_type(net, self->ones, LS_LANES), LS_LANES,
                   ls_part(node, shape->node.width, 0));
    const ls_slice message =
        ls_net_convolve(net, node, &layer->convolution, shape->message.width + shape->density_width);

    if (shape->density_width) {
        const ls_slice factor = inverse_divisor(net, layer, ls_net_by_type(net, self->ones, LS_LANES),
                                                ls_part(message, shape->message.width, 0));
        ls_net_multiply(net, ls_part(mapped(net, message, &layer->linear), 0, LS_LANES), width / LS_LANES,
                        LS_LANES, factor, ls_part(out, 0, LS_LANES));
    } else if (self->receiver_scales.storage != LS_NOWHERE) {
        const ls_slice sums = mapped(net, message, &layer->linear);
        ls_net_scale(net, sums, width, ls_net_by_type(net, self->receiver_scales, 1), out);
    } else {
        ls_net_irrep_map(net, message, &layer->linear, out);
    }
}

static ls_slice gate(ls_net *net, const mace *self, const ls_mace_layout *shape, ls_slice in) {
    const size_t width = ls_padded(self->spec->num_features), l_max = self->spec->l_max;
    const ls_slice out = ls_net_rows(net, LS_ATOMS, shape->basis.width);
    ls_net_activation(net, in, width, LS_SILU, LS_E3NN_SILU_GAIN, out);

    for (size_t l = 1; l <= l_max; l++) {
        const size_t irrep = ls_harmonic_irrep(l);
        const ls_slice gates =
            activated(net, ls_part(in, l * width, 0), width, LS_SIGMOID, LS_E3NN_SIGMOID_GAIN);
        ls_net_multiply(net, ls_part(in, shape->gated.blocks[irrep].offset, width), ls_components(l), width,
                        gates, ls_part(out, shape->basis.blocks[irrep].offset, width));
    }
    return out;
}

/* Gives the variables of the product. */
static ls_slice interact(ls_net *net, const mace *self, const layer_weights *layer, ls_slice in) {
    const ls_mace_layout *shape = &layer->layout;
    const ls_slice node = ls_net_rows(net, LS_ATOMS, shape->node.width + shape->density_width);
    const ls_slice mixed = ls_net_rows(net, LS_ATOMS, layer->linear.out->width);
    ls_net_irrep_map(net, in, &layer->linear_up, node);
    if (shape->block == LS_MACE_NONLINEAR) ls_net_irrep_map(net, node, &layer->linear_res, mixed);
    add_messages(net, self, layer, node, mixed);

    if (shape->block == LS_MACE_NONLINEAR)
        return mapped(net, gate(net, self, shape, mixed), &layer->linear_2);
    return has_skip_from_input(shape->block) ? mixed : mapped(net, mixed, &layer->skip_tp);
}

static ls_net list_operations(const mace *self) {
    ls_net net = ls_net_of_atoms(self->spec->l_max);
    ls_slice x = ls_net_type_table(&net, &self->embedding);
    for (size_t k = 0; k < self->spec->num_layers; k++) {
        const layer_weights *layer = &self->layers[k];
        const ls_mace_product *product = &layer->product;
        const ls_slice in = x, variables = interact(&net, self, layer, in);
        const ls_slice products =
            ls_net_polynomial(&net, variables, ls_padded(self->spec->num_features), &product->polynomial,
                              product->coefficients, product->key);
        x = mapped(&net, products, &layer->product_linear);
        if (has_skip_from_input(layer->layout.block)) ls_net_irrep_map(&net, in, &layer->skip_tp, x);

        if (has_hidden_readout(self, k)) {
            const ls_slice hidden = mapped(&net, x, &layer->readout);
            ls_net_irrep_map(&net, activated(&net, hidden, self->hidden.width, LS_SILU, LS_E3NN_SILU_GAIN),
                             &self->last_readout, ls_net_output());
        } else {
            ls_net_irrep_map(&net, x, &layer->readout, ls_net_output());
        }
    }
    return net;
}

/* Weights */

static ls_status declare_constants(ls_weights *weights, const ls_model_spec *spec, mace *self) {
    LS_CHECK(ls_weights_add_working(weights, spec->type_count * LS_LANES, &self->ones));
    for (size_t i = 0; i < spec->type_count * LS_LANES; i++)
        ls_real_set(weights->dtype, ls_working_values(weights, self->ones), i, 1);

    double scales[LS_MAX_TYPES];
    bool are_alike = true;
    for (size_t type = 0; type < spec->type_count; type++) {
        scales[type] = 1 / ls_per_type_get(&spec->avg_num_neighbors, type);
        are_alike &= scales[type] == scales[0];
    }
    self->common_scale = are_alike ? 1 / ls_per_type_get(&spec->avg_num_neighbors, 0) : 1;
    return are_alike ? LS_OK
                     : ls_weights_add_constants(weights, scales, spec->type_count, &self->receiver_scales);
}

static ls_status declare_map(ls_weights *weights, const char *module, const char *name, const ls_features *in,
                             const ls_features *out, ls_irrep_map *map) {
    *map = (ls_irrep_map){in, out, .factor = 1};
    return ls_irrep_linear_declare(weights, module, name, map);
}

/* A number, as a matrix that spreads one input over a panel. */
static ls_status declare_number(ls_weights *weights, const char *module, const char *name, double start,
                                ls_linear *linear, ls_matrix *matrix) {
    const ls_tensor_request request = {module, name, weights->dtype, 1, .scalar = true};
    const ls_spans row = ls_whole(1), columns = {1, {{0, LS_LANES, 0}}};
    ls_model_tensor tensor;
    LS_CHECK(ls_weights_add_tensor(weights, request, &tensor));
    ls_real_set(weights->dtype, tensor.values, 0, start);
    return ls_linear_add_cut(weights, linear, tensor,
                             (ls_cut){.stride = 1, .scale = 1, .rows = &row, .columns = &columns}, matrix);
}

static ls_status declare_nonlinear_block(ls_weights *weights, const char *module, layer_weights *layer) {
    const ls_mace_layout *shape = &layer->layout;
    LS_CHECK(declare_map(weights, module, "skip_tp.weight", &shape->in, &shape->out, &layer->skip_tp));
    LS_CHECK(
        declare_map(weights, module, "linear_res.weight", &shape->node, &shape->gated, &layer->linear_res));
    LS_CHECK(declare_map(weights, module, "linear_1.weight", &shape->message, &shape->gated, &layer->linear));
    LS_CHECK(declare_map(weights, module, "linear_2.weight", &shape->basis, &shape->basis, &layer->linear_2));

    LS_CHECK(declare_number(weights, module, "alpha", 20, &layer->divisor.linear, &layer->divisor.alpha));
    LS_CHECK(declare_number(weights, module, "beta", 0, &layer->divisor.linear, &layer->divisor.beta));
    return ls_linear_finish(weights, &layer->divisor.linear, 0);
}

static ls_status declare_interaction(ls_weights *weights, const ls_model_spec *spec, mace *self, size_t k) {
    layer_weights *layer = &self->layers[k];
    const ls_mace_layout *shape = &layer->layout;
    const char *module = ls_pool_format(&weights->pool, "interactions.%zu", k);
    if (!module) return LS_ERR_MEMORY;
    layer->convolution = (ls_convolution_shape){shape->paths, shape->path_count, .radial = k};

    LS_CHECK(declare_map(weights, module, "linear_up.weight", &shape->in, &shape->node, &layer->linear_up));
    LS_CHECK(ls_mace_radial_declare(weights, spec, &self->radial_basis, k, shape->radial_outputs,
                                    &shape->radial_used, &self->radials[k]));
    if (shape->block == LS_MACE_NONLINEAR) return declare_nonlinear_block(weights, module, layer);

    layer->linear = (ls_irrep_map){&shape->message, &shape->basis,
                                   .factor = shape->density_width ? 1 : self->common_scale};
    layer->skip_tp = has_skip_from_input(shape->block)
                         ? (ls_irrep_map){&shape->in, &shape->out, .factor = 1}
                         : (ls_irrep_map){&shape->basis, &shape->basis, .factor = 1};
    LS_CHECK(ls_irrep_linear_declare(weights, module, "linear.weight", &layer->linear));
    return ls_irrep_by_type_declare(weights, module, "skip_tp.weight", &layer->skip_tp);
}

static ls_status declare_product_and_readout(ls_weights *weights, mace *self, size_t k) {
    layer_weights *layer = &self->layers[k];
    const ls_features *out = &layer->layout.out;
    const char *product = ls_pool_format(&weights->pool, "products.%zu", k);
    const char *contractions = ls_pool_format(&weights->pool, "products.%zu.symmetric_contractions", k);
    const char *readout = ls_pool_format(&weights->pool, "readouts.%zu", k);
    if (!product || !contractions || !readout) return LS_ERR_MEMORY;

    LS_CHECK(ls_mace_product_declare(weights, contractions, self->spec, &self->bases, layer->layout.out_l_max,
                                     &layer->product));
    LS_CHECK(declare_map(weights, product, "linear.weight", out, out, &layer->product_linear));
    if (!has_hidden_readout(self, k))
        return declare_map(weights, readout, "linear.weight", out, &self->energy, &layer->readout);

    LS_CHECK(declare_map(weights, readout, "linear_1.weight", out, &self->hidden, &layer->readout));
    return declare_map(weights, readout, "linear_2.weight", &self->hidden, &self->energy,
                       &self->last_readout);
}

ls_status ls_mace_build(ls_weights *weights, const ls_model_spec *spec, ls_routines *routines) {
    const size_t layers = spec->mace.num_layers;
    mace *self;
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, self, 1));
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, self->layers, layers));
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, self->radials, layers));
    self->spec = &spec->mace;
    self->embedding = (ls_type_table){.width = self->spec->num_features, .is_e3nn = true};
    ls_mace_features(self->spec->readout_width, 0, &self->hidden);
    ls_mace_features(1, 0, &self->energy);

    LS_CHECK(ls_type_table_declare(weights, "node_embedding", "linear.weight", &self->embedding));
    LS_CHECK(declare_constants(weights, spec, self));
    LS_CHECK(ls_mace_basis_declare(weights, spec, &self->radial_basis));
    LS_CHECK(ls_product_bases_make(&weights->pool, self->spec, &self->bases));
    for (size_t k = 0; k < layers; k++) {
        ls_mace_lay_out(self->spec, k, &self->layers[k].layout);
        LS_CHECK(declare_interaction(weights, spec, self, k));
        LS_CHECK(declare_product_and_readout(weights, self, k));
    }

    *routines = (ls_routines){.radials = self->radials, .radial_count = layers};
    ls_net net = list_operations(self);
    return ls_routines_take(&weights->pool, &net, routines);
}
