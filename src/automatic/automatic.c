#include "automatic/automatic.h"

#include <math.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "automatic/config_text.h"
#include "automatic/old_run.h"
#include "automatic/pace.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "data/collection/operands.h"
#include "fit/replay.h"
#include "plan/read.h"
#include "run/folder/identity.h"
#include "run/folder/release.h"
#include "run/open_model.h"
#include "run/shifts.h"

enum { UNDECIDED_STEPS = 999999937 }; /* stands in the config until its length is known */

/* As shares of --time: when the steps are planned to end, and when they are cut off. */
static const double PLANNED_SHARE = 0.95, LAST_SHARE = 1.04;

typedef struct {
    ls_world *world;
    const ls_wishes *wishes;
    ls_named_data named; /* as the wishes have them, until many operands become one */
    ls_pool *pool;
    ls_run_request *request;
    double began;
    ls_data_profile data;
    ls_model *parent;
    ls_recipe recipe;
    size_t accumulation;
    ls_tree overridden; /* what the overrides say of reading */
    ls_text text;
} chooser;

static ls_status write_config(chooser *c, size_t steps) {
    c->recipe.steps = steps;
    LS_CHECK(ls_write_recipe(&c->recipe, &c->text));
    c->request->commented_config = ls_pool_format(c->pool, "%s", ls_text_string(&c->text));
    return c->request->commented_config ? LS_OK : LS_ERR_MEMORY;
}

static ls_status find_replayed_elements(chooser *c) {
    if (!c->parent) return ls_fail(LS_ERR_INPUT, "--replay keeps what a model knows, so it needs --init");
    ls_dataset *file = NULL;
    LS_CHECK(ls_read_structures(c->wishes->replay, ls_world_size(c->world), &file));

    for (size_t index = 0; index < ls_dataset_size(file); index++) {
        const ls_frame frame = ls_dataset_sample(file, index).frame;
        for (size_t atom = 0; atom < frame.atom_count; atom++)
            c->recipe.is_replayed[frame.atomic_numbers[atom]] = true;
    }
    ls_dataset_destroy(file);
    return LS_OK;
}

static ls_status take_flags(chooser *c) {
    ls_run_request *request = c->request;
    ls_recipe *recipe = &c->recipe;
    *recipe = (ls_recipe){.data = &c->data,
                          .network = c->wishes->network,
                          .size = c->wishes->size,
                          .energy_unit = c->wishes->energy_unit,
                          .atom_energies = c->wishes->atom_energies,
                          .head = request->head,
                          .replay_path = c->wishes->replay};
    if (request->keys) LS_CHECK(ls_label_keys_parse(request->keys, c->pool, &recipe->reading.keys));

    if (request->init_path) {
        LS_CHECK(ls_open_model_as(request->init_path, (ls_opening){.head = request->head}, &c->parent));
        recipe->parent = ls_model_get_spec(c->parent);
        recipe->has_foreign_parent = *ls_model_history(c->parent)->origin != '\0';
        recipe->parent_weight_rms = ls_muon_weight_rms(c->parent);
        recipe->parent_path = request->init_path;
    }
    if (recipe->replay_path) LS_CHECK(find_replayed_elements(c));

    const char *unit = recipe->energy_unit ? recipe->energy_unit
                       : c->parent         ? recipe->parent->energy_unit
                                           : "eV";
    recipe->reading.energy_unit = ls_unit_size(LS_QUANTITY_ENERGY, unit);
    LS_CHECK(ls_plan_reading(&c->overridden, request->config.overrides, request->config.override_count,
                             &recipe->reading));

    request->config.path = "the chosen config";
    request->keys = request->init_path = request->head = NULL;
    return LS_OK;
}

static const char *name_like_data(const chooser *c) {
    const ls_named_paths *first = c->named.split.count ? &c->named.split : &c->named.whole[LS_STAGE_TRAIN];
    const char *name = ls_name_of_data(first->at[0], c->pool);
    return name ? ls_pool_format(c->pool, "%s.yaml", name) : NULL;
}

/* The folder's hash leaves out the number of steps, which may come from the clock. It covers the data, so
 * more data make another run. */
static ls_status name_folder(chooser *c, const ls_plan *plan) {
    ls_run_request *request = c->request;
    if (request->folder) return LS_OK;
    if (plan->folder)
        return (request->folder = ls_pool_format(c->pool, "%s", plan->folder)) ? LS_OK : LS_ERR_MEMORY;

    const char *name = name_like_data(c);
    if (!name) return LS_ERR_MEMORY;
    const uint64_t salt = c->data.fingerprint + 3 * (uint64_t)(1000 * c->wishes->seconds) +
                          5 * (uint64_t)plan->training.max_steps + 7 * (uint64_t)plan->training.max_epochs;
    return ls_default_folder(c->pool, plan, name, plan->parent, salt, &request->folder);
}

static size_t count_at(const ls_node *node, const char *const *path) {
    while (*path)
        node = ls_node_child(node, *path++);
    return node && node->kind == LS_NODE_INT && node->integer > 0 ? (size_t)node->integer : 0;
}

/* Reads the plan of a draft config, since overrides may have set the batch, the folder or the length.
 * *steps becomes that length, or 0. */
static ls_status heed_overrides(chooser *c, size_t *steps) {
    ls_status status;
    ls_run run = {0};
    LS_TRY(write_config(c, UNDECIDED_STEPS));
    LS_TRY(ls_run_read_plan(c->request, NULL, &run));
    LS_TRY(name_folder(c, run.plan));

    const ls_trainer_options *training = &run.plan->training;
    c->recipe.batch = training->global_batch;
    c->accumulation = training->accumulation;
    const bool is_in_ev = strcasecmp(run.plan->model.energy_unit, "eV") == 0;
    c->recipe.electronvolt = ls_electronvolt(&run.plan->model);
    c->recipe.has_repulsion = is_in_ev && ls_wants_repulsion(&c->data);

    const size_t epoch =
        ls_divide_up(c->data.frames[LS_STAGE_TRAIN] / training->global_batch, c->accumulation);
    size_t most = training->max_steps;
    if (training->max_epochs != LS_UNLIMITED) most = ls_min_size(most, training->max_epochs * epoch);
    const size_t scheduled = count_at(run.plan->root, (const char *[]){"training_module", "lr_scheduler",
                                                                       "scheduler", "total_steps", NULL});
    if (scheduled) most = ls_min_size(most, scheduled);
    *steps = most >= UNDECIDED_STEPS ? 0 : ls_max_size(most, 1);
done:
    ls_run_release(&run);
    return status;
}

/* Whether the folder has a run to go on with. A launch that left none may have had another model or other
 * data. */
static bool has_progress(const ls_folder *folder) {
    if (access(folder->files[LS_FILE_SUMMARY], F_OK) == 0) return true;
    ls_checkpoint *checkpoint = NULL;
    ls_log_mute(true);
    const bool found = ls_checkpoint_open(NULL, folder->checkpoints, &checkpoint) == LS_OK && checkpoint;
    ls_log_mute(false);
    ls_checkpoint_close(checkpoint);
    return found;
}

/* Reads the timing that an earlier launch chose for the same --time. */
static void recall_timing(const chooser *c, ls_timing *timing) {
    ls_pool pool = {0};
    ls_folder folder = {0};
    char *text = NULL;
    size_t size = 0;
    if (ls_folder_name(&pool, c->request->folder, &folder) == LS_OK && ls_folder_is_ours(&folder) &&
        has_progress(&folder) &&
        ls_file_read(folder.files[LS_FILE_CONFIG], LS_CONFIG_MAX_FILE_BYTES, &text, &size) == LS_OK)
        ls_read_timing(text, timing);
    free(text);
    ls_pool_release(&pool);
}

/* The work after the last step, counted in steps. That is the step's validation, that of the saved
 * weights, the test, and the report on both sets. A parent is measured on both too. */
static double closing_steps(const chooser *c) {
    const size_t passes = c->parent ? 3 : 2;
    const size_t frames = (passes + 1) * ls_measured_frames(&c->recipe, LS_STAGE_VALIDATE) +
                          passes * ls_measured_frames(&c->recipe, LS_STAGE_TEST);
    return LS_EVALUATION_COST * (double)frames / (double)(c->recipe.batch * c->accumulation);
}

/* If the user gave the length, only the time before and after the steps is needed, and a short trial tells
 * that. */
static ls_status measure_timing(chooser *c, bool has_length, bool *stopped) {
    ls_timing *timing = &c->recipe.timing;
    const double seconds = timing->seconds, trial = fmin(fmax(0.02 * seconds, 0.2), has_length ? 1 : 60);
    ls_pace pace = {0};

    if (trial > 3) ls_log(LS_LOG_NOTICE, "timing steps for %.0f s, to find how many fit into --time", trial);
    ls_log_mute(true);
    const ls_status status = ls_measure_pace(c->world, c->request, trial, &pace);
    ls_log_mute(false);
    *stopped = pace.was_stopped;
    if (status != LS_OK || *stopped) return status;

    double spent = ls_now() - c->began + pace.setup_seconds + closing_steps(c) * pace.step_seconds;
    LS_CHECK(ls_world_broadcast(c->world, &spent, sizeof spent, 0));
    timing->limit = fmax(0.1, floor(10 * (LAST_SHARE * seconds - spent)) / 10);
    timing->steps = 0;
    if (has_length) return LS_OK;

    const double fitting = (PLANNED_SHARE * seconds - spent) / (pace.step_seconds * (1 + LS_VALIDATION_COST));
    if (fitting < 1)
        return ls_fail(
            LS_ERR_INPUT,
            "--time is too short: it takes about %.1f s just to read these data, take a step and test",
            spent + pace.step_seconds);
    timing->steps = (size_t)fmin(fitting, UNDECIDED_STEPS - 1);
    return LS_OK;
}

/* Sets the recipe's timing. */
static ls_status find_timing(chooser *c, bool has_length, bool *stopped) {
    ls_timing *timing = &c->recipe.timing;
    *timing = (ls_timing){.seconds = c->wishes->seconds};
    if (ls_world_rank(c->world) == 0 && !c->request->fresh) recall_timing(c, timing);
    LS_CHECK(ls_world_broadcast(c->world, timing, sizeof *timing, 0));

    if (has_length) timing->steps = 0;
    if (timing->limit > 0 && (has_length || timing->steps)) return LS_OK;
    return measure_timing(c, has_length, stopped);
}

static ls_status choose_length(chooser *c, bool *stopped) {
    size_t given = 0;
    LS_CHECK(ls_world_agree(c->world, heed_overrides(c, &given)));
    if (c->wishes->seconds > 0) LS_CHECK(find_timing(c, given > 0, stopped));
    if (*stopped) return LS_OK;

    const ls_timing *timing = &c->recipe.timing;
    const size_t planned = given           ? given
                           : timing->steps ? timing->steps
                                           : ls_divide_up(ls_usual_steps(&c->recipe), c->accumulation);
    c->request->time_limit = timing->limit;
    return ls_world_agree(c->world, write_config(c, planned));
}

static void warn_of_few_frames(const chooser *c) {
    const size_t tested = c->data.frames[LS_STAGE_TEST], enough_to_test = 5;
    if (tested >= enough_to_test || !c->named.split.count)
        return; /* with no split, the user chose the sets */

    ls_log(LS_LOG_WARNING,
           "with so few %sframes, %zu %s held out for the test: judge the model on others, with "
           "`lockstep test`",
           c->parent ? "new " : "", tested, tested == 1 ? "is" : "are");
}

/* This reads the overrides itself, because the plan cannot be read until the data have been split. The
 * plan checks later that the count is valid. */
static bool trains_committee(const chooser *c) {
    static const char KEY[] = "lockstep.committee=";
    const ls_config_request *config = &c->request->config;
    size_t members = c->parent ? ls_model_member_count(c->parent) : 1;
    for (size_t i = 0; i < config->override_count; i++) {
        const char *override = config->overrides[i] + strspn(config->overrides[i], "+");
        if (ls_starts_with(override, KEY)) members = strtoul(override + strlen(KEY), NULL, 10);
    }
    return members > 1;
}

static ls_status choose_recipe(chooser *c) {
    const ls_wishes *wishes = c->wishes;
    const double cutoff = c->recipe.parent ? c->recipe.parent->r_max : wishes->cutoff;
    const ls_mark_set *seen = c->parent ? &ls_model_history(c->parent)->frames : &(ls_mark_set){0};
    ls_log_mute(true); /* the run reads the same files, and says then what it has to */
    const ls_status status = ls_profile_data(c->world, &c->named, &c->recipe.reading, seen, cutoff,
                                             trains_committee(c), c->pool, &c->data);
    ls_log_mute(false);
    LS_CHECK(status);
    return ls_world_agree(c->world, ls_choose_recipe(&c->recipe, cutoff));
}

/* A run that release 0.1.0 began keeps the recipe and the folder that follow from the data as that release
 * read them. If there is no such run, nothing is changed. */
static ls_status choose_old_recipe(chooser *c, bool *found) {
    const bool is_first = ls_world_rank(c->world) == 0;
    const char *name = name_like_data(c), *folder = c->request->folder;
    LS_CHECK(ls_world_any(c->world, is_first && name && ls_may_resume_0_1(c->request, name), found));
    if (!*found) return LS_OK;

    const ls_recipe blank = c->recipe;
    c->recipe.reading.as_in_0_1 = true;
    size_t steps;
    const bool is_chosen =
        choose_recipe(c) == LS_OK && ls_world_agree(c->world, heed_overrides(c, &steps)) == LS_OK;
    LS_CHECK(
        ls_world_any(c->world, is_first && is_chosen && ls_folder_began_in_0_1(c->request->folder), found));
    if (*found) return LS_OK;
    c->recipe = blank;
    c->request->folder = folder;
    return LS_OK;
}

ls_status ls_choose_config(ls_world *world, const ls_wishes *wishes, ls_pool *pool, ls_run_request *request,
                           bool *stopped) {
    chooser c = {.world = world,
                 .wishes = wishes,
                 .named = wishes->data,
                 .pool = pool,
                 .request = request,
                 .began = ls_now()};

    *stopped = false;
    ls_log_mute(true);
    ls_status status = ls_world_agree(world, take_flags(&c));
    ls_log_mute(false);

    bool is_old = false;
    if (status == LS_OK) status = choose_old_recipe(&c, &is_old);
    if (status != LS_OK) goto done;
    if (!is_old) {
        LS_TRY(ls_world_agree(world, ls_collect_operands(pool, &c.named.split.at, &c.named.split.count)));
        LS_TRY(choose_recipe(&c));
    }

    LS_TRY(choose_length(&c, stopped));
    if (*stopped) goto done;
    warn_of_few_frames(&c);
done:
    ls_model_destroy(c.parent);
    ls_text_release(&c.text);
    ls_pool_release(&c.overridden.pool);
    return status;
}
