#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/isa.h"
#include "base/memory.h"
#include "support/check.h"
#include "toy.h"

static ls_world *world;

static const ls_progress *fit(toy *run) {
    assert_ok(ls_trainer_fit(run->trainer));
    return ls_trainer_progress(run->trainer);
}

/* Trains and destroys the run. */
static toy_weights final_weights(toy *run, ls_world *where) {
    toy_start(run, where);
    fit(run);
    const toy_weights weights = toy_weights_in_use(run);
    toy_destroy(run);
    return weights;
}

TEST(training_learns_and_counts_each_sample_once) {
    toy *run = toy_create();
    run->options.max_epochs = 20;
    run->options.log_every_n_steps = 4;
    run->optimizer.weight_decay = 1e-3;
    toy_start(run, world);
    assert_ok(ls_trainer_validate(run->trainer));
    const double before = toy_value(run, "val0/loss");
    const ls_progress *result = fit(run);
    assert_ok(ls_trainer_test(run->trainer));

    assert_true(toy_value(run, "val0/loss") < before / 100);
    assert_int_equal(result->steps, 20 * 6);
    assert_int_equal(result->epochs, 20);
    assert_int_equal(result->train_samples, 20 * TOY_SAMPLES);
    assert_string_equal(ls_stop_reason_name(result->stop_reason), "max_epochs");
    assert_true(result->train_seconds > 0 && result->train_seconds <= result->seconds);
    assert_near(toy_value(run, "train/count"), TOY_SAMPLES, 0);
    assert_near(toy_value(run, "step/count"), 3, 0);
    assert_near(toy_value(run, "val1/count"), 2, 0);
    assert_near(toy_value(run, "test0/count"), 3, 0);
    assert_near(run->raw.never[0], 1.5, 0);
    /* Once a step, once an evaluation, and once for the final weights. */
    assert_int_equal(run->prepares[1], 20 * 6 + (1 + 20 + 1) + 1);
    toy_destroy(run);
}

static toy *clipped_toy(const char *csv) {
    toy *run = toy_create();
    run->engine_options.clipping = LS_CLIP_NORM;
    run->engine_options.clip_limit = 0.5;
    run->options.log_every_n_steps = 2;
    run->options.csv_path = scratch_path(csv);
    return run;
}

TEST(threads_and_instruction_sets_change_no_bit) {
    const toy_weights expected = final_weights(clipped_toy("first.csv"), world);
    const char *expected_log = file_text(scratch_path("first.csv"));
    for (ls_isa isa = 0; isa < LS_ISA_COUNT; isa++) {
        if (!ls_isa_supported(isa)) continue;
        setenv("LS_ISA", ls_isa_name(isa), 1);
        ls_world *team = world_with_threads(2 + isa % 2);
        const toy_weights weights = final_weights(clipped_toy("other.csv"), team);
        const char *log = file_text(scratch_path("other.csv"));
        assert_memory_equal(&weights, &expected, sizeof weights);
        assert_string_equal(log, expected_log);
        ls_world_destroy(team);
    }
    unsetenv("LS_ISA");
}

static toy *batched_toy(size_t samples, size_t batch, size_t accumulation) {
    toy *run = toy_create();
    run->model.train_samples = samples;
    run->options.global_batch = batch;
    run->options.accumulation = accumulation;
    return run;
}

TEST(accumulated_batches_equal_one_large_batch) {
    const toy_weights large = final_weights(batched_toy(16, 8, 1), world);
    const toy_weights accumulated = final_weights(batched_toy(16, 2, 4), world);
    const toy_weights small = final_weights(batched_toy(16, 2, 1), world);
    assert_memory_equal(&large, &accumulated, sizeof large);
    assert_memory_not_equal(&large, &small, sizeof large);
}

TEST(units_of_several_samples_cover_each_batch) {
    toy *run = toy_create();
    run->options.unit_samples = 3;
    const toy_weights grouped = final_weights(run, world), single = final_weights(toy_create(), world);
    assert_memory_equal(&grouped, &single, sizeof single); /* the toy adds a term for each sample */
}

TEST(the_best_epoch_is_kept_and_tested) {
    toy *run = toy_create();
    run->script = (double[]){NAN, 3, 2, 2, 5};
    run->options.max_epochs = 5;
    toy_start(run, world);
    assert_ok(ls_trainer_track_best(run->trainer, "val0/loss", LS_MINIMIZE));
    const ls_progress *result = fit(run);
    assert_int_equal(result->best_epoch, 2);
    for (size_t epoch = 0; epoch < 5; epoch++)
        assert_int_equal(run->epochs[epoch].is_best, epoch == 1 || epoch == 2);

    toy *three_epochs = toy_create();
    toy_start(three_epochs, world);
    fit(three_epochs);
    const toy_weights best = toy_weights_in_use(run), expected = toy_weights_in_use(three_epochs);
    assert_memory_equal(&best, &expected, sizeof best);
    assert_memory_not_equal(&best, &three_epochs->raw, sizeof best);
    assert_ok(ls_trainer_test(run->trainer));
    assert_ok(ls_trainer_test(three_epochs->trainer));
    assert_near(toy_value(run, "test0/loss"), toy_value(three_epochs, "test0/loss"), 0);
    toy_destroy(run);
    toy_destroy(three_epochs);
}

static void expect_early_stop(ls_early_stopping_options rule, const double *script, size_t epochs,
                              ls_stop_reason reason) {
    toy *run = batched_toy(2, 2, 1);
    run->script = script;
    run->options.max_epochs = 6;
    toy_start(run, world);
    rule.size = sizeof rule;
    rule.monitor = "val0/loss";
    assert_ok(ls_trainer_add_early_stopping(run->trainer, &rule));
    const ls_progress *result = fit(run);
    assert_int_equal(result->epochs, epochs);
    assert_int_equal(run->epochs[epochs - 1].stop_reason, reason);
    toy_destroy(run);
}

TEST(early_stopping_follows_lightning) {
    typedef ls_early_stopping_options rule;
    const double falling[] = {5, 4, 3.9, 3.8, 1, 0.5}, broken[] = {5, NAN, 4, 3, 2, 1};
    expect_early_stop((rule){.patience = 2}, falling, 6, LS_STOP_MAX_EPOCHS);
    expect_early_stop((rule){.patience = 2, .min_delta = 0.5}, falling, 4, LS_STOP_PATIENCE);
    expect_early_stop((rule){.patience = 3, .min_delta = 0.5}, falling, 6, LS_STOP_MAX_EPOCHS);
    expect_early_stop((rule){.patience = 0}, falling, 6, LS_STOP_MAX_EPOCHS);
    expect_early_stop((rule){.patience = 2, .goal = LS_MAXIMIZE}, falling, 3, LS_STOP_PATIENCE);
    expect_early_stop((rule){.patience = 9, .has_stopping_threshold = true, .stopping_threshold = 4}, falling,
                      3, LS_STOP_THRESHOLD);
    expect_early_stop(
        (rule){
            .patience = 9, .goal = LS_MAXIMIZE, .has_divergence_threshold = true, .divergence_threshold = 2},
        falling, 5, LS_STOP_DIVERGED);
    expect_early_stop((rule){.patience = 2, .check_finite = true}, broken, 2, LS_STOP_NOT_FINITE);
    expect_early_stop((rule){.patience = 2}, broken, 6, LS_STOP_MAX_EPOCHS);
}

/* A schedule that halves the rate whenever the value is no better. */
static void add_schedule(toy *run, const char *monitor, ls_interval interval, size_t frequency) {
    ls_schedule_options options = LS_SCHEDULE_DEFAULTS;
    options.factor = 0.5;
    options.patience = 0;
    assert_ok(ls_trainer_add_schedule(run->trainer, 0, &options, monitor, interval, frequency));
}

TEST(the_schedule_follows_validation_at_its_frequency) {
    toy *run = batched_toy(2, 2, 1);
    run->script = (double[]){1, 1, 1, 1, 1, 1, 1};
    run->options.max_epochs = 7;
    run->options.validate_every_n_epochs = 2;
    toy_start(run, world);
    add_schedule(run, "val0/loss", LS_EVERY_EPOCH, 2);
    fit(run);
    const double rates[] = {0.02, 0.02, 0.02, 0.02, 0.01, 0.01, 0.005};
    for (size_t epoch = 0; epoch < LS_COUNT(rates); epoch++) {
        assert_near(run->epochs[epoch].learning_rate, rates[epoch], 0);
        assert_int_equal(run->epochs[epoch].validated, epoch % 2);
    }
    toy_destroy(run);
}

TEST(a_schedule_may_monitor_steps_that_are_not_logged) {
    toy *run = batched_toy(20, 4, 1);
    run->options.max_epochs = 2;
    toy_start(run, world);
    add_schedule(run, "step/count", LS_EVERY_STEP, 2);
    fit(run);
    /* Batches 2 and 4 of each epoch; the first sets the value to beat. */
    assert_near(ls_engine_learning_rate(run->engine, 0), 0.02 / 8, 0);
    assert_near(toy_value(run, "train/count"), 20, 0);
    toy_destroy(run);
}

TEST(limits_stop_inside_an_epoch_and_validate) {
    const struct {
        size_t max_steps;
        double max_seconds;
        size_t steps, epochs;
        const char *reason;
    } cases[] = {{8, -1, 8, 2, "max_steps"}, {0, -1, 0, 0, "max_steps"}, {LS_UNLIMITED, 0, 1, 1, "max_time"}};
    for (size_t i = 0; i < LS_COUNT(cases); i++) {
        toy *run = toy_create();
        run->options.max_steps = cases[i].max_steps;
        run->options.max_seconds = cases[i].max_seconds;
        toy_start(run, world);
        const ls_progress *result = fit(run);
        assert_int_equal(result->steps, cases[i].steps);
        assert_int_equal(result->epochs, cases[i].epochs);
        assert_int_equal(result->validated, cases[i].steps > 0);
        assert_string_equal(ls_stop_reason_name(result->stop_reason), cases[i].reason);
        assert_ok(ls_trainer_test(run->trainer));
        toy_destroy(run);
    }
}

TEST(an_unknown_monitor_is_refused_before_training) {
    toy *run = toy_create();
    toy_start(run, world);
    assert_fails(ls_trainer_track_best(run->trainer, "val0/los", LS_MINIMIZE), LS_ERR_INPUT,
                 "(did you mean 'val0/loss'?); the names are lr, step/loss, step/count, train/loss");
    assert_fails(ls_trainer_track_best(run->trainer, "test0/loss", LS_MINIMIZE), LS_ERR_INPUT, "test0/loss");
    double value;
    assert_false(ls_values_get(ls_trainer_progress(run->trainer)->values, "val0/loss", &value));
    toy_destroy(run);
}

static void report_odd_names(void *context, const ls_tally *tally, ls_values *values) {
    (void)context;
    const char *name = tally->is_step ? "=SUM(A1)" : tally->stage == LS_STAGE_TRAIN ? "a,\"b\"" : "held out";
    ls_values_set(values, name, ls_statistics_get(tally->statistics, 0, 2, LS_STAT_COUNT));
}

TEST(the_log_has_sparse_rows_and_keeps_names_as_text) {
    toy *run = toy_create();
    run->model.report = report_odd_names;
    run->options.max_epochs = 2;
    run->options.log_every_n_steps = 6;
    run->options.csv_path = scratch_path("names.csv");
    toy_start(run, world);
    fit(run);
    assert_ok(ls_trainer_test(run->trainer));
    const char *log = file_text(run->options.csv_path);
    assert_string_equal(log, "epoch,step,lr,'=SUM(A1),\"a,\"\"b\"\"\",held out\n"
                             "0,6,0.02,3,,\n0,6,0.02,,23,2\n1,12,0.02,3,,\n1,12,0.02,,23,2\n1,12,,,,3\n");
    toy_destroy(run);
}

/* A bare system has no such locale, so this compiles one. localedef complains of all that it leaves out. */
static bool use_decimal_commas(void) {
    const char *characters =
        scratch_file("characters", "<escape_char> /\nCHARMAP\n<U002C> /x2c\nEND CHARMAP\n");
    const char *source = scratch_file(
        "source", "LC_NUMERIC\ndecimal_point \"<U002C>\"\nthousands_sep \"\"\ngrouping -1\nEND LC_NUMERIC\n");
    const char *compiled = scratch_path("commas");
    const pid_t child = fork();
    if (child == 0) {
        close(STDERR_FILENO);
        execlp("localedef", "localedef", "-c", "-f", characters, "-i", source, compiled, NULL);
        _exit(1);
    }
    waitpid(child, NULL, 0);
    setenv("LOCPATH", scratch_path(""), 1);
    return setlocale(LC_NUMERIC, "commas") != NULL;
}

TEST(a_hosts_decimal_commas_reach_neither_the_log_nor_the_timeout) {
    final_weights(clipped_toy("points.csv"), world);
    if (!use_decimal_commas()) skip();
    setenv("LS_TIMEOUT", "90.5", 1);
    final_weights(clipped_toy("commas.csv"), world);
    assert_string_equal(file_text(scratch_path("commas.csv")), file_text(scratch_path("points.csv")));
    ls_world *timed = world_with_threads(1);
    char hosts[32];
    snprintf(hosts, sizeof hosts, "%g", ls_world_timeout(timed));
    assert_string_equal(hosts, "90,5");
    ls_world_destroy(timed);
    unsetenv("LS_TIMEOUT");
    setlocale(LC_NUMERIC, "C");
}

static void expect_refusal(toy *run, ls_status status, const char *text) {
    ls_trainer *trainer;
    assert_fails(ls_trainer_create(run->engine, &run->model, &run->options, &trainer), status, text);
    assert_null(trainer);
}

TEST(bad_settings_are_refused_by_name) {
    toy *run = toy_create();
    run->options.csv_path = scratch_path("no/such/folder.csv");
    toy_start(run, world);
    assert_fails(ls_trainer_fit(run->trainer), LS_ERR_IO, "no/such/folder.csv");
    assert_fails(ls_trainer_test(run->trainer), LS_ERR_ARG, "after a stage has failed");
    run->options.global_batch = 0;
    expect_refusal(run, LS_ERR_INPUT, "the batch size is 0");
    run->options.global_batch = 24;
    run->options.drop_last = true;
    expect_refusal(run, LS_ERR_INPUT, "drop_last leaves nothing");
    run->options.size = 0;
    expect_refusal(run, LS_ERR_ARG, "_DEFAULTS");
    toy_destroy(run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(training_learns_and_counts_each_sample_once),
        cmocka_unit_test(threads_and_instruction_sets_change_no_bit),
        cmocka_unit_test(accumulated_batches_equal_one_large_batch),
        cmocka_unit_test(units_of_several_samples_cover_each_batch),
        cmocka_unit_test(the_best_epoch_is_kept_and_tested),
        cmocka_unit_test(early_stopping_follows_lightning),
        cmocka_unit_test(the_schedule_follows_validation_at_its_frequency),
        cmocka_unit_test(a_schedule_may_monitor_steps_that_are_not_logged),
        cmocka_unit_test(limits_stop_inside_an_epoch_and_validate),
        cmocka_unit_test(an_unknown_monitor_is_refused_before_training),
        cmocka_unit_test(the_log_has_sparse_rows_and_keeps_names_as_text),
        cmocka_unit_test(bad_settings_are_refused_by_name),
        cmocka_unit_test(a_hosts_decimal_commas_reach_neither_the_log_nor_the_timeout),
    };
    world = world_with_threads(1);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ls_world_destroy(world);
    return failures;
}
