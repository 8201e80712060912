/* The files of the `data` section's ASEDataModule and NequIPDataModule, and how to read them. */
#include <string.h>

#include "base/text.h"
#include "plan/sources.h"

static const char *const part_names[LS_MAX_PARTS] = {"train", "val", "test", "predict"};
static const char NOT_PREDICTED[] = "is not read: use `lockstep predict`";

void ls_source_add_part(ls_source *source, size_t stage, double share) {
    source->stages[source->part_count] = stage;
    source->shares[source->part_count++] = share;
}

void ls_plan_add_source(ls_reader *reader, ls_plan *plan, const ls_source *source) {
    const size_t count = plan->source_count;
    if ((count & (count - 1)) == 0) { /* the list is full at 0 and at each power of 2 */
        ls_source *longer = ls_reader_alloc(reader, 2 * count + 1, sizeof *longer);
        if (!longer) return;
        if (count) memcpy(longer, plan->sources, count * sizeof *longer);
        plan->sources = longer;
    }

    ls_as_text(reader, source->file, NULL);
    plan->sources[plan->source_count++] = *source;
    for (size_t part = 0; part < source->part_count; part++)
        if (source->stages[part] < LS_STAGE_COUNT) plan->set_counts[source->stages[part]]++;
}

const char *const ls_field_names[LS_KEY_COUNT] = {"total_energy", "forces",         "stress", "virial",
                                                  "pos",          "atomic_numbers", "cell",   "pbc"};

static void map_key(ls_reader *reader, const ls_node *entry, ls_label_keys *keys) {
    const char *field = ls_as_text(reader, entry, "");
    size_t key = 0;
    while (key < LS_KEY_COUNT && strcmp(field, ls_field_names[key]) != 0 &&
           strcmp(field, ls_key_names[key]) != 0)
        key++;

    const char *nearest = ls_nearest_name(field, ls_field_names, LS_KEY_COUNT);
    if (key < LS_KEY_COUNT && keys->of[key])
        ls_refuse(reader, entry, "'%s' is already mapped to %s", keys->of[key], field);
    else if (key < LS_KEY_COUNT)
        keys->of[key] = entry->key;
    else if (nearest && !ls_is_among(field, " atomic_energy free_energy stresses "))
        ls_refuse(reader, entry, "unknown field %s; did you mean '%s'?", ls_node_quote(entry).text, nearest);
    else
        ls_remark_on(reader, LS_LOG_WARNING, entry, "is not read: no model or loss here uses that field");
}

static void read_key_mapping(ls_section *dataset, ls_label_keys *keys) {
    const ls_node *mapping = ls_section_open(dataset->reader, ls_key(dataset, "key_mapping")).map;
    if (!mapping) return;
    LS_EACH_CHILD(entry, mapping) map_key(dataset->reader, entry, keys);

    /* A label whose usual key has been given to something else is not read. */
    for (size_t key = 0; key < LS_LABEL_KEY_COUNT; key++)
        if (!keys->of[key] && ls_node_child(mapping, ls_key_names[key])) keys->of[key] = "";
}

static void read_key_lists(ls_section *dataset, ls_label_keys *keys) {
    ls_node *included = ls_key(dataset, "include_keys"), *excluded = ls_key(dataset, "exclude_keys");
    LS_EACH_ITEM(item, included) {
        const char *name = ls_as_text(dataset->reader, item, "");
        if (!keys->energy && strcmp(name, ls_field_names[LS_KEY_ENERGY]) == 0) keys->energy = name;
    }

    LS_EACH_ITEM(item, excluded) {
        const char *name = ls_as_text(dataset->reader, item, "");
        for (size_t key = 0; key < LS_LABEL_KEY_COUNT; key++)
            if (strcmp(name, keys->of[key] ? keys->of[key] : ls_key_names[key]) == 0) keys->of[key] = "";
    }
}

static void read_ase_args(ls_reader *reader, ls_node *node) {
    static const ls_lacked_key lacked[] = {{"index", ":", NULL},
                                           {"do_not_split_by_at_sign", LS_ANY_VALUE, NULL}};
    ls_section arguments = ls_section_open(reader, node);
    const ls_node *format = ls_incidental_key(&arguments, "format");
    if (format && !ls_is_among(format->text, " extxyz xyz traj db aselmdb vasp-out vasp-xml espresso-out "))
        ls_refuse(reader, format, "%s is not supported: convert the file to extxyz with `ase convert`",
                  ls_node_quote(format).text);
    ls_read_lacked(&arguments, lacked, LS_COUNT(lacked));
    ls_section_close(&arguments);
}

static ls_read_options read_options(ls_section *dataset, ls_plan *plan, bool is_ase) {
    ls_read_options options = {0};
    read_key_mapping(dataset, &options.keys);
    if (is_ase) {
        read_key_lists(dataset, &options.keys);
        read_ase_args(dataset->reader, ls_key(dataset, "ase_args"));
    }
    ls_read_transforms(dataset, plan, &options.transforms);
    return options;
}

/* The parts are cut in the order in which their keys are written. */
static void add_split(ls_section *split, ls_source source, ls_plan *plan) {
    source.split = split->map;
    /* Asking for the keys makes them known, so that closing the section refuses only others. */
    for (size_t stage = 0; stage < LS_MAX_PARTS; stage++)
        ls_key(split, part_names[stage]);
    ls_section_close(split);
    if (!split->map) return;

    LS_EACH_CHILD(entry, split->map) {
        for (size_t stage = 0; stage < LS_MAX_PARTS; stage++)
            if (entry->kind != LS_NODE_NULL && strcmp(entry->key, part_names[stage]) == 0)
                ls_source_add_part(&source, stage, ls_as_number(split->reader, entry, LS_NOT_NEGATIVE, 0));
    }

    if (!source.part_count)
        ls_refuse(split->reader, split->map, "expected the shares `train`, `val` or `test`");
    ls_plan_add_source(split->reader, plan, &source);
}

void ls_plan_add_whole(ls_reader *reader, ls_source source, size_t stage, ls_plan *plan) {
    ls_source_add_part(&source, stage, 1);
    ls_plan_add_source(reader, plan, &source);
}

/* In both modules, as in nequip, whole files are numbered before the parts of splits. */
void ls_read_ase_module(ls_section *data, ls_plan *plan) {
    static const char *const keys[LS_STAGE_COUNT] = {"train_file_path", "val_file_path", "test_file_path"};
    const ls_read_options options = read_options(data, plan, true);
    for (size_t stage = 0; stage < LS_STAGE_COUNT; stage++) {
        ls_node *files = ls_key(data, keys[stage]);
        LS_EACH_ITEM(file, files) {
            ls_plan_add_whole(data->reader, (ls_source){.file = file, .options = options}, stage, plan);
        }
    }

    ls_node *splits = ls_key(data, "split_dataset");
    LS_EACH_ITEM(item, splits) {
        ls_section split = ls_section_open(data->reader, item);
        add_split(&split, (ls_source){.file = ls_required_key(&split, "file_path"), .options = options},
                  plan);
    }

    ls_read_lacked(data, &(ls_lacked_key){"predict_file_path", NULL, NOT_PREDICTED}, 1);
}

static ls_source read_dataset(ls_reader *reader, ls_node *node, ls_plan *plan);

/* Adds all the files but the last to the plan, and gives that one. */
static ls_source read_concatenation(ls_section *dataset, ls_plan *plan) {
    ls_node *members = ls_required_key(dataset, "datasets");
    if (members && !ls_item_count(members)) ls_refuse(dataset->reader, members, "expected some data sets");

    ls_source source = {0};
    LS_EACH_ITEM(member, members) {
        source.is_continued = true;
        if (source.file) ls_plan_add_source(dataset->reader, plan, &source);
        source = read_dataset(dataset->reader, member, plan);
    }
    return source;
}

static ls_source read_slice(ls_section *dataset, ls_plan *plan) {
    ls_reader *reader = dataset->reader;
    const size_t before = plan->source_count;
    ls_node *whole = ls_required_key(dataset, "dataset");
    ls_source source = read_dataset(reader, whole, plan);
    if (source.slice_length || plan->source_count > before)
        ls_refuse(reader, whole, "only a slice of one file is supported");

    source.slice_start = ls_as_count(reader, ls_required_key(dataset, "start"), 0, LS_LARGEST_COUNT, 0);
    source.slice_length = ls_as_count(reader, ls_required_key(dataset, "length"), 1, LS_LARGEST_COUNT, 1);
    source.slice_seed = ls_read_seed(dataset);
    return source;
}

static ls_source read_lmdb(ls_section *dataset, ls_plan *plan) {
    ls_source source = {.file = ls_required_key(dataset, "file_path")};
    ls_node *excluded = ls_key(dataset, "exclude_keys");
    LS_EACH_ITEM(item, excluded) {
        const char *field = ls_as_text(dataset->reader, item, "");
        for (size_t key = 0; key < LS_LABEL_KEY_COUNT; key++)
            if (strcmp(field, ls_field_names[key]) == 0) source.options.keys.of[key] = "";
    }
    ls_read_transforms(dataset, plan, &source.options.transforms);
    return source;
}

static ls_source read_dataset(ls_reader *reader, ls_node *node, ls_plan *plan) {
    enum { ASE, NPZ, LMDB, CONCATENATION, SLICE };
    static const char *const classes[] = {
        [ASE] = "nequip.data.dataset.ASEDataset",
        [NPZ] = "nequip.data.dataset.NPZDataset",
        [LMDB] = "nequip.data.dataset.NequIPLMDBDataset",
        [CONCATENATION] = "torch.utils.data.ConcatDataset",
        [SLICE] = "nequip.data.dataset.SubsetByRandomSlice",
    };
    ls_section dataset = ls_section_open(reader, node);
    const size_t kind = ls_read_target(&dataset, classes, LS_COUNT(classes));

    ls_source source;
    switch (kind) {
    case LMDB: source = read_lmdb(&dataset, plan); break;
    case CONCATENATION: source = read_concatenation(&dataset, plan); break;
    case SLICE: source = read_slice(&dataset, plan); break;
    default:
        source = (ls_source){.file = ls_required_key(&dataset, "file_path")};
        source.options = read_options(&dataset, plan, kind == ASE);
    }
    ls_section_close(&dataset);
    return source;
}

void ls_read_general_module(ls_section *data, ls_plan *plan) {
    static const char *const keys[LS_STAGE_COUNT] = {"train_dataset", "val_dataset", "test_dataset"};
    ls_reader *reader = data->reader;
    for (size_t stage = 0; stage < LS_STAGE_COUNT; stage++) {
        ls_node *datasets = ls_key(data, keys[stage]);
        LS_EACH_ITEM(item, datasets) ls_plan_add_whole(reader, read_dataset(reader, item, plan), stage, plan);
    }

    ls_node *splits = ls_key(data, "split_dataset");
    LS_EACH_ITEM(item, splits) {
        ls_section split = ls_section_open(reader, item);
        add_split(&split, read_dataset(reader, ls_required_key(&split, "dataset"), plan), plan);
    }

    ls_read_lacked(data, &(ls_lacked_key){"predict_dataset", NULL, NOT_PREDICTED}, 1);
    if (data->map && !plan->source_count)
        ls_refuse_mismatch(reader, data->map,
                           "expected train_dataset, val_dataset, test_dataset or split_dataset");
}
