/* MACE's keys. The defaults are those of mace_run_train in mace-torch 0.3.16. */
#include "potential/networks/mace/row.h"

#include <string.h>

#include "base/memory.h"
#include "potential/networks/mace/network.h"

// clang-format off
#define BLOCKS                                                                                               \
    {[LS_MACE_PLAIN] = {.name = "plain"}, [LS_MACE_RESIDUAL] = {.name = "residual"},                         \
     [LS_MACE_DENSITY] = {.name = "density"}, [LS_MACE_DENSITY_RESIDUAL] = {.name = "density_residual"},     \
     [LS_MACE_NONLINEAR] = {.name = "residual_nonlinear"}}
// clang-format on

/* A nonlinear block's radial network has biases, so an envelope on its basis would leave a jump at the
 * cutoff. */
static double envelope_goes_on_basis(const ls_model_spec *spec) {
    const ls_mace_spec *mace = &spec->mace;
    return mace->first_block != LS_MACE_NONLINEAR &&
           (mace->num_layers == 1 || mace->block != LS_MACE_NONLINEAR);
}

/* A layer norm's constants grow as the square of this, and no tensor of a file vouches for them. */
enum { WIDEST_RADIAL_MLP = 512 };

static const ls_network_key keys[] = {
    {LS_COUNT_AT("num_layers", mace.num_layers, 1, LS_MAX_LAYERS), .fallback = 2},
    {LS_COUNT_AT("l_max", mace.l_max, 0, LS_MAX_L), .fallback = 3},
    {LS_COUNT_AT("num_features", mace.num_features, 1, LS_MAX_WIDTH), .fallback = 128},
    {LS_COUNT_AT("feature_l_max", mace.feature_l_max, 0, LS_MAX_L), .fallback = 1},
    {LS_COUNT_AT("correlation", mace.correlation, 1, LS_MAX_CORRELATION), .fallback = 3},
    {LS_KEY_AT("first_interaction", VARIANT, mace.first_block), .variants = BLOCKS,
     .fallback = LS_MACE_PLAIN},
    {LS_KEY_AT("interaction", VARIANT, mace.block), .variants = BLOCKS, .fallback = LS_MACE_RESIDUAL},
    {LS_COUNT_AT("first_edge_features", mace.first_edge_features, 1, LS_MAX_WIDTH),
     .follows = "num_features"},
    {LS_COUNT_AT("edge_features", mace.edge_features, 1, LS_MAX_WIDTH), .follows = "num_features"},
    {LS_COUNT_AT("radial_mlp_depth", mace.radial_mlp.depth, 0, LS_MAX_MACE_RADIAL_DEPTH), .fallback = 3},
    {LS_COUNT_AT("radial_mlp_width", mace.radial_mlp.width, 1, WIDEST_RADIAL_MLP), .fallback = 64,
     .depth = "radial_mlp_depth"},
    {LS_COUNT_AT("readout_width", mace.readout_width, 1, LS_MAX_WIDTH), .fallback = 16},
    {LS_COUNT_AT("num_bessels", num_bessels, 1, LS_MAX_WIDTH), .fallback = 8},
    {LS_KEY_AT("bessel_trainable", FLAG, bessel_trainable), .fallback = false},
    {LS_KEY_AT("polynomial_cutoff_p", NUMBER, polynomial_cutoff_p), .least = 2, .fallback = 5},
    {LS_KEY_AT("agnesi", FLAG, mace.agnesi), .fallback = false},
    {LS_KEY_AT("apply_cutoff", FLAG, mace.apply_cutoff), .choose_fallback = envelope_goes_on_basis},
    {LS_KEY_AT("agnostic_product", FLAG, mace.agnostic_product), .fallback = false},
    {LS_KEY_AT("reduced_basis", FLAG, mace.reduced_basis), .fallback = false},
    {LS_KEY_AT("float32_constants", FLAG, mace.float32_constants), .fallback = false},
};

/* The radial networks' matrices, and the linear maps between hidden features that all types share. */
static bool is_for_muon(const ls_named_array *parameter) {
    const char *name = parameter->name;
    if (strstr(name, "conv_tp_weights")) return parameter->rank == 2;
    return (strstr(name, "interactions.") || strstr(name, "products.")) && strstr(name, ".linear");
}

static ls_status check(const ls_model_spec *spec) {
    if (spec->mace.num_layers > 1 && spec->mace.feature_l_max > spec->mace.l_max)
        return ls_fail(LS_ERR_INPUT, "feature_l_max is %zu; expected at most l_max, %zu",
                       spec->mace.feature_l_max, spec->mace.l_max);
    return LS_OK;
}

const ls_network_row ls_mace_row = {
    .name = "mace",
    .title = "MACE",
    .tensor_prefix = "model.func.",
    .class_name = "lockstep.model.MACEModel",
    .keys = keys,
    .key_count = LS_COUNT(keys),
    .muon_class = "lockstep.model.MACEMuonParamGroups",
    .is_for_muon = is_for_muon,
    .radial_mlps = "*.conv_tp_weights",
    .build = ls_mace_build,
    .check = check,
};
