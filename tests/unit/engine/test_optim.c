/* The optimizers, through the public calls, against what torch computes. */
#include <math.h>

#include "base/dtype.h"
#include "base/isa.h"
#include "base/memory.h"
#include "support/check.h"
#include "toy.h"

enum { TENSORS = 3, STEPS = 10, LARGEST = 12 };

static const char *const names[TENSORS] = {"weight", "bias", "rare"};
static ls_safetensors *optimizers;
static ls_world *world;

typedef struct {
    const char *name;
    ls_optimizer_kind kind;
    bool amsgrad, nesterov;
    double weight_decay, momentum, dampening;
    ls_clipping clipping;
    double clip_limit;
} torch_case;

static ls_optimizer_options rule_for(const torch_case *c) {
    ls_optimizer_options rule = LS_OPTIMIZER_DEFAULTS;
    rule.kind = c->kind;
    rule.learning_rate = c->kind == LS_SGD ? 0.1 : 0.01;
    rule.amsgrad = c->amsgrad;
    if (c->amsgrad) rule.beta1 = 0.8, rule.beta2 = 0.9;
    rule.nesterov = c->nesterov;
    rule.weight_decay = c->weight_decay;
    rule.momentum = c->momentum;
    rule.dampening = c->dampening;
    return rule;
}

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
    const ls_optimizer_options rule = rule_for(c);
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

TEST(the_rules_clipping_and_averaging_match_torch_on_every_isa) {
    const torch_case cases[] = {
        {"adam", .kind = LS_ADAM},
        {"adamw", LS_ADAMW, .weight_decay = 0.05},
        {"adam_amsgrad", LS_ADAM, .amsgrad = true, .weight_decay = 0.05},
        {"adam_clip_norm", LS_ADAM, .clipping = LS_CLIP_NORM, .clip_limit = 1.5},
        {"adam_clip_value", LS_ADAM, .clipping = LS_CLIP_VALUE, .clip_limit = 0.5},
        {"radam", .kind = LS_RADAM},
        {"radam_decay", LS_RADAM, .weight_decay = 0.05},
        {"sgd", .kind = LS_SGD},
        {"sgd_momentum", LS_SGD, .momentum = 0.9},
        {"sgd_dampening", LS_SGD, .momentum = 0.9, .weight_decay = 0.05, .dampening = 0.25},
        {"sgd_nesterov", LS_SGD, .momentum = 0.9, .weight_decay = 0.05, .nesterov = true},
        {"sgd_clip_norm", LS_SGD, .momentum = 0.9, .clipping = LS_CLIP_NORM, .clip_limit = 1.5},
        {"sgd_clip_value", LS_SGD, .momentum = 0.9, .clipping = LS_CLIP_VALUE, .clip_limit = 0.5},
    };

    for (ls_isa isa = 0; isa < LS_ISA_COUNT; isa++)
        for (size_t c = 0; ls_isa_supported(isa) && c < LS_COUNT(cases); c++) {
            setenv("LS_ISA", ls_isa_name(isa), 1);
            replay(&cases[c], LS_F64);
            replay(&cases[c], LS_F32);
        }
    unsetenv("LS_ISA");
}

/* An engine that has declared two scalars of 1, and then a vector, under plain SGD at a rate of 1. */
static ls_engine *small_engine(double values[6], double clip_limit) {
    ls_optimizer_options rule = rule_for(&(torch_case){.kind = LS_SGD});
    rule.learning_rate = 1;
    ls_engine_options options = LS_ENGINE_DEFAULTS;
    options.optimizer = &rule;
    options.clipping = LS_CLIP_NORM;
    options.clip_limit = clip_limit;
    ls_engine *engine;
    assert_ok(ls_engine_create(world, &options, &engine));
    values[0] = values[1] = 1;
    assert_ok(ls_engine_declare_parameter(engine, "a", LS_F64, 0, NULL, &values[0], NULL));
    assert_ok(ls_engine_declare_parameter(engine, "b", LS_F64, 0, NULL, &values[1], NULL));
    assert_ok(ls_engine_declare_parameter(engine, "c", LS_F64, 1, &(size_t){4}, &values[2], NULL));
    return engine;
}

static void step_by(ls_engine *engine, double a, double b) {
    assert_ok(ls_engine_begin_step(engine));
    assert_ok(ls_engine_add_gradient(engine, 0, 0, &a));
    assert_ok(ls_engine_add_gradient(engine, 0, 1, &b));
    assert_ok(ls_engine_reduce(engine, LS_OK));
    assert_ok(ls_engine_update(engine));
}

TEST(optimizers_have_their_own_rates_and_one_norm_without_what_is_frozen) {
    double values[6] = {0};
    ls_engine *engine = small_engine(values, 1);
    const ls_optimizer_options second = rule_for(&(torch_case){.kind = LS_SGD});
    size_t number;
    assert_ok(ls_engine_add_optimizer(engine, &second, &(size_t){1}, 1, &number));
    assert_ok(ls_engine_start(engine));
    assert_ok(ls_engine_set_learning_rate(engine, number, 0.5));
    step_by(engine, 3, 4);
    assert_near(values[0], 1 - 0.6, 1e-6); /* clipping adds 1e-6 to the norm */
    assert_near(values[1], 1 - 0.5 * 0.8, 1e-6);

    const double kept = values[1];
    assert_ok(ls_engine_freeze(engine, 1, true));
    step_by(engine, 3, 4);
    assert_near(values[0], 0.4 - 1, 1e-6);
    assert_near(values[1], kept, 0);
    assert_ok(ls_engine_freeze(engine, 1, false));
    step_by(engine, 0, 0.5);
    assert_near(values[1], kept - 0.25, 0);
    ls_engine_destroy(engine);
}

TEST(misuse_of_optimizers_is_refused_by_name) {
    double values[6] = {0};
    ls_engine *engine = small_engine(values, 1);
    ls_optimizer_options rule = rule_for(&(torch_case){.kind = LS_SGD, .nesterov = true});
    assert_fails(ls_engine_add_optimizer(engine, &rule, NULL, 0, NULL), LS_ERR_INPUT, "needs a momentum");
    rule = rule_for(&(torch_case){.kind = LS_MUON});
    assert_fails(ls_engine_add_optimizer(engine, &rule, &(size_t){3}, 1, NULL), LS_ERR_ARG,
                 "tensor 3 is not");
    assert_ok(ls_engine_add_optimizer(engine, &rule, &(size_t){2}, 1, NULL));
    assert_fails(ls_engine_add_optimizer(engine, &rule, &(size_t){2}, 1, NULL), LS_ERR_ARG,
                 "c belongs to optimizer 1");
    assert_fails(ls_engine_declare_matrices(engine, 2, &(ls_matrix_shape){1, 3}, 1), LS_ERR_ARG,
                 "its 4 elements");
    assert_fails(ls_engine_set_momentum(engine, 1, 1), LS_ERR_ARG, "the momentum is 1");
    assert_fails(ls_engine_set_learning_rate(engine, 2, 1), LS_ERR_ARG, "no optimizer 2");
    assert_fails(ls_engine_start(engine), LS_ERR_ARG, "Muon needs matrices, but c has");
    ls_engine_destroy(engine);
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
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rules_clipping_and_averaging_match_torch_on_every_isa),
        cmocka_unit_test(optimizers_have_their_own_rates_and_one_norm_without_what_is_frozen),
        cmocka_unit_test(misuse_of_optimizers_is_refused_by_name),
        cmocka_unit_test(values_out_of_range_are_refused_by_name),
    };
    assert_ok(ls_safetensors_read(FIXTURES "/torch/optimizers.safetensors", &optimizers));
    world = world_with_threads(1);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ls_world_destroy(world);
    ls_safetensors_destroy(optimizers);
    return failures;
}
