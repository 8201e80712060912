/* The learning-rate schedules, against what torch computes. */
#include <math.h>

#include "base/memory.h"
#include "support/check.h"
#include "toy.h"

static ls_safetensors *fixture;
static ls_world *world;

static ls_engine *engine_with(ls_optimizer_kind kind) {
    ls_optimizer_options rule = LS_OPTIMIZER_DEFAULTS;
    rule.kind = kind;
    rule.learning_rate = 0.1;
    ls_engine *engine;
    assert_ok(ls_engine_create(world, NULL, &engine));
    assert_ok(ls_engine_add_optimizer(engine, &rule, NULL, 0, NULL));
    return engine;
}

static void replay_with(ls_optimizer_kind kind, const char *name, const ls_schedule_options *options) {
    const ls_named_array *rates = stored(fixture, "%s/lr", name);
    const double *metric = stored(fixture, "metric")->values;
    ls_engine *engine = engine_with(kind);
    ls_schedule *schedule;
    assert_ok(ls_schedule_create(engine, 1, options, &schedule));
    for (size_t k = 0; k < rates->count; k++) {
        if (k > 0) assert_ok(ls_schedule_step(schedule, metric[k - 1]));
        const double rate = ((const double *)rates->values)[k];
        assert_near(ls_engine_learning_rate(engine, 1), rate, 1e-12 * rate);
        if (options->kind == LS_SCHEDULE_ONE_CYCLE)
            assert_near(ls_engine_momentum(engine, 1),
                        ((const double *)stored(fixture, "%s/beta1", name)->values)[k], 1e-12);
    }
    assert_near(ls_engine_learning_rate(engine, 0), 1e-3, 0);
    ls_schedule_destroy(schedule);
    ls_engine_destroy(engine);
}

static void replay(const char *name, ls_schedule_options options) {
    replay_with(LS_ADAM, name, &options);
    replay_with(LS_SGD, name, &options);
}

static ls_schedule_options curve(ls_schedule_kind kind, size_t period, double factor, double least) {
    ls_schedule_options options = LS_SCHEDULE_DEFAULTS;
    options.kind = kind;
    options.period = period;
    options.factor = factor;
    options.min_learning_rate = least;
    return options;
}

static ls_schedule_options plateau(double factor, size_t patience, double threshold, double least) {
    ls_schedule_options options = curve(LS_SCHEDULE_PLATEAU, 0, factor, least);
    options.patience = patience;
    options.threshold = threshold;
    return options;
}

static double rate_after(ls_schedule_options options, size_t steps) {
    ls_engine *engine = engine_with(LS_ADAM);
    ls_schedule *schedule;
    assert_ok(ls_schedule_create(engine, 1, &options, &schedule));
    while (steps-- > 0)
        assert_ok(ls_schedule_step(schedule, NAN));
    const double rate = ls_engine_learning_rate(engine, 1);
    ls_schedule_destroy(schedule);
    ls_engine_destroy(engine);
    return rate;
}

TEST(plateaus_match_torch) {
    replay("plateau", plateau(0.5, 2, 1e-4, 0));
    replay("plateau_eps", plateau(0.1, 0, 1e-4, 0));
    ls_schedule_options options = plateau(0.5, 1, 0.05, 0.01);
    options.cooldown = 2;
    replay("plateau_cooldown", options);
    options = plateau(0.5, 2, 0.1, 0);
    options.goal = LS_MAXIMIZE;
    options.absolute_threshold = true;
    replay("plateau_max_abs", options);
}

TEST(curves_match_torch) {
    replay("cosine", curve(LS_SCHEDULE_COSINE, 20, 0, 0.001));
    replay("exponential", curve(LS_SCHEDULE_EXPONENTIAL, 0, 0.9, 0));
    replay("step", curve(LS_SCHEDULE_STEP, 7, 0.5, 0));
    replay("restarts", curve(LS_SCHEDULE_RESTARTS, 7, 0, 0));
    ls_schedule_options options = curve(LS_SCHEDULE_RESTARTS, 4, 0, 0.001);
    options.growth = 2;
    replay("restarts_growing", options);
    options = curve(LS_SCHEDULE_LINEAR, 12, 0.1, 0);
    options.end_factor = 0.8;
    replay("linear", options);
    options = curve(LS_SCHEDULE_MULTISTEP, 0, 0.3, 0);
    options.milestones = (size_t[]){12, 5, 25, 12};
    options.milestone_count = 4;
    replay("multistep", options);
    assert_near(rate_after(curve(LS_SCHEDULE_CONSTANT, 3, 0.5, 0), 2), 0.05, 0);
    assert_near(rate_after(curve(LS_SCHEDULE_CONSTANT, 3, 0.5, 0), 3), 0.1, 0);
}

TEST(cycles_match_torch_and_then_stay) {
    ls_schedule_options options = curve(LS_SCHEDULE_ONE_CYCLE, 30, 0, 0);
    options.max_learning_rate = 0.1;
    replay("onecycle", options);
    options.linear = options.three_phase = true;
    replay("onecycle_three_phase", options);
    assert_near(rate_after(options, 100), rate_after(options, 29), 0);
    options.period = 10;
    options.rise = 0.1; /* a rise of no length, at which torch divides by zero */
    assert_near(rate_after(options, 0), 0.1, 1e-16);
}

TEST(a_sequence_matches_torch) {
    const ls_schedule_options warm_up = curve(LS_SCHEDULE_LINEAR, 5, 0.01, 0),
                              fall = curve(LS_SCHEDULE_COSINE, 15, 0, 0.001),
                              tail = curve(LS_SCHEDULE_EXPONENTIAL, 0, 0.8, 0);
    ls_schedule_options options = curve(LS_SCHEDULE_SEQUENCE, 0, 0, 0);
    options.parts = (const ls_schedule_options *[]){&warm_up, &fall, &tail};
    options.milestones = (size_t[]){5, 18};
    options.milestone_count = 2;
    replay("sequential", options);
}

static void assert_refused(size_t optimizer, ls_schedule_options options, ls_status status,
                           const char *text) {
    ls_engine *engine = engine_with(LS_ADAM);
    ls_schedule *schedule;
    assert_fails(ls_schedule_create(engine, optimizer, &options, &schedule), status, text);
    assert_null(schedule);
    ls_engine_destroy(engine);
}

TEST(misuse_is_refused_by_name) {
    assert_refused(0, plateau(1, 0, 0, 0), LS_ERR_INPUT, "factor is 1");
    assert_refused(0, curve(LS_SCHEDULE_STEP, 0, 0.5, 0), LS_ERR_INPUT, "period is 0");
    assert_refused(2, plateau(0.5, 0, 0, 0), LS_ERR_ARG, "no optimizer 2 among 2");
    const ls_schedule_options part = plateau(0.5, 0, 0, 0);
    ls_schedule_options options = curve(LS_SCHEDULE_SEQUENCE, 0, 0, 0);
    assert_refused(0, options, LS_ERR_ARG, "parts is NULL");
    options.parts = (const ls_schedule_options *[]){&part, &part, &part};
    assert_refused(0, options, LS_ERR_INPUT, "cannot be a plateau");
    options.milestones = (size_t[]){7, 5};
    options.milestone_count = 2;
    assert_refused(0, options, LS_ERR_INPUT, "5 follows 7");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plateaus_match_torch),
        cmocka_unit_test(curves_match_torch),
        cmocka_unit_test(cycles_match_torch_and_then_stay),
        cmocka_unit_test(a_sequence_matches_torch),
        cmocka_unit_test(misuse_is_refused_by_name),
    };
    assert_ok(ls_safetensors_read(FIXTURES "/torch/schedules.safetensors", &fixture));
    world = world_with_threads(1);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ls_world_destroy(world);
    ls_safetensors_destroy(fixture);
    return failures;
}
