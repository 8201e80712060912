/* The files of a run: which there are, and what happens when they are damaged, stale or another's. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"
#include "scenario.h"

static char said[LS_ERROR_CAPACITY];

static void keep_warning(void *context, ls_log_level level, const char *message) {
    (void)context;
    if (level == LS_LOG_WARNING && !strstr(message, "no gradient"))
        snprintf(said, sizeof said, "%s", message);
}

static ls_status go_on(scenario *trial) {
    return scenario_launch(trial, (launch){lone_rank, NULL});
}

static scenario *finished(scenario *trial) {
    assert_ok(go_on(trial));
    return trial;
}

static void write_file(const char *path, const char *text) {
    assert_ok(ls_file_write(path, text, strlen(text)));
}

static size_t steps_of(const char *path) {
    ls_checkpoint *checkpoint;
    assert_ok(ls_checkpoint_open(NULL, path, &checkpoint));
    const size_t steps = ls_checkpoint_get_position(checkpoint)->steps;
    ls_checkpoint_close(checkpoint);
    return steps;
}

static ls_status list_saves(scenario *trial, ls_event event, const ls_progress *progress) {
    const bool looks = event == LS_EVENT_BEFORE_FORWARD || event == LS_EVENT_TEARDOWN;
    if (looks && progress->checkpoint_path)
        trial->countdown |= (size_t)1 << steps_of(progress->checkpoint_path);
    return LS_OK;
}

TEST(the_cadence_says_which_steps_are_saved) {
    const struct {
        ls_cadence_options cadence;
        size_t steps; /* a bit for each */
    } cases[] = {
        {{sizeof(ls_cadence_options), 0, -1, 0}, 1 << 18},
        {{sizeof(ls_cadence_options), 1, -1, 0}, 1 << 6 | 1 << 12 | 1 << 18},
        {{sizeof(ls_cadence_options), 1e-12, -1, 0}, 1 << 6 | 1 << 18}, /* the first shows the cost */
        {{sizeof(ls_cadence_options), 0, -1, 7}, 1 << 7 | 1 << 14 | 1 << 18},
        {{sizeof(ls_cadence_options), 0, 0, 0}, (1 << 19) - 2}};
    for (size_t i = 0; i < LS_COUNT(cases); i++) {
        scenario *trial = scenario_begin();
        trial->cadence = cases[i].cadence;
        trial->observe = list_saves;
        assert_int_equal(finished(trial)->countdown, cases[i].steps);
        assert_true(trial->progress.checkpoint_seconds > 0);
    }
}

/* Flips those bits of one byte, or with none cuts the file there. */
static void damage(const char *path, size_t place, int flip) {
    char *bytes;
    size_t size;
    assert_ok(ls_file_read(path, SIZE_MAX, &bytes, &size));
    place = ls_min_size(place, size - 1);
    bytes[place] = (char)(bytes[place] ^ flip);
    assert_ok(ls_file_write(path, bytes, flip ? size : place));
    free(bytes);
}

TEST(a_damaged_checkpoint_is_reported_and_the_one_before_is_used) {
    const scenario *reference = finished(scenario_begin());
    const size_t places[] = {0, 3, 40, 1000, 100000, SIZE_MAX};
    scenario *trial = scenario_begin();
    trial->cadence.every_n_steps = 8;
    finished(trial);
    for (size_t i = 0; i < 2 * LS_COUNT(places); i++) {
        damage(scenario_path(trial, "checkpoints/step-000000018.ckpt"), places[i / 2], (int)(i % 2));
        said[0] = '\0';
        assert_int_equal(finished(trial)->resumed_steps, 16);
        assert_non_null(strstr(said, "step-000000018.ckpt"));
        assert_same_ending(trial, reference);
    }
    assert_string_equal(files_in(scenario_path(trial, "checkpoints")),
                        "step-000000016.ckpt step-000000018.ckpt step-000000018.ckpt.unused ");
    damage(scenario_path(trial, "checkpoints/step-000000016.ckpt"), 100000, 4);
    damage(scenario_path(trial, "checkpoints/step-000000018.ckpt"), 100000, 4);
    assert_fails(go_on(trial), LS_ERR_INPUT, "its checksum is wrong, and there is no earlier one");
}

TEST(a_later_version_is_refused_and_not_taken_for_damage) {
    scenario *trial = scenario_begin();
    trial->cadence.every_n_steps = 8;
    const char *path = scenario_path(finished(trial), "checkpoints/step-000000018.ckpt");
    char *bytes;
    size_t size;
    assert_ok(ls_file_read(path, SIZE_MAX, &bytes, &size));
    strstr(bytes + 8, "\"version\":\"1")[11] = '2';
    const uint64_t checksum = XXH3_64bits(bytes, size - 8);
    memcpy(bytes + size - 8, &checksum, 8);
    assert_ok(ls_file_write(path, bytes, size));
    free(bytes);
    assert_fails(go_on(trial), LS_ERR_INPUT, "a later release");

    ls_checkpoint *checkpoint;
    assert_fails(ls_checkpoint_open(NULL, FIXTURES "/formats/nequip-v1.safetensors", &checkpoint),
                 LS_ERR_INPUT, "no checkpoint of Lockstep's");
    assert_fails(ls_checkpoint_open(NULL, scratch_file("torch.ckpt", "PK\3\4 and more"), &checkpoint),
                 LS_ERR_INPUT, "as Lightning saves");
    assert_fails(ls_checkpoint_open(NULL, scratch_path("missing"), &checkpoint), LS_ERR_INPUT,
                 "No such file");
}

TEST(another_batch_or_seed_is_refused) {
    scenario *trial = finished(scenario_begin());
    trial->options.global_batch = 5;
    assert_fails(go_on(trial), LS_ERR_INPUT, "its trainer/global_batch is 4, but this run's is 5");
    trial->options.global_batch = 4;
    trial->options.seed = 1;
    assert_fails(go_on(trial), LS_ERR_INPUT, "trainer/seed");
}

TEST(a_log_is_cut_back_or_else_kept_aside) {
    const scenario *reference = finished(scenario_begin());
    scenario *trial = scenario_begin();
    trial->options.max_steps = 7;
    FILE *log = fopen(scenario_path(finished(trial), "metrics.csv"), "a");
    fputs("1,8,0.0", log); /* as a kill leaves it */
    fclose(log);
    trial->options.max_steps = LS_UNLIMITED;
    assert_same_ending(finished(trial), reference);

    damage(scenario_path(trial, "metrics.csv"), 300, 1);
    finished(trial);
    assert_non_null(strstr(said, "metrics.csv.1, and a new log starts"));
    assert_string_equal(files_in(trial->root), "checkpoints lightning metrics.csv metrics.csv.1 ");
}

TEST(a_live_run_holds_its_folder_and_a_killed_one_does_not) {
    const char *path = scratch_path("locked");
    ls_checkpoint_folder *folder;
    int ready[2];
    assert_int_equal(pipe(ready), 0);
    const pid_t child = fork();
    if (child == 0) {
        const char opened = (char)(ls_checkpoint_folder_open(lone_rank, path, 2, &folder) == LS_OK);
        alarm(60);
        _exit(write(ready[1], &opened, 1) == 1 ? pause() : 1);
    }
    char opened = 0;
    assert_true(read(ready[0], &opened, 1) == 1 && opened);

    scratch_file("locked/step-000000004.ckpt.123.part", "half");
    scratch_file("locked/notes.part", "the user's");
    assert_fails(ls_checkpoint_folder_open(lone_rank, path, 2, &folder), LS_ERR_INPUT,
                 "another run is using");
    assert_string_equal(files_in(path), "notes.part step-000000004.ckpt.123.part ");

    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    close(ready[0]);
    close(ready[1]);
    assert_ok(ls_checkpoint_folder_open(lone_rank, path, 2, &folder));
    assert_string_equal(files_in(path), "notes.part ");
    ls_checkpoint_folder_close(folder);

    assert_fails(ls_checkpoint_folder_open(lone_rank, scratch_path("locked/notes.part/inside"), 2, &folder),
                 LS_ERR_INPUT, "Not a directory");
}

TEST(a_trainer_that_is_not_resumed_refuses_a_folder_with_checkpoints) {
    const scenario *trial = finished(scenario_begin());
    const char *path = scenario_path(trial, "checkpoints");
    toy *run = toy_create();
    toy_start(run, lone_rank);
    ls_checkpoint_folder *folder;
    assert_ok(ls_checkpoint_folder_open(lone_rank, path, 2, &folder));
    assert_ok(ls_trainer_keep_checkpoints(run->trainer, folder, NULL));
    assert_fails(ls_trainer_fit(run->trainer), LS_ERR_INPUT, "has checkpoints of an earlier run");
    ls_checkpoint_folder_close(folder);
    toy_destroy(run);
    write_file(scenario_path(trial, "checkpoints/lightning.ckpt"), "PK\3\4");
    assert_ok(ls_checkpoint_remove_all(scenario_path(trial, "checkpoints")));
    assert_string_equal(files_in(scenario_path(trial, "checkpoints")), "lightning.ckpt ");
}

static void add_callbacks(scenario *trial) {
    ls_trainer *trainer = trial->run->trainer;
    ls_model_checkpoint_options options = LS_MODEL_CHECKPOINT_DEFAULTS;
    options.dirpath = scenario_path(trial, "top");
    options.monitor = "val0/loss";
    options.save_top_k = 2;
    options.filename = "e{epoch:02d}-{val0/loss:.2f}";
    options.auto_insert_metric_name = false;
    assert_ok(ls_trainer_add_model_checkpoint(trainer, &options));

    options.dirpath = scenario_path(trial, "same");
    options.filename = "best";
    options.save_last = true;
    assert_ok(ls_trainer_add_model_checkpoint(trainer, &options));

    options = (ls_model_checkpoint_options)LS_MODEL_CHECKPOINT_DEFAULTS;
    options.dirpath = scenario_path(trial, "steps");
    options.every_n_epochs = 0;
    options.every_n_train_steps = 5;
    options.save_top_k = LS_UNLIMITED;
    assert_ok(ls_trainer_add_model_checkpoint(trainer, &options));

    options.dirpath = scenario_path(trial, "timed");
    options.every_n_train_steps = 0;
    options.train_time_interval = 0;
    options.save_top_k = 1;
    assert_ok(ls_trainer_add_model_checkpoint(trainer, &options));

    options = (ls_model_checkpoint_options)LS_MODEL_CHECKPOINT_DEFAULTS;
    options.every_n_epochs = 4;
    assert_ok(ls_trainer_add_model_checkpoint(trainer, &options));
}

/* The names are those that Lightning's ModelCheckpoint gives for these options and losses. */
TEST(model_checkpoints_keep_the_same_files_with_and_without_resumes) {
    static const double losses[] = {5, 2.126, 4, 1, 3, 2.5};
    for (size_t stride = 3; stride <= 12; stride += 9) {
        scenario *trial = scenario_begin();
        trial->script = losses;
        trial->options.global_batch = 12;
        trial->options.max_epochs = LS_COUNT(losses);
        trial->before_resume = add_callbacks;

        for (trial->options.max_steps = stride; trial->options.max_steps <= 12;
             trial->options.max_steps += stride) {
            if (trial->options.max_steps == 9) /* so that steps are taken twice */
                assert_int_equal(unlink(scenario_path(trial, "checkpoints/step-000000006.ckpt")), 0);
            finished(trial);
        }

        assert_string_equal(files_in(scenario_path(trial, "top")), "e01-2.13.ckpt e03-1.00.ckpt ");
        assert_string_equal(files_in(scenario_path(trial, "same")), "best-v1.ckpt best.ckpt last.ckpt ");
        assert_int_equal(steps_of(scenario_path(trial, "same/best.ckpt")), 8);
        assert_int_equal(steps_of(scenario_path(trial, "same/best-v1.ckpt")), 4);
        assert_int_equal(steps_of(scenario_path(trial, "same/last.ckpt")), 12);
        assert_string_equal(files_in(scenario_path(trial, "steps")),
                            "epoch=2-step=5.ckpt epoch=4-step=10.ckpt ");
        assert_string_equal(files_in(scenario_path(trial, "timed")), "epoch=5-step=12.ckpt ");
        assert_string_equal(files_in(scenario_path(trial, "checkpoints")),
                            "epoch=3-step=8.ckpt step-000000011.ckpt step-000000012.ckpt ");
    }
}

static void add_best_and_last(scenario *trial) {
    ls_model_checkpoint_options options = LS_MODEL_CHECKPOINT_DEFAULTS;
    options.dirpath = scratch_path("shared");
    options.filename = "best";
    options.save_last = true;
    assert_ok(ls_trainer_add_model_checkpoint(trial->run->trainer, &options));
}

TEST(the_files_of_another_run_are_never_replaced) {
    for (size_t epochs = 2; epochs <= 3; epochs++) {
        scenario *trial = scenario_begin();
        trial->options.max_epochs = epochs;
        trial->before_resume = add_best_and_last;
        finished(trial);
    }
    assert_string_equal(files_in(scratch_path("shared")), "best-v1.ckpt best.ckpt last-v1.ckpt last.ckpt ");
    assert_int_equal(steps_of(scratch_path("shared/best.ckpt")), 12);
    assert_int_equal(steps_of(scratch_path("shared/last-v1.ckpt")), 18);
}

TEST(bad_options_of_a_model_checkpoint_are_named) {
    toy *run = toy_create();
    toy_start(run, lone_rank);
    const ls_model_checkpoint_options defaults = LS_MODEL_CHECKPOINT_DEFAULTS;
    ls_model_checkpoint_options options = defaults;
    static const char *const names[] = {"{epoch",        "epoch}", "{}",       "{epoch:s}",
                                        "{epoch:.999f}", "{a{b}}", "{step:%n}"};
    for (size_t i = 0; i < LS_COUNT(names); i++) {
        options.filename = names[i];
        assert_fails(ls_trainer_add_model_checkpoint(run->trainer, &options), LS_ERR_INPUT, names[i]);
    }
    options = defaults;
    options.save_top_k = 2;
    assert_fails(ls_trainer_add_model_checkpoint(run->trainer, &options), LS_ERR_INPUT, "no monitor");
    options.monitor = "val0/los";
    assert_fails(ls_trainer_add_model_checkpoint(run->trainer, &options), LS_ERR_INPUT, "did you mean");
    options.every_n_train_steps = 3;
    assert_fails(ls_trainer_add_model_checkpoint(run->trainer, &options), LS_ERR_INPUT, "only one of");
    toy_destroy(run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cadence_says_which_steps_are_saved),
        cmocka_unit_test(a_damaged_checkpoint_is_reported_and_the_one_before_is_used),
        cmocka_unit_test(a_later_version_is_refused_and_not_taken_for_damage),
        cmocka_unit_test(another_batch_or_seed_is_refused),
        cmocka_unit_test(a_log_is_cut_back_or_else_kept_aside),
        cmocka_unit_test(a_live_run_holds_its_folder_and_a_killed_one_does_not),
        cmocka_unit_test(a_trainer_that_is_not_resumed_refuses_a_folder_with_checkpoints),
        cmocka_unit_test(model_checkpoints_keep_the_same_files_with_and_without_resumes),
        cmocka_unit_test(the_files_of_another_run_are_never_replaced),
        cmocka_unit_test(bad_options_of_a_model_checkpoint_are_named),
    };
    ls_set_log_handler(keep_warning, NULL);
    return cmocka_run_group_tests(tests, make_launches, destroy_launches);
}
