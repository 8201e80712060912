/* The optimizers and the schedule, through the public calls, against what torch computes. */
#include <math.h>

#include "base/dtype.h"
#include "base/isa.h"
#include "base/memory.h"
#include "support/check.h"
#include "toy.h"

enum { TENSORS = 3, STEPS = 10, LARGEST = 12 };

static const char *const names[TENSORS] = {"weight", "bias", "rare"};
static ls_safetensors *optimizers, *schedules;
static ls_world *world;

typedef struct {
    const char *name;
    ls_optimizer_kind kind;
    bool amsgrad;
    double beta1, beta2, weight_decay;
    ls_clipping clipping;
    double clip_limit;
} torch_case;

static const double *row(const ls_named_array *array, size_t step) {
    return (const double *)array->values + step * (array->count / STEPS);
}

static void take_step(ls_engine *engine, ls_dtype dtype, size_t step) {
    assert_ok(ls_engine_begin_step(engine));
    for (size_t t = 0; t < TENSORS; t++) {
        if (!((const int64_t *)stored(optimizers, "present/%s", names[t])->values)[step]) continue;
        const ls_named_array *gradients = stored(optimizers, "grad/%s", names[t]);
        double gradient[LARGEST];
        ls_real_convert(dtype, gradient, LS_F64, row(gradients, step), gradients->count / STEPS);
        assert_ok(ls_engine_add_gradient(engine, 0, t, gradient));
    }
    assert_ok(ls_engine_reduce(engine, LS_OK));
    assert_ok(ls_engine_update(engine));
}

/* float64 has the fixture's own, and float32 ten roundings of weights near 1. The first weight's gradients
 * are near Adam's epsilon, 1e-8, in a block that a float32 sum keeps to 2^-32: each step of 0.01 may be off
 * by 1%. */
static double tolerance_for(ls_dtype dtype, bool is_first_weight) {
    if (dtype == LS_F64) return 1e-12;
    return is_first_weight ? 1e-3 : 2e-6;
}

static void replay(const torch_case *c, ls_dtype dtype) {
    const double decay = 0.3; /* the warm-up passes it at step 3 */
    ls_optimizer_options rule = LS_OPTIMIZER_DEFAULTS;
    rule.kind = c->kind;
    rule.amsgrad = c->amsgrad;
    rule.learning_rate = 0.01;
    rule.beta1 = c->beta1;
    rule.beta2 = c->beta2;
    rule.weight_decay = c->weight_decay;
    ls_engine_options options = LS_ENGINE_DEFAULTS;
    options.optimizer = &rule;
    options.clipping = c->clipping;
    options.clip_limit = c->clip_limit;
    options.ema_decay = decay;
    ls_engine *engine;
    assert_ok(ls_engine_create(world, &options, &engine));
    double weights[TENSORS][LARGEST], averages[TENSORS][LARGEST];
    for (size_t t = 0; t < TENSORS; t++) {
        const ls_named_array *init = stored(optimizers, "init/%s", names[t]);
        ls_real_convert(dtype, weights[t], LS_F64, init->values, init->count);
        ls_real_convert(LS_F64, averages[t], LS_F64, init->values, init->count);
        assert_ok(
            ls_engine_declare_parameter(engine, names[t], dtype, init->rank, init->shape, weights[t], NULL));
    }
    assert_ok(ls_engine_start(engine));

    for (size_t step = 0; step < STEPS; step++) {
        take_step(engine, dtype, step);
        assert_ok(ls_engine_use_weights(engine, LS_WEIGHTS_AVERAGED));
        const double k = fmin(decay, (2.0 + (double)step) / (11.0 + (double)step));
        for (size_t t = 0; t < TENSORS; t++) {
            const ls_named_array *expected = stored(optimizers, "%s/param/%s", c->name, names[t]);
            const size_t count = expected->count / STEPS;
            for (size_t i = 0; i < count; i++) {
                averages[t][i] = k * averages[t][i] + (1 - k) * row(expected, step)[i];
                const double tolerance = tolerance_for(dtype, t == 0 && i == 0);
                assert_near(ls_real_get(dtype, weights[t], i), row(expected, step)[i], tolerance);
                assert_near(ls_real_get(dtype, ls_engine_weights(engine, t), i), averages[t][i], tolerance);
            }
        }
    }
    ls_engine_destroy(engine);
}

TEST(adam_clipping_and_averaging_match_torch_on_every_isa) {
    const torch_case cases[] = {
        {"adam", LS_ADAM, false, 0.9, 0.999, 0, LS_CLIP_NONE, 0},
        {"adamw", LS_ADAMW, false, 0.9, 0.999, 0.05, LS_CLIP_NONE, 0},
        {"adam_amsgrad", LS_ADAM, true, 0.8, 0.9, 0.05, LS_CLIP_NONE, 0},
        {"adam_clip_norm", LS_ADAM, false, 0.9, 0.999, 0, LS_CLIP_NORM, 1.5},
        {"adam_clip_value", LS_ADAM, false, 0.9, 0.999, 0, LS_CLIP_VALUE, 0.5},
    };
    for (ls_isa isa = 0; isa < LS_ISA_COUNT; isa++)
        for (size_t c = 0; ls_isa_supported(isa) && c < LS_COUNT(cases); c++) {
            setenv("LS_ISA", ls_isa_name(isa), 1);
            replay(&cases[c], LS_F64);
            replay(&cases[c], LS_F32);
        }
    unsetenv("LS_ISA");
}

TEST(the_plateau_schedule_matches_torch) {
    const size_t size = sizeof(ls_plateau_options);
    const struct {
        const char *name;
        ls_plateau_options options;
    } cases[] = {
        {"plateau", {size, LS_MINIMIZE, false, 0.5, 1e-4, 2, 0, 0, 1e-8}},
        {"plateau_cooldown", {size, LS_MINIMIZE, false, 0.5, 0.05, 1, 2, 0.01, 1e-8}},
        {"plateau_max_abs", {size, LS_MAXIMIZE, true, 0.5, 0.1, 2, 0, 0, 1e-8}},
        {"plateau_eps", {size, LS_MINIMIZE, false, 0.1, 1e-4, 0, 0, 0, 1e-8}},
    };
    for (size_t c = 0; c < LS_COUNT(cases); c++) {
        const ls_named_array *metric = stored(schedules, "metric");
        const double *rates = stored(schedules, "%s/lr", cases[c].name)->values;
        ls_schedule *schedule;
        assert_ok(ls_schedule_create_plateau(&cases[c].options, &schedule));
        for (size_t k = 0; k < metric->count; k++)
            assert_near(ls_schedule_step(schedule, rates[k], ((const double *)metric->values)[k]),
                        rates[k + 1], 0);
        ls_schedule_destroy(schedule);
    }
}

TEST(values_out_of_range_are_refused_by_name) {
    ls_engine *engine;
    ls_optimizer_options rule = LS_OPTIMIZER_DEFAULTS;
    ls_engine_options options = LS_ENGINE_DEFAULTS;
    options.optimizer = &rule;
    options.clipping = LS_CLIP_NORM;
    assert_fails(ls_engine_create(world, &options, &engine), LS_ERR_INPUT, "the clipping limit is 0");
    options.ema_decay = 1.5;
    assert_fails(ls_engine_create(world, &options, &engine), LS_ERR_INPUT, "ema_decay is 1.5");
    rule.beta2 = 1;
    assert_fails(ls_engine_create(world, &options, &engine), LS_ERR_INPUT, "second beta is 1");
    rule.learning_rate = NAN;
    assert_fails(ls_engine_create(world, &options, &engine), LS_ERR_INPUT, "the learning rate is nan");
    options.strategy = "fsdp";
    assert_fails(ls_engine_create(world, &options, &engine), LS_ERR_INPUT,
                 "'fsdp'; the strategies are auto, simple_ddp");

    ls_schedule *schedule;
    ls_plateau_options plateau = LS_PLATEAU_DEFAULTS;
    plateau.factor = 1;
    assert_fails(ls_schedule_create_plateau(&plateau, &schedule), LS_ERR_INPUT, "factor is 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adam_clipping_and_averaging_match_torch_on_every_isa),
        cmocka_unit_test(the_plateau_schedule_matches_torch),
        cmocka_unit_test(values_out_of_range_are_refused_by_name),
    };
    assert_ok(ls_safetensors_read(FIXTURES "/torch/optimizers.safetensors", &optimizers));
    assert_ok(ls_safetensors_read(FIXTURES "/torch/schedules.safetensors", &schedules));
    world = world_with_threads(1);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ls_world_destroy(world);
    ls_safetensors_destroy(optimizers);
    ls_safetensors_destroy(schedules);
    return failures;
}
