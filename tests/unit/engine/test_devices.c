/* Training on devices, against one CPU rank and byte for byte. It runs on any number of ranks.
 * With an argument, only the tests whose names match that pattern run. */
#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "device_toy.h"
#include "lockstep/checkpoint.h"
#include "support/check.h"
#include "support/device.h"

static ls_world *world, *alone;
static ls_device *devices[TOY_MOST_DEVICES];
static device_toy toy;

static toy_settings on_devices(toy_settings settings, size_t count) {
    for (size_t d = 0; d < count; d++)
        if (!devices[d]) devices[d] = open_test_device();
    settings.devices = devices;
    settings.device_count = count;
    return settings;
}

static bool is_last_rank(void) {
    return ls_world_rank(world) + 1 == ls_world_size(world);
}

static ls_status record_step(void *context, ls_event event, const ls_progress *progress) {
    if (event == LS_EVENT_AFTER_BACKWARD) {
        toy_record(&toy, "gradient", context);
        for (size_t i = 0; ls_engine_unused_parameter(toy.engine, i); i++)
            ls_text_printf(context, "\n@unused: %s", ls_engine_unused_parameter(toy.engine, i));
    }
    if (event != LS_EVENT_STEP_END && event != LS_EVENT_EPOCH_END) return LS_OK;
    for (size_t i = 0; i < ls_values_count(progress->values); i++) {
        double value = 0;
        ls_values_get(progress->values, ls_values_name(progress->values, i), &value);
        ls_text_printf(context, "\n@%s %a, with %zu skipped", ls_values_name(progress->values, i), value,
                       progress->skipped_steps);
    }
    return LS_OK;
}

/* Every gradient and logged value of a run, and its final state. */
static ls_text record_run(ls_world *ranks, toy_settings settings) {
    ls_text record = {0};
    settings.trainer.observe = record_step;
    settings.trainer.observer_context = &record;
    assert_ok(toy_open(&toy, ranks, &settings));
    assert_ok(ls_trainer_fit(toy.trainer));
    toy_record_all(&toy, &record);
    toy_close(&toy);
    return record;
}

/* Releases both. */
static void assert_same_records(ls_text expected, ls_text actual) {
    assert_true(expected.length > 0 && ls_text_status(&expected) == LS_OK);
    const char *heading = expected.bytes;
    for (size_t i = 0; i < expected.length; i++) {
        if (strncmp(expected.bytes + i, "\n@", 2) == 0) heading = expected.bytes + i + 2;
        if (i >= actual.length || actual.bytes[i] != expected.bytes[i])
            fail_msg("byte %zu differs, in %.*s", i, (int)strcspn(heading, ":\n"), heading);
    }
    assert_int_equal(actual.length, expected.length);
    ls_text_release(&expected);
    ls_text_release(&actual);
}

static void assert_same_as_cpu(toy_settings settings, size_t device_count) {
    const ls_text expected = record_run(alone, settings);
    assert_same_records(expected, record_run(world, on_devices(settings, device_count)));
}

TEST(every_optimizer_has_the_bits_of_the_cpu) {
    const ls_optimizer_options rules[] = {
        {.kind = LS_ADAM, .weight_decay = 0.1},
        {.kind = LS_ADAM, .amsgrad = true, .missing_is_zero = true},
        {.kind = LS_ADAMW, .weight_decay = 0.1},
        {.kind = LS_RADAM, .decoupled_decay = true, .weight_decay = 0.1},
        {.kind = LS_SGD},
        {.kind = LS_SGD, .momentum = 0.9, .dampening = 0.2, .weight_decay = 0.1},
        {.kind = LS_SGD, .momentum = 0.8, .nesterov = true},
        {.kind = LS_MUON, .momentum = 0.95, .weight_decay = 0.1},
        {.kind = LS_MUON, .momentum = 0.9, .missing_is_zero = true}};
    for (size_t trial = 0; trial < 2 * LS_COUNT(rules); trial++) {
        toy_settings settings = toy_defaults();
        ls_optimizer_options *rule = &settings.optimizer;
        *rule = rules[trial / 2];
        rule->size = sizeof *rule;
        rule->learning_rate = 0.01;
        rule->beta1 = 0.9;
        rule->beta2 = 0.99; /* RAdam rectifies in the sixth step */
        rule->epsilon = 1e-8;

        settings.dtype = trial % 2 ? LS_F64 : LS_F32;
        settings.engine.clipping = (ls_clipping)(trial % 3);
        settings.engine.clip_limit = 0.02;
        settings.engine.ema_decay = trial % 5 ? 0.9 : 0;
        assert_same_as_cpu(settings, 1);
    }
}

TEST(waves_change_no_bit) {
    for (size_t trial = 0; trial < 6; trial++) {
        toy_settings settings = toy_defaults();
        settings.dtype = trial % 2 ? LS_F64 : LS_F32;
        settings.wave = 1 + trial / 2;
        settings.never_says_last = trial % 3 == 0;
        settings.trainer.seed = trial;
        settings.trainer.accumulation = 1 + trial / 4;
        assert_same_as_cpu(settings, 1);
    }
}

/* Short enough for Oclgrind, which also sees limbs handed over. */
TEST(briefly_every_kernel_has_the_bits_of_the_cpu) {
    for (size_t count = 1; count <= 2; count++) {
        toy_settings settings = toy_defaults();
        settings.optimizer.kind = count == 1 ? LS_MUON : LS_ADAM;
        settings.dtype = count == 1 ? LS_F32 : LS_F64;
        settings.freezes_matrices = true;
        settings.trainer.max_steps = 1;
        settings.trainer.global_batch = 5;
        settings.trainer.shuffle = false;
        settings.wave = 2;
        assert_same_as_cpu(settings, count);
    }
}

TEST(more_terms_than_limbs_or_a_launch_hold_change_no_bit) {
    toy_settings settings = toy_defaults();
    settings.samples = settings.wave = settings.trainer.global_batch = 32767 + 40;
    settings.distinct = 5;
    settings.trainer.max_epochs = 1;
    assert_same_as_cpu(settings, 1);
}

TEST(together_devices_and_cpus_have_the_bits_of_one_cpu) {
    const char *const strategies[] = {"simple_ddp", "ddp", "ddp_sharded", "ddp2", "auto"};
    /* Of the last rank and the others. With three, some devices get no unit. */
    const size_t counts[][2] = {{2, 0}, {1, 1}, {0, 1}, {3, 2}};
    for (size_t trial = 0; trial < LS_COUNT(strategies) * LS_COUNT(counts); trial++) {
        toy_settings settings = toy_defaults();
        ls_strategy_options strategy = LS_STRATEGY_DEFAULTS;
        assert_ok(ls_strategy_find(strategies[trial / LS_COUNT(counts)], &strategy));
        strategy.bucket_bytes = 3000;
        strategy.find_unused_parameters = true;
        settings.engine.strategy_options = &strategy;
        settings.dtype = trial % 3 ? LS_F32 : LS_F64;
        settings.optimizer.kind = trial % 7 == 1 ? LS_MUON : LS_ADAM;
        settings.wave = 1 + trial % 5;
        settings.trainer.max_epochs = 1;
        assert_same_as_cpu(settings, counts[trial % LS_COUNT(counts)][!is_last_rank()]);
    }
}

TEST(together_a_vote_stops_the_run_after_its_step) {
    toy_settings settings = on_devices(toy_defaults(), 1);
    settings.trainer.max_seconds = 0;
    assert_ok(toy_open(&toy, world, &settings));
    assert_ok(ls_trainer_fit(toy.trainer));
    const ls_progress progress = *ls_trainer_progress(toy.trainer);
    toy_close(&toy);

    assert_int_equal(progress.stop_reason, LS_STOP_MAX_TIME);
    assert_int_equal(progress.steps, 1);
    assert_true(progress.validated && progress.compute_seconds > 0 && progress.gradient_bytes > 0);
}

static void assert_fit_fails(toy_settings settings, const char *text) {
    assert_ok(toy_open(&toy, world, &settings));
    assert_fails(ls_trainer_fit(toy.trainer), LS_ERR_NUMERIC, text);
    toy_close(&toy);
}

TEST(together_what_is_not_finite_is_named_or_skipped) {
    for (size_t count = 1; count <= 2; count++) {
        toy_settings settings = toy_defaults();
        settings.wave = 2;
        settings.infinite_sample = 9;
        assert_fit_fails(on_devices(settings, count),
                         "training sample 9: the gradient of common sum is not finite");
        settings.failing_sample = 9;
        assert_fit_fails(on_devices(settings, count), "toy sample 9 has no energy");

        settings.failing_sample = 12;
        settings.trainer.skip_non_finite = true;
        settings.trainer.global_batch = 3;
        assert_same_as_cpu(settings, count);

        settings = toy_defaults();
        settings.has_infinite_share = true;
        assert_fit_fails(on_devices(settings, count), "the summed gradient of matrix is not finite");
    }
}

/* Fits from the folder's newest checkpoint, saving after each step, and records the final state. */
static ls_status fit_in_folder(toy_settings settings, const char *name, ls_text *record) {
    ls_checkpoint_folder *folder;
    ls_checkpoint *checkpoint;
    ls_cadence_options cadence = LS_CADENCE_DEFAULTS;
    cadence.every_n_steps = 1;
    assert_ok(toy_open(&toy, world, &settings));
    assert_ok(ls_checkpoint_folder_open(world, scratch_path(name), 1, &folder));
    assert_ok(ls_trainer_keep_checkpoints(toy.trainer, folder, &cadence));
    assert_ok(ls_checkpoint_open(world, scratch_path(name), &checkpoint));
    assert_ok(ls_trainer_resume(toy.trainer, checkpoint));
    ls_checkpoint_close(checkpoint);

    const ls_status status = ls_trainer_fit(toy.trainer);
    if (status == LS_OK && record) toy_record_all(&toy, record);
    toy_close(&toy);
    ls_checkpoint_folder_close(folder);
    return status;
}

TEST(together_a_run_resumes_between_devices_and_cpus) {
    toy_settings settings = toy_defaults();
    settings.engine.strategy = "ddp_sharded_find_unused_parameters_true";
    settings.optimizer.amsgrad = true;
    ls_text expected = {0}, actual = {0};
    assert_ok(fit_in_folder(settings, "unbroken", &expected));

    settings.trainer.max_steps = 2;
    assert_ok(fit_in_folder(on_devices(settings, 1), "resumed", NULL));
    settings.trainer.max_steps = 4;
    assert_ok(fit_in_folder(settings, "resumed", NULL));
    settings.trainer.max_steps = LS_UNLIMITED;
    assert_ok(fit_in_folder(on_devices(settings, 2), "resumed", &actual));
    assert_same_records(expected, actual);
}

static void take_step_on_host(void) {
    assert_ok(ls_engine_begin_step(toy.engine));
    if (is_last_rank()) assert_ok(ls_engine_add_gradient(toy.engine, 0, TOY_SCALE, (double[]){1, -2, 3}));
    assert_ok(ls_engine_reduce(toy.engine, LS_OK));
    assert_ok(ls_engine_update(toy.engine));
}

/* After each step on the devices: the second loads what the first saved, and the others add one on the host.
 */
static ls_status meddle(void *context, ls_event event, const ls_progress *progress) {
    if (event != LS_EVENT_STEP_END) return LS_OK;
    if (progress->steps == 1) return ls_engine_save(toy.engine, context);
    if (progress->steps > 2) {
        take_step_on_host();
        return LS_OK;
    }
    ls_checkpoint *checkpoint;
    assert_ok(ls_checkpoint_open(world, context, &checkpoint));
    assert_ok(ls_engine_load(toy.engine, checkpoint));
    ls_checkpoint_close(checkpoint);
    return LS_OK;
}

TEST(devices_take_up_what_changes_on_the_host) {
    ls_text records[2] = {0};
    for (size_t count = 0; count <= 1; count++) {
        toy_settings settings = on_devices(toy_defaults(), count);
        settings.trainer.observe = meddle;
        settings.trainer.observer_context = (void *)scratch_path("first.ckpt");
        assert_ok(toy_open(&toy, world, &settings));
        assert_ok(ls_trainer_fit(toy.trainer));
        toy_record_all(&toy, &records[count]);
        toy_close(&toy);
    }
    assert_same_records(records[0], records[1]);
}

/* Fails the last rank's last device at an event of the second step. */
static ls_status break_device(void *context, ls_event event, const ls_progress *progress) {
    if (event == *(const ls_event *)context && progress->steps == 1U + (event == LS_EVENT_STEP_END) &&
        is_last_rank())
        ls_buffer_clear(toy.on[toy.settings.device_count - 1].buffer, SIZE_MAX, 1);
    return LS_OK;
}

TEST(together_a_failed_device_leaves_the_last_checkpoint) {
    const ls_event events[] = {LS_EVENT_BEFORE_FORWARD, LS_EVENT_AFTER_BACKWARD, LS_EVENT_STEP_END};
    for (size_t e = 0; e < LS_COUNT(events); e++) {
        char name[16];
        snprintf(name, sizeof name, "whole-%zu", e);
        ls_text expected = {0}, actual = {0};
        assert_ok(fit_in_folder(toy_defaults(), name, &expected));

        snprintf(name, sizeof name, "failed-%zu", e);
        toy_settings settings = on_devices(toy_defaults(), 1);
        settings.trainer.observe = break_device;
        settings.trainer.observer_context = (void *)&events[e];
        settings.trainer.skip_non_finite = true;
        assert_fails(fit_in_folder(settings, name, NULL), LS_ERR_ARG, "passes the end of a buffer");
        ls_device_close(devices[0]);
        devices[0] = NULL;

        ls_checkpoint *checkpoint;
        assert_ok(ls_checkpoint_open(world, scratch_path(name), &checkpoint));
        assert_int_equal(ls_checkpoint_get_position(checkpoint)->steps, 1);
        ls_checkpoint_close(checkpoint);
        assert_ok(fit_in_folder(toy_defaults(), name, &actual));
        assert_same_records(expected, actual);
    }
}

/* The counts after the first step and after the second, less the toy's launches. */
static ls_status count_work(void *context, ls_event event, const ls_progress *progress) {
    ls_device_counts *counts = context;
    if (event != LS_EVENT_STEP_END) return LS_OK;
    counts[progress->steps - 1] = ls_device_get_counts(devices[0]);
    counts[progress->steps - 1].launches -= toy.on[0].launches;
    return LS_OK;
}

TEST(a_step_has_three_launches_and_one_wait) {
    ls_device_counts counts[2];
    toy_settings settings = on_devices(toy_defaults(), 1);
    settings.trainer.max_steps = 2;
    settings.trainer.observe = count_work;
    settings.trainer.observer_context = counts;
    assert_ok(toy_open(&toy, alone, &settings));
    assert_ok(ls_trainer_fit(toy.trainer));
    toy_close(&toy);

    assert_int_equal(counts[1].launches - counts[0].launches, 3);
    assert_int_equal(counts[1].waits - counts[0].waits, 1);
    assert_int_equal(counts[1].allocations, counts[0].allocations);
    /* Only tables cross. The first parameter alone has 2,960 bytes. */
    assert_in_range(counts[1].uploaded_bytes - counts[0].uploaded_bytes, 1, 2000);
    assert_in_range(counts[1].downloaded_bytes - counts[0].downloaded_bytes, 1, 300);
}

TEST(each_device_learns_of_its_units_a_step_ahead_within_an_epoch) {
    const toy_settings settings = on_devices(toy_defaults(), 2);
    assert_ok(toy_open(&toy, alone, &settings));
    assert_ok(ls_trainer_fit(toy.trainer));
    for (size_t d = 0; d < 2; d++)
        assert_int_equal(toy.on[d].foreseen_steps, 4);
    toy_close(&toy);
}

static void assert_refused(toy_settings settings, const char *text) {
    settings = on_devices(settings, is_last_rank());
    assert_fails(toy_open(&toy, world, &settings), LS_ERR_INPUT, text);
    toy_close(&toy);
}

TEST(together_what_devices_cannot_do_is_refused) {
    toy_settings settings[6];
    for (size_t i = 0; i < LS_COUNT(settings); i++)
        settings[i] = toy_defaults();
    const ls_loss_scaler_options scaler = LS_LOSS_SCALER_DEFAULTS;
    settings[0].engine.gradient_format = LS_WIRE_BFLOAT16;
    settings[1].engine.weight_format = LS_WIRE_FLOAT16;
    settings[2].engine.loss_scaler = &scaler;
    settings[3].engine.clip_order = INFINITY;
    settings[4].engine.strategy = "pipeline";
    settings[5].trainer.unit_samples = 2;

    const char *const texts[] = {"16-bit",  "16-bit",     "no loss scaler",
                                 "order 2", "has stages", "of one sample"};
    for (size_t i = 0; i < LS_COUNT(settings); i++)
        assert_refused(settings[i], texts[i]);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(briefly_every_kernel_has_the_bits_of_the_cpu),
        cmocka_unit_test(every_optimizer_has_the_bits_of_the_cpu),
        cmocka_unit_test(waves_change_no_bit),
        cmocka_unit_test(more_terms_than_limbs_or_a_launch_hold_change_no_bit),
        cmocka_unit_test(devices_take_up_what_changes_on_the_host),
        cmocka_unit_test(a_step_has_three_launches_and_one_wait),
        cmocka_unit_test(each_device_learns_of_its_units_a_step_ahead_within_an_epoch),
        cmocka_unit_test(together_devices_and_cpus_have_the_bits_of_one_cpu),
        cmocka_unit_test(together_a_vote_stops_the_run_after_its_step),
        cmocka_unit_test(together_what_is_not_finite_is_named_or_skipped),
        cmocka_unit_test(together_a_run_resumes_between_devices_and_cpus),
        cmocka_unit_test(together_a_failed_device_leaves_the_last_checkpoint),
        cmocka_unit_test(together_what_devices_cannot_do_is_refused)};
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    ls_world_options options = LS_WORLD_DEFAULTS;
    options.threads = 2;
    if (ls_world_create(&options, &world) != LS_OK) return 1;
    if (ls_world_split(world, ls_world_rank(world), 0, &alone) != LS_OK) return 1;

    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    for (size_t d = 0; d < TOY_MOST_DEVICES; d++)
        ls_device_close(devices[d]);
    ls_world_destroy(alone);
    ls_world_destroy(world);
    return failures;
}
