/* data */
#include <string.h>

#include "run/sections.h"

static const char ALL_IN_MEMORY[] = "no loader processes are started: every rank holds the data in memory";

static const ls_lacked_key lacked_data_keys[] = {
    {"include_keys", LS_ANY_VALUE, NULL}, /* every label is read unless it is excluded */
    {"predict_file_path", NULL, "is not read: use `lockstep predict`"},
    {"predict_dataloader", LS_ANY_VALUE, NULL},
};

static const ls_lacked_key lacked_loader_keys[] = {
    {"num_workers", "0", ALL_IN_MEMORY},
    {"pin_memory", "false", ALL_IN_MEMORY},
    {"persistent_workers", "false", ALL_IN_MEMORY},
    {"prefetch_factor", NULL, ALL_IN_MEMORY},
    {"multiprocessing_context", NULL, ALL_IN_MEMORY},
    {"timeout", "0", ALL_IN_MEMORY},
    {"sampler", NULL, NULL},
    {"batch_sampler", NULL, NULL},
    {"collate_fn", NULL, NULL},
};

static ls_source *add_source(ls_reader *reader, ls_node *file, ls_plan *plan) {
    ls_as_text(reader, file, NULL);
    ls_source *source = &plan->sources[plan->source_count++];
    source->file = file;
    return source;
}

static void add_part(ls_source *source, size_t stage, double share, ls_plan *plan) {
    source->stages[source->part_count] = stage;
    source->shares[source->part_count++] = share;
    if (stage < LS_STAGE_COUNT) plan->set_counts[stage]++;
}

/* The parts are cut in the order in which their keys are written. */
static void read_split(ls_reader *reader, ls_node *node, ls_plan *plan) {
    static const char *const parts[LS_MAX_PARTS] = {"train", "val", "test", "predict"};
    ls_section split = ls_section_open(reader, node);
    ls_source *source = add_source(reader, ls_required_key(&split, "file_path"), plan);
    source->split = node;
    for (size_t stage = 0; stage < LS_MAX_PARTS; stage++)
        ls_key(&split, parts[stage]);
    ls_section_close(&split);
    if (!split.map) return;
    LS_EACH_CHILD(entry, split.map) {
        for (size_t stage = 0; stage < LS_MAX_PARTS; stage++)
            if (entry->kind != LS_NODE_NULL && strcmp(entry->key, parts[stage]) == 0)
                add_part(source, stage, ls_as_number(reader, entry, LS_NOT_NEGATIVE, 0), plan);
    }
    if (!source->part_count)
        ls_refuse(reader, node, "expected the shares `train`, `val` or `test` beside file_path");
}

/* As in nequip, whole files are numbered before the parts of splits. */
static void read_sources(ls_section *data, ls_plan *plan) {
    ls_node *files[LS_STAGE_COUNT] = {ls_key(data, "train_file_path"), ls_key(data, "val_file_path"),
                                      ls_key(data, "test_file_path")};
    ls_node *splits = ls_key(data, "split_dataset");
    size_t count = ls_item_count(splits);
    for (size_t stage = 0; stage < LS_STAGE_COUNT; stage++)
        count += ls_item_count(files[stage]);
    plan->sources = ls_reader_alloc(data->reader, count, sizeof *plan->sources);
    if (!plan->sources) return;
    for (size_t stage = 0; stage < LS_STAGE_COUNT; stage++)
        LS_EACH_ITEM(file, files[stage]) add_part(add_source(data->reader, file, plan), stage, 1, plan);
    LS_EACH_ITEM(split, splits) read_split(data->reader, split, plan);
    if (plan->set_counts[LS_STAGE_TRAIN] > 1)
        ls_refuse(data->reader, data->map,
                  "names %zu training sets, but there can be only one: join the files",
                  plan->set_counts[LS_STAGE_TRAIN]);
}

static void read_label_keys(ls_section *data, ls_label_keys *keys) {
    static const char *const fields[] = {"total_energy", "energy", "forces", "stress", "virial"};
    const char **slots[] = {&keys->energy, &keys->energy, &keys->forces, &keys->stress, &keys->virial};
    ls_reader *reader = data->reader;
    const ls_node *mapping = ls_section_open(reader, ls_key(data, "key_mapping")).map;
    for (const ls_node *entry = mapping ? mapping->first : NULL; entry; entry = entry->next) {
        const char **slot = slots[ls_as_choice(reader, entry, fields, LS_COUNT(fields), 0)];
        if (*slot) ls_refuse(reader, entry, "'%s' is already mapped to %s", *slot, entry->text);
        *slot = entry->key;
    }
    ls_node *excluded = ls_key(data, "exclude_keys");
    LS_EACH_ITEM(item, excluded) {
        const char *name = ls_as_text(reader, item, "");
        for (size_t i = 0; i < LS_COUNT(fields); i++)
            if (strcmp(name, *slots[i] ? *slots[i] : fields[i]) == 0) *slots[i] = "";
    }
}

static void read_ase_args(ls_reader *reader, ls_node *node) {
    static const ls_lacked_key lacked[] = {{"format", "extxyz", NULL}, {"index", ":", NULL}};
    ls_section arguments = ls_section_open(reader, node);
    ls_read_lacked(&arguments, lacked, LS_COUNT(lacked));
    ls_section_close(&arguments);
}

static void read_type_mapper(ls_section *mapper, ls_model_spec *spec) {
    ls_reader *reader = mapper->reader;
    ls_node *older = ls_key(mapper, "chemical_symbols");
    ls_node *names = older ? ls_key(mapper, "model_type_names") : ls_required_key(mapper, "model_type_names");
    ls_check_type_names(reader, names, spec);
    ls_check_type_names(reader, older, spec);

    const char *types[LS_MAX_TYPES];
    for (size_t type = 0; type < spec->type_count; type++)
        types[type] = spec->type_names[type];
    const ls_node *map = ls_section_open(reader, ls_key(mapper, "chemical_species_to_atom_type_map")).map;
    if (map) {
        LS_EACH_CHILD(entry, map) {
            const size_t type = ls_as_choice(reader, entry, types, spec->type_count, 0);
            spec->type_of_element[ls_as_element(reader, entry, entry->key)] = (int)type;
        }
        return;
    }
    for (size_t type = 0; type < spec->type_count; type++)
        spec->type_of_element[ls_as_element(reader, names ? names : older, types[type])] = (int)type;
}

static void read_neighbour_list(ls_section *list, ls_plan *plan) {
    static const ls_lacked_key backend = {"backend", NULL, "neighbours are found by Lockstep's own search"};
    ls_reader *reader = list->reader;
    const ls_model_spec *spec = &plan->model;
    const ls_node *r_max = ls_required_key(list, "r_max");
    if (ls_as_number(reader, r_max, LS_POSITIVE, spec->r_max) != spec->r_max)
        ls_refuse(reader, r_max, "the data's cutoff is %s, but the model's r_max is %g", r_max->text,
                  spec->r_max);
    ls_check_type_names(reader, ls_key(list, "type_names"), spec);
    ls_read_lacked(list, &backend, 1);

    ls_node *node = ls_key(list, "per_edge_type_cutoff");
    double(*cutoffs)[LS_MAX_TYPES] = node ? ls_reader_alloc(reader, LS_MAX_TYPES, sizeof *cutoffs) : NULL;
    if (!cutoffs) return;
    plan->data_has_pair_cutoffs = true;
    ls_read_pair_cutoffs(reader, node, spec, cutoffs);
    for (size_t i = 0; i < spec->type_count; i++)
        for (size_t j = 0; j < spec->type_count; j++)
            if (cutoffs[i][j] != spec->pair_cutoffs[i][j])
                ls_refuse(reader, node, "the data's cutoff from %s to %s is %g, but the model's is %g",
                          spec->type_names[i], spec->type_names[j], cutoffs[i][j], spec->pair_cutoffs[i][j]);
}

static void read_transforms(ls_section *data, ls_plan *plan) {
    enum { TYPE_MAPPER, NEIGHBOUR_LIST };
    static const char *const classes[] = {[TYPE_MAPPER] =
                                              "nequip.data.transforms.ChemicalSpeciesToAtomTypeMapper",
                                          [NEIGHBOUR_LIST] = "nequip.data.transforms.NeighborListTransform"};
    for (size_t element = 0; element < LS_ELEMENT_COUNT; element++)
        plan->model.type_of_element[element] = LS_NO_TYPE;
    size_t counts[LS_COUNT(classes)] = {0};
    ls_node *transforms = ls_required_key(data, "transforms");
    LS_EACH_ITEM(item, transforms) {
        ls_section transform = ls_section_open(data->reader, item);
        const size_t kind = ls_read_target(&transform, classes, LS_COUNT(classes));
        counts[kind]++;
        if (kind == TYPE_MAPPER)
            read_type_mapper(&transform, &plan->model);
        else
            read_neighbour_list(&transform, plan);
        ls_section_close(&transform);
    }
    for (size_t kind = 0; transforms && kind < LS_COUNT(classes); kind++)
        if (counts[kind] != 1)
            ls_refuse(data->reader, transforms, "expected one %s, but found %zu", classes[kind],
                      counts[kind]);
}

/* `plan` is NULL for a validation or test loader, whose batches and order change no metric. */
static void read_loader(ls_reader *reader, ls_node *node, ls_plan *plan) {
    ls_section loader = ls_section_open(reader, node);
    if (ls_key(&loader, "_target_")) ls_expect_target(&loader, "torch.utils.data.DataLoader");
    const size_t batch_size = ls_read_count(&loader, "batch_size", 1, LS_LARGEST_COUNT, 1);
    const bool shuffle = ls_read_flag(&loader, "shuffle", false);
    if (plan) {
        plan->batch_size = batch_size;
        plan->training.shuffle = shuffle;
        plan->training.drop_last = ls_read_flag(&loader, "drop_last", false);
    } else {
        ls_read_lacked(&loader, &(ls_lacked_key){"drop_last", "false", NULL}, 1);
    }
    ls_read_lacked(&loader, lacked_loader_keys, LS_COUNT(lacked_loader_keys));
    ls_section_close(&loader);
}

static void read_statistics_manager(ls_reader *reader, ls_node *node, const ls_model_spec *spec) {
    ls_section manager = ls_section_open(reader, node);
    ls_expect_target(&manager, "nequip.data.CommonDataStatisticsManager");
    ls_check_type_names(reader, ls_key(&manager, "type_names"), spec);
    read_loader(reader, ls_key(&manager, "dataloader_kwargs"), NULL);
    ls_section_close(&manager);
}

void ls_read_data(ls_reader *reader, ls_node *node, ls_plan *plan) {
    ls_section data = ls_section_open(reader, node);
    ls_expect_target(&data, "nequip.data.datamodule.ASEDataModule");
    plan->training.seed = ls_read_seed(&data);
    read_sources(&data, plan);
    read_label_keys(&data, &plan->keys);
    read_ase_args(reader, ls_key(&data, "ase_args"));
    read_transforms(&data, plan);
    read_loader(reader, ls_key(&data, "train_dataloader"), plan);
    read_loader(reader, ls_incidental_key(&data, "val_dataloader"), NULL);
    read_loader(reader, ls_incidental_key(&data, "test_dataloader"), NULL);
    read_statistics_manager(reader, ls_incidental_key(&data, "stats_manager"), &plan->model);
    ls_read_lacked(&data, lacked_data_keys, LS_COUNT(lacked_data_keys));
    ls_section_close(&data);
}
