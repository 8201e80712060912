/* Batch norm against torch's, between a layer that feeds it the stored inputs and a step-end hook that hands
 * back the stored gradients. A batch holds one stored step, or all three as groups or units of their own. */
#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "rig.h"

enum { STEPS = 3, ROWS = 7, SAMPLES = STEPS * ROWS, CHANNELS = 4 };

typedef struct {
    const char *name, *strategy;
    ls_dtype dtype;
    double tolerance;
    size_t unit_samples, group_units, steps_in_batch;
    bool local;
} trial;

typedef struct {
    trial is;
    rig run;
    size_t width, tensors[2];
    double weight[CHANNELS], bias[CHANNELS], mean[CHANNELS], variance[CHANNELS]; /* room for either dtype */
    int64_t batches;
    double dx_errors[SAMPLES]; /* NaN until a sample's is seen */
    size_t hooks;
} bench;

static ls_safetensors *file;

static const double *expected(const bench *test, const char *what) {
    return stored(file, "%s/%s", test->is.name, what)->values;
}

static void expect_close(const bench *test, const void *actual, const double *wanted, size_t count) {
    assert_near(largest_error(test->is.dtype, actual, wanted, count), 0,
                test->is.tolerance * largest_magnitude(wanted, count));
}

static ls_status feed(void *context, const ls_pass *pass) {
    const bench *test = context;
    ls_real_convert(test->is.dtype, pass->output, LS_F64,
                    expected(test, "x") + pass->unit->samples[0] * test->width,
                    pass->unit->sample_count * test->width);
    return LS_OK;
}

static ls_status take_dx(void *context, const ls_pass *pass) {
    bench *test = context;
    for (size_t s = 0; s < pass->unit->sample_count; s++) {
        const size_t sample = pass->unit->samples[s];
        const char *dx =
            (const char *)pass->output_gradient + s * test->width * ls_dtype_size(test->is.dtype);
        test->dx_errors[sample] =
            largest_error(test->is.dtype, dx, expected(test, "dx") + sample * test->width, test->width);
    }
    return LS_OK;
}

static ls_status take_y(void *context, const ls_gathered *gathered, double *loss) {
    bench *test = context;
    const size_t first = gathered->samples[0] * test->width, count = gathered->sample_count * test->width;
    expect_close(test, gathered->outputs, expected(test, gathered->gradients ? "y" : "eval_y") + first,
                 count);
    /* This undoes the group's share of the batch. */
    const double scale = (double)(test->is.steps_in_batch * ROWS) / (double)gathered->sample_count;
    for (size_t i = 0; gathered->gradients && i < count; i++)
        ls_real_set(test->is.dtype, gathered->gradients, i, scale * expected(test, "dy")[first + i]);
    test->hooks++;
    *loss = 0;
    return LS_OK;
}

static ls_status check_step(void *context, ls_event event, const ls_progress *progress) {
    const bench *test = context;
    if (event != LS_EVENT_AFTER_BACKWARD) return LS_OK;
    const size_t first = progress->steps * CHANNELS;
    for (size_t k = 0; k < 2; k++) {
        double sum[CHANNELS] = {0}, gradient[CHANNELS];
        for (size_t i = 0; i < test->is.steps_in_batch * CHANNELS; i++)
            sum[i % CHANNELS] += expected(test, k == 0 ? "dweight" : "dbias")[first + i];
        assert_ok(ls_engine_consolidate(test->run.engine, test->tensors[k], "gradient", gradient, NULL));
        expect_close(test, gradient, sum, CHANNELS);
    }
    expect_close(test, test->mean, expected(test, "running_mean") + first, CHANNELS);
    expect_close(test, test->variance, expected(test, "running_var") + first, CHANNELS);
    assert_int_equal(test->batches, progress->steps + 1);
    return LS_OK;
}

static void add_layers(bench *test) {
    static double bait[1]; /* a parameter before the norm, so that dx is needed */
    const ls_dtype dtype = test->is.dtype;
    ls_engine *engine = test->run.engine;
    size_t tensor;
    assert_ok(ls_engine_declare_parameter(engine, "bait", LS_F64, 0, NULL, bait, &tensor));
    assert_ok(ls_network_add_layer(test->run.network,
                                   &(ls_layer_options){sizeof(ls_layer_options), "feed", test->width, 0,
                                                       &tensor, 1, test, feed, take_dx}));

    ls_real_convert(dtype, test->weight, LS_F64, expected(test, "weight"), CHANNELS);
    ls_real_convert(dtype, test->bias, LS_F64, expected(test, "bias"), CHANNELS);
    for (size_t c = 0; c < CHANNELS; c++)
        ls_real_set(dtype, test->variance, c, 1);

    const size_t shape[] = {CHANNELS};
    assert_ok(
        ls_engine_declare_parameter(engine, "weight", dtype, 1, shape, test->weight, &test->tensors[0]));
    assert_ok(ls_engine_declare_parameter(engine, "bias", dtype, 1, shape, test->bias, &test->tensors[1]));

    ls_batch_norm_options norm = LS_BATCH_NORM_DEFAULTS;
    norm.name = "norm";
    norm.channels = CHANNELS;
    norm.parameters = test->tensors;
    norm.running_mean = test->mean;
    norm.running_variance = test->variance;
    norm.batches_tracked = &test->batches;
    norm.cumulative = strcmp(test->is.name, "cumulative") == 0;
    assert_ok(ls_network_add_batch_norm(test->run.network, &norm));
}

/* Each sample's dx was checked on exactly one rank, and some rank ran the hook. */
static void check_coverage(const bench *test, ls_world *world) {
    int64_t seen[SAMPLES + 1] = {[SAMPLES] = (int64_t)test->hooks};
    const double limit = test->is.tolerance * largest_magnitude(expected(test, "dx"), SAMPLES * test->width);
    for (size_t s = 0; s < SAMPLES; s++)
        seen[s] = test->dx_errors[s] <= limit;
    assert_ok(ls_world_reduce(world, "sum", LS_COUNT(seen), LS_I64, seen, LS_I64, seen));
    for (size_t s = 0; s < SAMPLES; s++)
        assert_int_equal(seen[s], 1);
    assert_true(seen[SAMPLES] > 0);
}

static void try_in(ls_world *world, trial is) {
    bench test = {.is = is, .width = stored(file, "%s/x", is.name)->count / SAMPLES};
    for (size_t s = 0; s < SAMPLES; s++)
        test.dx_errors[s] = NAN;

    rig *run = &test.run;
    rig_init(run, is.strategy, &test);
    run->optimizer.learning_rate = 0;
    run->network_options.dtype = is.dtype;
    run->network_options.sync_batch_norm = !is.local;
    run->network_options.group_units = is.group_units;
    run->network_options.step_end = take_y;
    run->model.train_samples = SAMPLES;
    run->model.test_samples = (size_t[]){ROWS};
    run->model.test_sets = is.steps_in_batch == 1;
    run->options.global_batch = is.steps_in_batch * ROWS;
    run->options.unit_samples = is.unit_samples;
    run->options.observe = check_step;

    rig_open(run, world);
    add_layers(&test);
    assert_ok(rig_start(run));

    assert_ok(ls_trainer_fit(run->trainer));
    assert_ok(ls_trainer_test(run->trainer));
    check_coverage(&test, world);
    rig_close(run);
}

static void try(trial is) {
    for (size_t w = 0; w < world_count; w++)
        try_in(worlds[w], is);
}

/* With units of 4, two ranks of four have nothing. The tolerances are the fixtures' own. */
TEST(it_spans_the_batch_over_unequal_and_empty_ranks) {
    try((trial){"plain", "simple_ddp", LS_F64, 1e-12, 1, 0, 1, false});
    try((trial){"cumulative", "ddp", LS_F64, 1e-12, 4, 0, 1, false});
    try((trial){"spatial", "pipeline", LS_F64, 1e-12, 2, 0, 1, false});
}

TEST(an_offset_costs_no_digits) {
    try((trial){"offset", "ddp_sharded", LS_F64, 1e-8, 1, 0, 1, false});
    try((trial){"offset", "ddp2", LS_F64, 1e-8, 3, 0, 1, false});
}

TEST(float32_is_good_to_a_few_roundings) {
    try((trial){"spatial", "pipeline", LS_F32, 2e-6, 3, 0, 1, false});
}

TEST(groups_are_normalised_apart_and_the_first_is_tracked) {
    try((trial){"plain", "ddp", LS_F64, 1e-12, 1, ROWS, STEPS, false});
    try((trial){"spatial", "pipeline", LS_F64, 1e-12, 1, ROWS, STEPS, false});
}

TEST(without_the_switch_each_unit_is_normalised_alone) {
    try((trial){"plain", "ddp", LS_F64, 1e-12, ROWS, 0, STEPS, true});
    try((trial){"offset", "pipeline", LS_F64, 1e-8, ROWS, 0, STEPS, true});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_spans_the_batch_over_unequal_and_empty_ranks),
        cmocka_unit_test(an_offset_costs_no_digits),
        cmocka_unit_test(float32_is_good_to_a_few_roundings),
        cmocka_unit_test(groups_are_normalised_apart_and_the_first_is_tracked),
        cmocka_unit_test(without_the_switch_each_unit_is_normalised_alone),
    };
    assert_ok(ls_safetensors_read(FIXTURES "/torch/batch_norm.safetensors", &file));
    const int failures = cmocka_run_group_tests(tests, make_worlds, destroy_worlds);
    ls_safetensors_destroy(file);
    return failures;
}
