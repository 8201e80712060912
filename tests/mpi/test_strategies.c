/* What each strategy promises beyond the same bits, on any number of ranks. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "support/check.h"
#include "toy.h"

enum { LAYERS = 8, WIDTH = 1000 };

static ls_world *world;
static size_t rank, ranks;
static float weights[LAYERS][WIDTH];

/* Declares the parameters a to h, all ones, for plain SGD at a rate of 1. */
static ls_engine *declared(const char *strategy, ls_engine_options options) {
    ls_strategy_options small = LS_STRATEGY_DEFAULTS;
    assert_ok(ls_strategy_find(strategy, &small));
    small.bucket_bytes = sizeof *weights;
    ls_optimizer_options sgd = LS_OPTIMIZER_DEFAULTS;
    sgd.kind = LS_SGD;
    sgd.learning_rate = 1;
    options.strategy_options = &small;
    options.optimizer = &sgd;
    ls_engine *engine;
    assert_ok(ls_engine_create(world, &options, &engine));
    for (size_t t = 0; t < LAYERS; t++) {
        for (size_t i = 0; i < WIDTH; i++)
            weights[t][i] = 1;
        assert_ok(ls_engine_declare_parameter(engine, (char[]){(char)('a' + t), 0}, LS_F32, 1,
                                              &(size_t){WIDTH}, weights[t], NULL));
    }
    return engine;
}

static ls_engine *started(const char *strategy, ls_engine_options options) {
    ls_engine *engine = declared(strategy, options);
    assert_ok(ls_engine_start(engine));
    return engine;
}

static const ls_engine_options plain = LS_ENGINE_DEFAULTS;

static const void *add_constant(ls_engine *engine, size_t tensor, double value) {
    void *term;
    assert_ok(ls_engine_borrow_gradient(engine, 0, tensor, &term));
    for (size_t i = 0; i < WIDTH; i++)
        ((float *)term)[i] = (float)value;
    assert_ok(ls_engine_add_gradient(engine, 0, tensor, term));
    return term;
}

/* The last rank gives every tensor from `first` on this gradient, and the others are idle. */
static void take_step(ls_engine *engine, size_t first, double gradient) {
    assert_ok(ls_engine_begin_step(engine));
    assert_ok(ls_engine_expect_units(engine, rank == ranks - 1));
    for (size_t t = LAYERS; rank == ranks - 1 && t-- > first;)
        add_constant(engine, t, gradient * ls_engine_loss_scale(engine));
    assert_ok(ls_engine_reduce(engine, LS_OK));
    assert_ok(ls_engine_update(engine));
}

/* The ring comes round again only if the buckets before have left. */
TEST(buckets_leave_during_backward_unless_sync_is_blocked) {
    ls_engine *engine = started("ddp", plain);
    const void *lent[LAYERS];
    assert_ok(ls_engine_begin_step(engine));
    for (size_t t = 0; t < LAYERS && rank == 0; t++)
        add_constant(engine, t, 100);
    assert_ok(ls_world_barrier(world)); /* the first rank has not waited for the others */
    assert_ok(ls_engine_expect_units(engine, 1));
    for (size_t t = LAYERS; t-- > 0;)
        lent[t] = add_constant(engine, t, (double)t);
    assert_ok(ls_engine_reduce(engine, LS_OK));
    for (size_t t = 0; t < LAYERS; t++) {
        if (t >= 3) assert_ptr_equal(lent[t], lent[t - 3]);
        if (t >= 1) assert_ptr_not_equal(lent[t], lent[t - 1]);
        assert_near(((const float *)ls_engine_gradient(engine, t))[WIDTH - 1], (double)(100 + t * ranks), 0);
    }
    ls_engine_destroy(engine);
}

TEST(shards_clip_by_the_global_norm_and_keep_no_whole_gradient) {
    ls_engine_options options = plain;
    options.clipping = LS_CLIP_NORM;
    options.clip_limit = 1;
    ls_engine *engine = started("ddp_sharded", options);
    assert_int_equal(ls_engine_strategy_options(engine)->reduce_buffer_size,
                     ls_world_node_count(world) > 1 ? 1 << 23 : 0);
    take_step(engine, 0, 3);
    assert_near(weights[2][WIDTH - 1], 1 - 1 / sqrt(LAYERS * WIDTH), 1e-7); /* float32's rounding near 1 */
    assert_true((ls_engine_gradient(engine, 0) == NULL) == (ranks > 1));
    float whole[WIDTH];
    size_t steps;
    assert_ok(ls_engine_consolidate(engine, 0, "gradient", whole, &steps));
    assert_true(whole[0] == 3 && whole[WIDTH - 1] == 3 && steps == 1);
    assert_fails(ls_engine_consolidate(engine, 0, "exp_avg", whole, NULL), LS_ERR_ARG, "a has no 'exp_avg'");
    ls_engine_destroy(engine);
}

TEST(buffers_follow_the_first_rank) {
    ls_engine *engine = declared("ddp_sharded", plain);
    int64_t counts[] = {(int64_t)rank, 7};
    assert_ok(ls_engine_declare_buffer(engine, "counts", LS_I64, 2, counts));
    assert_ok(ls_engine_start(engine));
    assert_int_equal(counts[0], 0);
    counts[1] = 10 + (int64_t)rank;
    take_step(engine, 0, 1);
    assert_int_equal(counts[1], 10);
    ls_engine_destroy(engine);
}

static void keep_message(void *context, ls_log_level level, const char *message) {
    char *messages = context;
    if (level == LS_LOG_WARNING) snprintf(messages + strlen(messages), 30, "%s", message);
}

TEST(parameters_without_a_gradient_are_named_once_and_left_alone) {
    const char *const names[] = {"ddp_sharded_find_unused_parameters_false",
                                 "ddp_find_unused_parameters_true"};
    for (size_t k = 0; k < LS_COUNT(names); k++) {
        char messages[256] = "";
        ls_set_log_handler(keep_message, messages);
        ls_engine *engine = declared(names[k], plain);
        assert_ok(ls_engine_freeze(engine, 0, true));
        assert_ok(ls_engine_start(engine));
        take_step(engine, 2, 1);
        take_step(engine, 2, 1);
        ls_set_log_handler(NULL, NULL);
        assert_string_equal(messages, k == 0 && rank == 0 ? "step 1 gave no gradient to b;" : "");
        assert_string_equal(ls_engine_unused_parameter(engine, 0), "b");
        assert_null(ls_engine_unused_parameter(engine, 1));
        assert_true(weights[1][0] == 1 && weights[2][0] == -1);
        ls_engine_destroy(engine);
    }
}

TEST(an_overflow_on_one_rank_skips_the_step_on_all) {
    ls_loss_scaler_options scaler = LS_LOSS_SCALER_DEFAULTS;
    scaler.growth_interval = 2;
    ls_engine_options options = plain;
    options.loss_scaler = &scaler;
    options.gradient_format = LS_WIRE_FLOAT16;
    ls_engine *engine = started("ddp_sharded", options);
    take_step(engine, 0, 1); /* 65536 is beyond float16 */
    assert_true(ls_engine_overflowed(engine) && weights[0][0] == 1 && ls_engine_loss_scale(engine) == 32768);
    take_step(engine, 0, 1 + 0x1p-12); /* which rounds to 1 */
    assert_true(!ls_engine_overflowed(engine) && weights[0][0] == 0 && ls_engine_loss_scale(engine) == 32768);
    take_step(engine, 0, 0x1p-30); /* which only the scale keeps from vanishing */
    assert_true(weights[0][0] == -0x1p-30F && ls_engine_loss_scale(engine) == 65536);
    ls_engine_destroy(engine);
}

TEST(masters_keep_steps_that_published_weights_are_too_coarse_for) {
    ls_engine_options options = plain;
    options.weight_format = LS_WIRE_FLOAT16;
    ls_engine *engine = started("ddp_sharded", options);
    for (int step = 0; step < 9; step++) {
        take_step(engine, 0, 0x1p-13);
        if (step == 0) assert_true(weights[0][0] == 1 && weights[0][WIDTH - 1] == 1);
    }
    assert_near(weights[0][WIDTH - 1], 1 - 8 * 0x1p-13, 0);
    assert_ok(ls_engine_use_weights(engine, LS_WEIGHTS_AVERAGED));
    assert_near(((const float *)ls_engine_weights(engine, 0))[WIDTH - 1], 1 - 9 * 0x1p-13, 0);
    ls_engine_destroy(engine);
}

TEST(a_sum_beyond_float32_fails_every_rank) {
    ls_engine *engine = started("ddp_sharded", plain);
    float term[WIDTH] = {[WIDTH - 1] = 3e38F};
    assert_ok(ls_engine_begin_step(engine));
    for (int unit = 0; unit < 2; unit++)
        assert_ok(ls_engine_add_gradient(engine, 0, 2, term));
    assert_fails(ls_engine_reduce(engine, LS_OK), LS_ERR_NUMERIC, "summed gradient of c is not finite");
    ls_engine_destroy(engine);
}

TEST(misuse_on_one_rank_is_named_on_all) {
    const bool errs = rank == ranks - 1;
    ls_engine_options options = plain;
    options.strategy = errs ? "zero3" : "ddp";
    ls_engine *engine;
    assert_fails(ls_engine_create(world, &options, &engine), LS_ERR_INPUT, "no strategy 'zero3'");

    engine = started("ddp_sharded", plain);
    assert_fails(errs ? ls_engine_reduce(engine, LS_OK) : ls_engine_begin_step(engine), LS_ERR_ARG,
                 "ls_engine_reduce()");
    assert_ok(ls_engine_begin_step(engine));
    assert_fails(errs ? ls_engine_update(engine) : ls_engine_reduce(engine, LS_OK), LS_ERR_ARG,
                 "ls_engine_update() is out of order");
    assert_ok(ls_engine_begin_step(engine));
    assert_ok(ls_engine_finish_tensor(engine, LAYERS - 1));
    if (errs) assert_int_equal(ls_engine_add_gradient(engine, 0, LAYERS - 1, weights[0]), LS_ERR_ARG);
    assert_fails(ls_engine_reduce(engine, LS_OK), LS_ERR_ARG, "h gets a term after it was finished");
    take_step(engine, 0, 1);
    assert_near(weights[0][0], 0, 0);

    assert_ok(ls_engine_freeze(engine, 3, errs));
    if (ranks > 1) assert_fails(ls_engine_begin_step(engine), LS_ERR_ARG, "frozen");
    ls_engine_destroy(engine);

    engine = declared(errs ? "ddp2" : "ddp", plain);
    if (ranks > 1) assert_fails(ls_engine_start(engine), LS_ERR_ARG, "in place of strategy ddp2");
    ls_engine_destroy(engine);
}

TEST(a_strategy_of_your_own_is_listed_and_found) {
    ls_strategy_options own = LS_STRATEGY_DEFAULTS;
    own.name = (char[]){"flat_shards"};
    own.placement = LS_SHARDED;
    own.node_first = true;
    assert_fails(ls_strategy_register(&own), LS_ERR_ARG, "node_first needs LS_REPLICATED");
    own.node_first = own.overlap = false;
    assert_ok(ls_strategy_register(&own));
    assert_fails(ls_strategy_register(&own), LS_ERR_ARG, "'flat_shards' already");
    assert_fails(ls_strategy_find("best", NULL), LS_ERR_INPUT, "dp, pipeline, flat_shards");
    ls_engine *engine = started("flat_shards", plain);
    take_step(engine, 0, 1);
    assert_string_equal(ls_engine_strategy(engine), "flat_shards");
    assert_near(weights[LAYERS - 1][WIDTH - 1], 0, 0);
    ls_engine_destroy(engine);

    engine = declared("dp", plain);
    assert_int_equal(ls_engine_start(engine), ls_world_node_count(world) > 1 ? LS_ERR_INPUT : LS_OK);
    ls_engine_destroy(engine);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buckets_leave_during_backward_unless_sync_is_blocked),
        cmocka_unit_test(shards_clip_by_the_global_norm_and_keep_no_whole_gradient),
        cmocka_unit_test(buffers_follow_the_first_rank),
        cmocka_unit_test(parameters_without_a_gradient_are_named_once_and_left_alone),
        cmocka_unit_test(an_overflow_on_one_rank_skips_the_step_on_all),
        cmocka_unit_test(masters_keep_steps_that_published_weights_are_too_coarse_for),
        cmocka_unit_test(a_sum_beyond_float32_fails_every_rank),
        cmocka_unit_test(misuse_on_one_rank_is_named_on_all),
        cmocka_unit_test(a_strategy_of_your_own_is_listed_and_found),
    };
    world = world_with_threads(1);
    rank = ls_world_rank(world);
    ranks = ls_world_size(world);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ls_world_destroy(world);
    return failures;
}
