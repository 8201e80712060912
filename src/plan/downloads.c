/* The modules of the `data` section for nequip's public data sets. Nothing is downloaded: the files must
 * be in their folder. */
#include "plan/sources.h"

#define SGDML_SITE "http://www.quantum-machine.org/gdml/"

static const double ev_in_kcal_per_mol = 0.0433641; /* as nequip rounds it */

static ls_source source_in_folder(ls_section *data, ls_plan *plan) {
    ls_source source = {.file = ls_required_key(data, "data_source_dir"), .slice_seed = plan->training.seed};
    ls_read_transforms(data, plan, &source.options.transforms);
    return source;
}

static const char *joined(ls_reader *reader, const char *start, const char *middle, const char *end) {
    const char *text = ls_pool_format(reader->pool, "%s%s%s", start, middle, end);
    if (!text) ls_reader_keep(reader, NULL, LS_ERR_MEMORY);
    return text;
}

static size_t read_choice(ls_section *data, const char *const *names, size_t count) {
    return ls_as_choice(data->reader, ls_required_key(data, "dataset"), names, count, 0);
}

/* The first item of a list that must have `count`, or NULL. */
static const ls_node *first_of(ls_reader *reader, const ls_node *list, size_t count) {
    if (list && list->kind == LS_NODE_LIST && list->count == count) return list->first;
    if (list) ls_refuse(reader, list, "expected a list of %zu numbers", count);
    return NULL;
}

/* `key` lists the shares of the first `count` stages. */
static void add_split(ls_section *data, const char *key, size_t count, ls_source source, ls_plan *plan) {
    source.split = ls_required_key(data, key);
    size_t stage = 0;
    for (const ls_node *share = first_of(data->reader, source.split, count); share; share = share->next)
        ls_source_add_part(&source, stage++, ls_as_number(data->reader, share, LS_NOT_NEGATIVE, 0));
    ls_plan_add_source(data->reader, plan, &source);
}

static size_t as_length(ls_reader *reader, const ls_node *node) {
    return ls_as_count(reader, node, 1, LS_LARGEST_COUNT, 0);
}

void ls_read_sgdml_module(ls_section *data, ls_plan *plan) {
    static const char *const names[] = {"aspirin", "benzene", "malonaldehyde", "toluene", "ethanol"};
    ls_reader *reader = data->reader;
    const size_t choice = read_choice(data, names, LS_COUNT(names));
    const char *stem = joined(reader, names[choice], "_ccsd", choice == 0 ? "" : "_t");
    if (!stem) return;

    ls_source source = source_in_folder(data, plan);
    source.origin = joined(reader, SGDML_SITE "data/npz/", stem, ".zip and unpack it");
    plan->data_energy_unit = "kcal/mol";
    const ls_node *lengths = first_of(reader, ls_key(data, "trainval_test_subset"), 2);

    source.name = joined(reader, stem, "-train", ".npz");
    source.slice_length = as_length(reader, lengths);
    add_split(data, "train_val_split", 2, source, plan);

    source.name = joined(reader, stem, "-test", ".npz");
    source.slice_length = as_length(reader, lengths ? lengths->next : NULL);
    ls_plan_add_whole(reader, source, LS_STAGE_TEST, plan);
}

void ls_read_3bpa_module(ls_section *data, ls_plan *plan) {
    static const char *const trainings[] = {"300K", "mixedT"};
    static const char *const tests[] = {"300K", "600K", "1200K", "dih_beta120", "dih_beta150", "dih_beta180"};
    ls_reader *reader = data->reader;
    ls_source source = source_in_folder(data, plan);
    source.origin = "dataset_3BPA.tar.gz from https://github.com/davkovacs/BOTNet-datasets and unpack it";
    const size_t training =
        ls_as_choice(reader, ls_key(data, "train_set"), trainings, LS_COUNT(trainings), 0);
    source.name = joined(reader, "dataset_3BPA/train_", trainings[training], ".xyz");
    add_split(data, "train_val_split", 2, source, plan);

    ls_node *chosen = ls_key(data, "test_sets");
    const ls_node *item = chosen && chosen->kind == LS_NODE_LIST ? chosen->first : chosen;
    for (size_t k = 0; k < (chosen ? ls_item_count(chosen) : LS_COUNT(tests)); k++) {
        const size_t test = ls_as_choice(reader, item, tests, LS_COUNT(tests), item ? 0 : k);
        source.name = joined(reader, "dataset_3BPA/test_", tests[test], ".xyz");
        ls_plan_add_whole(reader, source, LS_STAGE_TEST, plan);
        item = item ? item->next : NULL;
    }
}

void ls_read_rmd17_module(ls_section *data, ls_plan *plan) {
    static const char *const names[] = {"aspirin",     "azobenzene",  "benzene",   "ethanol", "malonaldehyde",
                                        "naphthalene", "paracetamol", "salicylic", "toluene", "uracil"};
    ls_source source = source_in_folder(data, plan);
    source.name = joined(data->reader, "rmd17/npz_data/rmd17_",
                         names[read_choice(data, names, LS_COUNT(names))], ".npz");
    source.origin =
        "rmd17.tar.bz2 from https://figshare.com/ndownloader/articles/12672038/versions/3 and unpack it";
    source.options.npz_label_factor = ev_in_kcal_per_mol;
    source.slice_length = as_length(data->reader, ls_key(data, "subset_len"));
    add_split(data, "train_val_test_split", 3, source, plan);
}

void ls_read_md22_module(ls_section *data, ls_plan *plan) {
    static const char *const names[] = {
        "tetrapeptide",          "dha", "stachyose", "dna_atat", "dna_atat_cgcg", "buckyball_catcher",
        "double_walled_nanotube"};
    static const struct {
        const char *file;
        size_t for_training, frames;
    } sets[LS_COUNT(names)] = {
        {"md22_Ac-Ala3-NHMe.npz", 6000, 85109},
        {"md22_DHA.npz", 8000, 69753},
        {"md22_stachyose.npz", 8000, 27272},
        {"md22_AT-AT.npz", 3000, 20001},
        {"md22_AT-AT-CG-CG.npz", 2000, 10153},
        {"md22_buckyball-catcher.npz", 600, 6102},
        {"md22_double-walled_nanotube.npz", 800, 5032},
    };

    const size_t choice = read_choice(data, names, LS_COUNT(names));
    ls_source source = source_in_folder(data, plan);
    source.name = sets[choice].file;
    source.origin = joined(data->reader, SGDML_SITE "repo/datasets/", source.name, " and put it");
    source.options.npz_label_factor = ev_in_kcal_per_mol;
    source.slice_length = sets[choice].for_training;

    add_split(data, "train_val_split", 2, source, plan);
    source.slice_start = source.slice_length;
    source.slice_length = sets[choice].frames - source.slice_start;
    ls_plan_add_whole(data->reader, source, LS_STAGE_TEST, plan);
}

void ls_read_tm23_module(ls_section *data, ls_plan *plan) {
    static const char *const elements[] = {"Ag", "Au", "Cd", "Co", "Cr", "Cu", "Fe", "Hf", "Hg",
                                           "Ir", "Mn", "Mo", "Nb", "Ni", "Os", "Pd", "Pt", "Re",
                                           "Rh", "Ru", "Ta", "Tc", "Ti", "V",  "W",  "Zn", "Zr"};
    static const char folder[] = "benchmarking_master_collection/";
    ls_reader *reader = data->reader;
    const char *element =
        elements[ls_as_choice(reader, ls_required_key(data, "element"), elements, LS_COUNT(elements), 0)];
    ls_source source = source_in_folder(data, plan);
    source.origin = "the zip file of https://archive.materialscloud.org/records/tcrks-ymp88 and unpack it";

    source.name = joined(reader, folder, element, "_2700cwm_train.xyz");
    add_split(data, "train_val_split", 2, source, plan);
    source.name = joined(reader, folder, element, "_2700cwm_test.xyz");
    ls_plan_add_whole(reader, source, LS_STAGE_TEST, plan);
}

void ls_read_samd23_module(ls_section *data, ls_plan *plan) {
    static const char *const systems[] = {"HfO", "SiN"};
    static const char *const names[] = {"Trainset.xyz", "Validset.xyz", "Testset.xyz", "OOD.xyz"};
    const char *system = systems[ls_read_choice(data, "system", systems, LS_COUNT(systems), 0)];
    const size_t count = LS_STAGE_COUNT + ls_read_flag(data, "include_ood", true);
    ls_source source = source_in_folder(data, plan);
    source.origin = joined(data->reader, "SAMD23's archive of ", system, " and unpack it");

    for (size_t k = 0; k < count; k++) {
        source.name = joined(data->reader, system, "/", names[k]);
        ls_plan_add_whole(data->reader, source, (ls_stage)ls_min_size(k, LS_STAGE_TEST), plan);
    }
}

void ls_read_water_module(ls_section *data, ls_plan *plan) {
    ls_source source = source_in_folder(data, plan);
    source.name = "dataset_1593_eVAng.xyz";
    source.origin =
        "it from mlp-water/ of https://github.com/BingqingCheng/Mapping-the-space-of-materials-and-molecules "
        "and put it";
    source.options.keys.energy = "TotEnergy";
    source.options.keys.forces = "force";
    add_split(data, "train_val_test_split", 3, source, plan);
}

void ls_read_coll_module(ls_section *data, ls_plan *plan) {
    static const char *const file_numbers[LS_STAGE_COUNT] = {"25605734", "25605737", "25605740"};
    ls_source source = source_in_folder(data, plan);
    for (ls_stage stage = LS_STAGE_TRAIN; stage <= LS_STAGE_TEST; stage++) {
        source.name = joined(data->reader, "coll_v1.2_AE_", ls_stage_name(stage), ".xyz");
        source.origin = joined(data->reader, "https://figshare.com/ndownloader/files/", file_numbers[stage],
                               " and put it");
        ls_plan_add_whole(data->reader, source, stage, plan);
    }
}
