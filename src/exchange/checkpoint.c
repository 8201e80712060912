/* Reads a Lightning checkpoint that nequip-train wrote: its config as a tree, its tensors, and their
 * moving averages. */
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "exchange/nequip_file.h"

#define AVERAGE_PREFIX "ema.ema_weight_"

static ls_status make_node(ls_tree *tree, ls_place place, const ls_pickled *record, size_t depth,
                           ls_node **out);

static ls_status make_container(ls_tree *tree, ls_place place, const ls_pickled *record, size_t depth,
                                ls_node **out) {
    if (depth > LS_CONFIG_MAX_DEPTH)
        return ls_fail(LS_ERR_INPUT, "its config is nested more than %d levels deep", LS_CONFIG_MAX_DEPTH);

    const bool is_map = record->kind == LS_PICKLED_DICT;
    LS_CHECK(ls_node_create(tree, is_map ? LS_NODE_MAP : LS_NODE_LIST, place, out));
    for (size_t i = 0; i < (is_map ? ls_pickled_entries(record) : record->count); i++) {
        const char *key = is_map ? ls_pickled_key(record, i) : NULL;
        ls_node *child;
        if (key) LS_CHECK(ls_tree_text(tree, place, key, strlen(key), &key));
        LS_CHECK(make_node(tree, place, is_map ? ls_pickled_value(record, i) : record->items[i], depth + 1,
                           &child));
        LS_CHECK(ls_node_append(*out, key, child));
    }
    return LS_OK;
}

/* Whatever is not plain data becomes the text of its class's name, which no key accepts. */
static ls_status make_node(ls_tree *tree, ls_place place, const ls_pickled *record, size_t depth,
                           ls_node **out) {
    char text[24];
    switch (record ? record->kind : LS_PICKLED_NONE) {
    case LS_PICKLED_LIST:
    case LS_PICKLED_DICT: return make_container(tree, place, record, depth, out);
    case LS_PICKLED_FLOAT: return ls_node_number(tree, place, record->number, out);
    case LS_PICKLED_NONE: return ls_node_create(tree, LS_NODE_NULL, place, out);
    case LS_PICKLED_BOOL: snprintf(text, sizeof text, "%s", record->integer ? "true" : "false"); break;
    case LS_PICKLED_INT: snprintf(text, sizeof text, "%lld", (long long)record->integer); break;
    default: return ls_node_scalar(tree, place, record->text, strlen(record->text), true, out);
    }
    return ls_node_scalar(tree, place, text, strlen(text), false, out);
}

static ls_status add_node(ls_nequip_file *file, ls_node *map, const ls_pickled *dict, const char *key) {
    ls_node *node;
    LS_CHECK(make_node(&file->tree, map->place, ls_pickled_get(dict, key), 0, &node));
    return ls_node_append(map, key, node);
}

static ls_status add_default(ls_tree *tree, ls_node *map, const char *key, const char *text) {
    ls_node *node;
    if (!map || map->kind != LS_NODE_MAP || ls_node_child(map, key)) return LS_OK;
    LS_CHECK(ls_node_scalar(tree, map->place, text, strlen(text), false, &node));
    return ls_node_append(map, key, node);
}

/* Before nequip 0.17 the radial network had other defaults, and ZBL took the envelope of the Bessel basis.
 * Those are written into the config, so that it means today what it meant then. */
static ls_status spell_out_old_defaults(ls_nequip_file *file) {
    ls_tree *tree = &file->tree;
    ls_node *builder = file->builder;
    while (ls_node_child(builder, "modifiers"))
        builder = ls_node_child(builder, "model");
    const ls_node *target = ls_node_child(builder, "_target_"),
                  *embedding = ls_node_child(builder, "radial_chemical_embed"),
                  *power = ls_node_child(embedding ? embedding : builder, "polynomial_cutoff_p");
    if (power)
        LS_CHECK(
            add_default(tree, ls_node_child(builder, "pair_potential"), "polynomial_cutoff_p", power->text));

    ls_node *scatters = ls_node_child(builder, "scatter_features"); /* a key of allegro 0.5, unknown if on */
    if (scatters && scatters->kind == LS_NODE_BOOL && !scatters->integer) ls_node_remove(scatters);

    if (!target || !strstr(target->text, "NequIPGNNModel")) return LS_OK;
    LS_CHECK(add_default(tree, builder, "avg_num_neighbors", "1"));
    if (!strstr(target->text, ".NequIPGNNModel")) return LS_OK;
    file->has_early_irreps = file->release < 16;
    LS_CHECK(add_default(tree, builder, "radial_mlp_depth", "2"));
    return add_default(tree, builder, "radial_mlp_width", "64");
}

static ls_status read_config(ls_nequip_file *file, const ls_pickled *settings) {
    const ls_pickled *info = ls_pickled_get(settings, "info_dict");
    ls_node *root;
    LS_CHECK(ls_node_create(&file->tree, LS_NODE_MAP, (ls_place){file->path, LS_NO_LINE}, &root));

    LS_CHECK(add_node(file, root, info, "versions"));
    LS_CHECK(ls_nequip_file_set_versions(file, root->last));
    LS_CHECK(add_node(file, root, info, "lockstep"));
    LS_CHECK(add_node(file, root, settings, "model"));
    file->builder = root->last;
    file->info = root;

    /* The data section is wanted only for its map of elements. It may list more files than a config of
     * ours may, so a fault in it is passed over. */
    if (add_node(file, root, info, "data") == LS_ERR_MEMORY) return LS_ERR_MEMORY;
    return file->release < 17 ? spell_out_old_defaults(file) : LS_OK;
}

/* Only the known training modules are read. Another may keep part of the deployed weights elsewhere, as a
 * schedule-free optimizer does. */
static ls_status check_module(const ls_pickled *settings) {
    const ls_pickled *module = ls_pickled_get(ls_pickled_get(settings, "info_dict"), "training_module");
    const char *target = ls_pickled_text(ls_pickled_get(module, "_target_")), *dot = strrchr(target, '.');
    if (dot && ls_starts_with(target, "nequip.") &&
        ls_is_among(dot + 1, " NequIPLightningModule EMALightningModule ConFIGLightningModule "
                             "EMAConFIGLightningModule "))
        return LS_OK;
    return ls_fail(LS_ERR_INPUT,
                   "it was trained by '%.200s', whose checkpoints are not read: give the model's package",
                   target);
}

static bool is_training_state(const char *key) {
    char first[32];
    snprintf(first, sizeof first, "%.*s", (int)strcspn(key, "."), key);
    return ls_is_among(first, " run_stage loss train_metrics val_metrics test_metrics ") ||
           strcmp(key, "ema._extra_state") == 0;
}

static ls_status read_entry(ls_nequip_file *file, const char *key, const ls_pickled *value) {
    if (ls_starts_with(key, LS_SOLE_MODEL_PREFIX))
        return ls_nequip_file_add(file, key + strlen(LS_SOLE_MODEL_PREFIX), value);

    char next_average[48];
    snprintf(next_average, sizeof next_average, AVERAGE_PREFIX "%zu", file->average_count);
    if (file->averages && strcmp(key, next_average) == 0)
        return ls_torch_tensor(&file->torch, value, key, &file->averages[file->average_count++]);

    if (is_training_state(key)) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "its state_dict has %.300s, which belongs to no %s", key,
                   ls_starts_with(key, "model.") ? "sole model: several in one file are not read"
                                                 : "known module");
}

/* The weights and their averages change places during validation, and Lightning may save before they
 * change back. So the file says which are where. */
static ls_status read_state(ls_nequip_file *file, const ls_pickled *state) {
    const ls_pickled *average = ls_pickled_get(state, "ema._extra_state");
    if (average) {
        const ls_pickled *in_place = ls_pickled_get(average, "is_holding_ema_weights");
        if (!in_place || in_place->kind != LS_PICKLED_BOOL)
            return ls_fail(LS_ERR_INPUT, "it does not say which of its weights are the moving average");
        file->is_swapped = !in_place->integer;
        LS_CHECK(LS_POOL_ALLOC(&file->tree.pool, file->averages, ls_pickled_entries(state)));
    }

    for (size_t i = 0; i < ls_pickled_entries(state); i++)
        LS_CHECK(read_entry(file, ls_pickled_key(state, i), ls_pickled_value(state, i)));
    return LS_OK;
}

ls_status ls_nequip_checkpoint_read(ls_nequip_file *file) {
    const ls_pickled *settings = ls_pickled_get(file->torch.root, "hyper_parameters"),
                     *state = ls_pickled_get(file->torch.root, "state_dict");
    if (!ls_pickled_get(settings, "model") || !state)
        return ls_fail(LS_ERR_INPUT,
                       "this file of torch's is no checkpoint of nequip-train: it has no "
                       "hyper_parameters.model. A best_model.pth of nequip 0.6 or earlier cannot be "
                       "read, as its network differs from today's");

    LS_CHECK(read_config(file, settings));
    LS_CHECK(check_module(settings));
    return read_state(file, state);
}
