/* The whole, and its data, trainer and optimizer. */
#include "run/old_config/convert.h"

#include <stdio.h>
#include <string.h>

#include "atoms/elements.h"
#include "data/dataset.h"
#include "run/folder/folder.h"

bool ls_is_old_config(const ls_node *root) {
    static const char *const keys[] = {"model_builders", "dataset_file_name", "loss_coeffs", "n_train"};
    if (ls_node_child(root, "training_module") || ls_node_child(root, "defaults")) return false;
    for (size_t i = 0; i < LS_COUNT(keys); i++)
        if (ls_node_child(root, keys[i])) return true;
    return false;
}

bool ls_is_old_config_file(const char *path) {
    char error[LS_ERROR_CAPACITY];
    snprintf(error, sizeof error, "%s", ls_last_error());
    ls_tree tree = {.is_lenient = true};
    ls_node *root = NULL;
    /* A pipe cannot be read twice. */
    const bool is_old =
        ls_same_file(path, path) && ls_config_load(&tree, path, &root) == LS_OK && ls_is_old_config(root);
    ls_pool_release(&tree.pool);
    ls_set_error("%s", error);
    return is_old;
}

ls_node *ls_old_value(ls_converter *c, const char *key) {
    ls_node *node = ls_node_child(c->old, key);
    if (node) node->incidental = true;
    return node && node->kind != LS_NODE_NULL ? node : NULL;
}

const char *ls_old_text(ls_converter *c, const char *key, const char *fallback) {
    const ls_node *node = ls_old_value(c, key);
    return node ? node->text : fallback;
}

bool ls_old_flag(ls_converter *c, const char *key, bool fallback) {
    const ls_node *node = ls_old_value(c, key);
    return node ? node->integer != 0 : fallback;
}

static void put(ls_converter *c, const char *indent, const char *label, const ls_node *value) {
    ls_text_printf(c->out, "%s%s: ", indent, label);
    ls_config_write_inline(value, c->out);
    ls_text_append(c->out, "\n", 1);
}

void ls_carry_over(ls_converter *c, const char *label, const char *key, const char *fallback) {
    const ls_node *node = ls_old_value(c, key);
    if (node)
        put(c, "", label, node);
    else if (fallback)
        ls_text_printf(c->out, "%s: %s\n", label, fallback);
}

/* Writes the options that were given as PREFIXname, or in PREFIXkwargs. */
static void carry_options(ls_converter *c, const char *indent, const char *prefix) {
    const size_t length = strlen(prefix);
    LS_EACH_CHILD(entry, c->old) {
        if (entry->incidental || strncmp(entry->key, prefix, length) != 0) continue;
        entry->incidental = true;
        if (!ls_is_among(entry->key + length, " kwargs params "))
            put(c, indent, entry->key + length, entry);
        else if (entry->kind == LS_NODE_MAP)
            LS_EACH_CHILD(option, entry) put(c, indent, option->key, option);
    }
}

/* Old nequip numbered a map's types by its values, and a list's by atomic number, however it was written.
 * What it would have refused comes last. */
static int type_rank(const ls_node *entry, bool is_map) {
    const int64_t rank = is_map ? entry->integer : ls_element_number(entry->text, strlen(entry->text));
    return rank >= 0 && rank < LS_ELEMENT_COUNT ? (int)rank : LS_ELEMENT_COUNT;
}

/* In the old order, which every list by type follows. */
static void convert_types(ls_converter *c) {
    ls_node *symbols = ls_old_value(c, "chemical_symbol_to_type");
    if (!symbols) symbols = ls_old_value(c, "chemical_symbols");
    if (!symbols) {
        if (!ls_old_value(c, "type_names")) ls_differs(c, "type_names: fill in the elements");
        ls_carry_over(c, "type_names", "type_names", "???");
        return;
    }
    const bool is_map = symbols->kind == LS_NODE_MAP;
    if (!symbols->count) {
        put(c, "", "type_names", symbols);
        return;
    }
    const char *separator = "";
    ls_text_printf(c->out, "type_names: [");
    for (int rank = 0; rank <= LS_ELEMENT_COUNT; rank++)
        LS_EACH_CHILD(entry, symbols) {
            if (type_rank(entry, is_map) != rank) continue;
            ls_text_printf(c->out, "%s'%s'", separator, is_map ? entry->key : entry->text);
            separator = ", ";
        }
    ls_text_printf(c->out, "]\n");
}

/* 0 if the file cannot be read, from the working directory or beside the config. */
static size_t count_frames(ls_converter *c, const char *file) {
    const char *slash = strrchr(c->path, '/');
    const char *beside =
        slash ? ls_pool_format(&c->tree.pool, "%.*s/%s", (int)(slash - c->path), c->path, file) : NULL;
    const ls_read_options options = {.for_prediction = true};
    ls_dataset *dataset = NULL;
    if (ls_dataset_read(file, &options, &dataset) != LS_OK &&
        (!beside || ls_dataset_read(beside, &options, &dataset) != LS_OK))
        return 0;
    const size_t count = ls_dataset_size(dataset);
    ls_dataset_destroy(dataset);
    return count;
}

/* A count or a percentage. -1 if it cannot be told. */
static long frames_of(const char *text, size_t total) {
    char *end = NULL;
    const double number = strtod(text, &end);
    if (end == text || !(number >= 0 && number < 1e12) || (*end == '%' && !total)) return -1;
    return (long)(*end == '%' ? number / 100 * (double)total : number);
}

static void put_share(ls_converter *c, const char *name, long count) {
    if (count >= 0)
        ls_text_printf(c->out, "    %s: %ld\n", name, count);
    else
        ls_text_printf(c->out, "    %s: ???\n", name);
}

static void convert_split(ls_converter *c, bool has_validation_file) {
    const char *file = ls_old_text(c, "dataset_file_name", "");
    const size_t total = count_frames(c, file);
    const long train = frames_of(ls_old_text(c, "n_train", ""), total);
    const long val = has_validation_file ? 0 : frames_of(ls_old_text(c, "n_val", ""), total);
    const long rest = total && train >= 0 && val >= 0 ? (long)total - train - val : -1;
    put_share(c, "train", train);
    if (!has_validation_file) put_share(c, "val", val);
    if (rest != 0) put_share(c, "test", rest);
    if (rest < 0)
        ls_differs(
            c, "data.split_dataset: the shares must add up to the frames of '%s', which %s: fill in each ???",
            file, total ? "they cannot" : "could not be read");
    ls_differs(c,
               "data.split_dataset: the split is random, and picks other frames than before; those left over "
               "are a test set, which `run: [train, test]` would use");
    if (has_validation_file) ls_differs(c, "data.val_dataset: all of the file is used, whatever n_val was");
}

static void convert_dataset(ls_converter *c, const char *label, const char *indent, const char *file_key) {
    static const char *const keys[] = {"key_mapping", "include_keys", "ase_args"};
    const bool is_npz = strcmp(ls_old_text(c, "dataset", "ase"), "npz") == 0;
    const ls_node *file = ls_old_value(c, file_key);
    ls_text_printf(c->out, "%s:\n%s_target_: nequip.data.dataset.%s\n%stransforms: ${transforms}\n", label,
                   indent, is_npz ? "NPZDataset" : "ASEDataset", indent);
    if (file)
        put(c, indent, "file_path", file);
    else
        ls_text_printf(c->out, "%sfile_path: ???\n", indent);
    for (size_t i = 0; i < (is_npz ? 1 : LS_COUNT(keys)); i++)
        if (ls_old_value(c, keys[i])) put(c, indent, keys[i], ls_old_value(c, keys[i]));
}

static void convert_data(ls_converter *c) {
    ls_text_printf(c->out, "transforms:\n"
                           "  - _target_: nequip.data.transforms.ChemicalSpeciesToAtomTypeMapper\n"
                           "    model_type_names: ${type_names}\n"
                           "  - _target_: nequip.data.transforms.NeighborListTransform\n"
                           "    r_max: ${r_max}\n\n"
                           "data:\n  _target_: nequip.data.datamodule.NequIPDataModule\n");
    ls_carry_over(c, "  seed", "dataset_seed", "1");
    const bool has_validation_file = ls_old_value(c, "validation_dataset_file_name");
    ls_text_printf(c->out, "  split_dataset:\n");
    convert_dataset(c, "    dataset", "      ", "dataset_file_name");
    convert_split(c, has_validation_file);
    if (has_validation_file) convert_dataset(c, "  val_dataset", "    ", "validation_dataset_file_name");
    ls_text_printf(c->out, "  train_dataloader:\n    _target_: torch.utils.data.DataLoader\n");
    ls_carry_over(c, "    batch_size", "batch_size", "5");
    ls_carry_over(c, "    shuffle", "shuffle", "true");
    ls_text_printf(c->out, "  val_dataloader:\n    _target_: torch.utils.data.DataLoader\n");
    ls_carry_over(c, "    batch_size", "validation_batch_size", "5");
    ls_text_printf(c->out, "  test_dataloader: ${data.val_dataloader}\n");
}

/* Takes one entry out of an old map, so that the others are still listed as left out. */
static const ls_node *take_entry(ls_converter *c, const char *key, const char *name) {
    ls_node *map = ls_node_child(c->old, key), *entry = ls_node_child(map, name);
    if (!entry) return NULL;
    ls_node_remove(entry);
    map->incidental = map->count == 0;
    return entry;
}

static void convert_trainer(ls_converter *c) {
    ls_text_printf(c->out, "\ntrainer:\n  _target_: lightning.Trainer\n");
    ls_carry_over(c, "  max_epochs", "max_epochs", "1000000");
    ls_carry_over(c, "  gradient_clip_val", "max_gradient_norm", NULL);
    ls_carry_over(c, "  log_every_n_steps", "log_batch_freq", NULL);
    const ls_node *wall = take_entry(c, "early_stopping_upper_bounds", "cumulative_wall");
    if (wall && wall->number < 1e10) ls_text_printf(c->out, "  max_time: {seconds: %.0f}\n", wall->number);
    ls_text_printf(c->out, "  callbacks:\n    - _target_: lightning.pytorch.callbacks.ModelCheckpoint\n"
                           "      dirpath: ${hydra:runtime.output_dir}\n      monitor: ${monitored}\n");
    const ls_node *patience = take_entry(c, "early_stopping_patiences", "validation_loss");
    if (!patience) return;
    ls_text_printf(
        c->out, "    - _target_: lightning.pytorch.callbacks.EarlyStopping\n      monitor: ${monitored}\n");
    put(c, "      ", "patience", patience);
}

static void convert_optimizer(ls_converter *c) {
    ls_text_printf(c->out, "  optimizer:\n    _target_: torch.optim.%s\n",
                   ls_old_text(c, "optimizer_name", "Adam"));
    ls_carry_over(c, "    lr", "learning_rate", "0.01");
    carry_options(c, "    ", "optimizer_");
    const char *schedule = ls_old_text(c, "lr_scheduler_name", "none");
    if (strcmp(schedule, "none") == 0) return;
    const bool restarts = strcmp(schedule, "CosineAnnealingWarmRestarts") == 0;
    const bool counts_epochs = restarts || strcmp(schedule, "ReduceLROnPlateau") == 0;
    if (restarts)
        ls_differs(c,
                   "training_module.lr_scheduler: T_0 is still in epochs, but the rate now changes once an "
                   "epoch, where it changed after every batch");
    else if (!counts_epochs)
        ls_differs(c,
                   "training_module.lr_scheduler: old nequip never stepped %s, and it now steps after every "
                   "batch: check its lengths",
                   schedule);
    ls_text_printf(c->out,
                   "  lr_scheduler:\n    monitor: ${monitored}\n    interval: %s\n    frequency: 1\n"
                   "    scheduler:\n      _target_: torch.optim.lr_scheduler.%s\n",
                   counts_epochs ? "epoch" : "step", schedule);
    carry_options(c, "      ", "lr_scheduler_");
}

static void list_left_out(ls_converter *c) {
    bool any = false;
    LS_EACH_CHILD(entry, c->old) {
        if (entry->incidental || entry->kind == LS_NODE_NULL) continue;
        ls_text_printf(c->differences, "%s%s",
                       any ? ", " : "left out, for want of a counterpart: ", entry->key);
        any = true;
    }
    if (any) ls_text_append(c->differences, "\n", 1);
}

static void convert(ls_converter *c) {
    ls_text_printf(c->out, "run: [train]\nmonitored: val0_epoch/weighted_sum\n");
    const char *monitored = ls_old_text(c, "metrics_key", "validation_loss");
    if (strcmp(monitored, "validation_loss") != 0)
        ls_differs(c, "monitored: is the validation loss, and not %s", monitored);
    ls_carry_over(c, "r_max", "r_max", "???");
    convert_types(c);
    convert_data(c);
    ls_text_printf(c->out, "  stats_manager:\n    _target_: nequip.data.CommonDataStatisticsManager\n    "
                           "type_names: ${type_names}\n");
    convert_trainer(c);
    const bool averages = ls_old_flag(c, "use_ema", false);
    ls_text_printf(c->out, "\ntraining_module:\n  _target_: nequip.train.%sLightningModule\n",
                   averages ? "EMA" : "NequIP");
    if (averages) ls_carry_over(c, "  ema_decay", "ema_decay", "0.999");
    ls_convert_loss(c);
    convert_optimizer(c);
    ls_convert_model(c);
    list_left_out(c);
}

ls_status ls_convert_config(const char *path, ls_text *config, ls_text *differences) {
    ls_converter c = {.tree = {.is_lenient = true}, .path = path, .out = config, .differences = differences};
    ls_status status = LS_OK;
    LS_TRY(ls_config_load(&c.tree, path, &c.old));
    if (!ls_is_old_config(c.old))
        LS_TRY(ls_fail(LS_ERR_INPUT,
                       "%s is not a flat config of nequip 0.6 or earlier; `lockstep train` reads later ones",
                       path));
    convert(&c);
    LS_TRY(ls_text_status(config));
    status = ls_text_status(differences);
done:
    ls_pool_release(&c.tree.pool);
    return status;
}
