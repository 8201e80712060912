/* What runs where and when, and how failures end. The network is a chain: y = w3 w2 w1 w0 sample. */
#include <stdatomic.h>
#include <string.h>

#include "rig.h"

enum { LAYERS = 4, SAMPLES = 10, BAD_SAMPLE = 5, PASSES_BIN = 1 };

typedef enum { SOUND, FORWARD_FAILS, BACKWARD_FAILS, ADDS_TO_THE_NEXT_LAYER, HOOK_FAILS } fault;

typedef struct chain chain;

typedef struct {
    chain *whole;
    size_t index, tensor;
    double weight;
    atomic_size_t forwards;
} factor;

struct chain {
    rig run;
    factor factors[LAYERS];
    size_t saved_bytes[LAYERS];
    bool tied;   /* the middle two layers share a weight */
    bool normed; /* a batch norm parts them */
    double mean, variance;
    int64_t batches;
    fault fault;
    size_t fault_layer;
    ls_stage fault_stage;
    char events[64];
    char failing_event;
};

static bool is_due(const factor *layer, const ls_pass *pass, fault which) {
    const chain *test = layer->whole;
    return test->fault == which && test->fault_layer == layer->index &&
           test->fault_stage == pass->unit->stage && pass->unit->samples[0] == BAD_SAMPLE;
}

static double input_of(const ls_pass *pass, size_t s) {
    return pass->input ? ((const double *)pass->input)[s] : (double)pass->unit->samples[s];
}

static ls_status forward(void *context, const ls_pass *pass) {
    factor *layer = context;
    if (is_due(layer, pass, FORWARD_FAILS)) return ls_raise(LS_ERR_IO, "broken");
    layer->forwards++;
    for (size_t s = 0; s < pass->unit->sample_count; s++)
        ((double *)pass->output)[s] = *(const double *)pass->weights[0] * input_of(pass, s);
    return ls_statistics_add(pass->unit->statistics, PASSES_BIN, &(double){1}, 1, LS_KEEP_NAN);
}

static ls_status backward(void *context, const ls_pass *pass) {
    const factor *layer = context;
    if (is_due(layer, pass, BACKWARD_FAILS)) return ls_raise(LS_ERR_IO, "broken");
    if (is_due(layer, pass, ADDS_TO_THE_NEXT_LAYER))
        return ls_engine_add_gradient(pass->unit->engine, pass->unit->worker, layer[1].tensor, &(double){1});
    const double *dy = pass->output_gradient;
    for (size_t s = 0; s < pass->unit->sample_count; s++) {
        *(double *)pass->gradients[0] += dy[s] * input_of(pass, s);
        if (pass->input_gradient)
            ((double *)pass->input_gradient)[s] = dy[s] * *(const double *)pass->weights[0];
    }
    return LS_OK;
}

static ls_status sum_of_outputs(void *context, const ls_gathered *gathered, double *loss) {
    const chain *test = context;
    if (test->fault == HOOK_FAILS && gathered->stage == test->fault_stage)
        return ls_raise(LS_ERR_IO, "broken");
    for (size_t s = 0; s < gathered->sample_count; s++)
        *loss += ((const double *)gathered->outputs)[s];
    return LS_OK;
}

static void report(void *context, const ls_tally *tally, ls_values *values) {
    (void)context;
    if (tally->stage != LS_STAGE_TRAIN || tally->is_step) return;
    ls_values_set(values, "loss", ls_statistics_get(tally->statistics, 0, 1, LS_STAT_MEAN));
    ls_values_set(values, "passes", ls_statistics_get(tally->statistics, PASSES_BIN, 1, LS_STAT_COUNT));
}

static void prepare(chain *test, const char *strategy) {
    memset(test, 0, sizeof *test);
    rig_init(&test->run, strategy, test);
    test->run.optimizer.learning_rate = 1;
    test->run.model.train_samples = test->run.options.global_batch = SAMPLES;
    test->run.model.statistics_bins = 2;
    test->run.model.report = report;
}

static void add_norm(chain *test) {
    ls_batch_norm_options norm = LS_BATCH_NORM_DEFAULTS;
    norm.name = "norm";
    norm.channels = 1;
    norm.running_mean = &test->mean;
    norm.running_variance = &test->variance;
    norm.batches_tracked = &test->batches;
    assert_ok(ls_network_add_batch_norm(test->run.network, &norm));
}

static void add_layers(chain *test) {
    static const char *const names[] = {"zero", "one", "two", "three"};
    for (size_t l = 0; l < LAYERS; l++) {
        if (test->normed && l == 2) add_norm(test);
        factor *layer = &test->factors[l];
        *layer = (factor){.whole = test, .index = l, .tensor = 1, .weight = 1};
        if (!test->tied || l != 2)
            assert_ok(ls_engine_declare_parameter(test->run.engine, names[l], LS_F64, 0, NULL, &layer->weight,
                                                  &layer->tensor));
        assert_ok(
            ls_network_add_layer(test->run.network, &(ls_layer_options){sizeof(ls_layer_options), names[l], 1,
                                                                        test->saved_bytes[l], &layer->tensor,
                                                                        1, layer, forward, backward}));
    }
}

static ls_status start(chain *test, ls_world *world) {
    rig_open(&test->run, world);
    add_layers(test);
    return rig_start(&test->run);
}

static void fit(chain *test, ls_world *world) {
    assert_ok(start(test, world));
    assert_ok(ls_trainer_fit(test->run.trainer));
}

TEST(outputs_are_averaged_by_size_and_shared_weights_get_both_gradients) {
    chain test;
    prepare(&test, "pipeline");
    test.tied = true;
    test.run.options.unit_samples = 4; /* the mean of the three units' means would be 5.17 */
    fit(&test, worlds[0]);
    assert_near(rig_value(&test.run, "loss"), 4.5, 0);
    assert_near(test.factors[0].weight, 1 - 4.5, 1e-14);
    assert_near(test.factors[1].weight, 1 - 2 * 4.5, 1e-14);
    assert_int_equal(ls_network_stage_of(test.run.network, 1), ls_network_stage_of(test.run.network, 2));
    rig_close(&test.run);
}

TEST(the_losses_of_groups_count_once_each_by_size) {
    chain test;
    prepare(&test, "ddp");
    test.run.network_options.step_end = sum_of_outputs;
    test.run.network_options.group_units = 7;
    fit(&test, worlds[0]);
    assert_near(rig_value(&test.run, "loss"), (7 * 21 + 3 * 24) / 10.0, 0);
    rig_close(&test.run);
}

static ls_status check_gradients(void *context, ls_event event, const ls_progress *progress) {
    (void)progress;
    const chain *test = context;
    const size_t rank = ls_world_rank(ls_engine_world(test->run.engine));
    for (size_t l = 0; l < LAYERS && event == LS_EVENT_AFTER_BACKWARD; l++)
        assert_int_equal(ls_engine_gradient(test->run.engine, test->factors[l].tensor) != NULL,
                         ls_network_stage_of(test->run.network, l) == rank);
    return LS_OK;
}

TEST(a_stage_runs_and_owns_its_layers_alone_and_recomputes_as_told) {
    const size_t forwards[] = {
        [LS_RECOMPUTE_EXCEPT_LAST] = 18, [LS_RECOMPUTE_ALWAYS] = 20, [LS_RECOMPUTE_NEVER] = 10};
    for (size_t rule = 0; rule < LS_COUNT(forwards); rule++) {
        chain test;
        prepare(&test, "pipeline");
        test.run.network_options.microbatches = 5;
        test.run.network_options.recomputation = (ls_recomputation)rule;
        test.run.options.observe = check_gradients;
        fit(&test, worlds[0]);
        for (size_t l = 0; l < LAYERS; l++) {
            const bool mine = ls_network_stage_of(test.run.network, l) == ls_world_rank(worlds[0]);
            assert_int_equal(test.factors[l].forwards, mine ? forwards[rule] : 0);
        }
        assert_near(rig_value(&test.run, "passes"), LAYERS * SAMPLES, 0);
        rig_close(&test.run);
    }
}

TEST(a_balance_by_size_gives_a_large_layer_a_stage_of_its_own) {
    if (ls_world_size(worlds[0]) % 2) skip();
    for (size_t large = 0; large < LAYERS; large += LAYERS - 1) {
        chain test;
        prepare(&test, "pipeline");
        test.run.network_options.stages = 2;
        test.saved_bytes[large] = 1000;
        assert_ok(start(&test, worlds[0]));
        for (size_t l = 0; l < LAYERS; l++)
            assert_int_equal(ls_network_stage_of(test.run.network, l), large == 0 ? l > 0 : l == large);
        rig_close(&test.run);
    }
}

static void expect_failure(const char *strategy, fault which, size_t layer, ls_stage stage,
                           const char *text) {
    chain test;
    prepare(&test, strategy);
    test.normed = true;
    test.fault = which;
    test.fault_layer = layer;
    test.fault_stage = stage;
    test.run.model.validation_samples = (size_t[]){3 * (size_t)SAMPLES};
    test.run.model.validation_sets = 1;
    if (which == HOOK_FAILS || layer % 2) test.run.network_options.step_end = sum_of_outputs;
    assert_ok(start(&test, worlds[0]));
    assert_fails(ls_trainer_fit(test.run.trainer), which == ADDS_TO_THE_NEXT_LAYER ? LS_ERR_ARG : LS_ERR_IO,
                 text);
    for (size_t l = 0; l < LAYERS && stage == LS_STAGE_TRAIN; l++)
        assert_near(test.factors[l].weight, 1, 0);
    assert_int_equal(test.batches, stage != LS_STAGE_TRAIN);
    rig_close(&test.run);
}

TEST(a_failure_anywhere_ends_every_rank_with_its_cause) {
    static const char *const strategies[] = {"ddp", "ddp_sharded", "pipeline"};
    for (size_t s = 0; s < LS_COUNT(strategies); s++) {
        const char *name = strategies[s];
        expect_failure(name, FORWARD_FAILS, 0, LS_STAGE_TRAIN, "training sample 5: layer zero: broken");
        expect_failure(name, FORWARD_FAILS, 1, LS_STAGE_VALIDATE, "set 0, sample 5: layer one: broken");
        expect_failure(name, FORWARD_FAILS, 2, LS_STAGE_VALIDATE, "set 0, sample 5: layer two: broken");
        expect_failure(name, BACKWARD_FAILS, 3, LS_STAGE_TRAIN, "training sample 5: layer three: broken");
        expect_failure(name, BACKWARD_FAILS, 0, LS_STAGE_TRAIN, "training sample 5: layer zero: broken");
        expect_failure(name, HOOK_FAILS, 0, LS_STAGE_TRAIN, "the step-end hook: broken");
    }
}

TEST(a_tensor_is_finished_before_backward_reaches_the_layer_before) {
    expect_failure("ddp", ADDS_TO_THE_NEXT_LAYER, 2, LS_STAGE_TRAIN,
                   "three gets a term after it was finished");
}

static ls_status note_event(void *context, ls_event event, const ls_progress *progress) {
    (void)progress;
    static const char letters[] = {
        [LS_EVENT_SETUP] = 'S',           [LS_EVENT_AFTER_OPTIMIZERS] = 'O', [LS_EVENT_BEFORE_FORWARD] = 'f',
        [LS_EVENT_BEFORE_BACKWARD] = 'b', [LS_EVENT_AFTER_BACKWARD] = 'a',   [LS_EVENT_STEP_END] = 'e',
        [LS_EVENT_SET_END] = 'V',         [LS_EVENT_EPOCH_END] = 'E',        [LS_EVENT_TEARDOWN] = 'T'};
    chain *test = context;
    if (event == LS_EVENT_SETUP) add_layers(test);
    test->events[strlen(test->events)] = letters[event];
    const bool fails =
        letters[event] && letters[event] == test->failing_event && ls_world_is_rank_zero(worlds[0]);
    return fails ? ls_raise(LS_ERR_IO, "broken") : LS_OK;
}

static ls_status idle_unit(void *context, const ls_unit *unit) {
    (void)context, (void)unit;
    return LS_OK;
}

static ls_status run_with_hooks(chain *test, bool layered, char failing_event) {
    prepare(test, layered ? "pipeline" : "ddp_find_unused_parameters_true");
    rig *run = &test->run;
    test->failing_event = failing_event;
    run->options.observe = note_event;
    run->options.global_batch = 3;
    run->options.accumulation = 2;
    run->model.validation_samples = (size_t[]){2};
    run->model.validation_sets = 1;
    rig_open(run, worlds[0]);
    if (!layered) run->model.network = NULL, run->model.run_unit = idle_unit;
    ls_status status = rig_start(run);
    if (status == LS_OK) status = ls_trainer_fit(run->trainer);
    rig_close(run);
    return status;
}

TEST(hooks_come_in_one_order_and_teardown_follows_any_failure) {
    chain test;
    for (int layered = 0; layered < 2; layered++) {
        assert_ok(run_with_hooks(&test, layered, 0));
        assert_string_equal(test.events, "SOfbaefbaeVET");
        for (const char *event = "SOfba"; *event; event++) {
            assert_fails(run_with_hooks(&test, layered, *event), LS_ERR_IO, "broken");
            assert_int_equal(test.events[strlen(test.events) - 1], 'T');
        }
    }
}

static void expect_refusal(chain *test, ls_status status, const char *text) {
    assert_fails(start(test, worlds[0]), status, text);
    rig_close(&test->run);
}

static void expect_bad_balance(const char *strategy, const size_t *balance, size_t stages, const char *text) {
    chain test;
    prepare(&test, strategy);
    test.tied = true;
    test.run.network_options.balance = balance;
    test.run.network_options.stages = stages;
    expect_refusal(&test, LS_ERR_INPUT, text);
}

TEST(a_bad_balance_is_refused_on_every_rank) {
    expect_bad_balance("pipeline", (size_t[]){1, 2}, 2, "adds up to 3 layers, but the network has 4");
    expect_bad_balance("ddp", (size_t[]){3, 3}, 2, "adds up to 6 layers");
    expect_bad_balance("pipeline", (size_t[]){4, 0}, 2, "gives stage 1 0 layers");
    expect_bad_balance("pipeline", (size_t[]){2, 2}, 2, "parts layers that share one");
    expect_bad_balance("pipeline", NULL, 4, "at most 3 stages");
    if (ls_world_size(worlds[0]) % 3) expect_bad_balance("pipeline", NULL, 3, "needs a multiple of 3 ranks");
    const bool first = ls_world_is_rank_zero(worlds[0]);
    expect_bad_balance("ddp", (size_t[]){first ? 3 : 4}, 1, "adds up to 3 layers");
}

TEST(misuse_is_named_on_every_rank) {
    chain test;
    prepare(&test, "ddp");
    test.run.network_options.group_units = 1 + ls_world_rank(worlds[0]);
    if (ls_world_size(worlds[0]) > 1) expect_refusal(&test, LS_ERR_ARG, "a network of 4 layers");

    prepare(&test, "pipeline");
    rig_open(&test.run, worlds[0]);
    assert_fails(rig_start(&test.run), LS_ERR_ARG, "the network has no layers");
    test.run.model.run_unit = idle_unit;
    assert_fails(rig_start(&test.run), LS_ERR_ARG, "either run_unit or a network");
    test.run.model.network = NULL;
    assert_fails(rig_start(&test.run), LS_ERR_INPUT, "needs a model that is a list of layers");

    test.run.model.network = test.run.network;
    test.run.model.run_unit = NULL;
    add_layers(&test);
    const ls_layer_options no_way_back = {
        .size = sizeof no_way_back, .name = "wall", .width = 1, .forward = forward};
    if (ls_world_is_rank_zero(worlds[0]))
        assert_int_equal(ls_network_add_layer(test.run.network, &no_way_back), LS_ERR_ARG);
    assert_fails(rig_start(&test.run), LS_ERR_ARG, "layer wall: it has no backward");
    rig_close(&test.run);
}

TEST(batch_norm_refuses_a_group_of_one_value_and_spares_its_statistics) {
    chain test;
    prepare(&test, "pipeline");
    test.run.network_options.group_units = 9;
    test.normed = true;
    assert_ok(start(&test, worlds[0]));
    assert_fails(ls_trainer_fit(test.run.trainer), LS_ERR_INPUT, "norm needs more than one value a channel");
    assert_int_equal(test.batches, 0);
    rig_close(&test.run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outputs_are_averaged_by_size_and_shared_weights_get_both_gradients),
        cmocka_unit_test(the_losses_of_groups_count_once_each_by_size),
        cmocka_unit_test(a_stage_runs_and_owns_its_layers_alone_and_recomputes_as_told),
        cmocka_unit_test(a_balance_by_size_gives_a_large_layer_a_stage_of_its_own),
        cmocka_unit_test(a_failure_anywhere_ends_every_rank_with_its_cause),
        cmocka_unit_test(a_tensor_is_finished_before_backward_reaches_the_layer_before),
        cmocka_unit_test(hooks_come_in_one_order_and_teardown_follows_any_failure),
        cmocka_unit_test(a_bad_balance_is_refused_on_every_rank),
        cmocka_unit_test(misuse_is_named_on_every_rank),
        cmocka_unit_test(batch_norm_refuses_a_group_of_one_value_and_spares_its_statistics),
    };
    return cmocka_run_group_tests(tests, make_worlds, destroy_worlds);
}
