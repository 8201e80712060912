#include "run/sets.h"

#include <string.h>
#include <unistd.h>

#include "data/audit.h"
#include "data/split.h"
#include "labels/offsets.h"
#include "labels/wild.h"
#include "run/data_paths.h"
#include "run/folder/folder.h"
#include "run/hold_out.h"

enum { MOST_AUDITED_FRAMES = 200000 }; /* of a file; the other ranks wait for this */

typedef struct ls_open_file {
    const char *path;
    ls_dataset *dataset;
    ls_read_options options;
    bool trains, validates; /* some of its frames are for that */
} open_file;

static ls_status find_file(ls_pool *pool, const ls_source *source, const char *config_path,
                           const char **path) {
    const char *written = source->file->text;
    const ls_status status =
        ls_find_data(pool, source->name ? ls_pool_format(pool, "%s/%s", written, source->name) : written,
                     config_path, path);
    if (status == LS_ERR_INPUT && source->name)
        ls_set_error("%s. Nothing is downloaded: fetch %s in %s", ls_last_error(), source->origin, written);
    return ls_blame(source->file, status);
}

ls_status ls_pin_data_paths(ls_pool *pool, const ls_plan *plan, const char *config_path) {
    for (size_t i = 0; i < plan->source_count; i++) {
        const ls_source *source = &plan->sources[i];
        ls_node *file = source->file;
        const char *found = NULL;
        /* A file that no stage uses need not be there. */
        if (find_file(pool, source, config_path, &found) != LS_OK) continue;
        if (source->name)
            found = ls_pool_format(pool, "%.*s", (int)(strlen(found) - strlen(source->name)), found);
        LS_CHECK(ls_pin_data(pool, found, &file->text));
        file->kind = LS_NODE_STRING;
    }
    return LS_OK;
}

/* A file that the config names twice is read once. */
static ls_status read_file(ls_sets *sets, const ls_source *source, const char *path,
                           const ls_read_options *options, ls_subset *frames) {
    open_file *file = sets->files, *end = file + sets->file_count;
    while (file < end && (strcmp(file->path, path) != 0 || !ls_read_options_equal(&file->options, options)))
        file++;
    if (file == end) {
        LS_CHECK(ls_dataset_read(path, options, &file->dataset));
        file->path = path;
        file->options = *options;
        sets->file_count++;
    }

    for (size_t part = 0; part < source->part_count; part++) {
        file->trains |= source->stages[part] == LS_STAGE_TRAIN;
        file->validates |= source->stages[part] == LS_STAGE_VALIDATE;
    }
    *frames = ls_dataset_whole(file->dataset);
    return LS_OK;
}

static ls_read_options options_of(const ls_sets *sets, const ls_plan *plan, const ls_source *source,
                                  const ls_source *last) {
    ls_read_options options = source->options;
    options.mending = plan->mending;
    options.energy_unit = ls_unit_size(LS_QUANTITY_ENERGY, plan->model.energy_unit);
    options.prefers_free_energy = plan->liberties.prefers_free_energy;
    options.uses_weights = plan->liberties.uses_weights;
    options.as_in_0_1 = sets->as_in_0_1;
    for (size_t key = 0; key < LS_KEY_COUNT; key++)
        if (plan->keys.of[key]) options.keys.of[key] = plan->keys.of[key];
    for (size_t part = 0; part < last->part_count; part++)
        options.keeps_text |= plan->predictions && last->stages[part] == LS_STAGE_TEST;
    return options;
}

static bool is_used(const ls_plan *plan, size_t stage) {
    return stage < LS_STAGE_COUNT && ls_plan_uses(plan, (ls_stage)stage);
}

static ls_status add_part(ls_sets *sets, const ls_plan *plan, const ls_source *source, size_t part,
                          ls_subset frames) {
    const ls_stage stage = (ls_stage)source->stages[part];
    if (frames.count == 0) {
        if (source->shares[part] == 0 && !plan->runs[stage]) return LS_OK;

        const bool spares_seen =
            plan->holds_out_fairly && plan->parent_frames.count && stage != LS_STAGE_TRAIN;
        const char *cause =
            ". Those that the parent has trained on are never held out, so keep its data.seed, "
            "or give new frames";
        return ls_fail_on(source->split ? source->split : source->file,
                          "`%s` gets none of the %zu frames of %s%s", ls_stage_name(stage),
                          ls_dataset_size(frames.dataset), ls_dataset_path(frames.dataset),
                          spares_seen ? cause : "");
    }

    const size_t batch = plan->whole_batches_of[stage] * plan->configured_ranks;
    if (batch > frames.count)
        return ls_fail_on(source->file, "drop_last leaves none of the %zu `%s` frames in batches of %zu",
                          frames.count, ls_stage_name(stage), batch);
    if (batch) frames.count -= frames.count % batch;

    ls_fit_set *set = &sets->of[stage][sets->counts[stage]++];
    set->frames = frames;
    if (stage == LS_STAGE_TRAIN && !plan->runs[stage]) return LS_OK; /* it only gives the statistics */
    set->loss = stage == LS_STAGE_TRAIN ? &plan->loss : NULL;
    set->metrics = plan->metrics[stage].count ? &plan->metrics[stage] : NULL;
    return LS_OK;
}

static ls_status split(const ls_plan *plan, const ls_source *source, ls_subset frames, ls_pool *pool,
                       ls_subset *parts) {
    const uint64_t seed = plan->training.seed;
    const size_t count = source->part_count;
    if (!plan->splits_by_hash) return ls_subset_split(frames, seed, source->shares, count, pool, parts);
    size_t training = 0;
    while (training < count && source->stages[training] != LS_STAGE_TRAIN)
        training++;
    return ls_subset_split_by_hash(frames, seed, source->shares, count, training, pool, parts);
}

/* `last` is the last source of the chain, which says what parts the frames go to. */
static ls_status read_source(ls_sets *sets, const ls_plan *plan, const ls_source *source,
                             const ls_source *last, const char *config_path, size_t ranks,
                             ls_subset *frames) {
    const char *path = NULL;
    const ls_read_options options = options_of(sets, plan, source, last);
    LS_CHECK(find_file(&sets->pool, source, config_path, &path));
    LS_CHECK(ls_dataset_check_readers(path, ranks));
    LS_CHECK(read_file(sets, last, path, &options, frames));

    if (!source->slice_length) return LS_OK;
    return ls_blame(source->file->parent, ls_subset_slice(*frames, source->slice_seed, source->slice_start,
                                                          source->slice_length, &sets->pool, frames));
}

/* Reads and splits one source, or the chain of them that a ConcatDataset makes. The parts stay empty if no
 * stage uses them. */
static ls_status split_sources(ls_sets *sets, const ls_plan *plan, const ls_source *first,
                               const char *config_path, size_t ranks, ls_subset parts[LS_MAX_PARTS]) {
    const size_t count = ls_source_chain_length(first);
    const ls_source *source = first + count - 1;
    bool used = false;
    for (size_t part = 0; part < source->part_count; part++)
        used |= is_used(plan, source->stages[part]);
    if (!used) return LS_OK;

    ls_subset *files;
    LS_CHECK(LS_POOL_ALLOC(&sets->pool, files, count));
    for (size_t i = 0; i < count; i++)
        LS_CHECK(read_source(sets, plan, first + i, source, config_path, ranks, &files[i]));
    ls_subset frames = files[0];
    if (count > 1) {
        ls_dataset **whole = &sets->concatenations[sets->concatenation_count++];
        LS_CHECK(ls_dataset_join(files, count, whole));
        frames = ls_dataset_whole(*whole);
    }

    parts[0] = frames;
    return source->split ? ls_blame(source->split, split(plan, source, frames, &sets->pool, parts)) : LS_OK;
}

static ls_status hold_out_fairly(const ls_plan *plan, ls_subset (*parts)[LS_MAX_PARTS], ls_pool *pool) {
    ls_file_parts *files;
    LS_CHECK(LS_POOL_ALLOC(pool, files, plan->source_count));
    for (size_t i = 0; i < plan->source_count; i++) {
        const ls_source *source = &plan->sources[i];
        files[i].is_whole = !source->split;
        for (size_t part = 0; part < source->part_count; part++)
            if (source->stages[part] < LS_STAGE_COUNT) files[i].of[source->stages[part]] = &parts[i][part];
    }
    return ls_hold_out_fairly(files, plan->source_count, &plan->parent_frames, pool);
}

static ls_status join_training_sets(ls_sets *sets) {
    const size_t count = sets->counts[LS_STAGE_TRAIN];
    if (count < 2) return LS_OK;

    ls_subset *parts;
    LS_CHECK(LS_POOL_ALLOC(&sets->pool, parts, count));
    for (size_t i = 0; i < count; i++)
        parts[i] = sets->of[LS_STAGE_TRAIN][i].frames;
    LS_CHECK(ls_dataset_join(parts, count, &sets->joined));

    sets->of[LS_STAGE_TRAIN]->frames = ls_dataset_whole(sets->joined);
    sets->counts[LS_STAGE_TRAIN] = 1;
    sets->joined_parts = parts;
    sets->joined_count = count;
    return LS_OK;
}

/* Leaves out wild labels and shifts the files' energies, as the plan asks. Files with training frames come
 * first, so that the others take their zero of energy. */
static ls_status amend_files(ls_sets *sets, const ls_plan *plan) {
    for (size_t i = 0; i < sets->file_count && plan->labels.drops_wild; i++)
        LS_CHECK(ls_leave_out_wild_labels(sets->files[i].dataset, &(size_t){0}));
    if (!plan->labels.shifts_files) return LS_OK;

    ls_dataset **files;
    size_t count = 0;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers
    LS_CHECK(LS_POOL_ALLOC(&sets->pool, files, sets->file_count));
    for (size_t pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < sets->file_count; i++)
            if (ls_sets_train_on(sets, sets->files[i].dataset) == (pass == 0))
                files[count++] = sets->files[i].dataset;
    return ls_shift_files(files, count);
}

ls_status ls_sets_read(ls_sets *sets, const ls_plan *plan, const char *config_path, size_t ranks) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers
    LS_CHECK(LS_POOL_ALLOC(&sets->pool, sets->files, plan->source_count));
    // NOLINTNEXTLINE(bugprone-sizeof-expression)
    LS_CHECK(LS_POOL_ALLOC(&sets->pool, sets->concatenations, plan->source_count));
    for (size_t stage = 0; stage < LS_STAGE_COUNT; stage++)
        LS_CHECK(LS_POOL_ALLOC(&sets->pool, sets->of[stage], plan->set_counts[stage]));

    ls_subset(*parts)[LS_MAX_PARTS];
    LS_CHECK(LS_POOL_ALLOC(&sets->pool, parts, plan->source_count));
    for (size_t i = 0, next = 0; i < plan->source_count; i = next) {
        next = i + ls_source_chain_length(&plan->sources[i]);
        LS_CHECK(split_sources(sets, plan, &plan->sources[i], config_path, ranks, parts[next - 1]));
    }
    if (plan->holds_out_fairly) LS_CHECK(hold_out_fairly(plan, parts, &sets->pool));

    for (size_t i = 0; i < plan->source_count; i++) {
        const ls_source *source = &plan->sources[i];
        for (size_t part = 0; part < source->part_count; part++)
            if (is_used(plan, source->stages[part]))
                LS_CHECK(add_part(sets, plan, source, part, parts[i][part]));
    }

    LS_CHECK(join_training_sets(sets));
    return amend_files(sets, plan);
}

static bool has_shifts_in_no_named_unit(const ls_plan *plan) {
    if (plan->parent || plan->data_energy_unit || plan->shift_source != LS_SHIFTS_AS_CONFIGURED ||
        ls_node_child(ls_node_child(plan->root, "lockstep"), "energy_unit"))
        return false;
    const ls_node *model = ls_node_child(ls_node_child(plan->root, "training_module"), "model");
    const ls_node *shifts = ls_node_child(model, "per_type_energy_shifts");
    if (!shifts || shifts->kind == LS_NODE_PENDING) return false;
    for (size_t type = 0; type < plan->model.shifts.count; type++)
        if (plan->model.shifts.values[type] != 0) return true;
    return false;
}

ls_status ls_sets_vet(const ls_sets *sets, const ls_plan *plan, bool trusts_labels) {
    ls_demands demands = {.guesses_keys = plan->liberties.guesses_keys,
                          .takes_predictions = trusts_labels,
                          .has_fixed_shifts = has_shifts_in_no_named_unit(plan)};
    ls_plan_mark_labels(plan, demands.uses);

    const bool trains = plan->runs[LS_STAGE_TRAIN];
    for (const open_file *file = sets->files; file < sets->files + sets->file_count; file++) {
        demands.trains = trains && file->trains;
        demands.refuses_zero_weights =
            trains && (file->trains || file->validates) && plan->weights_are_undecided;
        LS_CHECK(ls_dataset_vet(file->dataset, &demands));
    }
    return LS_OK;
}

/* A parent's shifts wait for the training data too, but are refitted without its statistics. */
static bool wants_statistics(const ls_plan *plan) {
    return plan->pending_statistic && (!plan->parent || plan->pending_statistic->kind == LS_NODE_PENDING);
}

ls_status ls_sets_survey(ls_sets *sets, const ls_plan *plan, ls_world *world) {
    /* nequip counts neighbours by the data section's cutoffs, which may leave out those of pairs. */
    ls_model_spec spec = plan->model;
    spec.has_pair_cutoffs &= plan->data_has_pair_cutoffs;
    for (size_t stage = 0; stage < LS_STAGE_COUNT; stage++) {
        ls_data_statistics *statistics =
            stage == LS_STAGE_TRAIN && wants_statistics(plan) ? &sets->statistics : NULL;
        for (size_t i = 0; i < sets->counts[stage]; i++)
            LS_CHECK(ls_survey(world, &spec, &sets->pool, &sets->of[stage][i], statistics));
    }

    ls_status status = LS_OK;
    for (size_t i = 0; i < sets->file_count && ls_world_rank(world) == 0 && status == LS_OK; i++)
        status = ls_audit(sets->files[i].dataset, MOST_AUDITED_FRAMES);
    return ls_world_agree(world, status);
}

ls_status ls_per_type_node(ls_tree *tree, const ls_plan *plan, const ls_per_type *values, ls_node **out) {
    LS_CHECK(ls_node_create(tree, LS_NODE_MAP, plan->root->place, out));
    for (size_t type = 0; type < values->count; type++) {
        ls_node *value = NULL;
        LS_CHECK(ls_node_number(tree, (*out)->place, values->values[type], &value));
        LS_CHECK(ls_node_append(*out, plan->model.type_names[type], value));
    }
    return LS_OK;
}

ls_status ls_sets_statistics(const ls_sets *sets, const ls_plan *plan, ls_tree *tree, ls_node **out) {
    static const char *const names[] = {
        "num_neighbors_mean",  "per_type_num_neighbors_mean", "per_atom_energy_mean", "forces_rms",
        "per_type_forces_rms", "per_atom_energy_std",         "total_energy_std"};
    LS_CHECK(ls_node_create(tree, LS_NODE_MAP, plan->root->place, out));
    for (size_t i = 0; wants_statistics(plan) && i < LS_COUNT(names); i++) {
        ls_per_type values;
        bool is_per_type = false;
        /* One that the labels cannot give is an error only where the config asks for it. */
        if (ls_data_statistics_get(&sets->statistics, names[i], &values, &is_per_type) != LS_OK) continue;
        ls_node *node = NULL;
        LS_CHECK(is_per_type ? ls_per_type_node(tree, plan, &values, &node)
                             : ls_node_number(tree, (*out)->place, values.values[0], &node));
        LS_CHECK(ls_node_append(*out, names[i], node));
    }
    return LS_OK;
}

ls_dataset *ls_sets_file(const ls_sets *sets, size_t index) {
    return sets->files[index].dataset;
}

bool ls_sets_train_on(const ls_sets *sets, const ls_dataset *file) {
    for (size_t i = 0; i < sets->file_count; i++)
        if (sets->files[i].dataset == file) return sets->files[i].trains;
    return false;
}

bool ls_is_read_from(const ls_dataset *dataset, const char *path) {
    size_t count = 0;
    const char *const *inputs = ls_dataset_inputs(dataset, &count);
    for (size_t k = 0; k < count; k++)
        if (ls_same_file(path, inputs[k])) return true;
    return false;
}

bool ls_sets_hold_file(const ls_sets *sets, const char *path) {
    for (size_t i = 0; i < sets->file_count; i++)
        if (ls_is_read_from(sets->files[i].dataset, path)) return true;
    return false;
}

void ls_sets_release(ls_sets *sets) {
    for (size_t i = 0; i < sets->file_count; i++)
        ls_dataset_destroy(sets->files[i].dataset);
    for (size_t i = 0; i < sets->concatenation_count; i++)
        ls_dataset_destroy(sets->concatenations[i]);
    ls_dataset_destroy(sets->joined);
    ls_pool_release(&sets->pool);
}
