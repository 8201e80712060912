/* The `data` section: its module, its loaders and its statistics. */
#include "plan/sources.h"

#define MODULES "nequip.data.datamodule."

static const char ALL_IN_MEMORY[] = "no loader processes are started: every rank has the data in memory";

static const ls_lacked_key lacked_loader_keys[] = {
    {"num_workers", "0", ALL_IN_MEMORY},
    {"pin_memory", "false", ALL_IN_MEMORY},
    {"persistent_workers", "false", ALL_IN_MEMORY},
    {"prefetch_factor", NULL, ALL_IN_MEMORY},
    {"multiprocessing_context", NULL, ALL_IN_MEMORY},
    {"timeout", "0", ALL_IN_MEMORY},
    {"pin_memory_device", "", ALL_IN_MEMORY},
    {"in_order", "true", ALL_IN_MEMORY},
    {"worker_init_fn", NULL, ALL_IN_MEMORY},
    {"generator", NULL, NULL},
    {"sampler", NULL, NULL},
    {"batch_sampler", NULL, NULL},
    {"collate_fn", NULL, NULL},
};

typedef struct {
    size_t batch_size;
    bool shuffle, drop_last;
} loader_keys;

static loader_keys read_loader(ls_reader *reader, ls_node *node) {
    ls_section loader = ls_section_open(reader, node);
    ls_mark_default(ls_key(&loader, "_target_"), true);
    if (ls_key(&loader, "_target_")) ls_expect_target(&loader, "torch.utils.data.DataLoader");

    loader_keys keys = {.batch_size = ls_read_count(&loader, "batch_size", 1, LS_LARGEST_COUNT, 1)};
    keys.shuffle = ls_read_flag(&loader, "shuffle", false);
    keys.drop_last = ls_read_flag(&loader, "drop_last", false);

    ls_read_lacked(&loader, lacked_loader_keys, LS_COUNT(lacked_loader_keys));
    ls_section_close(&loader);
    return keys;
}

/* The batch size and the order of a validation or test loader change no metric, unless frames are dropped. */
static void read_held_out_loader(ls_section *data, const char *key, ls_stage stage, ls_plan *plan) {
    ls_node *node = ls_incidental_key(data, key);
    const loader_keys keys = read_loader(data->reader, node);
    if (!keys.drop_last) return;

    if (keys.shuffle) {
        ls_remark_on(data->reader, LS_LOG_WARNING, node,
                     "every frame is measured, where nequip would leave out a few at random");
        return;
    }

    node->incidental = false;
    plan->whole_batches_of[stage] = keys.batch_size;
}

static void read_statistics_manager(ls_reader *reader, ls_node *node, const ls_model_spec *spec) {
    ls_section manager = ls_section_open(reader, node);
    static const char *const classes[] = {"nequip.data.CommonDataStatisticsManager",
                                          "nequip.data.EnergyOnlyDataStatisticsManager"};
    ls_read_target(&manager, classes, LS_COUNT(classes));
    ls_check_type_names(reader, ls_key(&manager, "type_names"), spec);
    ls_node *loader = ls_key(&manager, "dataloader_kwargs");
    if (read_loader(reader, loader).drop_last)
        ls_remark_on(reader, LS_LOG_WARNING, loader, "the statistics are of every training frame");
    ls_section_close(&manager);
}

void ls_read_data(ls_reader *reader, ls_node *node, ls_plan *plan) {
    static const char *const classes[] = {MODULES "ASEDataModule",         MODULES "NequIPDataModule",
                                          MODULES "sGDML_CCSD_DataModule", MODULES "NequIP3BPADataModule",
                                          MODULES "rMD17DataModule",       MODULES "MD22DataModule",
                                          MODULES "TM23DataModule",        MODULES "SAMD23DataModule",
                                          MODULES "WaterDataModule",       MODULES "COLLDataModule"};
    static void (*const readers[LS_COUNT(classes)])(ls_section *, ls_plan *) = {
        ls_read_ase_module,   ls_read_general_module, ls_read_sgdml_module, ls_read_3bpa_module,
        ls_read_rmd17_module, ls_read_md22_module,    ls_read_tm23_module,  ls_read_samd23_module,
        ls_read_water_module, ls_read_coll_module};
    ls_section data = ls_section_open(reader, node);
    const size_t kind = ls_read_target(&data, classes, LS_COUNT(classes));
    plan->training.seed = ls_read_seed(&data);
    readers[kind](&data, plan);

    const loader_keys training = read_loader(reader, ls_key(&data, "train_dataloader"));
    plan->batch_size = training.batch_size;
    plan->training.shuffle = training.shuffle;
    plan->training.drop_last = training.drop_last;

    read_held_out_loader(&data, "val_dataloader", LS_STAGE_VALIDATE, plan);
    read_held_out_loader(&data, "test_dataloader", LS_STAGE_TEST, plan);
    ls_node *unused = ls_incidental_key(&data, "predict_dataloader");
    if (unused) unused->is_unused = true;
    read_statistics_manager(reader, ls_incidental_key(&data, "stats_manager"), &plan->model);
    ls_section_close(&data);
}
