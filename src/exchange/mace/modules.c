#include "exchange/mace/modules.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "potential/weights/mlp.h"

#define BLOCK(kind) "RealAgnostic" kind "InteractionBlock"
#define SILU "torch.nn.functional.silu"
#define SIGMOID "torch.nn.functional.sigmoid"

enum { LONGEST_PATH = 200 };

const char *const ls_mace_block_classes[] = {BLOCK(""), BLOCK("Residual"), BLOCK("Density"),
                                             BLOCK("DensityResidual"), BLOCK("ResidualNonLinear")};

/* Which classes may stand at which place. A place is a module's name without the digits at its end. For an
 * item of a list, that leaves the list's name and a dot. Each name has a space on both sides. */
static const struct place {
    const char *names, *package, *classes;
    const char *attributes; /* of MACE's classes: the plain values that they have besides `settings` */
    const char *constants;  /* tensors that the spec is read from, or that count for nothing */
} places[] = {
    {" model ", "mace.", " MACE ScaleShiftMACE ",
     " apply_cutoff lammps_mliap pair_repulsion use_agnostic_product use_edge_irreps_first use_reduced_cg ",
     " atomic_numbers num_interactions r_max "},
    {" node_embedding ", "mace.", " LinearNodeEmbeddingBlock ", "", ""},
    {" atomic_energies_fn ", "mace.", " AtomicEnergiesBlock ", "", " atomic_energies "},
    {" scale_shift ", "mace.", " ScaleShiftBlock ", "", " scale shift "},

    {" radial_embedding ", "mace.", " RadialEmbeddingBlock ", " apply_cutoff out_dim ", ""},
    {" bessel_fn ", "mace.", " BesselBasis ", "", " prefactor r_max "},
    {" cutoff cutoff_fn ", "mace.", " PolynomialCutoff ", "", " p r_max "},
    {" distance_transform ", "mace.", " AgnesiTransform ", "", " a covalent_radii p q "},
    {" pair_repulsion_fn ", "mace.", " ZBLBasis ", "", " a_exp a_prefactor c covalent_radii p r_max "},
    {" spherical_harmonics ", "e3nn.", " SphericalHarmonics ", NULL, ""},

    {" interactions. ", "mace.",
     " " BLOCK("") " " BLOCK("Residual") " " BLOCK("Density") " " BLOCK("DensityResidual") " " BLOCK(
         "ResidualNonLinear") " ",
     " avg_num_neighbors hidden_irreps ", " avg_num_neighbors "},
    {" linear linear_ linear_res linear_up skip_tp source_embedding target_embedding ", "e3nn.", " Linear ",
     NULL, " output_mask "},
    {" skip_tp ", "e3nn.", " FullyConnectedTensorProduct ", NULL, " output_mask "},
    {" conv_tp ", "e3nn.", " TensorProduct ", NULL, " output_mask "},
    {" reshape ", "mace.", " reshape_irreps ", "", ""},
    {" conv_tp_weights density_fn ", "e3nn.", " FullyConnectedNet ", NULL, ""},
    {" layer ", "e3nn.", " _Layer ", NULL, ""},
    {" act acts. ", "e3nn.", " normalize2mom ", NULL, ""},

    {" conv_tp_weights density_fn ", "mace.", " RadialMLP ", "", ""},
    {" net ", "torch.", " Sequential ", NULL, ""},
    {" net. ", "torch.", " LayerNorm Linear SiLU ", NULL, ""},
    {" equivariant_nonlin ", "mace.", " GatedEquivariantBlock ", "", ""},
    {" equivariant_nonlin ", "e3nn.", " Gate ", NULL, ""},
    {" cut mul sc ", "e3nn.", " ElementwiseTensorProduct Extract _Sortcut ", NULL, " output_mask "},
    {" act_gates act_scalars non_linearity ", "e3nn.", " Activation ", NULL, ""},

    {" products. ", "mace.", " EquivariantProductBasisBlock ", " use_agnostic_product use_sc ", ""},
    {" symmetric_contractions ", "mace.", " SymmetricContraction ", " internal_weights shared_weights ", ""},
    {" contractions. ", "mace.", " Contraction ", " correlation num_features ", ""},
    {" weights ", "torch.", " ParameterList ", NULL, ""},
    {" contractions_features. contractions_weighting. graph_opt_main ", "torch.", " reduce_graph_module ",
     NULL, ""},

    {" readouts. ", "mace.", " LinearReadoutBlock NonLinearReadoutBlock ", " num_heads ", ""},
    {" acts contractions contractions_features contractions_weighting interactions products readouts ",
     "torch.", " ModuleList ", NULL, ""},
};

/* Settings that no tensor shows, with the only value that is supported. That is a text, or else a number,
 * with 1 for True. Files of older releases lack some. */
static const struct setting {
    const char *classes, *name, *text;
    double number;
} settings[] = {
    {" MACE ScaleShiftMACE ", "use_so3", NULL, 0},
    {" MACE ScaleShiftMACE ", "use_last_readout_only", NULL, 0},
    {" SphericalHarmonics ", "normalize", NULL, 1},
    {" SphericalHarmonics ", "normalization", "component", 0},
    {" _Layer ", "var_in", NULL, 1},
    {" _Layer ", "var_out", NULL, 1},
    {" LayerNorm ", "eps", NULL, 1e-5},
    {" GatedEquivariantBlock ", "_layout_is_ir_mul", NULL, 0},
    {" GatedEquivariantBlock ", "_act_scalar", SILU, 0},
    {" GatedEquivariantBlock ", "_scalar_cst", NULL, LS_E3NN_SILU_GAIN},
    {" GatedEquivariantBlock ", "_act_gate", SIGMOID, 0},
    {" GatedEquivariantBlock ", "_gate_cst", NULL, LS_E3NN_SIGMOID_GAIN},
};

typedef struct {
    ls_torch_file *file;
    ls_mace_weights *weights;
    size_t visited;
} walk;

static ls_status find_place(const ls_pickled *module, const char *path, const struct place **found) {
    char place[LONGEST_PATH + 1];
    size_t length = (size_t)snprintf(place, sizeof place, "%s", path);
    while (length > 0 && isdigit((unsigned char)place[length - 1]))
        place[--length] = '\0';
    size_t start = length - (length > 0);
    while (start > 0 && place[start - 1] != '.')
        start--;

    for (*found = places; *found < places + LS_COUNT(places); ++*found)
        if (ls_is_among(place + start, (*found)->names) && ls_starts_with(module->text, (*found)->package) &&
            ls_is_among(ls_short_name(module), (*found)->classes))
            return LS_OK;
    return ls_fail(LS_ERR_INPUT, "the module %s is %.200s, which is not supported there", path,
                   module->kind == LS_PICKLED_NONE ? "None" : module->text);
}

/* torch's own functions are pickled as calls of getattr. */
static const char *function_name(const ls_pickled *function) {
    const ls_pickled *member = function ? ls_pickled_item(function->arguments, 1) : NULL;
    return ls_pickled_text(member ? member : function);
}

static ls_status check_activation(const ls_pickled *module, const char *path) {
    const bool is_gate = strstr(path, ".act_gates.");
    const char *found = function_name(ls_attribute(module, "f"));
    if (strcmp(found, is_gate ? SIGMOID : SILU) != 0)
        return ls_fail(LS_ERR_INPUT, "the activation %s is '%.100s', and only %s is supported there", path,
                       found, is_gate ? "sigmoid" : "silu");
    if (ls_pickled_number(ls_attribute(module, "_is_id")) == 0 &&
        ls_constant_agrees(ls_pickled_number(ls_attribute(module, "cst")),
                           is_gate ? LS_E3NN_SIGMOID_GAIN : LS_E3NN_SILU_GAIN))
        return LS_OK;
    return ls_fail(LS_ERR_INPUT, "the activation %s has another gain than e3nn's", path);
}

static const struct setting *find_setting(const char *class, const char *name) {
    for (const struct setting *s = settings; s < settings + LS_COUNT(settings); s++)
        if (strcmp(name, s->name) == 0 && ls_is_among(class, s->classes)) return s;
    return NULL;
}

/* Whether an attribute can be ignored. A file does not say which release made it, so a later release shows
 * only by a switch, number or text that is not known here. */
static bool is_harmless(const struct place *place, const char *name, const ls_pickled *value) {
    if (value->kind == LS_PICKLED_NONE) return true;
    if (ls_is_among(name, " _forward_hooks _forward_pre_hooks ")) return ls_pickled_entries(value) == 0;
    if (ls_is_among(name, " cueq_config forward oeq_config ")) return false;
    if (!place->attributes || *name == '_' || strcmp(name, "training") == 0) return true;
    if (value->kind == LS_PICKLED_BOOL && !value->integer) return true;
    return value->kind > LS_PICKLED_TEXT || ls_is_among(name, place->attributes);
}

static ls_status count_visit(walk *w) {
    if (++w->visited <= LS_MAX_MACE_ENTRIES) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "the model has more than the limit of %d modules, tensors and attributes",
                   LS_MAX_MACE_ENTRIES);
}

static ls_status check_attributes(walk *w, const ls_pickled *module, const char *path,
                                  const struct place *place) {
    const char *class = ls_short_name(module);
    if (strcmp(class, "normalize2mom") == 0) LS_CHECK(check_activation(module, path));

    for (size_t i = 0; i < ls_pickled_entries(module->state); i++) {
        const char *name = ls_pickled_key(module->state, i);
        const ls_pickled *value = ls_pickled_value(module->state, i);
        const struct setting *s = find_setting(class, name);
        LS_CHECK(count_visit(w));
        const bool is_fine = !s        ? is_harmless(place, name, value)
                             : s->text ? strcmp(value->text, s->text) == 0
                                       : ls_constant_agrees(ls_pickled_number(value), s->number);
        if (!is_fine)
            return ls_fail(LS_ERR_INPUT, "the module %s has a setting `%.100s` that is not supported", path,
                           name);
    }
    return LS_OK;
}

/* Joins a name to its parent's path. The root's children go by their own names. */
static ls_status join(walk *w, const char *path, size_t depth, const char *name, const char **joined) {
    if (strlen(path) + strnlen(name, LONGEST_PATH) >= LONGEST_PATH)
        return ls_fail(LS_ERR_INPUT, "a name within %s is longer than %d bytes", path, LONGEST_PATH);
    *joined = ls_pool_format(w->file->pool, "%s%s%s", depth ? path : "", depth ? "." : "", name);
    return *joined ? LS_OK : LS_ERR_MEMORY;
}

static ls_status add_weight(walk *w, const char *name, const ls_pickled *record) {
    ls_mace_weights *weights = w->weights;
    ls_named_array tensor;
    LS_CHECK(ls_torch_tensor(w->file, record, name, &tensor));
    if (tensor.count == 0) return LS_OK; /* e3nn's way to have none */

    if (weights->count == LS_MAX_MACE_WEIGHTS)
        return ls_fail(LS_ERR_INPUT, "it has more than the limit of %d tensors of weights",
                       LS_MAX_MACE_WEIGHTS);
    tensor.name = ls_pool_format(w->file->pool, LS_MACE_PREFIX "%s", name);
    if (!tensor.name) return LS_ERR_MEMORY;
    LS_CHECK(LS_RESERVE(weights->at, weights->capacity, weights->count + 1));
    weights->at[weights->count++] = tensor;
    return LS_OK;
}

static ls_status add_weights(walk *w, const ls_pickled *tensors, const char *path, size_t depth,
                             const struct place *place) {
    for (size_t i = 0; i < ls_pickled_entries(tensors); i++) {
        const char *key = ls_pickled_key(tensors, i), *name;
        const ls_pickled *tensor = ls_pickled_value(tensors, i);
        LS_CHECK(count_visit(w));
        if (strstr(key, "_zeroed")) continue; /* a note on a contraction's weights, which nothing reads */
        if (tensor->kind == LS_PICKLED_NONE || ls_is_among(key, place->constants)) continue;
        LS_CHECK(join(w, path, depth, key, &name));
        LS_CHECK(add_weight(w, name, tensor));
    }
    return LS_OK;
}

static ls_status visit(walk *w, const ls_pickled *module, const char *path, size_t depth) {
    const struct place *place;
    LS_CHECK(count_visit(w));
    if (depth > LS_MAX_MODULE_DEPTH)
        return ls_fail(LS_ERR_INPUT, "its modules are nested more than %d levels deep", LS_MAX_MODULE_DEPTH);
    LS_CHECK(find_place(module, path, &place));
    LS_CHECK(check_attributes(w, module, path, place));
    LS_CHECK(add_weights(w, ls_attribute(module, "_parameters"), path, depth, place));
    LS_CHECK(add_weights(w, ls_attribute(module, "_buffers"), path, depth, place));

    const ls_pickled *children = ls_attribute(module, "_modules");
    for (size_t i = 0; i < ls_pickled_entries(children); i++) {
        const char *name;
        LS_CHECK(join(w, path, depth, ls_pickled_key(children, i), &name));
        LS_CHECK(visit(w, ls_pickled_value(children, i), name, depth + 1));
    }
    return LS_OK;
}

ls_status ls_mace_collect(ls_torch_file *file, ls_mace_weights *weights) {
    walk w = {file, weights, 0};
    return visit(&w, file->root, "model", 0);
}
