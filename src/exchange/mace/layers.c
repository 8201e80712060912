#include "exchange/mace/layers.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "exchange/mace/modules.h"

/* Features with `channels` channels of each degree up to l_max, each with the parity of its harmonic. */
typedef struct {
    size_t channels, l_max;
} features;

/* What the modules of one layer say. */
typedef struct {
    ls_mace_block block;
    features edge, basis, out;
    size_t correlation;
    bool is_agnostic;
    ls_mlp_spec radial;
} layer;

const ls_pickled *ls_mace_item(const ls_pickled *root, const char *list, size_t index) {
    char path[64];
    snprintf(path, sizeof path, "%s.%zu", list, index);
    return ls_submodule(root, path);
}

static size_t child_count(const ls_pickled *module, const char *path) {
    return ls_pickled_entries(ls_attribute(ls_submodule(module, path), "_modules"));
}

/* Irreps are a tuple of (channels, (degree, parity)). */
static const ls_pickled *irrep_at(const ls_pickled *irreps, size_t index) {
    return ls_tuple_of(ls_pickled_item(ls_tuple_of(ls_pickled_item(ls_tuple_of(irreps), index)), 1));
}

static ls_status read_features(const ls_pickled *module, const char *path, features *out) {
    const ls_pickled *irreps = ls_attribute(ls_submodule(module, path), "irreps_out");
    const size_t count = ls_pickled_length(ls_tuple_of(irreps));
    bool is_usual = count > 0 && count <= LS_MAX_L + 1;
    for (size_t l = 0; is_usual && l < count; l++) {
        const size_t channels =
            ls_pickled_size(ls_pickled_item(ls_tuple_of(ls_pickled_item(ls_tuple_of(irreps), l)), 0));
        if (l == 0) *out = (features){channels, count - 1};
        is_usual = channels == out->channels &&
                   ls_pickled_size(ls_pickled_item(irrep_at(irreps, l), 0)) == l &&
                   ls_pickled_number(ls_pickled_item(irrep_at(irreps, l), 1)) == (l % 2 ? -1 : 1);
    }

    if (is_usual) return LS_OK;
    return ls_fail(
        LS_ERR_INPUT,
        "the irreps of %s are not supported: expected as many channels of each of 0e, 1o, 2e and so "
        "on, up to a degree of at most %d",
        path, LS_MAX_L);
}

/* Checks that the paths are those that mace-torch makes. An instruction is (input, harmonic, output, mode,
 * has weights, factor, shape). */
static ls_status check_convolution(const ls_pickled *product) {
    const ls_pickled *paths = ls_attribute(product, "instructions"),
                     *irreps = ls_attribute(product, "irreps_out");
    bool is_usual = ls_pickled_length(paths) > 0;
    for (size_t k = 0; is_usual && k < ls_pickled_length(paths); k++) {
        const ls_pickled *path = ls_pickled_item(paths, k)->arguments;
        const double degree = ls_pickled_number(ls_pickled_item(irrep_at(irreps, k), 0));
        is_usual = ls_pickled_size(ls_pickled_item(path, 2)) == k &&
                   strcmp(ls_pickled_text(ls_pickled_item(path, 3)), "uvu") == 0 &&
                   ls_constant_agrees(ls_pickled_number(ls_pickled_item(path, 5)), sqrt(2 * degree + 1));
    }
    return is_usual ? LS_OK
                    : ls_fail(LS_ERR_INPUT, "conv_tp has other instructions than those of mace-torch 0.3");
}

/* `hs` has the widths from the input to the output. */
static ls_status read_radial_network(const ls_pickled *network, ls_mlp_spec *hidden) {
    const ls_pickled *widths = ls_attribute(network, "hs");
    const size_t count = ls_pickled_length(widths);
    if (count < 2 || count - 2 > LS_MAX_MACE_RADIAL_DEPTH)
        return ls_fail(LS_ERR_INPUT, "conv_tp_weights must have 0 to %d hidden layers",
                       LS_MAX_MACE_RADIAL_DEPTH);

    *hidden = (ls_mlp_spec){count - 2, count > 2 ? ls_pickled_size(ls_pickled_item(widths, 1)) : 1, LS_SILU};

    for (size_t k = 0; k <= hidden->depth; k++) {
        char act[32], silu[32];
        snprintf(act, sizeof act, "layer%zu.act", k);
        snprintf(silu, sizeof silu, "net.%zu", 3 * k + 2);
        const bool is_hidden = k < hidden->depth;
        if (is_hidden && ls_pickled_size(ls_pickled_item(widths, k + 1)) != hidden->width)
            return ls_fail(LS_ERR_INPUT,
                           "the hidden layers of conv_tp_weights (radial_MLP) must have one width");
        if (is_hidden !=
            (ls_submodule(network, act) || strcmp(ls_short_name(ls_submodule(network, silu)), "SiLU") == 0))
            return ls_fail(LS_ERR_INPUT,
                           "in conv_tp_weights, just the hidden layers must have an activation");
    }
    return LS_OK;
}

static ls_status read_layer(const ls_pickled *root, size_t index, layer *out) {
    const ls_pickled *block = ls_mace_item(root, "interactions", index),
                     *product = ls_mace_item(root, "products", index);
    *out = (layer){0};
    while (out->block < LS_MACE_NONLINEAR &&
           strcmp(ls_short_name(block), ls_mace_block_classes[out->block]) != 0)
        out->block++;

    LS_CHECK(read_features(block, "linear_up", &out->edge));
    LS_CHECK(read_features(block, out->block == LS_MACE_NONLINEAR ? "linear_2" : "linear", &out->basis));
    LS_CHECK(read_features(product, "symmetric_contractions", &out->out));
    LS_CHECK(check_convolution(ls_submodule(block, "conv_tp")));
    LS_CHECK(read_radial_network(ls_submodule(block, "conv_tp_weights"), &out->radial));

    const ls_pickled *contraction = ls_submodule(product, "symmetric_contractions.contractions.0");
    out->correlation = ls_pickled_size(ls_attribute(contraction, "correlation"));
    if (out->correlation < 1 || out->correlation > LS_MAX_CORRELATION)
        return ls_fail(LS_ERR_INPUT, "its correlation must be 1 to %d", LS_MAX_CORRELATION);
    out->is_agnostic = ls_pickled_number(ls_attribute(product, "use_agnostic_product")) == 1;

    const bool has_skip = out->block != LS_MACE_PLAIN && out->block != LS_MACE_DENSITY;
    if (has_skip && ls_pickled_number(ls_attribute(product, "use_sc")) != 1)
        return ls_fail(LS_ERR_INPUT,
                       "its product leaves out the residual (`use_sc`), which is not supported");
    return LS_OK;
}

/* The name of the setting in which a layer differs from the spec, or NULL. */
static const char *difference(const layer *found, const ls_mace_spec *mace, size_t index) {
    const bool is_last = index + 1 == mace->num_layers;
    if (found->block != ls_mace_block_of(mace, index)) return "interaction block";
    if (found->correlation != mace->correlation) return "correlation";
    if (found->is_agnostic != mace->agnostic_product) return "use_agnostic_product";
    if (found->radial.depth != mace->radial_mlp.depth || found->radial.width != mace->radial_mlp.width)
        return "radial_MLP";
    if (found->edge.channels != (index ? mace->edge_features : mace->first_edge_features) ||
        found->edge.l_max != (index ? mace->feature_l_max : 0))
        return "edge_irreps";
    if (found->basis.channels != mace->num_features || found->basis.l_max != mace->l_max)
        return "target_irreps";
    if (found->out.channels != mace->num_features || found->out.l_max != (is_last ? 0 : mace->feature_l_max))
        return "hidden_irreps";
    return NULL;
}

static ls_status take_layer(const ls_pickled *root, size_t index, ls_mace_spec *mace) {
    layer found;
    LS_CHECK(read_layer(root, index, &found));
    /* The first layer sets the spec, the second sets what later layers share, and every layer must then
     * fit it. */
    if (index == 0) {
        mace->first_block = found.block;
        mace->first_edge_features = found.edge.channels;
        mace->num_features = found.out.channels;
        mace->feature_l_max = found.out.l_max;
        mace->correlation = found.correlation;
        mace->agnostic_product = found.is_agnostic;
        mace->radial_mlp = found.radial;
    }
    if (index <= 1) {
        mace->block = found.block;
        mace->edge_features = found.edge.channels;
    }

    const char *name = difference(&found, mace, index);
    if (!name) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "its `%s` is not what the other layers imply, which is not supported", name);
}

/* Each head has its own block of the hidden layer. */
static ls_status read_hidden_readout(const ls_pickled *readout, size_t heads, ls_mace_spec *mace) {
    const ls_pickled *count = ls_attribute(readout, "num_heads");
    features hidden;
    LS_CHECK(read_features(readout, "linear_1", &hidden));
    if (hidden.l_max > 0 || hidden.channels % heads || (count ? ls_pickled_size(count) : 1) != heads ||
        child_count(readout, "non_linearity.acts") != 1)
        return ls_fail(LS_ERR_INPUT, "the last readout must have a hidden layer of scalars for each head");
    mace->readout_width = hidden.channels / heads;
    return LS_OK;
}

ls_status ls_mace_read_layers(const ls_pickled *root, size_t heads, ls_mace_spec *mace) {
    const size_t layers = child_count(root, "interactions");
    if (layers < 1 || layers > LS_MAX_LAYERS)
        return ls_fail(LS_ERR_INPUT, "it has %zu interactions, and the limits are 1 and %d", layers,
                       LS_MAX_LAYERS);
    if (child_count(root, "products") != layers || child_count(root, "readouts") != layers)
        return ls_fail(LS_ERR_INPUT, "it must have a product and a readout for each interaction");

    features harmonics;
    LS_CHECK(read_features(root, "spherical_harmonics", &harmonics));
    mace->num_layers = layers;
    mace->l_max = harmonics.l_max;
    for (size_t k = 0; k < layers; k++)
        if (take_layer(root, k, mace) != LS_OK) return ls_fail_within(LS_ERR_INPUT, "layer %zu", k + 1);

    mace->readout_width = 1;
    return layers > 1 ? read_hidden_readout(ls_mace_item(root, "readouts", layers - 1), heads, mace) : LS_OK;
}
