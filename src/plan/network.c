/* The keys of training_module.model that belong to one architecture. */
#include <string.h>
#include <strings.h>

#include "plan/sections.h"

/* What NequIP's keys default to. */
typedef struct {
    const char *name;
    size_t num_layers, l_max, num_features[LS_MAX_L + 1];
} preset;

static const preset presets[] = {
    {"S", 2, 1, {128, 64}},
    {"M", 4, 2, {128, 64, 32}},
    {"L", 6, 3, {128, 64, 32, 32}},
    {"XL", 6, 4, {320, 96, 64, 32, 32}},
};
static const preset no_preset = {NULL, 4, 1, {32, 32, 32, 32, 32}};
enum { PRESET_EMBEDDING = 32 };

/* PREFIX_hidden_layers_depth, PREFIX_hidden_layers_width and PREFIX_nonlinearity. */
#define MLP_KEYS(prefix) prefix "_hidden_layers_depth", prefix "_hidden_layers_width", prefix "_nonlinearity"

static ls_mlp_spec read_mlp(ls_section *model, const char *depth_key, const char *width_key,
                            const char *nonlinearity_key, size_t depth, size_t width) {
    ls_mlp_spec mlp = {ls_read_count(model, depth_key, 0, LS_MAX_HIDDEN_LAYERS, depth),
                       .nonlinearity = LS_SILU};
    mlp.width = ls_read_count(model, width_key, mlp.depth > 0, LS_MAX_WIDTH, width);
    ls_node *node = ls_key(model, nonlinearity_key);
    ls_mark_default(node, node && strcmp(node->text, ls_nonlinearity_names[LS_SILU]) == 0);
    if (!mlp.depth) return mlp; /* there is nowhere to apply one */
    if (!node)
        mlp.nonlinearity = ls_key_is_null(model, nonlinearity_key) ? LS_IDENTITY : LS_SILU;
    else if (strcmp(node->text, ls_nonlinearity_names[LS_TANH]) == 0)
        mlp.nonlinearity = LS_TANH;
    else if (strcmp(node->text, ls_nonlinearity_names[LS_SILU]) != 0)
        ls_refuse(model->reader, node, "'%s' is not supported; use silu, tanh, or null for none", node->text);
    return mlp;
}

static void read_bessels(ls_section *section, ls_model_spec *spec) {
    spec->num_bessels = ls_read_count(section, "num_bessels", 1, LS_MAX_WIDTH, 8);
    spec->bessel_trainable = ls_read_flag(section, "bessel_trainable", false);
    spec->polynomial_cutoff_p = ls_read_number(section, "polynomial_cutoff_p", LS_POSITIVE, 6);
}

static const preset *read_preset(ls_section *model) {
    const ls_node *node = ls_required_key(model, "preset");
    for (size_t i = 0; node && i < LS_COUNT(presets); i++)
        if (strcasecmp(node->text, presets[i].name) == 0) return &presets[i];
    if (node) ls_refuse(model->reader, node, "expected S, M, L or XL, not '%s'", node->text);
    return &no_preset;
}

static void read_features(ls_section *model, const preset *defaults, ls_nequip_spec *nequip) {
    ls_reader *reader = model->reader;
    ls_node *node = ls_key(model, "num_features");
    const bool by_degree = node && node->kind == LS_NODE_LIST;
    memcpy(nequip->num_features, defaults->num_features, sizeof nequip->num_features);
    if (!node && defaults->name && nequip->l_max != defaults->l_max)
        ls_refuse_mismatch(reader, model->map,
                           "the preset %s has num_features for l_max %zu; give them for l_max %zu",
                           defaults->name, defaults->l_max, nequip->l_max);
    if (by_degree && node->count != nequip->l_max + 1) {
        ls_refuse_mismatch(reader, node, "has %zu entries, but l_max %zu needs %zu", node->count,
                           nequip->l_max, nequip->l_max + 1);
        return;
    }
    const ls_node *item = by_degree ? node->first : node;
    for (size_t l = 0; l <= nequip->l_max; l++) {
        nequip->num_features[l] = ls_as_count(reader, item, 1, LS_MAX_WIDTH, nequip->num_features[l]);
        if (by_degree) item = item->next;
    }
    ls_mark_default(node,
                    memcmp(nequip->num_features, defaults->num_features, sizeof nequip->num_features) == 0);
}

static void read_nequip(ls_section *model, const preset *defaults, ls_model_spec *spec) {
    static const ls_lacked_key lacked_keys[] = {
        {"convnet_sc", "true", NULL},
        {"convnet_resnet", "false", NULL},
        {"convnet_nonlinearity_type", "gate", NULL},
        {"convnet_nonlinearity_scalars", "{e: silu, o: tanh}", NULL},
        {"convnet_nonlinearity_gates", "{e: silu, o: tanh}", NULL},
        {"learnable_shift", "false", NULL},
        {"categorical_graph_field_embed", NULL, NULL},
    };
    ls_nequip_spec *nequip = &spec->nequip;
    spec->architecture = LS_NEQUIP;
    read_bessels(model, spec);
    nequip->num_layers = ls_read_count(model, "num_layers", 1, LS_MAX_LAYERS, defaults->num_layers);
    nequip->l_max = ls_read_count(model, "l_max", 0, LS_MAX_L, defaults->l_max);
    nequip->parity = ls_read_flag(model, "parity", !defaults->name);
    read_features(model, defaults, nequip);
    const size_t scalars = nequip->num_features[0];
    /* A null overrides the preset, and then means what it does without one. */
    const bool preset_embedding = defaults->name && !ls_key_is_null(model, "type_embed_num_features");
    nequip->type_embed_num_features = ls_read_count(model, "type_embed_num_features", 1, LS_MAX_WIDTH,
                                                    preset_embedding ? PRESET_EMBEDDING : scalars);
    nequip->radial_mlp.depth = ls_read_count(model, "radial_mlp_depth", 0, LS_MAX_HIDDEN_LAYERS, 1);
    nequip->radial_mlp.width =
        ls_read_count(model, "radial_mlp_width", nequip->radial_mlp.depth > 0, LS_MAX_WIDTH, 128);
    nequip->readout_mlp = read_mlp(model, MLP_KEYS("readout_mlp"), 0, scalars);
    ls_read_lacked(model, lacked_keys, LS_COUNT(lacked_keys));
}

static void read_embedding(ls_reader *reader, ls_node *node, ls_model_spec *spec) {
    static const char *const classes[] = {
        [LS_EMBED_BESSEL] = "allegro.nn.TwoBodyBesselScalarEmbed",
        [LS_EMBED_SPLINE] = "allegro.nn.TwoBodySplineScalarEmbed",
    };
    ls_allegro_spec *allegro = &spec->allegro;
    ls_section section = ls_section_open(reader, node);
    allegro->embedding = (ls_embedding_kind)ls_read_target(&section, classes, LS_COUNT(classes));
    if (allegro->embedding == LS_EMBED_BESSEL) {
        read_bessels(&section, spec);
    } else {
        allegro->num_splines = ls_read_count(&section, "num_splines", 1, LS_MAX_WIDTH, 16);
        allegro->spline_span = ls_read_count(&section, "spline_span", 1, LS_MAX_WIDTH, 12);
        if (allegro->spline_span > allegro->num_splines)
            ls_refuse_mismatch(reader, node, "spline_span, %zu, is more than num_splines, %zu",
                               allegro->spline_span, allegro->num_splines);
    }
    ls_section_close(&section);
}

static void read_allegro(ls_section *model, ls_model_spec *spec) {
    static const ls_lacked_key lacked_keys[] = {
        {"weight_individual_irreps", "true", NULL},
        {"forward_normalize", "true", NULL},
    };
    ls_allegro_spec *allegro = &spec->allegro;
    spec->architecture = LS_ALLEGRO;
    allegro->l_max = ls_as_count(model->reader, ls_required_key(model, "l_max"), 0, LS_MAX_L, 1);
    allegro->parity = ls_read_flag(model, "parity", true);
    allegro->num_layers = ls_read_count(model, "num_layers", 1, LS_MAX_LAYERS, 2);
    allegro->num_scalar_features = ls_read_count(model, "num_scalar_features", 1, LS_MAX_WIDTH, 64);
    allegro->num_tensor_features = ls_read_count(model, "num_tensor_features", 1, LS_MAX_WIDTH, 16);
    allegro->tp_path_channel_coupling = ls_read_flag(model, "tp_path_channel_coupling", true);
    allegro->radial_chemical_embed_dim =
        ls_read_count(model, "radial_chemical_embed_dim", 1, LS_MAX_WIDTH, allegro->num_scalar_features);
    read_embedding(model->reader, ls_required_key(model, "radial_chemical_embed"), spec);
    allegro->scalar_embed_mlp = read_mlp(model, MLP_KEYS("scalar_embed_mlp"), 1, 64);
    allegro->allegro_mlp = read_mlp(model, MLP_KEYS("allegro_mlp"), 1, 64);
    allegro->readout_mlp = read_mlp(model, MLP_KEYS("readout_mlp"), 1, 32);
    ls_read_lacked(model, lacked_keys, LS_COUNT(lacked_keys));
}

void ls_read_network(ls_section *model, ls_network_class class, ls_model_spec *spec) {
    if (class == LS_PLAIN_ALLEGRO)
        read_allegro(model, spec);
    else
        read_nequip(model, class == LS_PRESET_NEQUIP ? read_preset(model) : &no_preset, spec);
}
