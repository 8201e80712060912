#include "potential/networks/nequip/features.h"

#include <string.h>

#include "base/memory.h"

bool ls_layer_has_path(const ls_model_spec *spec, size_t in, size_t l2, size_t out) {
    if (!spec->layers.even_harmonics) return ls_is_path(in, l2, out);
    return ls_degrees_couple(ls_degree(in), l2, ls_degree(out)) && in % 2 == out % 2;
}

static bool can_make(const ls_model_spec *spec, const ls_irreps *in, size_t out) {
    for (size_t place = 0; place < in->count; place++)
        for (size_t l2 = 0; l2 <= spec->nequip.l_max; l2++)
            if (ls_layer_has_path(spec, in->order[place], l2, out)) return true;
    return false;
}

ls_irreps ls_layer_output(const ls_model_spec *spec, const ls_irreps *in, const ls_irreps *wanted) {
    ls_irreps out = {0};
    for (int gated = 0; gated < 2; gated++)
        for (size_t place = 0; place < wanted->count; place++) {
            const size_t irrep = wanted->order[place];
            if ((irrep >= LS_FIRST_GATED) == gated && can_make(spec, in, irrep))
                ls_irreps_add(&out, irrep, wanted->channels[irrep]);
        }
    return out;
}

static ls_irreps even_scalars(size_t channels) {
    ls_irreps list = {0};
    ls_irreps_add(&list, LS_EVEN_SCALARS, channels);
    return list;
}

/* What NequIPGNNModel asks of a layer. */
static ls_irreps usual_wish(const ls_nequip_spec *nequip, size_t k) {
    ls_irreps wanted = even_scalars(nequip->num_features[0]);
    for (size_t irrep = 1; k + 1 < nequip->num_layers && ls_degree(irrep) <= nequip->l_max; irrep++)
        if (nequip->parity || irrep == ls_harmonic_irrep(ls_degree(irrep)))
            ls_irreps_add(&wanted, irrep, nequip->num_features[ls_degree(irrep)]);
    return wanted;
}

static ls_irreps usual_input(const ls_model_spec *spec, const ls_nequip_spec *nequip, size_t layer) {
    ls_irreps features = even_scalars(nequip->type_embed_num_features);
    for (size_t k = 0; k < layer; k++) {
        const ls_irreps wanted = usual_wish(nequip, k);
        features = ls_layer_output(spec, &features, &wanted);
    }
    return features;
}

ls_irreps ls_layer_input(const ls_model_spec *spec, size_t k) {
    if (spec->architecture == LS_NEQUIP || k == 0) return usual_input(spec, &spec->nequip, k);
    return spec->layers.irreps[k - 1];
}

static bool has_layers_of(const ls_model_spec *spec, const ls_nequip_spec *usual) {
    for (size_t k = 0; k < usual->num_layers; k++) {
        const ls_irreps out = usual_input(spec, usual, k + 1);
        if (!ls_irreps_equal(&out, &spec->layers.irreps[k])) return false;
    }
    return true;
}

void ls_simplify_full_nequip(ls_model_spec *spec) {
    if (spec->nequip.l_max == 0) spec->layers.even_harmonics = false;
    if (spec->layers.even_harmonics) return;

    /* The first layer sets the channels. If it is the last too, only those of the scalars count. */
    const size_t *first = spec->layers.irreps[0].channels;
    ls_nequip_spec usual = spec->nequip;
    for (size_t l = 0; l <= usual.l_max; l++)
        usual.num_features[l] = first[ls_harmonic_irrep(l)] ? first[ls_harmonic_irrep(l)] : first[0];
    if (!first[0]) return;

    /* The other parity shows from the second layer on. Where it cannot, the spec's own choice stands. */
    if (!has_layers_of(spec, &usual)) usual.parity = !usual.parity;
    if (!has_layers_of(spec, &usual)) return;

    spec->architecture = LS_NEQUIP;
    spec->nequip = usual;
    memset(&spec->layers, 0, sizeof spec->layers);
}

/* What is wrong with layer k's irreps, or NULL. */
static const char *fault_of_layer(const ls_model_spec *spec, size_t k) {
    const ls_irreps in = ls_layer_input(spec, k), *out = &spec->layers.irreps[k];
    if (!out->channels[LS_EVEN_SCALARS]) return "a layer must have even scalars";
    if (k + 1 == spec->nequip.num_layers && out->count > 1)
        return "the last layer can have only even scalars";
    for (size_t place = 0; place < out->count; place++)
        if (ls_degree(out->order[place]) > spec->nequip.l_max) return "no degree can exceed the harmonics'";

    const ls_irreps made = ls_layer_output(spec, &in, out);
    if (made.count < out->count) return "no product of the layer's input and a harmonic gives one of them";
    return ls_irreps_equal(&made, out) ? NULL : "the scalars must come first";
}

ls_status ls_check_layer_irreps(const ls_model_spec *spec) {
    for (size_t k = 0; k < spec->nequip.num_layers; k++) {
        const char *fault = fault_of_layer(spec, k);
        if (fault)
            return ls_fail(LS_ERR_INPUT, "feature_irreps_hidden has '%s' for layer %zu, but %s",
                           ls_irreps_spell(&spec->layers.irreps[k]).text, k, fault);
    }
    return LS_OK;
}
