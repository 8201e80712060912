#include "scenario.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

enum { MOST_WORLDS = 8 };

ls_world *all_ranks, *lone_rank;
static ls_world *worlds[MOST_WORLDS];
static size_t world_count;
static ls_pool lasting;

int make_launches(void **state) {
    (void)state;
    all_ranks = world_with_threads(1);
    ls_world *threaded = world_with_threads(2);
    const size_t rank = ls_world_rank(all_ranks), ranks = ls_world_size(all_ranks);
    assert_ok(ls_world_split(all_ranks, rank, 0, &lone_rank));
    for (world_count = 0; world_count < ls_min_size(ls_max_size(ranks, 2), MOST_WORLDS); world_count++)
        assert_ok(ls_world_split(world_count % 2 ? threaded : all_ranks, rank <= world_count, 0,
                                 &worlds[world_count]));
    ls_world_destroy(threaded);
    return 0;
}

int destroy_launches(void **state) {
    (void)state;
    while (world_count > 0)
        ls_world_destroy(worlds[--world_count]);
    ls_world_destroy(lone_rank);
    ls_world_destroy(all_ranks);
    ls_pool_release(&lasting);
    return 0;
}

launch launch_number(size_t number) {
    static const char *const strategies[] = {"ddp_sharded", "ddp", "ddp_sharded", "ddp2", "simple_ddp"};
    const size_t index = number % world_count;
    return (launch){ls_world_rank(all_ranks) <= index ? worlds[index] : NULL,
                    strategies[number % LS_COUNT(strategies)]};
}

scenario *scenario_begin(void) {
    static size_t count;
    scenario *trial;
    assert_ok(LS_POOL_ALLOC(&lasting, trial, 1));
    *trial = (scenario){.options = LS_TRAINER_DEFAULTS, .cadence = LS_CADENCE_DEFAULTS, .patience = 100};
    trial->options.global_batch = 4;
    trial->options.max_epochs = 3;
    trial->options.log_every_n_steps = 2;
    trial->options.trial_samples = 1;
    trial->cadence.epoch_share = 0;
    snprintf(trial->root, sizeof trial->root, "%s%zu", scratch_path("scenario"), count++);
    return trial;
}

const char *scenario_path(const scenario *trial, const char *name) {
    static char paths[2][512];
    static size_t turn;
    char *path = paths[turn++ % 2];
    snprintf(path, sizeof *paths, "%s/%s", trial->root, name);
    return path;
}

static ls_status observe(void *context, ls_event event, const ls_progress *progress) {
    scenario *trial = context;
    return trial->observe ? trial->observe(trial, event, progress) : LS_OK;
}

static void add_monitors(const scenario *trial) {
    ls_trainer *trainer = trial->run->trainer;
    ls_schedule_options plateau = LS_SCHEDULE_DEFAULTS;
    plateau.factor = plateau.threshold = 0.7;
    plateau.patience = plateau.cooldown = 1;
    assert_ok(ls_trainer_add_schedule(trainer, 0, &plateau, "val0/loss", trial->schedule_interval, 1));
    ls_early_stopping_options stopping = LS_EARLY_STOPPING_DEFAULTS;
    stopping.monitor = "val0/loss";
    stopping.patience = trial->patience;
    assert_ok(ls_trainer_add_early_stopping(trainer, &stopping));
    assert_ok(ls_trainer_track_best(trainer, "val0/loss", LS_MINIMIZE));
    ls_logger_options logger = LS_LOGGER_DEFAULTS;
    logger.folder = scenario_path(trial, "lightning");
    assert_ok(ls_trainer_add_logger(trainer, &logger));
}

static ls_status run_stages(scenario *trial, ls_world *world) {
    ls_trainer *trainer = trial->run->trainer;
    ls_checkpoint *checkpoint;
    LS_CHECK(ls_checkpoint_folder_open(world, scenario_path(trial, "checkpoints"), 2, &trial->folder));
    LS_CHECK(ls_trainer_keep_checkpoints(trainer, trial->folder, &trial->cadence));
    if (trial->before_resume) trial->before_resume(trial);
    LS_CHECK(ls_checkpoint_open(world, scenario_path(trial, "checkpoints"), &checkpoint));
    trial->resumed_steps = checkpoint ? ls_checkpoint_get_position(checkpoint)->steps : 0;
    const ls_status status = ls_trainer_resume(trainer, checkpoint);
    ls_checkpoint_close(checkpoint);
    LS_CHECK(status);
    trial->was_finished = ls_trainer_is_finished(trainer);
    LS_CHECK(ls_trainer_fit(trainer));
    return ls_trainer_test(trainer);
}

ls_status scenario_launch(scenario *trial, launch how) {
    if (!how.world) return LS_OK;
    toy *run = trial->run = toy_create();
    run->engine_options.strategy = how.strategy;
    run->options = trial->options;
    run->options.csv_path = scenario_path(trial, "metrics.csv");
    run->options.observe = observe;
    run->options.observer_context = trial;
    run->script = trial->script;
    run->fault = trial->fault;
    run->fault_sample = 5;
    toy_start(run, how.world);
    add_monitors(trial);
    const ls_status status = run_stages(trial, how.world);
    trial->progress = *ls_trainer_progress(run->trainer);
    if (status == LS_OK) trial->best = toy_weights_in_use(run);
    trial->raw = run->raw;
    toy_destroy(run);
    ls_checkpoint_folder_close(trial->folder);
    return status;
}

static void assert_same_file(const scenario *trial, const scenario *reference, const char *name) {
    assert_string_equal(file_text(scenario_path(trial, name)), file_text(scenario_path(reference, name)));
}

void assert_same_ending(const scenario *trial, const scenario *reference) {
    assert_memory_equal(&trial->best, &reference->best, sizeof trial->best);
    assert_memory_equal(&trial->raw, &reference->raw, sizeof trial->raw);
    const ls_progress *found = &trial->progress, *expected = &reference->progress;
    assert_int_equal(found->stop_reason, expected->stop_reason);
    assert_int_equal(found->steps, expected->steps);
    assert_int_equal(found->epochs, expected->epochs);
    assert_int_equal(found->best_epoch, expected->best_epoch);
    assert_int_equal(found->train_samples, expected->train_samples);
    assert_int_equal(found->skipped_steps, expected->skipped_steps);
    if (!ls_world_is_rank_zero(all_ranks)) return;
    assert_same_file(trial, reference, "metrics.csv");
    assert_same_file(trial, reference, "lightning/metrics.csv");
}

const char *files_in(const char *folder) {
    struct dirent **entries;
    const int count = scandir(folder, &entries, NULL, alphasort);
    assert_true(count >= 0);
    const char *names = "";
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            names = ls_pool_format(&lasting, "%s%s ", names, entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
    return names;
}
