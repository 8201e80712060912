#include "exchange/package/modules.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_PATH = 256 };

/* The classes that are known, by package. Each name has a space on both sides. */
static const struct {
    const char *package, *classes;
} known[] = {
    {"torch.", " Embedding ModuleDict ModuleList ParameterList Sequential SiLU Tanh "},
    {"e3nn.", " Activation ElementwiseTensorProduct Extract FullyConnectedTensorProduct Gate Linear "
              "SphericalHarmonics TensorProduct _Sortcut normalize2mom "},
    {"nequip.",
     " AddRadialCutoffToData ApplyFactor AtomwiseReduce AvgNumNeighborsNorm BesselEdgeLengthEncoding "
     "ConvNetLayer DeepLinearMLP EdgeLengthNormalizer ForceStressOutput GraphModel InteractionBlock "
     "NoOpGhostExchangeModule NodeTypeEmbed PerTypeScaleShift PolynomialCutoff ScalarLinearLayer "
     "ScalarMLP ScalarMLPFunction SequentialGraphNetwork SphericalHarmonicEdgeAttrs "
     "TensorProductScatter ZBL _ZBL "},
    {"allegro.", " Allegro_Module Contracter EdgewiseReduce MakeWeightedChannels PerClassSpline "
                 "ProductTypeEmbedding TwoBodySphericalHarmonicTensorEmbed TwoBodySplineScalarEmbed "},
};

/* Settings that no tensor shows, with the only value that is supported. That is a text, or else a number,
 * with 1 for True. */
static const struct setting {
    const char *class, *name, *text;
    double number;
} settings[] = {
    {"ConvNetLayer", "resnet", NULL, 0},
    {"SphericalHarmonics", "normalize", NULL, 1},
    {"SphericalHarmonics", "normalization", "component", 0},
    {"SphericalHarmonics", "_is_range_lmax", NULL, 1},
    {"AtomwiseReduce", "reduce", "sum", 0},
    {"AtomwiseReduce", "constant", NULL, 1},
    {"EdgewiseReduce", "reduce", "sum", 0},
    {"MakeWeightedChannels", "alpha", NULL, 1},
    {"MakeWeightedChannels", "weight_individual_irreps", NULL, 1},
};

typedef struct {
    ls_nequip_file *file;
    ls_named_array *norms;
    size_t visited;
} walk;

static ls_status check_class(const ls_pickled *module, const char *path) {
    const char *class = ls_short_name(module);
    bool is_known = false;
    for (size_t i = 0; i < LS_COUNT(known); i++)
        is_known |= ls_starts_with(module->text, known[i].package) && ls_is_among(class, known[i].classes);
    if (!is_known)
        return ls_fail(LS_ERR_INPUT, "the module %s is a '%.200s', which is not supported", path,
                       module->text);

    for (const struct setting *s = settings; s < settings + LS_COUNT(settings); s++) {
        if (strcmp(class, s->class) != 0) continue;
        const ls_pickled *value = ls_attribute(module, s->name);
        if (s->text ? strcmp(ls_pickled_text(value), s->text) != 0 : ls_pickled_number(value) != s->number)
            return ls_fail(LS_ERR_INPUT,
                           "the module %s has a `%s` other than the default, which is not supported", path,
                           s->name);
    }
    return LS_OK;
}

static ls_status join(walk *w, const char *path, const char *name, const char **joined) {
    if (strlen(path) + strnlen(name, LONGEST_PATH) >= LONGEST_PATH)
        return ls_fail(LS_ERR_INPUT, "a name within %s is longer than %d bytes", path, LONGEST_PATH);
    *joined = ls_pool_format(&w->file->tree.pool, "%s%s%s", path, *path ? "." : "", name);
    return *joined ? LS_OK : LS_ERR_MEMORY;
}

static ls_status share_norms(walk *w, const char *name, const ls_pickled *record) {
    ls_named_array norms;
    LS_CHECK(ls_torch_tensor(&w->file->torch, record, name, &norms));
    if (!w->norms->count) *w->norms = norms;
    if (norms.count == w->norms->count && norms.dtype == w->norms->dtype &&
        memcmp(norms.values, w->norms->values, norms.count * ls_dtype_size(norms.dtype)) == 0)
        return LS_OK;
    return ls_fail(LS_ERR_INPUT, "%s differs from %s: one avg_num_neighbors must serve all layers", name,
                   w->norms->name);
}

/* An MLP's alphas are checked with its widths, and _rtoi follows from the settings above. */
static bool is_checked_elsewhere(const ls_pickled *module, const char *buffer) {
    const char *class = ls_short_name(module);
    return (strcmp(buffer, "alpha") == 0 && ls_is_among(class, " ScalarLinearLayer DeepLinearMLP ")) ||
           (strcmp(buffer, "_rtoi") == 0 && strcmp(class, "MakeWeightedChannels") == 0);
}

static ls_status count_visit(walk *w) {
    if (++w->visited <= LS_MAX_MODULES) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "the model has more than the limit of %d modules and tensors",
                   LS_MAX_MODULES);
}

static ls_status add_tensors(walk *w, const ls_pickled *module, const char *path, const char *dict_name) {
    const ls_pickled *tensors = ls_attribute(module, dict_name);
    for (size_t i = 0; i < ls_pickled_entries(tensors); i++) {
        const char *key = ls_pickled_key(tensors, i), *name;
        const ls_pickled *tensor = ls_pickled_value(tensors, i);
        LS_CHECK(count_visit(w));
        if (tensor->kind == LS_PICKLED_NONE || is_checked_elsewhere(module, key)) continue;
        LS_CHECK(join(w, path, key, &name));
        LS_CHECK(strcmp(key, "norm_const") == 0 ? share_norms(w, name, tensor)
                                                : ls_nequip_file_add(w->file, name, tensor));
    }
    return LS_OK;
}

static ls_status visit(walk *w, const ls_pickled *module, const char *path, size_t depth) {
    LS_CHECK(count_visit(w));
    if (module->kind == LS_PICKLED_NONE) return LS_OK;
    if (depth > LS_MAX_MODULE_DEPTH)
        return ls_fail(LS_ERR_INPUT, "its modules are nested more than %d levels deep", LS_MAX_MODULE_DEPTH);
    LS_CHECK(check_class(module, *path ? path : "sole_model"));
    LS_CHECK(add_tensors(w, module, path, "_parameters"));
    LS_CHECK(add_tensors(w, module, path, "_buffers"));

    const ls_pickled *children = ls_attribute(module, "_modules");
    for (size_t i = 0; i < ls_pickled_entries(children); i++) {
        const char *name;
        LS_CHECK(join(w, path, ls_pickled_key(children, i), &name));
        LS_CHECK(visit(w, ls_pickled_value(children, i), name, depth + 1));
    }
    return LS_OK;
}

ls_status ls_collect_tensors(ls_nequip_file *file, const ls_pickled *model, ls_named_array *norms) {
    *norms = (ls_named_array){0};
    walk w = {file, norms, 0};
    return visit(&w, model, "", 0);
}
