/* Allegro's keys and defaults, as in allegro 0.8. */
#include "potential/networks/allegro/row.h"

#include <string.h>

#include "base/memory.h"

#include "potential/networks/allegro/buffers.h"
#include "potential/networks/allegro/network.h"

#define WITH_EMBEDDING(kind) .within = "radial_chemical_embed", .variant = (kind)

static const ls_network_key keys[] = {
    {LS_COUNT_AT("num_layers", allegro.num_layers, 1, LS_MAX_LAYERS), .fallback = 2},
    {LS_COUNT_AT("l_max", allegro.l_max, 0, LS_MAX_L), .is_required = true},
    {LS_KEY_AT("parity", FLAG, allegro.parity), .fallback = true},
    {LS_KEY_AT("tp_path_channel_coupling", FLAG, allegro.tp_path_channel_coupling), .fallback = true},
    {LS_COUNT_AT("num_scalar_features", allegro.num_scalar_features, 1, LS_MAX_WIDTH), .fallback = 64},
    {LS_COUNT_AT("num_tensor_features", allegro.num_tensor_features, 1, LS_MAX_WIDTH), .fallback = 16},
    {LS_KEY_AT("radial_chemical_embed", VARIANT, allegro.embedding), .is_required = true,
     .variants = {[LS_EMBED_BESSEL] = {"bessel", "allegro.nn.TwoBodyBesselScalarEmbed"},
                  [LS_EMBED_SPLINE] = {"spline", "allegro.nn.TwoBodySplineScalarEmbed"}}},
    {LS_COUNT_AT("radial_chemical_embed_dim", allegro.radial_chemical_embed_dim, 1, LS_MAX_WIDTH),
     .follows = "num_scalar_features"},
    LS_MLP_KEYS("scalar_embed_mlp", allegro.scalar_embed_mlp, 1, .fallback = 64),
    LS_MLP_KEYS("allegro_mlp", allegro.allegro_mlp, 1, .fallback = 64),
    LS_MLP_KEYS("readout_mlp", allegro.readout_mlp, 1, .fallback = 32),
    LS_BESSEL_KEYS(WITH_EMBEDDING(LS_EMBED_BESSEL)),
    {LS_COUNT_AT("num_splines", allegro.num_splines, 1, LS_MAX_WIDTH), .fallback = 16,
     WITH_EMBEDDING(LS_EMBED_SPLINE)},
    {LS_COUNT_AT("spline_span", allegro.spline_span, 1, LS_MAX_WIDTH), .fallback = 12,
     WITH_EMBEDDING(LS_EMBED_SPLINE)},
};

static const ls_fixed_key fixed_keys[] = {
    {"weight_individual_irreps", "true"},
    {"forward_normalize", "true"},
};

/* The matrices of all MLPs but the readout. */
static bool is_for_muon(const ls_named_array *parameter) {
    return parameter->rank == 2 && strstr(parameter->name, "mlp") && !strstr(parameter->name, "readout");
}

static ls_status check(const ls_model_spec *spec) {
    const ls_allegro_spec *allegro = &spec->allegro;
    if (allegro->embedding == LS_EMBED_SPLINE && allegro->spline_span > allegro->num_splines)
        return ls_fail(LS_ERR_INPUT, "spline_span, %zu, is more than num_splines, %zu", allegro->spline_span,
                       allegro->num_splines);
    if (allegro->embedding == LS_EMBED_BESSEL && allegro->radial_chemical_embed_dim % 2)
        return ls_fail(LS_ERR_INPUT,
                       "radial_chemical_embed_dim, which defaults to num_scalar_features, is %zu; a Bessel "
                       "embedding needs an even number",
                       allegro->radial_chemical_embed_dim);
    return LS_OK;
}

const ls_network_row ls_allegro_row = {
    .name = "allegro",
    .title = "Allegro",
    .tensor_prefix = "model.func.",
    .class_name = "allegro.model.AllegroModel",
    .is_of_nequip = true,
    .keys = keys,
    .key_count = LS_COUNT(keys),
    .fixed_keys = fixed_keys,
    .fixed_key_count = LS_COUNT(fixed_keys),
    .muon_class = "allegro.model.MuonParamGroups",
    .is_for_muon = is_for_muon,
    .build = ls_allegro_build,
    .list_buffers = ls_allegro_list_buffers,
    .check = check,
};
