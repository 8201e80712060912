/* A model's spec, from the modules that nequip's builders made of it. What a tensor's shape or values would
 * show is left to the check of the tensors. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/dtype.h"
#include "base/text.h"
#include "exchange/package/modules.h"
#include "potential/networks/nequip/features.h"

typedef struct {
    ls_nequip_file *file;
    ls_model_spec *spec;
    const ls_pickled *network;
} reader;

static ls_status unlike(const char *path, const char *what) {
    return ls_fail(
        LS_ERR_INPUT,
        "the module model.func.%s differs in its %s from what NequIPGNNModel and AllegroModel build", path,
        what);
}

static const ls_pickled *setting(const reader *r, const char *path, const char *name) {
    return ls_attribute(ls_submodule(r->network, path), name);
}

/* Checks the names and the order of the network's modules. `order` has a space after each name, and a name
 * that starts with ? may be absent. */
static ls_status check_order(const reader *r, const char *order) {
    const ls_pickled *modules = ls_attribute(r->network, "_modules");
    size_t next = 0;
    for (const char *word = order; *word; word = strchr(word, ' ') + 1) {
        const bool is_optional = *word == '?';
        const char *found = next < ls_pickled_entries(modules) ? ls_pickled_key(modules, next) : "";
        word += is_optional;
        const size_t length = strcspn(word, " ");
        if (strncmp(found, word, length) == 0 && !found[length])
            next++;
        else if (!is_optional)
            return ls_fail(LS_ERR_INPUT, "the model has the module '%s' where %.*s is expected", found,
                           (int)length, word);
    }

    if (next == ls_pickled_entries(modules)) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "the model has the module '%s' after its last",
                   ls_pickled_key(modules, next));
}

/* A layer's factor. It was a plain number until nequip 0.13, and is a buffer since. */
static double alpha_of(const reader *r, const ls_pickled *module) {
    if (ls_attribute(module, "alpha")) return ls_pickled_number(ls_attribute(module, "alpha"));

    ls_named_array alpha;
    const ls_pickled *record = ls_pickled_get(ls_attribute(module, "_buffers"), "alpha");
    const bool is_number =
        ls_torch_tensor(&r->file->torch, record, "alpha", &alpha) == LS_OK && alpha.count == 1;
    return is_number ? ls_real_get(alpha.dtype, alpha.values, 0) : NAN;
}

/* Reads a ScalarMLPFunction. Each layer must be scaled by gain / sqrt(inputs), as it is unless
 * forward_normalize was off. */
static ls_status read_mlp(const reader *r, const char *path, ls_mlp_spec *out) {
    const ls_pickled *module = ls_submodule(r->network, path), *widths = ls_attribute(module, "dims");
    const ls_pickled *layers = ls_submodule(module, "mlp");
    const size_t count = ls_pickled_length(widths) - 1;
    if (count < 1 || count > LS_MAX_HIDDEN_LAYERS + 1) return unlike(path, "depth");

    const char *activation = ls_short_name(ls_submodule(layers, "1"));
    const bool is_linear = strcmp(ls_short_name(layers), "DeepLinearMLP") == 0;
    *out = (ls_mlp_spec){count - 1, count > 1 ? ls_pickled_size(ls_pickled_item(widths, 1)) : 0,
                         is_linear                         ? LS_IDENTITY
                         : strcmp(activation, "Tanh") == 0 ? LS_TANH
                                                           : LS_SILU};

    double product = 1;
    for (size_t k = 0; k < count; k++) {
        const double alpha = 1 / sqrt(ls_pickled_number(ls_pickled_item(widths, k)));
        product *= alpha;
        if (is_linear) continue;

        char layer[24], before[24];
        snprintf(layer, sizeof layer, "%zu", 2 * k);
        snprintf(before, sizeof before, "%zu", 2 * k - 1);
        if (!ls_constant_agrees(alpha_of(r, ls_submodule(layers, layer)), k ? M_SQRT2 * alpha : alpha))
            return unlike(path, "normalisation");
        if (k && (strcmp(ls_short_name(ls_submodule(layers, before)), activation) != 0 ||
                  !ls_is_among(activation, " SiLU Tanh ")))
            return unlike(path, "nonlinearity");
    }
    return !is_linear || ls_constant_agrees(alpha_of(r, layers), product) ? LS_OK
                                                                          : unlike(path, "normalisation");
}

/* Reads one of several MLPs that the spec describes together, and that must therefore be alike. */
static ls_status read_shared_mlp(const reader *r, const char *path, bool is_first, ls_mlp_spec *shared) {
    ls_mlp_spec mlp;
    LS_CHECK(read_mlp(r, path, &mlp));
    if (is_first) *shared = mlp;
    return mlp.depth == shared->depth && mlp.width == shared->width &&
                   mlp.nonlinearity == shared->nonlinearity
               ? LS_OK
               : unlike(path, "hidden layers");
}

static void read_bessels(const reader *r, const char *path) {
    const ls_pickled *basis = ls_submodule(r->network, path);
    r->spec->num_bessels = ls_pickled_size(ls_attribute(basis, "num_bessels"));
    r->spec->bessel_trainable = ls_pickled_number(ls_attribute(basis, "trainable")) == 1;
    r->spec->polynomial_cutoff_p = ls_pickled_number(ls_attribute(ls_submodule(basis, "cutoff"), "p"));
}

/* Returns false unless each irrep comes once, and is within our limits. */
static bool read_irreps(const ls_pickled *irreps, ls_irreps *list) {
    *list = (ls_irreps){0};
    for (size_t i = 0; i < ls_pickled_length(ls_tuple_of(irreps)); i++) {
        const ls_pickled *pair = ls_tuple_of(ls_pickled_item(ls_tuple_of(irreps), i)),
                         *kind = ls_tuple_of(ls_pickled_item(pair, 1));
        const size_t channels = ls_pickled_size(ls_pickled_item(pair, 0)),
                     l = ls_pickled_size(ls_pickled_item(kind, 0));
        const bool is_odd = ls_pickled_number(ls_pickled_item(kind, 1)) < 0;
        if (l > LS_MAX_L || channels > LS_MAX_WIDTH) return false;
        if (channels && !ls_irreps_add(list, 2 * l + is_odd, channels)) return false;
    }
    return list->count > 0;
}

static bool irreps_are(const ls_pickled *irreps, ls_irreps wanted) {
    ls_irreps found;
    return read_irreps(irreps, &found) && ls_irreps_equal(&found, &wanted);
}

static ls_status read_l_max(const reader *r, const char *harmonics, size_t *l_max) {
    *l_max = ls_pickled_size(setting(r, harmonics, "_lmax"));
    if (*l_max <= LS_MAX_L) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "the model's l_max is missing, or more than %d", LS_MAX_L);
}

/* A built-in function, such as torch.tanh, is pickled as getattr(class, name). */
static bool applies(const ls_pickled *activation, const char *name) {
    const ls_pickled *function = ls_attribute(activation, "f");
    const bool is_built_in = strcmp(ls_short_name(function), "getattr") == 0;
    return strcmp(is_built_in ? ls_pickled_text(ls_pickled_item(function->arguments, 1))
                              : ls_short_name(function),
                  name) == 0;
}

/* Even scalars and gates take silu, and odd scalars tanh. */
static bool has_usual_activations(const ls_pickled *gate, const ls_irreps *out) {
    const ls_pickled *scalars = ls_attribute(ls_submodule(gate, "act_scalars.acts"), "_modules"),
                     *gates = ls_attribute(ls_submodule(gate, "act_gates.acts"), "_modules");
    bool usual = ls_pickled_entries(scalars) > 0 && ls_pickled_entries(scalars) <= out->count;
    for (size_t i = 0; usual && i < ls_pickled_entries(scalars); i++)
        usual = applies(ls_pickled_value(scalars, i), out->order[i] == LS_ODD_SCALARS ? "tanh" : "silu");
    for (size_t i = 0; usual && i < ls_pickled_entries(gates); i++)
        usual = applies(ls_pickled_value(gates, i), "silu");
    return usual;
}

static ls_status read_layer(const reader *r, size_t k) {
    ls_nequip_spec *nequip = &r->spec->nequip;
    char path[64];
    snprintf(path, sizeof path, "layer%zu_convnet", k);
    const ls_pickled *layer = ls_submodule(r->network, path);
    const ls_irreps in = ls_layer_input(r->spec, k);
    ls_irreps wanted, *out = &r->spec->layers.irreps[k];
    if (!read_irreps(ls_attribute(layer, "feature_irreps_hidden"), &wanted)) return unlike(path, "irreps");
    *out = ls_layer_output(r->spec, &in, &wanted);
    nequip->parity |= wanted.channels[LS_ODD_SCALARS] > 0;

    if (!has_usual_activations(ls_submodule(layer, "equivariant_nonlin"), out))
        return unlike(path, "nonlinearity");
    snprintf(path, sizeof path, "layer%zu_convnet.conv.edge_mlp", k);
    LS_CHECK(read_shared_mlp(r, path, k == 0, &nequip->radial_mlp));
    return nequip->radial_mlp.nonlinearity == LS_SILU ? LS_OK : unlike(path, "nonlinearity");
}

/* Before nequip 0.16, the embedding came after the modules of the edges. */
static ls_status check_nequip_order(const reader *r, size_t *layers) {
    ls_text order = {0};
    ls_text_printf(&order, "?type_embed spharm edge_norm bessel_encode factor ?type_embed ");

    for (*layers = 0; *layers < LS_MAX_LAYERS; ++*layers) {
        char name[48];
        snprintf(name, sizeof name, "layer%zu_convnet", *layers);
        if (*layers && !ls_submodule(r->network, name)) break;
        ls_text_printf(&order, "%s ", name);
    }

    ls_text_printf(&order,
                   "per_atom_energy_readout per_type_energy_scale_shift ?pair_potential total_energy_sum ");
    ls_status status = ls_text_status(&order);
    if (status == LS_OK) status = check_order(r, order.bytes);
    ls_text_release(&order);
    return status;
}

static ls_status read_nequip(const reader *r) {
    ls_model_spec *spec = r->spec;
    ls_nequip_spec *nequip = &spec->nequip;
    spec->architecture = LS_FULL_NEQUIP;

    LS_CHECK(check_nequip_order(r, &nequip->num_layers));
    LS_CHECK(read_l_max(r, "spharm.sh", &nequip->l_max));
    const ls_pickled *harmonics = setting(r, "spharm", "irreps_edge_sh");
    spec->layers.even_harmonics = irreps_are(harmonics, ls_harmonic_irreps(nequip->l_max, true));
    if (!irreps_are(harmonics, ls_harmonic_irreps(nequip->l_max, spec->layers.even_harmonics)))
        return unlike("spharm", "irreps");
    if (!ls_constant_agrees(ls_pickled_number(setting(r, "factor", "factor")),
                            2 * M_PI / (spec->r_max * spec->r_max)))
        return unlike("factor", "value");

    read_bessels(r, "bessel_encode");
    nequip->type_embed_num_features = ls_pickled_size(setting(r, "type_embed.embed_module", "embedding_dim"));
    for (size_t k = 0; k < nequip->num_layers; k++)
        LS_CHECK(read_layer(r, k));
    LS_CHECK(read_mlp(r, "per_atom_energy_readout.mlp_module", &nequip->readout_mlp));
    ls_simplify_full_nequip(spec);
    return LS_OK;
}

static ls_status read_embedding(const reader *r) {
    ls_allegro_spec *allegro = &r->spec->allegro;
    const ls_pickled *spline = ls_submodule(r->network, "radial_chemical_embed.spline");
    allegro->embedding = spline ? LS_EMBED_SPLINE : LS_EMBED_BESSEL;
    allegro->radial_chemical_embed_dim =
        ls_pickled_size(ls_pickled_item(setting(r, "scalar_embed_mlp.mlp_module", "dims"), 0));
    if (spline) {
        allegro->num_splines = ls_pickled_size(ls_attribute(spline, "num_splines"));
        allegro->spline_span = ls_pickled_size(ls_attribute(spline, "spline_span"));
        return LS_OK;
    }

    ls_mlp_spec one_layer;
    read_bessels(r, "radial_chemical_embed.bessel_encode");
    return read_mlp(r, "radial_chemical_embed.type_embed.basis_linear", &one_layer);
}

static ls_status read_allegro(const reader *r) {
    ls_allegro_spec *allegro = &r->spec->allegro;
    r->spec->architecture = LS_ALLEGRO;
    LS_CHECK(
        check_order(r, "edge_norm radial_chemical_embed scalar_embed_mlp tensor_embed allegro edge_readout "
                       "edge_eng_sum per_type_energy_scale_shift ?cutoff ?pair_potential total_energy_sum "));

    LS_CHECK(read_l_max(r, "tensor_embed.sh", &allegro->l_max));
    const ls_pickled *allowed = setting(r, "allegro", "tensor_track_allowed_irreps");
    allegro->parity = irreps_are(allowed, ls_both_parities(allegro->l_max));
    if (!allegro->parity && !irreps_are(allowed, ls_harmonic_irreps(allegro->l_max, false)))
        return unlike("allegro", "irreps");
    if (ls_pickled_number(setting(r, "allegro", "scatter_features")) == 1)
        return unlike("allegro", "scatter_features");

    allegro->num_layers = ls_pickled_size(setting(r, "allegro", "num_layers"));
    allegro->num_scalar_features = ls_pickled_size(setting(r, "allegro", "num_scalar_features"));
    allegro->num_tensor_features = ls_pickled_size(setting(r, "allegro", "num_tensor_features"));
    allegro->tp_path_channel_coupling =
        ls_pickled_number(setting(r, "allegro.tps.0", "path_channel_coupling")) == 1;

    for (size_t k = 0; k < ls_min_size(allegro->num_layers, LS_MAX_LAYERS); k++) {
        char path[48];
        snprintf(path, sizeof path, "allegro.latents.%zu", k);
        LS_CHECK(read_shared_mlp(r, path, k == 0, &allegro->allegro_mlp));
    }

    ls_mlp_spec one_layer;
    LS_CHECK(read_mlp(r, "tensor_embed.env_embed_linear", &one_layer));
    LS_CHECK(read_mlp(r, "allegro.first_layer_env_embed_projection", &one_layer));
    LS_CHECK(read_mlp(r, "scalar_embed_mlp.mlp_module", &allegro->scalar_embed_mlp));
    LS_CHECK(read_mlp(r, "edge_readout.mlp_module", &allegro->readout_mlp));
    return read_embedding(r);
}

/* The neighbour count with the fewest digits whose 1 / sqrt rounds to `factor`. If the count was typed in
 * a config, that is the same number. */
static double neighbours_of(double factor, ls_dtype dtype) {
    const double estimate = 1 / (factor * factor);
    for (int digits = 1; digits < 17; digits++) {
        char text[32];
        snprintf(text, sizeof text, "%.*g", digits, estimate);
        const double guess = strtod(text, NULL), exact = 1 / sqrt(guess);
        if ((dtype == LS_F32 ? (double)(float)exact : exact) == factor) return guess;
    }
    return estimate;
}

/* Before nequip 0.16 each convolution has one number, or None. In 0.7 that is the count itself, and later
 * its factor. */
static ls_status read_early_neighbours(const reader *r) {
    for (size_t k = 0; k < r->spec->nequip.num_layers; k++) {
        char path[48];
        snprintf(path, sizeof path, "layer%zu_convnet.conv", k);
        const ls_pickled *factor = setting(r, path, "scatter_norm_factor"),
                         *given = factor ? factor : setting(r, path, "avg_num_neighbors");
        double count = given && given->kind == LS_PICKLED_NONE ? 1 : ls_pickled_number(given);
        if (factor) count = neighbours_of(count, LS_F64);

        if (k == 0) r->spec->avg_num_neighbors = (ls_per_type){1, {count}};
        if (count != r->spec->avg_num_neighbors.values[0]) return unlike(path, "normalisation");
    }
    return LS_OK;
}

/* Up to allegro 0.7 there is one number, in each tensor product. */
static ls_status read_neighbours(const reader *r, const ls_named_array *norms) {
    ls_per_type *average = &r->spec->avg_num_neighbors;
    average->count = ls_min_size(norms->count, LS_MAX_TYPES);
    for (size_t type = 0; type < average->count; type++)
        average->values[type] = neighbours_of(ls_real_get(norms->dtype, norms->values, type), norms->dtype);
    if (norms->count) return LS_OK;
    if (r->spec->architecture != LS_ALLEGRO) return read_early_neighbours(r);

    const double factor = ls_pickled_number(setting(r, "allegro.tps.0", "scatter_factor"));
    *average = (ls_per_type){1, {neighbours_of(factor, LS_F64)}};
    return ls_constant_agrees(M_SQRT2 * ls_pickled_number(setting(r, "edge_eng_sum", "_factor")), factor)
               ? LS_OK
               : unlike("edge_eng_sum", "normalisation");
}

/* Before nequip 0.17, ZBL took the envelope of the module before it. */
static ls_status read_zbl(const reader *r) {
    ls_model_spec *spec = r->spec;
    const ls_named_array *numbers = ls_nequip_file_find(r->file, "model.func.pair_potential.atomic_numbers"),
                         *constant = ls_nequip_file_find(r->file, "model.func.pair_potential._qqr2exesquare");
    if (!numbers || numbers->count != spec->type_count || !constant || constant->count != 1)
        return unlike("pair_potential", "tensors");

    spec->zbl.units = ls_real_get(constant->dtype, constant->values, 0) > 100 ? LS_ZBL_REAL : LS_ZBL_METAL;
    for (size_t type = 0; type < spec->type_count; type++) {
        const double number = ls_real_get(numbers->dtype, numbers->values, type);
        spec->zbl.atomic_numbers[type] = number > 0 && number < LS_ELEMENT_COUNT ? (int)number : 0;
    }

    const ls_pickled *power = setting(r, "pair_potential.cutoff", "p");
    if (!power) power = setting(r, "cutoff.cutoff", "p");
    spec->zbl.polynomial_cutoff_p = power ? ls_pickled_number(power) : spec->polynomial_cutoff_p;
    return LS_OK;
}

/* type_names and per_edge_type_cutoff are texts, with a space between their items. */
static ls_status read_metadata(const ls_pickled *metadata, ls_model_spec *spec) {
    const char *dtype = ls_pickled_text(ls_pickled_get(metadata, "model_dtype"));
    if (!ls_is_among(dtype, " float32 float64 "))
        return ls_fail(LS_ERR_INPUT, "model_dtype is '%.100s'; expected float32 or float64", dtype);
    spec->dtype = strcmp(dtype, "float32") == 0 ? LS_F32 : LS_F64;

    for (const char *name = ls_pickled_text(ls_pickled_get(metadata, "type_names")); *name;) {
        const size_t length = strcspn(name, " ");
        if (spec->type_count == LS_MAX_TYPES || length >= LS_NAME_CAPACITY)
            return ls_fail(LS_ERR_INPUT, "type_names is past the limit of %d names of %d bytes", LS_MAX_TYPES,
                           LS_NAME_CAPACITY - 1);
        memcpy(spec->type_names[spec->type_count++], name, length);
        name += length + (name[length] == ' ');
    }

    const char *cutoffs = ls_pickled_text(ls_pickled_get(metadata, "per_edge_type_cutoff"));
    spec->has_pair_cutoffs = *cutoffs != '\0';
    for (size_t i = 0; spec->has_pair_cutoffs && i < spec->type_count * spec->type_count; i++) {
        char *end;
        spec->pair_cutoffs[i / spec->type_count][i % spec->type_count] = strtod(cutoffs, &end);
        cutoffs = end;
    }
    return LS_OK;
}

ls_status ls_spec_of_modules(ls_nequip_file *file, const ls_pickled *model, const ls_named_array *norms) {
    ls_model_spec *spec = &file->spec;
    const reader r = {file, spec, ls_submodule(model, "model.func")};
    const ls_pickled *metadata = ls_attribute(model, "_metadata"); /* its name since nequip 0.10 */
    LS_CHECK(read_metadata(metadata ? metadata : ls_attribute(model, "metadata"), spec));

    spec->r_max = ls_pickled_number(setting(&r, "edge_norm", "r_max"));
    spec->scales_trainable =
        ls_pickled_number(setting(&r, "per_type_energy_scale_shift", "scales_trainable")) == 1;
    spec->shifts_trainable =
        ls_pickled_number(setting(&r, "per_type_energy_scale_shift", "shifts_trainable")) == 1;

    LS_CHECK(ls_submodule(r.network, "allegro") ? read_allegro(&r) : read_nequip(&r));
    LS_CHECK(read_neighbours(&r, norms));
    return ls_submodule(r.network, "pair_potential") ? read_zbl(&r) : LS_OK;
}
