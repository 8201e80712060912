/* NequIP's keys and defaults, as in nequip 0.19. */
#include "potential/networks/nequip/row.h"

#include <string.h>

#include "base/memory.h"

#include "potential/networks/nequip/buffers.h"
#include "potential/networks/nequip/features.h"
#include "potential/networks/nequip/network.h"

static const ls_network_key keys[] = {
    {LS_COUNT_AT("num_layers", nequip.num_layers, 1, LS_MAX_LAYERS), .fallback = 4},
    {LS_COUNT_AT("l_max", nequip.l_max, 0, LS_MAX_L), .fallback = 1},
    {LS_KEY_AT("parity", FLAG, nequip.parity), .fallback = true},
    {LS_COUNT_AT("type_embed_num_features", nequip.type_embed_num_features, 1, LS_MAX_WIDTH),
     .follows = "num_features"},
    {LS_COUNT_AT("radial_mlp_depth", nequip.radial_mlp.depth, 0, LS_MAX_HIDDEN_LAYERS), .fallback = 1},
    {LS_COUNT_AT("radial_mlp_width", nequip.radial_mlp.width, 1, LS_MAX_WIDTH), .fallback = 128,
     .depth = "radial_mlp_depth"},
    LS_MLP_KEYS("readout_mlp", nequip.readout_mlp, 0, .follows = "num_features"),
    LS_BESSEL_KEYS(.within = NULL),
    {LS_KEY_AT("num_features", COUNTS_BY_L, nequip.num_features), .least = 1, .most = LS_MAX_WIDTH,
     .fallback = 32},
};

/* plan/full_models.c reads those that FullNequIPGNNModel spells in its own way. */
static const ls_network_key full_keys[] = {
    LS_LAYER_IRREPS_KEYS,
    {LS_COUNT_AT("type_embed_num_features", nequip.type_embed_num_features, 1, LS_MAX_WIDTH),
     .follows = "feature_irreps_hidden"},
    {LS_COUNT_AT("radial_mlp_depth", nequip.radial_mlp.depth, 0, LS_MAX_HIDDEN_LAYERS)},
    {LS_COUNT_AT("radial_mlp_width", nequip.radial_mlp.width, 1, LS_MAX_WIDTH), .depth = "radial_mlp_depth"},
    LS_MLP_KEYS("readout_mlp", nequip.readout_mlp, 0, .follows = "feature_irreps_hidden"),
    LS_BESSEL_KEYS(.within = NULL),
};

static const ls_fixed_key fixed_keys[] = {
    {"convnet_sc", "true"},
    {"convnet_resnet", "false"},
    {"convnet_nonlinearity_type", "gate"},
    {"convnet_nonlinearity_scalars", "{e: silu, o: tanh}"},
    {"convnet_nonlinearity_gates", "{e: silu, o: tanh}"},
    {"learnable_shift", "false"},
    {"categorical_graph_field_embed", NULL},
};

// clang-format off
#define PRESET(name, layers, l_max, ...)                                                                     \
    {name, {{"num_layers", {layers}}, {"l_max", {l_max}}, {"num_features", {__VA_ARGS__}},                   \
            {"parity", {false}}, {"type_embed_num_features", {32}}}}
// clang-format on

static const ls_preset presets[] = {
    PRESET("S", 2, 1, 128, 64),
    PRESET("M", 4, 2, 128, 64, 32),
    PRESET("L", 6, 3, 128, 64, 32, 32),
    PRESET("XL", 6, 4, 320, 96, 64, 32, 32),
};

bool ls_nequip_is_for_muon(const ls_named_array *parameter) {
    const char *name = parameter->name;
    return strstr(name, "layer") &&
           ((strstr(name, "edge_mlp") && parameter->rank == 2) || strstr(name, "conv.linear"));
}

/* A lone layer is the last, which makes only even scalars. */
static void copy_idle_values(const ls_model_spec *from, ls_model_spec *to) {
    if (to->nequip.num_layers != 1) return;

    to->nequip.parity = from->nequip.parity;
    for (size_t l = 1; l <= LS_MAX_L; l++)
        to->nequip.num_features[l] = from->nequip.num_features[l];
}

const ls_network_row ls_nequip_row = {
    .name = "nequip",
    .title = "NequIP",
    .tensor_prefix = "model.func.",
    .class_name = "nequip.model.NequIPGNNModel",
    .is_of_nequip = true,
    .keys = keys,
    .key_count = LS_COUNT(keys),
    .fixed_keys = fixed_keys,
    .fixed_key_count = LS_COUNT(fixed_keys),
    .preset_class = "nequip.model.PresetNequIPGNNModel",
    .presets = presets,
    .preset_count = LS_COUNT(presets),
    .muon_class = "nequip.model.MuonParamGroups",
    .is_for_muon = ls_nequip_is_for_muon,
    .radial_mlps = "*.edge_mlp",
    .build = ls_nequip_build,
    .list_buffers = ls_nequip_list_buffers,
    .copy_idle_values = copy_idle_values,
};

const ls_network_row ls_full_nequip_row = {
    .name = "full_nequip",
    .title = "NequIP",
    .tensor_prefix = "model.func.",
    .class_name = "nequip.model.FullNequIPGNNModel",
    .is_of_nequip = true,
    .keys = full_keys,
    .key_count = LS_COUNT(full_keys),
    .fixed_keys = fixed_keys,
    .fixed_key_count = LS_COUNT(fixed_keys),
    .muon_class = "nequip.model.MuonParamGroups",
    .is_for_muon = ls_nequip_is_for_muon,
    .radial_mlps = "*.edge_mlp",
    .build = ls_nequip_build,
    .list_buffers = ls_nequip_list_buffers,
    .check = ls_check_layer_irreps,
};
