/* The example's network: what torch computes, and the same bits on every launch. */
#include <string.h>

#include "mlp.h"
#include "rig.h"

enum { STEPS = 5, ROWS = 7, SAMPLES = STEPS * ROWS };

static ls_safetensors *file;

typedef struct {
    rig run;
    mlp model;
    double losses[2 * STEPS];
} training;

typedef struct {
    const char *name;
    size_t offset;
} field;

static const field fields[] = {
    {"0.weight", offsetof(mlp_state, first)},
    {"1.weight", offsetof(mlp_state, scale)},
    {"1.bias", offsetof(mlp_state, shift)},
    {"3.weight", offsetof(mlp_state, last)},
    {"3.bias", offsetof(mlp_state, bias)},
    {"1.running_mean", offsetof(mlp_state, running_mean)},
    {"1.running_var", offsetof(mlp_state, running_variance)},
};

static ls_status keep_loss(void *context, ls_event event, const ls_progress *progress) {
    training *test = context;
    if (event == LS_EVENT_STEP_END)
        test->losses[progress->steps - 1] = rig_value(&test->run, "train_step/loss");
    return LS_OK;
}

static ls_status squared_error(void *context, const ls_gathered *gathered, double *loss) {
    const mlp *model = &((const training *)context)->model;
    const double *y = gathered->outputs;
    const double *targets = (gathered->stage == LS_STAGE_TRAIN ? model->training : model->held_out).targets;
    const size_t count = gathered->sample_count * MLP_OUTPUTS;
    for (size_t i = 0; i < count; i++) {
        const double error =
            y[i] - targets[gathered->samples[i / MLP_OUTPUTS] * MLP_OUTPUTS + i % MLP_OUTPUTS];
        *loss += error * error / (double)count;
        if (gathered->gradients) ((double *)gathered->gradients)[i] = 2 * error / (double)count;
    }
    return LS_OK;
}

/* A loss that no unit could find alone: the squared distances of all pairs of outputs, less 1, squared. */
static ls_status pair_loss(void *context, const ls_gathered *gathered, double *loss) {
    (void)context;
    const double *y = gathered->outputs;
    double *dy = gathered->gradients;
    const size_t count = gathered->sample_count * MLP_OUTPUTS;
    for (size_t i = 0; i < count; i++)
        for (size_t j = i % MLP_OUTPUTS; j < count; j += MLP_OUTPUTS) {
            const double gap = y[i] - y[j], excess = gap * gap - 1;
            *loss += excess * excess / (double)(count * count);
            if (dy) dy[i] += 8 * excess * gap / (double)(count * count);
        }
    return LS_OK;
}

static void prepare(training *test, const char *strategy) {
    static const size_t held_out[] = {ROWS};
    memset(test, 0, sizeof *test);
    for (size_t f = 0; f < LS_COUNT(fields); f++) {
        const ls_named_array *start = stored(file, "init/%s", fields[f].name);
        memcpy((char *)&test->model.state + fields[f].offset, start->values, start->count * sizeof(double));
    }
    test->model.training = (mlp_samples){stored(file, "x")->values, stored(file, "target")->values};
    test->model.held_out = test->model.training;
    rig *run = &test->run;
    rig_init(run, strategy, test);
    run->optimizer.kind = LS_ADAM;
    run->optimizer.learning_rate = 0.01;
    run->model.train_samples = SAMPLES;
    run->model.validation_samples = run->model.test_samples = held_out;
    run->model.validation_sets = run->model.test_sets = 1;
    run->options.global_batch = ROWS;
    run->options.observe = keep_loss;
}

static void start(training *test, ls_world *world) {
    rig *run = &test->run;
    rig_open(run, world);
    assert_ok(mlp_add_layers(&test->model, run->engine, run->network));
    if (!run->network_options.step_end) assert_ok(mlp_add_error(&test->model, run->network));
    assert_ok(rig_start(run));
}

static void expect_close(const void *actual, const double *expected, size_t count) {
    assert_near(largest_error(LS_F64, actual, expected, count), 0,
                1e-12 * largest_magnitude(expected, count));
}

static void follow_torch(training *test, const char *name) {
    test->model.held_out.targets = stored(file, "%s/eval_output", name)->values;
    start(test, worlds[0]);
    assert_ok(ls_trainer_fit(test->run.trainer));
    assert_ok(ls_trainer_test(test->run.trainer));
    expect_close(test->losses, stored(file, "%s/loss", name)->values, STEPS);
    for (size_t f = 0; f < LS_COUNT(fields); f++) {
        const ls_named_array *after = stored(file, "%s/after/%s", name, fields[f].name);
        const size_t count = after->count / STEPS;
        expect_close((char *)&test->model.state + fields[f].offset,
                     (double *)after->values + (STEPS - 1) * count, count);
    }
    assert_int_equal(test->model.state.batches_tracked, STEPS);
    /* The held-out targets are torch's own outputs, so these are squares of 1e-12 at most. */
    assert_near(rig_value(&test->run, "val0_epoch/loss"), 0, 1e-24);
    assert_near(rig_value(&test->run, "test0_epoch/loss"), 0, 1e-24);
    rig_close(&test->run);
}

TEST(it_trains_as_torch_does_whether_a_layer_or_the_step_end_hook_has_the_loss) {
    for (int variant = 0; variant < 4; variant++) {
        training test;
        prepare(&test, variant < 2 ? "ddp" : "pipeline");
        test.run.options.unit_samples = 1 + (size_t)variant;
        if (variant == 1 || variant == 2) test.run.network_options.step_end = squared_error;
        if (variant % 2) {
            test.run.optimizer.kind = LS_SGD;
            test.run.optimizer.learning_rate = 0.1;
            test.run.optimizer.momentum = 0.9;
        }
        follow_torch(&test, variant % 2 ? "sgd_momentum" : "adam");
    }
}

typedef enum { WHOLE_BATCH, GROUPS, UNITS_ALONE } config;

typedef struct {
    mlp_state state;
    double losses[2 * STEPS], epoch, validation;
} result;

static double uneven_cost(void *context, ls_stage stage, size_t set, size_t sample) {
    (void)context, (void)stage, (void)set;
    return (double)(sample % 5 * (sample % 3));
}

static void configure(training *test, const char *strategy, config which) {
    prepare(test, strategy);
    rig *run = &test->run;
    run->options.shuffle = true;
    run->options.global_batch = 16; /* the last batch has 3 samples */
    run->options.unit_samples = which == UNITS_ALONE ? 4 : 2;
    run->network_options.sync_batch_norm = which != UNITS_ALONE;
    if (which != GROUPS) return;
    run->network_options.group_units = 3;
    run->network_options.step_end = pair_loss;
    run->options.accumulation = 2;
    run->engine_options.ema_decay = 0.9;
    run->engine_options.clipping = LS_CLIP_NORM;
    run->engine_options.clip_limit = 0.1;
}

static result train(training *test, ls_world *world) {
    start(test, world);
    if (test->run.network_options.step_end) assert_ok(ls_engine_freeze(test->run.engine, 1, true));
    assert_ok(ls_trainer_fit(test->run.trainer));
    result found = {.state = test->model.state,
                    .epoch = rig_value(&test->run, "train_epoch/loss"),
                    .validation = rig_value(&test->run, "val0_epoch/loss")};
    memcpy(found.losses, test->losses, sizeof found.losses);
    rig_close(&test->run);
    return found;
}

static result train_alone(config which) {
    training test;
    configure(&test, "simple_ddp", which);
    return train(&test, lone_world);
}

static void expect_result(training *test, ls_world *world, const result *expected) {
    const result found = train(test, world);
    assert_memory_equal(&found, expected, sizeof found);
}

TEST(every_strategy_gives_the_same_bits_on_any_ranks_and_threads) {
    static const char *const strategies[] = {"simple_ddp", "ddp", "ddp_sharded", "ddp2", "pipeline", "auto"};
    for (config which = WHOLE_BATCH; which <= UNITS_ALONE; which++) {
        const result expected = train_alone(which);
        for (size_t w = 0; w < world_count; w++)
            for (size_t s = 0; s < LS_COUNT(strategies); s++) {
                training test;
                configure(&test, strategies[s], which);
                if (s % 2) test.run.model.cost = uneven_cost;
                expect_result(&test, worlds[w], &expected);
            }
    }
}

/* Two stages, so four ranks make two copies. The cut falls before, at and after the batch norm. */
TEST(no_balance_or_recomputation_changes_a_bit) {
    const size_t stages = ls_world_size(worlds[0]) % 2 ? 1 : 2;
    for (config which = WHOLE_BATCH; which <= UNITS_ALONE; which++) {
        const result expected = train_alone(which);
        const size_t layers = which == GROUPS ? 5 : 6;
        for (size_t cut = 0; cut < layers; cut++) {
            training test;
            configure(&test, "pipeline", which);
            const size_t balance[] = {stages == 1 ? layers : cut, layers - cut};
            ls_network_options *options = &test.run.network_options;
            options->stages = stages;
            options->balance = cut > 0 ? balance : NULL;
            options->balancing = LS_BALANCE_BY_TIME;
            options->recomputation = (ls_recomputation)((cut + which) % 3);
            options->microbatches = 2 + cut % 4;
            if (cut % 2) test.run.model.cost = uneven_cost;
            expect_result(&test, worlds[0], &expected);
        }
    }
}

TEST(a_loss_scale_of_a_power_of_two_is_undone) {
    const result expected = train_alone(WHOLE_BATCH);
    training test;
    configure(&test, "pipeline", WHOLE_BATCH);
    test.run.engine_options.loss_scaler = &(ls_loss_scaler_options)LS_LOSS_SCALER_DEFAULTS;
    const result found = train(&test, worlds[0]);
    expect_close(found.state.first, expected.state.first, LS_COUNT(found.state.first));
}

/* The first step overflows inside the batch norm's sums. */
TEST(every_stage_skips_a_step_that_overflows) {
    const ls_loss_scaler_options scaler = {sizeof scaler, 0x1p127, 2, 0.5, 2000};
    result found[2];
    for (int run = 0; run < 2; run++) {
        training test;
        configure(&test, run ? "pipeline" : "simple_ddp", WHOLE_BATCH);
        test.model.state.bias[0] = 1e290;
        test.run.engine_options.loss_scaler = &scaler;
        test.run.options.max_steps = 1;
        const mlp_state before = test.model.state;
        found[run] = train(&test, run ? worlds[0] : lone_world);
        assert_memory_equal(&found[run].state, &before, offsetof(mlp_state, running_mean));
    }
    assert_memory_equal(&found[0], &found[1], sizeof *found);
}

TEST(the_best_epoch_keeps_its_own_running_statistics) {
    training test;
    prepare(&test, "pipeline");
    test.run.options.max_epochs = 2;
    start(&test, worlds[0]);
    assert_ok(ls_trainer_track_best(test.run.trainer, "train_epoch/loss", LS_MAXIMIZE));
    assert_ok(ls_trainer_fit(test.run.trainer));
    assert_int_equal(ls_trainer_progress(test.run.trainer)->best_epoch, 0);
    assert_int_equal(test.model.state.batches_tracked, STEPS);
    test.model.held_out.targets = stored(file, "adam/eval_output")->values;
    assert_ok(ls_trainer_test(test.run.trainer));
    assert_near(rig_value(&test.run, "test0_epoch/loss"), 0, 1e-24);
    rig_close(&test.run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_trains_as_torch_does_whether_a_layer_or_the_step_end_hook_has_the_loss),
        cmocka_unit_test(every_strategy_gives_the_same_bits_on_any_ranks_and_threads),
        cmocka_unit_test(no_balance_or_recomputation_changes_a_bit),
        cmocka_unit_test(a_loss_scale_of_a_power_of_two_is_undone),
        cmocka_unit_test(every_stage_skips_a_step_that_overflows),
        cmocka_unit_test(the_best_epoch_keeps_its_own_running_statistics),
    };
    assert_ok(ls_safetensors_read(FIXTURES "/torch/mlp.safetensors", &file));
    const int failures = cmocka_run_group_tests(tests, make_worlds, destroy_worlds);
    ls_safetensors_destroy(file);
    return failures;
}
