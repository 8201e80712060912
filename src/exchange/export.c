#include "exchange/export.h"

#include <string.h>

#include "exchange/nequip_file.h"
#include "exchange/torch/write.h"
#include "potential/file/buffers.h"
#include "potential/file/description.h"
#include "potential/file/model_file.h"
#include "potential/irreps_list.h"
#include "potential/networks/table.h"

/* The releases whose layout is written. nequip only warns if its own are others. */
#define NEQUIP_VERSION "0.19.0"
#define ALLEGRO_VERSION "0.8.3"
#define LIGHTNING_VERSION "2.6.0"

/* A jansson call that gets NULL for any argument fails. So these helpers only pass on whether all went
 * well, and the caller checks once. */

static bool set(json_t *object, const char *key, json_t *value) {
    return json_object_set_new(object, key, value) == 0;
}

/* Moves a key from one object to another, if it is there. */
static bool move(json_t *from, json_t *to, const char *key) {
    json_t *value = json_object_get(from, key);
    return !value || (json_object_set(to, key, value) == 0 && json_object_del(from, key) == 0);
}

static json_t *unless_failed(json_t *value, bool good) {
    if (good) return value;
    json_decref(value);
    return NULL;
}

static json_t *by_type_name(const ls_model_spec *spec, const double *values) {
    json_t *map = json_object();
    bool good = true;
    for (size_t type = 0; type < spec->type_count; type++)
        good &= set(map, spec->type_names[type], json_real(values[type]));
    return unless_failed(map, good);
}

static json_t *per_type(const ls_model_spec *spec, const ls_per_type *given) {
    if (given->count > 1) return by_type_name(spec, given->values);
    return given->count ? json_real(given->values[0]) : json_null();
}

static json_t *pair_cutoffs(const ls_model_spec *spec) {
    if (!spec->has_pair_cutoffs) return json_null();
    json_t *map = json_object();
    bool good = true;
    for (size_t type = 0; type < spec->type_count; type++)
        good &= set(map, spec->type_names[type], by_type_name(spec, spec->pair_cutoffs[type]));
    return unless_failed(map, good);
}

/* Puts a variant's keys into a map with its class. */
static bool nest_variant(const ls_model_spec *spec, const ls_network_key *owner, json_t *builder) {
    const ls_variant *variant = &owner->variants[(size_t)ls_key_get(spec, owner, 0)];
    json_t *nested = json_pack("{s:s}", "_target_", variant->class_name);
    bool good = true;
    LS_EACH_NETWORK_KEY(key, spec) {
        if (key->within && strcmp(key->within, owner->name) == 0) good &= move(builder, nested, key->name);
    }
    return set(builder, owner->name, unless_failed(nested, good));
}

static bool spell_network_keys(const ls_model_spec *spec, json_t *builder) {
    bool good = true;
    LS_EACH_NETWORK_KEY(key, spec) {
        if (key->kind == LS_HOLDS_VARIANT)
            good &= nest_variant(spec, key, builder);
        else if (key->kind == LS_HOLDS_NONLINEARITY && ls_key_get(spec, key, 0) == LS_IDENTITY)
            good &= set(builder, key->name, json_null());
    }
    return good;
}

static json_t *for_each_layer(const ls_model_spec *spec, size_t count) {
    json_t *list = json_array();
    bool good = true;
    for (size_t k = 0; k < spec->nequip.num_layers; k++)
        good &= json_array_append_new(list, json_integer((json_int_t)count)) == 0;
    return unless_failed(list, good);
}

static bool spell_full_nequip(const ls_model_spec *spec, json_t *builder) {
    const ls_irreps harmonics = ls_harmonic_irreps(spec->nequip.l_max, spec->layers.even_harmonics);
    return json_object_del(builder, "num_layers") == 0 && json_object_del(builder, "l_max") == 0 &&
           json_object_del(builder, "even_harmonics") == 0 &&
           set(builder, "irreps_edge_sh", json_string(ls_irreps_spell(&harmonics).text)) &&
           set(builder, "radial_mlp_depth", for_each_layer(spec, spec->nequip.radial_mlp.depth)) &&
           set(builder, "radial_mlp_width", for_each_layer(spec, spec->nequip.radial_mlp.width));
}

/* Turns a model's description into the arguments of nequip's builder. The keys that the builder has no use
 * for go to `notes`. */
static bool make_builder(const ls_model_spec *spec, json_t *builder, json_t *notes) {
    json_t *zbl = json_object_get(builder, "pair_potential");
    bool good = move(builder, notes, "energy_unit") &&
                move(builder, notes, "chemical_species_to_atom_type_map") &&
                json_object_del(builder, "architecture") == 0 &&
                set(builder, "_target_", json_string(ls_network_of(spec)->class_name)) &&
                set(builder, "seed", json_integer(0)) &&
                set(builder, "avg_num_neighbors", per_type(spec, &spec->avg_num_neighbors)) &&
                set(builder, "per_type_energy_scales", per_type(spec, &spec->scales)) &&
                set(builder, "per_type_energy_shifts", per_type(spec, &spec->shifts)) &&
                set(builder, "per_edge_type_cutoff", pair_cutoffs(spec));

    if (good && json_is_object(zbl))
        good = json_object_del(zbl, "kind") == 0 &&
               set(zbl, "_target_", json_string("nequip.nn.pair_potential.ZBL"));
    if (good && spec->architecture == LS_FULL_NEQUIP) good = spell_full_nequip(spec, builder);
    return good && spell_network_keys(spec, builder);
}

/* Packaging and compiling trace the model on a training frame. nequip generates this frame itself, so the
 * checkpoint can move to any machine. It is a shaken fcc crystal, whose atoms stand for the model's first
 * type. */
static json_t *example_data(const ls_model_spec *spec, json_t *type_names) {
    json_t *frames = json_pack(
        "{s:s, s:s, s:i, s:[iii], s:[{s:s, s:O, s:{s:s}}, {s:s, s:f}]}", "_target_",
        "nequip.data.dataset.EMTTestDataset", "element", "Ni", "num_frames", 1, "supercell", 2, 2, 2,
        "transforms", "_target_", "nequip.data.transforms.ChemicalSpeciesToAtomTypeMapper",
        "model_type_names", type_names, "chemical_species_to_atom_type_map", "Ni", spec->type_names[0],
        "_target_", "nequip.data.transforms.NeighborListTransform", "r_max", spec->r_max);
    return json_pack("{s:s, s:i, s:O, s:o}", "_target_", "nequip.data.datamodule.NequIPDataModule", "seed", 0,
                     "train_dataset", frames, "val_dataset", frames);
}

/* Everything in the checkpoint except its state dict. */
static json_t *make_settings(const ls_model_spec *spec) {
    json_t *builder = ls_describe(spec), *notes = json_object(), *settings = NULL;
    if (builder && make_builder(spec, builder, notes)) {
        json_t *info =
            json_pack("{s:{s:s, s:s}, s:o, s:{s:s, s:O}, s:O}", "versions", "nequip", NEQUIP_VERSION,
                      "allegro", ALLEGRO_VERSION, "data",
                      example_data(spec, json_object_get(builder, "type_names")), "training_module",
                      "_target_", "nequip.train.NequIPLightningModule", "model", builder, "lockstep", notes);
        settings = json_pack("{s:s, s:{s:O, s:{s:i, s:i, s:i, s:i}, s:o}}", "pytorch-lightning_version",
                             LIGHTNING_VERSION, "hyper_parameters", "model", builder, "num_datasets", "train",
                             1, "val", 0, "test", 0, "predict", 0, "info_dict", info);
    }
    json_decref(builder);
    json_decref(notes);
    return settings;
}

typedef struct {
    ls_pool pool;
    ls_named_array *tensors;
    size_t count, capacity;
} state_dict;

static ls_status add_tensors(state_dict *state, const char *prefix, const ls_named_array *tensors,
                             size_t count) {
    LS_CHECK(LS_RESERVE(state->tensors, state->capacity, state->count + count));
    for (size_t i = 0; i < count; i++) {
        ls_named_array *copy = &state->tensors[state->count++];
        *copy = tensors[i];
        copy->name = ls_pool_format(&state->pool, "%s%s", prefix, copy->name);
        if (!copy->name) return LS_ERR_MEMORY;
    }
    return LS_OK;
}

static ls_status make_state(const ls_model *model, state_dict *state) {
    ls_named_array stage = {"run_stage", LS_I64, 1, {1}, 1, ls_pool_alloc(&state->pool, 1, sizeof(int64_t))};
    LS_CHECK(stage.values ? add_tensors(state, "", &stage, 1) : LS_ERR_MEMORY);

    size_t count;
    const ls_named_array *tensors = ls_model_parameters(model, &count);
    LS_CHECK(add_tensors(state, LS_SOLE_MODEL_PREFIX, tensors, count));
    tensors = ls_model_constants(model, &count);
    LS_CHECK(add_tensors(state, LS_SOLE_MODEL_PREFIX, tensors, count));
    LS_CHECK(ls_model_buffers(model, &state->pool, &tensors, &count));
    return add_tensors(state, LS_SOLE_MODEL_PREFIX, tensors, count);
}

ls_status ls_export_model(const ls_model *model, const char *path) {
    const ls_network_row *network = ls_network_of(ls_model_get_spec(model));
    if (!network->is_of_nequip)
        return ls_fail(LS_ERR_INPUT, "nequip has no %s network, so this model cannot be exported",
                       network->title);

    ls_status status;
    state_dict state = {0};
    json_t *settings = make_settings(ls_model_get_spec(model));
    if (!settings) LS_TRY(ls_fail(LS_ERR_MEMORY, "cannot write %s: the model could not be described", path));
    LS_TRY(make_state(model, &state));
    status = ls_torch_write(path, settings, state.tensors, state.count);
done:
    json_decref(settings);
    free(state.tensors);
    ls_pool_release(&state.pool);
    return status;
}
