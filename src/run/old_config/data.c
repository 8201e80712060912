/* The old config's types, files, split and batches. */
#include <math.h>
#include <string.h>

#include "atoms/elements.h"
#include "data/dataset.h"
#include "run/old_config/converter.h"
#include "run/sets.h"

/* Old nequip numbered the types of a map by its values, and those of a list by atomic number, in whatever
 * order they were written. What it would have refused comes last. */
static int type_rank(const ls_node *entry, bool is_map) {
    const int64_t rank = is_map ? entry->integer : ls_element_number(entry->text, strlen(entry->text));
    return rank >= 0 && rank < LS_ELEMENT_COUNT ? (int)rank : LS_ELEMENT_COUNT;
}

/* The types keep their old order, which every list by type follows. */
static void convert_types(ls_converter *c) {
    ls_node *symbols = ls_old_value(c, "chemical_symbol_to_type");
    if (!symbols) symbols = ls_old_value(c, "chemical_symbols");
    if (!symbols) {
        if (!ls_old_value(c, "type_names")) ls_differs(c, "type_names: fill in the elements");
        ls_copy_setting(c, "type_names", "type_names", "???");
        return;
    }
    const bool is_map = symbols->kind == LS_NODE_MAP;
    if (!symbols->count) {
        ls_put_entry(c, "", "type_names", symbols);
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
    const ls_read_options options = {.for_prediction = true};
    ls_dataset *dataset;
    if (ls_find_path(&c->tree.pool, file, c->path, &file) != LS_OK ||
        ls_dataset_read(file, &options, &dataset) != LS_OK)
        return 0;
    const size_t count = ls_dataset_size(dataset);
    ls_dataset_destroy(dataset);
    return count;
}

/* A count or a percentage, in frames and not rounded. -1 if it cannot be told. */
static double frames_of(const char *text, size_t total) {
    char *end = NULL;
    const double number = strtod(text, &end);
    if (end == text || !(number >= 0 && number < 1e12) || (*end == '%' && !total)) return -1;
    return *end == '%' ? number / 100 * (double)total : number;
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
    const double exact_train = frames_of(ls_old_text(c, "n_train", ""), total);
    const double exact_val = has_validation_file ? 0 : frames_of(ls_old_text(c, "n_val", ""), total);
    long train = (long)exact_train, val = (long)exact_val;
    /* Where percentages made up the whole, the larger part got the frame that rounding down left. */
    if (train >= 0 && val >= 0 && fabs(exact_train + exact_val - (double)total) < 1e-6)
        *(exact_train >= exact_val ? &train : &val) += (long)total - train - val;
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
    const bool is_npz = strcasestr(ls_old_text(c, "dataset", "ase"), "npz"); /* or NpzDataset */
    const ls_node *file = ls_old_value(c, file_key);
    ls_text_printf(c->out, "%s:\n%s_target_: nequip.data.dataset.%s\n%stransforms: ${transforms}\n", label,
                   indent, is_npz ? "NPZDataset" : "ASEDataset", indent);

    if (file)
        ls_put_entry(c, indent, "file_path", file);
    else
        ls_text_printf(c->out, "%sfile_path: ???\n", indent);
    for (size_t i = 0; i < (is_npz ? 1 : LS_COUNT(keys)); i++)
        if (ls_old_value(c, keys[i])) ls_put_entry(c, indent, keys[i], ls_old_value(c, keys[i]));
}

void ls_convert_data(ls_converter *c) {
    convert_types(c);
    ls_text_printf(c->out, "transforms:\n"
                           "  - _target_: nequip.data.transforms.ChemicalSpeciesToAtomTypeMapper\n"
                           "    model_type_names: ${type_names}\n"
                           "  - _target_: nequip.data.transforms.NeighborListTransform\n"
                           "    r_max: ${r_max}\n\n"
                           "data:\n  _target_: nequip.data.datamodule.NequIPDataModule\n");

    ls_copy_setting(c, "  seed", "dataset_seed", "1");
    const bool has_validation_file = ls_old_value(c, "validation_dataset_file_name");
    ls_text_printf(c->out, "  split_dataset:\n");
    convert_dataset(c, "    dataset", "      ", "dataset_file_name");
    convert_split(c, has_validation_file);
    if (has_validation_file) convert_dataset(c, "  val_dataset", "    ", "validation_dataset_file_name");

    ls_text_printf(c->out, "  train_dataloader:\n    _target_: torch.utils.data.DataLoader\n");
    ls_copy_setting(c, "    batch_size", "batch_size", "5");
    ls_copy_setting(c, "    shuffle", "shuffle", "true");
    ls_text_printf(c->out, "  val_dataloader:\n    _target_: torch.utils.data.DataLoader\n");
    ls_copy_setting(c, "    batch_size", "validation_batch_size", "5");
    ls_text_printf(c->out, "  test_dataloader: ${data.val_dataloader}\n"
                           "  stats_manager:\n    _target_: nequip.data.CommonDataStatisticsManager\n"
                           "    type_names: ${type_names}\n");
}
