#include "exchange/sevennet/settings.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "potential/networks/nequip/features.h"
#include "potential/weights/equivariant.h"

enum { OLDEST_RELEASE = 9, NEWEST_RELEASE = 13 };

static ls_status malformed(const char *key) {
    return ls_fail(LS_ERR_INPUT, "the %s of its config is missing or malformed", key);
}

/* A key that is absent has sevenn's default. */

static double number_of(const ls_pickled *dict, const char *key, double otherwise) {
    const ls_pickled *value = ls_pickled_get(dict, key);
    return value ? ls_pickled_number(value) : otherwise;
}

static const char *text_of(const ls_pickled *dict, const char *key, const char *otherwise) {
    const ls_pickled *value = ls_pickled_get(dict, key);
    return value ? ls_pickled_text(value) : otherwise;
}

static bool flag_of(const ls_pickled *dict, const char *key, bool otherwise) {
    return number_of(dict, key, otherwise) == 1;
}

static ls_status read_count(const ls_pickled *dict, const char *key, size_t otherwise, size_t least,
                            size_t most, size_t *count) {
    const ls_pickled *value = ls_pickled_get(dict, key);
    *count = value ? ls_pickled_size(value) : otherwise;
    if (*count >= least && *count <= most) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "the %s of its config is no count from %zu to %zu", key, least, most);
}

/* Sets *release to 11 for 0.11.2. */
static ls_status read_version(ls_import *import, const ls_pickled *config, unsigned long *release) {
    const char *version = text_of(config, "version", "");
    if (!*version) return ls_fail(LS_ERR_INPUT, "it does not say which release of SevenNet made it");
    *release = ls_starts_with(version, "0.") ? strtoul(version + 2, NULL, 10) : 0;
    if (*release < OLDEST_RELEASE || *release > NEWEST_RELEASE)
        return ls_fail(
            LS_ERR_INPUT,
            "it was made by SevenNet %.32s, and this release reads models of SevenNet 0.%d to 0.%d", version,
            OLDEST_RELEASE, NEWEST_RELEASE);

    snprintf(import->origin.format, sizeof import->origin.format, "a checkpoint of SevenNet %.32s", version);
    return LS_OK;
}

static ls_status check_fixed_settings(const ls_pickled *config) {
    static const struct {
        const char *section, *key, *only;
    } texts[] = {
        {NULL, "_model_type", "E3_equivariant_model"},
        {NULL, "interaction_type", "nequip"},
        {NULL, "act_radial", "silu"},
        {"act_scalar", "e", "silu"},
        {"act_scalar", "o", "tanh"},
        {"act_gate", "e", "silu"},
        {"radial_basis", "radial_basis_name", "bessel"},
    };
    static const struct {
        const char *key;
        bool only;
    } flags[] = {{"use_bias_in_linear", false}, {"readout_as_fcn", false}, {"optimize_by_reduce", true}};

    for (size_t i = 0; i < LS_COUNT(texts); i++) {
        const char *section = texts[i].section;
        const char *found =
            text_of(section ? ls_pickled_get(config, section) : config, texts[i].key, texts[i].only);
        if (strcmp(found, texts[i].only) != 0)
            return ls_fail(LS_ERR_INPUT, "its %s%s%s is '%.100s', and only %s is supported",
                           section ? section : "", section ? "." : "", texts[i].key, found, texts[i].only);
    }

    for (size_t i = 0; i < LS_COUNT(flags); i++)
        if (flag_of(config, flags[i].key, flags[i].only) != flags[i].only)
            return ls_fail(LS_ERR_INPUT, "it has %s %s, which is not supported", flags[i].key,
                           flags[i].only ? "off" : "on");
    return LS_OK;
}

/* A map from atomic numbers to types. */
static ls_status read_types(const ls_pickled *config, ls_model_spec *spec) {
    const ls_pickled *map = ls_pickled_get(config, "_type_map");
    spec->type_count = ls_pickled_entries(map);

    for (size_t element = 0; element < LS_ELEMENT_COUNT; element++)
        spec->type_of_element[element] = LS_NO_TYPE;
    if (!spec->type_count || spec->type_count > LS_ELEMENT_COUNT) return malformed("_type_map");

    for (size_t i = 0; i < spec->type_count; i++) {
        const size_t element = ls_pickled_size(map->items[2 * i]),
                     type = ls_pickled_size(ls_pickled_value(map, i));
        if (element >= LS_ELEMENT_COUNT || type >= spec->type_count || *spec->type_names[type])
            return malformed("_type_map");
        snprintf(spec->type_names[type], LS_NAME_CAPACITY, "%s", ls_element_symbol((int)element));
        spec->type_of_element[element] = (int)type;
    }
    return LS_OK;
}

static ls_status read_envelope(const ls_pickled *config, ls_model_spec *spec) {
    const ls_pickled *envelope = ls_pickled_get(config, "cutoff_function");
    const char *name = text_of(envelope, "cutoff_function_name", "poly_cut");
    spec->r_max = number_of(config, "cutoff", 4.5);
    spec->polynomial_cutoff_p = 6;

    if (strcmp(name, "poly_cut") == 0) {
        spec->polynomial_cutoff_p = number_of(envelope, "poly_cut_p_value", 6);
        return LS_OK;
    }

    if (strcmp(name, "XPLOR") != 0)
        return ls_fail(LS_ERR_INPUT, "its cutoff_function_name is '%.100s'; expected poly_cut or XPLOR",
                       name);
    spec->sevennet.xplor_start = number_of(envelope, "cutoff_on", NAN);
    return spec->sevennet.xplor_start > 0 ? LS_OK : malformed("cutoff_on");
}

static ls_status read_radial_network(const ls_pickled *config, ls_model_spec *spec) {
    const ls_pickled *basis = ls_pickled_get(config, "radial_basis"),
                     *widths = ls_pickled_get(config, "weight_nn_hidden_neurons");
    spec->bessel_trainable = flag_of(basis, "trainable_coeff", true);
    LS_CHECK(read_count(basis, "bessel_basis_num", 8, 1, LS_MAX_WIDTH, &spec->num_bessels));

    ls_mlp_spec *hidden = &spec->nequip.radial_mlp;
    *hidden = (ls_mlp_spec){widths ? ls_pickled_length(widths) : 2, 64, LS_SILU};
    for (size_t k = 0; k < ls_pickled_length(widths); k++) {
        const size_t width = ls_pickled_size(ls_pickled_item(widths, k));
        if (k && width != hidden->width)
            return ls_fail(LS_ERR_INPUT,
                           "its weight_nn_hidden_neurons differ in width, which is not supported");
        hidden->width = width;
    }

    if (hidden->depth <= LS_MAX_HIDDEN_LAYERS && hidden->width <= LS_MAX_WIDTH) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "its weight_nn_hidden_neurons are past the limit of %d layers of %d",
                   LS_MAX_HIDDEN_LAYERS, LS_MAX_WIDTH);
}

/* lmax_edge and lmax_node count only if they are positive. Otherwise lmax stands for them. */
static ls_status read_degree(const ls_pickled *config, const char *key, size_t *degree) {
    return read_count(config, number_of(config, key, -1) > 0 ? key : "lmax", 1, 0, LS_MAX_L, degree);
}

/* The first entry is the embedding's. */
static ls_status read_listed_irreps(const ls_pickled *list, ls_model_spec *spec) {
    if (ls_pickled_length(list) != spec->nequip.num_layers + 1) return malformed("irreps_manual");
    for (size_t k = 0; k <= spec->nequip.num_layers; k++) {
        const char *text = ls_pickled_text(ls_pickled_item(list, k));
        ls_irreps irreps;
        if (!ls_irreps_parse(text, &irreps) ||
            (k == 0 && (irreps.count != 1 || irreps.order[0] != LS_EVEN_SCALARS)))
            return ls_fail(LS_ERR_INPUT,
                           "its irreps_manual has '%.100s'; expected %s, with at most %d channels", text,
                           k ? "each irrep once and no degree above 4" : "even scalars first", LS_MAX_WIDTH);
        if (k)
            spec->layers.irreps[k - 1] = irreps;
        else
            spec->nequip.type_embed_num_features = irreps.channels[LS_EVEN_SCALARS];
    }
    return LS_OK;
}

/* If the config lists no irreps, a layer has `channel` channels of every irrep that it can make. */
static ls_status infer_irreps(const ls_pickled *config, ls_model_spec *spec) {
    size_t l_max, *channels = &spec->nequip.type_embed_num_features;
    LS_CHECK(read_degree(config, "lmax_node", &l_max));
    LS_CHECK(read_count(config, "channel", 32, 1, LS_MAX_WIDTH, channels));

    ls_irreps all = {0};
    for (size_t place = 0; place < 2 * (l_max + 1); place++)
        ls_irreps_add(&all, ls_odd_first[place], *channels);
    for (size_t k = 0; k + 1 < spec->nequip.num_layers; k++) {
        const ls_irreps in = ls_layer_input(spec, k);
        spec->layers.irreps[k] = ls_layer_output(spec, &in, &all);
    }
    ls_irreps_add(&spec->layers.irreps[spec->nequip.num_layers - 1], LS_EVEN_SCALARS, *channels);
    return LS_OK;
}

static ls_status read_layers(const ls_pickled *config, ls_model_spec *spec) {
    spec->layers.even_harmonics = !flag_of(config, "is_parity", true);
    LS_CHECK(read_count(config, "num_convolution_layer", 3, 1, LS_MAX_LAYERS, &spec->nequip.num_layers));
    LS_CHECK(read_degree(config, "lmax_edge", &spec->nequip.l_max));

    if (number_of(config, "irreps_manual", 0) == 0) return infer_irreps(config, spec);
    return read_listed_irreps(ls_pickled_get(config, "irreps_manual"), spec);
}

/* One kind for all layers, or a list. */
static ls_status read_self_connections(const ls_pickled *config, ls_sevennet_settings *settings) {
    const ls_pickled *given = ls_pickled_get(config, "self_connection_type");
    for (size_t k = 0; k < settings->spec.nequip.num_layers; k++) {
        const char *kind =
            !given ? "nequip" : ls_pickled_text(ls_pickled_length(given) ? ls_pickled_item(given, k) : given);
        if (!ls_is_among(kind, " nequip linear "))
            return ls_fail(LS_ERR_INPUT, "its self_connection_type is '%.100s'; expected nequip or linear",
                           kind);
        settings->connects_by_type[k] = strcmp(kind, "nequip") == 0;
        settings->spec.sevennet.self_connection_by_type |= settings->connects_by_type[k];
    }
    return LS_OK;
}

/* Reads the modes, and chooses one. sevenn has no default among them. */
static ls_status read_modes(ls_import *import, const ls_pickled *config, ls_sevennet_settings *settings) {
    if (!flag_of(config, "use_modality", false)) return ls_refuse_head(import->how.head);

    const ls_pickled *map = ls_pickled_get(config, "_modal_map");
    const char *names[LS_MAX_HEADS] = {0};
    const size_t modes = settings->modes = ls_pickled_entries(map);
    for (size_t i = 0; modes <= LS_MAX_HEADS && i < modes; i++) {
        const size_t mode = ls_pickled_size(ls_pickled_value(map, i));
        if (mode >= modes || names[mode]) return malformed("_modal_map");
        names[mode] = ls_pickled_key(map, i);
    }
    LS_CHECK(ls_import_choose_head(import, names, modes, SIZE_MAX));
    settings->mode = import->origin.head;

    ls_sevennet_spec *sevennet = &settings->spec.sevennet;
    settings->embeds_mode = flag_of(config, "use_modal_node_embedding", false);
    sevennet->linear_1_modes = flag_of(config, "use_modal_self_inter_intro", false) ? modes : 0;
    sevennet->linear_2_modes = flag_of(config, "use_modal_self_inter_outro", false) ? modes : 0;
    sevennet->readout_modes = flag_of(config, "use_modal_output_block", false) ? modes : 0;
    return LS_OK;
}

ls_status ls_sevennet_read_settings(ls_import *import, ls_sevennet_settings *settings) {
    const ls_pickled *config = ls_pickled_get(import->torch.root, "config");
    ls_model_spec *spec = &settings->spec;
    unsigned long release;
    LS_CHECK(read_version(import, config, &release));
    LS_CHECK(check_fixed_settings(config));

    spec->architecture = LS_SEVENNET;
    snprintf(spec->energy_unit, sizeof spec->energy_unit, "eV");
    spec->sevennet.solid_harmonics = !flag_of(config, "_normalize_sph", release > 9);
    settings->has_sorted_paths = release >= 11 && strcmp(text_of(config, "version", ""), "0.11.0.dev0") != 0;

    LS_CHECK(read_types(config, spec));
    LS_CHECK(read_envelope(config, spec));
    LS_CHECK(read_radial_network(config, spec));
    LS_CHECK(read_layers(config, spec));
    LS_CHECK(read_self_connections(config, settings));
    if (ls_check_layer_irreps(spec) != LS_OK) return ls_fail_within(LS_ERR_INPUT, "its irreps");
    return read_modes(import, config, settings);
}
