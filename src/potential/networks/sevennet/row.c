/* SevenNet's keys. Those that NequIP has too keep its names, and the defaults are those of 7net-l3i5. */
#include "potential/networks/sevennet/row.h"

#include "base/memory.h"
#include "potential/networks/nequip/features.h"
#include "potential/networks/nequip/row.h"
#include "potential/networks/sevennet/network.h"

static const ls_network_key keys[] = {
    LS_LAYER_IRREPS_KEYS,
    {LS_COUNT_AT("type_embed_num_features", nequip.type_embed_num_features, 1, LS_MAX_WIDTH),
     .fallback = 128},
    {LS_COUNT_AT("radial_mlp_depth", nequip.radial_mlp.depth, 0, LS_MAX_HIDDEN_LAYERS), .fallback = 2},
    {LS_COUNT_AT("radial_mlp_width", nequip.radial_mlp.width, 1, LS_MAX_WIDTH), .fallback = 64,
     .depth = "radial_mlp_depth"},
    LS_BESSEL_KEYS(.within = NULL),
    {LS_KEY_AT("xplor_start", NUMBER, sevennet.xplor_start), .fallback = 0},
    {LS_KEY_AT("solid_harmonics", FLAG, sevennet.solid_harmonics), .fallback = false},
    {LS_KEY_AT("self_connection_by_type", FLAG, sevennet.self_connection_by_type), .fallback = false},
    {LS_COUNT_AT("linear_1_modes", sevennet.linear_1_modes, 0, LS_MAX_WIDTH)},
    {LS_COUNT_AT("linear_2_modes", sevennet.linear_2_modes, 0, LS_MAX_WIDTH)},
    {LS_COUNT_AT("readout_modes", sevennet.readout_modes, 0, LS_MAX_WIDTH)},
};

static ls_status check(const ls_model_spec *spec) {
    LS_CHECK(ls_check_layer_irreps(spec));
    if (spec->layers.irreps[spec->nequip.num_layers - 1].channels[LS_EVEN_SCALARS] < 2)
        return ls_fail(LS_ERR_INPUT, "feature_irreps_hidden must end with two scalars or more, since the "
                                     "readout halves them");
    if (spec->sevennet.xplor_start >= spec->r_max)
        return ls_fail(LS_ERR_INPUT, "xplor_start is %g; expected less than r_max, %g",
                       spec->sevennet.xplor_start, spec->r_max);
    if (spec->has_pair_cutoffs && (spec->sevennet.xplor_start > 0 || spec->sevennet.solid_harmonics))
        return ls_fail(LS_ERR_INPUT,
                       "per_edge_type_cutoff goes with neither xplor_start nor solid_harmonics");
    return LS_OK;
}

const ls_network_row ls_sevennet_row = {
    .name = "sevennet",
    .title = "SevenNet",
    .tensor_prefix = "model.func.",
    .class_name = "lockstep.model.SevenNetModel",
    .keys = keys,
    .key_count = LS_COUNT(keys),
    .muon_class = "nequip.model.MuonParamGroups",
    .is_for_muon = ls_nequip_is_for_muon,
    .radial_mlps = "*.edge_mlp",
    .build = ls_sevennet_build,
    .check = check,
};
