#include "plan/full_models.h"

#include <string.h>

#include "plan/network.h"
#include "potential/networks/nequip/features.h"

static bool have_same_channels(const ls_irreps *a, const ls_irreps *b) {
    return memcmp(a->channels, b->channels, sizeof a->channels) == 0;
}

/* Returns l_max. Harmonics that are all even are accepted only if `are_even` is not NULL. */
static size_t read_harmonics(ls_section *model, bool *are_even) {
    ls_reader *reader = model->reader;
    const ls_node *node = ls_required_key(model, "irreps_edge_sh");
    if (!node || node->kind != LS_NODE_STRING) return ls_as_count(reader, node, 0, LS_MAX_L, 0);

    const ls_irreps given = ls_as_irreps(reader, node);
    size_t l_max = 0;
    for (size_t place = 0; place < given.count; place++)
        l_max = ls_max_size(l_max, ls_degree(given.order[place]));

    const ls_irreps usual = ls_harmonic_irreps(l_max, false), even = ls_harmonic_irreps(l_max, true);
    if (ls_irreps_equal(&given, &usual)) return l_max;
    if (are_even && ls_irreps_equal(&given, &even))
        *are_even = true;
    else
        ls_refuse(reader, node,
                  "%s is not supported; only the spherical harmonics are, with their own parities%s: %s",
                  ls_node_quote(node).text, are_even ? " or all even" : "", ls_irreps_spell(&usual).text);
    return l_max;
}

static void read_layers(ls_reader *reader, const ls_node *list, ls_model_spec *spec) {
    ls_irreps features = {0};
    ls_irreps_add(&features, LS_EVEN_SCALARS, 1);
    spec->nequip.num_layers = list->count;
    for (size_t k = 0; k < list->count; k++) {
        const ls_irreps wanted = ls_as_irreps(reader, ls_node_item(list, k));
        features = spec->layers.irreps[k] = ls_layer_output(spec, &features, &wanted);
    }
}

/* A list with the same count for every layer. */
static size_t read_shared_count(ls_section *model, const char *key, size_t least, size_t most,
                                size_t layers) {
    ls_reader *reader = model->reader;
    const ls_node *list = ls_required_key(model, key);
    if (!list) return least;
    if (list->kind != LS_NODE_LIST || list->count != layers) {
        ls_refuse_mismatch(reader, list, "expected a list with one count for each of the %zu layers", layers);
        return least;
    }

    const size_t count = ls_as_count(reader, list->first, least, most, least);
    LS_EACH_CHILD(item, list) {
        if (ls_as_count(reader, item, least, most, count) != count)
            ls_refuse(reader, item,
                      "layers with different radial networks are not supported; the first has %zu", count);
    }
    return count;
}

void ls_read_full_nequip(ls_section *model, ls_model_spec *spec) {
    ls_nequip_spec *nequip = &spec->nequip;
    nequip->num_layers = 1;
    nequip->l_max = read_harmonics(model, &spec->layers.even_harmonics);

    const ls_node *hidden = ls_required_key(model, "feature_irreps_hidden");
    if (hidden && hidden->kind == LS_NODE_LIST && hidden->count >= 1 && hidden->count <= LS_MAX_LAYERS)
        read_layers(model->reader, hidden, spec);
    else if (hidden)
        ls_refuse(model->reader, hidden, "expected a list with the irreps of 1 to %d layers", LS_MAX_LAYERS);

    ls_mlp_spec *radial = &nequip->radial_mlp;
    radial->depth = read_shared_count(model, "radial_mlp_depth", 0, LS_MAX_HIDDEN_LAYERS, nequip->num_layers);
    radial->width =
        read_shared_count(model, "radial_mlp_width", radial->depth > 0, LS_MAX_WIDTH, nequip->num_layers);
    ls_read_network(
        model, NULL,
        " num_layers l_max even_harmonics feature_irreps_hidden radial_mlp_depth radial_mlp_width ", spec);

    if (!hidden || model->reader->status != LS_OK) return;
    ls_reader_keep(model->reader, hidden, ls_check_layer_irreps(spec));
    ls_simplify_full_nequip(spec);
}

void ls_read_full_allegro(ls_section *model, ls_model_spec *spec) {
    ls_allegro_spec *allegro = &spec->allegro;
    spec->architecture = LS_ALLEGRO;
    allegro->l_max = read_harmonics(model, NULL);

    const ls_irreps harmonics = ls_harmonic_irreps(allegro->l_max, false),
                    both = ls_both_parities(allegro->l_max);
    const ls_node *node = ls_required_key(model, "tensor_track_allowed_irreps");
    const ls_irreps given = node ? ls_as_irreps(model->reader, node) : harmonics;
    allegro->parity = have_same_channels(&given, &both);
    const ls_irreps *usual = allegro->parity ? &both : &harmonics;
    if (!have_same_channels(&given, usual))
        ls_refuse_mismatch(model->reader, node, "%s is not supported; only %s and %s are",
                           ls_node_quote(node).text, ls_irreps_spell(&harmonics).text,
                           ls_irreps_spell(&both).text);
    else if (model->reader->has_weights && !ls_irreps_equal(&given, usual))
        ls_refuse_mismatch(model->reader, node, "weights are read only for irreps in the order %s",
                           ls_irreps_spell(usual).text);

    ls_read_network(model, NULL, " l_max parity ", spec);
}
