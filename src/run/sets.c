#include "run/sets.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "data/split.h"

/* A relative path is tried from the working directory, as nequip does, and then from the config's folder. */
static ls_status find_file(ls_pool *pool, const ls_node *file, const char *config_path, const char **path) {
    *path = file->text;
    if (access(*path, F_OK) == 0) return LS_OK;
    const char *slash = strrchr(config_path, '/');
    if (!slash || file->text[0] == '/') return ls_fail_on(file, "there is no file %s", file->text);
    *path = ls_pool_format(pool, "%.*s/%s", (int)(slash - config_path), config_path, file->text);
    if (!*path) return LS_ERR_MEMORY;
    if (access(*path, F_OK) == 0) return LS_OK;
    return ls_fail_on(file, "there is no file %s, in the working directory or beside the config", file->text);
}

ls_status ls_pin_data_paths(ls_pool *pool, const ls_plan *plan, const char *config_path) {
    for (size_t i = 0; i < plan->source_count; i++) {
        ls_node *file = plan->sources[i].file;
        const char *found = NULL;
        char absolute[PATH_MAX];
        /* A file that no stage uses need not be there. */
        if (find_file(pool, file, config_path, &found) != LS_OK || !realpath(found, absolute)) continue;
        file->kind = LS_NODE_STRING;
        file->text = ls_pool_format(pool, "%s", absolute);
        if (!file->text) return LS_ERR_MEMORY;
    }
    return LS_OK;
}

/* A file that the config names twice is read once. */
static ls_status open_file(ls_sets *sets, const char *path, ls_label_keys keys, const ls_dataset **out) {
    size_t index = 0;
    while (index < sets->file_count && strcmp(ls_dataset_path(sets->files[index]), path) != 0)
        index++;
    if (index == sets->file_count) {
        LS_CHECK(ls_dataset_read(path, &(ls_read_options){.keys = keys}, &sets->files[index]));
        sets->file_count++;
    }
    *out = sets->files[index];
    return LS_OK;
}

static bool is_used(const ls_plan *plan, size_t stage) {
    return stage < LS_STAGE_COUNT && ls_plan_uses(plan, (ls_stage)stage);
}

static ls_status add_part(ls_sets *sets, const ls_plan *plan, const ls_source *source, size_t part,
                          ls_subset frames) {
    const ls_stage stage = (ls_stage)source->stages[part];
    if (frames.count == 0) {
        if (source->shares[part] == 0 && !plan->runs[stage]) return LS_OK;
        return ls_fail_on(source->split, "`%s` gets none of the %zu frames of %s", ls_stage_name(stage),
                          ls_dataset_size(frames.dataset), ls_dataset_path(frames.dataset));
    }
    ls_fit_set *set = &sets->of[stage][sets->counts[stage]++];
    set->frames = frames;
    if (stage == LS_STAGE_TRAIN && !plan->runs[stage]) return LS_OK; /* it only gives the statistics */
    set->loss = stage == LS_STAGE_TRAIN ? &plan->loss : NULL;
    set->metrics = plan->metrics[stage].count ? &plan->metrics[stage] : NULL;
    return LS_OK;
}

static ls_status add_source(ls_sets *sets, const ls_plan *plan, const ls_source *source,
                            const char *config_path) {
    bool used = false;
    for (size_t part = 0; part < source->part_count; part++)
        used |= is_used(plan, source->stages[part]);
    if (!used) return LS_OK;

    const char *path = NULL;
    const ls_dataset *file = NULL;
    LS_CHECK(find_file(&sets->pool, source->file, config_path, &path));
    LS_CHECK(open_file(sets, path, plan->keys, &file));
    ls_subset parts[LS_MAX_PARTS] = {ls_dataset_whole(file)};
    if (source->split)
        LS_CHECK(ls_blame(source->split, ls_dataset_split(file, plan->training.seed, source->shares,
                                                          source->part_count, &sets->pool, parts)));
    for (size_t part = 0; part < source->part_count; part++)
        if (is_used(plan, source->stages[part])) LS_CHECK(add_part(sets, plan, source, part, parts[part]));
    return LS_OK;
}

ls_status ls_sets_read(ls_sets *sets, const ls_plan *plan, const char *config_path) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers
    LS_CHECK(LS_POOL_ALLOC(&sets->pool, sets->files, plan->source_count));
    for (size_t stage = 0; stage < LS_STAGE_COUNT; stage++)
        LS_CHECK(LS_POOL_ALLOC(&sets->pool, sets->of[stage], plan->set_counts[stage]));
    for (size_t i = 0; i < plan->source_count; i++)
        LS_CHECK(add_source(sets, plan, &plan->sources[i], config_path));
    return LS_OK;
}

ls_status ls_sets_survey(ls_sets *sets, const ls_plan *plan, ls_world *world) {
    /* nequip counts neighbours by the data section's cutoffs, which may leave out those of pairs. */
    ls_model_spec spec = plan->model;
    spec.has_pair_cutoffs &= plan->data_has_pair_cutoffs;
    for (size_t stage = 0; stage < LS_STAGE_COUNT; stage++) {
        ls_data_statistics *statistics =
            stage == LS_STAGE_TRAIN && plan->pending_statistic ? &sets->statistics : NULL;
        for (size_t i = 0; i < sets->counts[stage]; i++)
            LS_CHECK(ls_survey(world, &spec, &sets->pool, &sets->of[stage][i], statistics));
    }
    return LS_OK;
}

static ls_status per_type_node(ls_tree *tree, const ls_plan *plan, const ls_per_type *values, ls_node **out) {
    LS_CHECK(ls_node_create(tree, LS_NODE_MAP, plan->pending_statistic->place, out));
    for (size_t type = 0; type < values->count; type++) {
        ls_node *value = NULL;
        LS_CHECK(ls_node_number(tree, (*out)->place, values->values[type], &value));
        LS_CHECK(ls_node_append(*out, plan->model.type_names[type], value));
    }
    return LS_OK;
}

ls_status ls_sets_statistics(const ls_sets *sets, const ls_plan *plan, ls_tree *tree, ls_node **out) {
    static const char *const names[] = {"num_neighbors_mean", "per_type_num_neighbors_mean",
                                        "per_atom_energy_mean", "forces_rms", "per_type_forces_rms"};
    LS_CHECK(ls_node_create(tree, LS_NODE_MAP, plan->root->place, out));
    for (size_t i = 0; plan->pending_statistic && i < LS_COUNT(names); i++) {
        ls_per_type values;
        bool is_per_type = false;
        /* One that the labels cannot give is an error only where the config asks for it. */
        if (ls_data_statistics_get(&sets->statistics, names[i], &values, &is_per_type) != LS_OK) continue;
        ls_node *node = NULL;
        LS_CHECK(is_per_type ? per_type_node(tree, plan, &values, &node)
                             : ls_node_number(tree, (*out)->place, values.values[0], &node));
        LS_CHECK(ls_node_append(*out, names[i], node));
    }
    return LS_OK;
}

void ls_sets_release(ls_sets *sets) {
    for (size_t i = 0; i < sets->file_count; i++)
        ls_dataset_destroy(sets->files[i]);
    ls_pool_release(&sets->pool);
}
