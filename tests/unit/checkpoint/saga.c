#include "saga.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

enum { MOST_WORLDS = 8 };

ls_world *all_ranks, *lone_rank;
static ls_world *worlds[MOST_WORLDS];
static size_t world_count;
static ls_pool stories;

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
    ls_pool_release(&stories);
    return 0;
}

launch launch_number(size_t number) {
    static const char *const strategies[] = {"ddp_sharded", "ddp", "ddp_sharded", "ddp2", "simple_ddp"};
    const size_t index = number % world_count;
    return (launch){ls_world_rank(all_ranks) <= index ? worlds[index] : NULL,
                    strategies[number % LS_COUNT(strategies)]};
}

saga *saga_begin(void) {
    static size_t count;
    saga *story;
    assert_ok(LS_POOL_ALLOC(&stories, story, 1));
    *story = (saga){.options = LS_TRAINER_DEFAULTS, .cadence = LS_CADENCE_DEFAULTS, .patience = 100};
    story->options.global_batch = 4;
    story->options.max_epochs = 3;
    story->options.log_every_n_steps = 2;
    story->options.trial_samples = 1;
    story->cadence.epoch_share = 0;
    snprintf(story->root, sizeof story->root, "%s%zu", scratch_path("saga"), count++);
    return story;
}

const char *saga_path(const saga *story, const char *name) {
    static char paths[2][512];
    static size_t turn;
    char *path = paths[turn++ % 2];
    snprintf(path, sizeof *paths, "%s/%s", story->root, name);
    return path;
}

static ls_status observe(void *context, ls_event event, const ls_progress *progress) {
    saga *story = context;
    return story->observe ? story->observe(story, event, progress) : LS_OK;
}

static void add_monitors(const saga *story) {
    ls_trainer *trainer = story->run->trainer;
    ls_schedule_options plateau = LS_SCHEDULE_DEFAULTS;
    plateau.factor = plateau.threshold = 0.7;
    plateau.patience = plateau.cooldown = 1;
    assert_ok(ls_trainer_add_schedule(trainer, 0, &plateau, "val0/loss", story->schedule_interval, 1));
    ls_early_stopping_options stopping = LS_EARLY_STOPPING_DEFAULTS;
    stopping.monitor = "val0/loss";
    stopping.patience = story->patience;
    assert_ok(ls_trainer_add_early_stopping(trainer, &stopping));
    assert_ok(ls_trainer_track_best(trainer, "val0/loss", LS_MINIMIZE));
    ls_logger_options logger = LS_LOGGER_DEFAULTS;
    logger.folder = saga_path(story, "lightning");
    assert_ok(ls_trainer_add_logger(trainer, &logger));
}

static ls_status run_stages(saga *story, ls_world *world) {
    ls_trainer *trainer = story->run->trainer;
    ls_checkpoint *checkpoint;
    LS_CHECK(ls_checkpoint_folder_open(world, saga_path(story, "checkpoints"), 2, &story->folder));
    LS_CHECK(ls_trainer_keep_checkpoints(trainer, story->folder, &story->cadence));
    if (story->before_resume) story->before_resume(story);
    LS_CHECK(ls_checkpoint_open(world, saga_path(story, "checkpoints"), &checkpoint));
    story->resumed_steps = checkpoint ? ls_checkpoint_get_position(checkpoint)->steps : 0;
    const ls_status status = ls_trainer_resume(trainer, checkpoint);
    ls_checkpoint_close(checkpoint);
    LS_CHECK(status);
    story->was_finished = ls_trainer_is_finished(trainer);
    LS_CHECK(ls_trainer_fit(trainer));
    return ls_trainer_test(trainer);
}

ls_status saga_go_on(saga *story, launch how) {
    if (!how.world) return LS_OK;
    toy *run = story->run = toy_create();
    run->engine_options.strategy = how.strategy;
    run->options = story->options;
    run->options.csv_path = saga_path(story, "metrics.csv");
    run->options.observe = observe;
    run->options.observer_context = story;
    run->script = story->script;
    run->fault = story->fault;
    run->fault_sample = 5;
    toy_start(run, how.world);
    add_monitors(story);
    const ls_status status = run_stages(story, how.world);
    story->progress = *ls_trainer_progress(run->trainer);
    if (status == LS_OK) story->best = toy_weights_in_use(run);
    story->raw = run->raw;
    toy_destroy(run);
    ls_checkpoint_folder_close(story->folder);
    return status;
}

static void assert_same_file(const saga *story, const saga *reference, const char *name) {
    assert_string_equal(file_text(saga_path(story, name)), file_text(saga_path(reference, name)));
}

void assert_same_ending(const saga *story, const saga *reference) {
    assert_memory_equal(&story->best, &reference->best, sizeof story->best);
    assert_memory_equal(&story->raw, &reference->raw, sizeof story->raw);
    const ls_progress *found = &story->progress, *expected = &reference->progress;
    assert_int_equal(found->stop_reason, expected->stop_reason);
    assert_int_equal(found->steps, expected->steps);
    assert_int_equal(found->epochs, expected->epochs);
    assert_int_equal(found->best_epoch, expected->best_epoch);
    assert_int_equal(found->train_samples, expected->train_samples);
    assert_int_equal(found->skipped_steps, expected->skipped_steps);
    if (!ls_world_is_rank_zero(all_ranks)) return;
    assert_same_file(story, reference, "metrics.csv");
    assert_same_file(story, reference, "lightning/metrics.csv");
}

const char *files_in(const char *folder) {
    struct dirent **entries;
    const int count = scandir(folder, &entries, NULL, alphasort);
    assert_true(count >= 0);
    const char *names = "";
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            names = ls_pool_format(&stories, "%s%s ", names, entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
    return names;
}
