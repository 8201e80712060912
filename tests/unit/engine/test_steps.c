/* Your loop: groups, missing gradients and misuse. */
#include <fenv.h>
#include <math.h>

#include "base/memory.h"
#include "support/check.h"
#include "toy.h"

enum { SHARED, OWN, FIRST, SECOND, THIRD };

typedef struct {
    ls_world *world;
    ls_engine *engine;
    double shared, own;
} model;

static void prepare(void *context, size_t group, const void *const *values) {
    (void)context, (void)group, (void)values;
}

/* Group 0 has `shared` and FIRST, group 1 has both parameters and SECOND and THIRD. A missing term counts
 * 100. */
static void pullback(void *context, size_t group, const void *const *values, const void *const *derived,
                     void *const *gradients) {
    (void)context, (void)values;
    for (size_t k = 0; k <= group; k++)
        *(double *)gradients[k] = derived[k] ? *(const double *)derived[k] : 100;
}

static void save(void *context, size_t group, void *bytes) {
    (void)context, (void)group, (void)bytes;
}

static void load(void *context, size_t group, const void *bytes) {
    (void)context, (void)group, (void)bytes;
}

static ls_status declare_group(model *m, size_t first_derived, size_t count) {
    const ls_group_options group = {sizeof group, (size_t[]){SHARED, OWN},
                                    count,        (size_t[]){first_derived, first_derived + 1},
                                    count,        NULL,
                                    prepare,      pullback};
    return ls_engine_declare_group(m->engine, &group);
}

static void declare(model *m) {
    *m = (model){.world = world_with_threads(2)};
    assert_ok(ls_engine_create(m->world, NULL, &m->engine));
    assert_ok(ls_engine_declare_parameter(m->engine, "shared", LS_F64, 0, NULL, &m->shared, NULL));
    assert_ok(ls_engine_declare_parameter(m->engine, "own", LS_F64, 0, NULL, &m->own, NULL));
    const char *const derived[] = {"first", "second", "third"};
    for (size_t i = 0, tensor; i < LS_COUNT(derived); i++) {
        assert_ok(ls_engine_declare_derived(m->engine, derived[i], LS_F64, 1, &tensor));
        assert_int_equal(tensor, FIRST + i);
    }
    assert_ok(declare_group(m, FIRST, 1));
}

static void start(model *m) {
    declare(m);
    assert_ok(declare_group(m, SECOND, 2));
    assert_ok(ls_engine_start(m->engine));
}

static void end(model *m) {
    ls_engine_destroy(m->engine);
    ls_world_destroy(m->world);
}

/* terms[tensor], where 0 is no term. */
static void take_step(model *m, const double terms[THIRD + 1]) {
    assert_ok(ls_engine_begin_step(m->engine));
    for (size_t t = 0; t <= THIRD; t++)
        if (terms[t] != 0) assert_ok(ls_engine_add_gradient(m->engine, t % 2, t, &terms[t]));
    assert_ok(ls_engine_reduce(m->engine, LS_OK));
    assert_ok(ls_engine_update(m->engine));
}

static double gradient(const model *m, size_t parameter) {
    const double *value = ls_engine_gradient(m->engine, parameter);
    return value ? *value : NAN;
}

TEST(a_parameter_sums_its_own_terms_and_then_its_groups_in_order) {
    model m;
    start(&m);
    assert_string_equal(ls_engine_strategy(m.engine), "simple_ddp");
    take_step(&m, (double[]){0x1p60, 0, -0x1p60, 3, 0});
    assert_near(gradient(&m, SHARED), 3, 0); /* any other order loses the 3 */
    assert_near(gradient(&m, OWN), 100, 0);

    const double own = m.own;
    take_step(&m, (double[]){0, 0, 2, 0, 0});
    assert_near(gradient(&m, SHARED), 2, 0);
    assert_null(ls_engine_gradient(m.engine, OWN));
    assert_near(m.own, own, 0);
    end(&m);
}

TEST(a_failure_that_the_caller_ignores_still_drops_the_step) {
    model m;
    start(&m);
    assert_ok(ls_engine_begin_step(m.engine));
    assert_ok(ls_engine_add_gradient(m.engine, 0, SHARED, &(double){1}));
    assert_fails(ls_engine_add_gradient(m.engine, 1, THIRD, &(double){INFINITY}), LS_ERR_NUMERIC, "third");
    assert_fails(ls_engine_add_gradient(m.engine, 2, OWN, &(double){1}), LS_ERR_ARG, "no worker 2");
    assert_fails(ls_engine_add_gradient(m.engine, 0, 9, &(double){1}), LS_ERR_ARG, "no tensor 9");
    assert_fails(ls_engine_reduce(m.engine, LS_OK), LS_ERR_NUMERIC, "third is not finite");
    assert_fails(ls_engine_update(m.engine), LS_ERR_ARG, "ls_engine_update() is out of order");
    assert_near(m.shared, 0, 0);

    take_step(&m, (double[]){0, 0, 2, 0, 0});
    assert_near(gradient(&m, SHARED), 2, 0);
    end(&m);
}

TEST(the_callers_rounding_mode_changes_nothing_and_is_kept) {
    model nearest, upward;
    const double terms[] = {0.1, 0.7, 0.2, 0.3, 0.9};
    start(&nearest);
    start(&upward);
    for (int step = 0; step < 20; step++) {
        take_step(&nearest, terms);
        fesetround(FE_UPWARD);
        take_step(&upward, terms);
        assert_int_equal(fegetround(), FE_UPWARD);
        fesetround(FE_TONEAREST);
    }
    assert_near(upward.shared, nearest.shared, 0);
    end(&nearest);
    end(&upward);
}

#if defined(__x86_64__)
TEST(subnormal_terms_count_even_if_the_caller_reads_them_as_zero) {
    float weight = 0;
    const float term = 0x1p-140F;
    ls_world *world = world_with_threads(1);
    ls_engine *engine;
    assert_ok(ls_engine_create(world, NULL, &engine));
    assert_ok(ls_engine_declare_parameter(engine, "weight", LS_F32, 0, NULL, &weight, NULL));
    assert_ok(ls_engine_start(engine));
    assert_ok(ls_engine_begin_step(engine));
    const unsigned modes = __builtin_ia32_stmxcsr(), flush_and_read_as_zero = 0x8040;
    __builtin_ia32_ldmxcsr(modes | flush_and_read_as_zero);
    assert_ok(ls_engine_add_gradient(engine, 0, 0, &term));
    assert_ok(ls_engine_reduce(engine, LS_OK));
    __builtin_ia32_ldmxcsr(modes);
    assert_memory_equal(ls_engine_gradient(engine, 0), &term, sizeof term);
    ls_engine_destroy(engine);
    ls_world_destroy(world);
}
#endif

TEST(wrong_declarations_are_refused_by_name) {
    model m;
    declare(&m);
    assert_fails(ls_engine_declare_derived(m.engine, "own", LS_F32, 1, NULL), LS_ERR_ARG,
                 "own is declared twice");
    assert_fails(ls_engine_declare_derived(m.engine, "bytes", LS_U8, 1, NULL), LS_ERR_ARG, "bytes is uint8");
    assert_fails(declare_group(&m, FIRST, 1), LS_ERR_ARG, "group 1: first is in a group already");
    assert_fails(declare_group(&m, OWN, 1), LS_ERR_ARG, "own is not a derived tensor");
    assert_fails(declare_group(&m, THIRD, 2), LS_ERR_ARG, "tensor 5 is not declared");
    assert_fails(ls_engine_share_prepared(m.engine, 1, 8, save, load), LS_ERR_ARG, "group 1 is not declared");
    assert_fails(ls_engine_share_prepared(m.engine, 0, 8, save, NULL), LS_ERR_ARG,
                 "needs both save and load");
    assert_fails(ls_engine_share_prepared(m.engine, 0, 0, save, load), LS_ERR_ARG, "would share 0 bytes");
    const ls_group_options no_list = {sizeof no_list, NULL, 2, .prepare = prepare, .pullback = pullback};
    assert_fails(ls_engine_declare_group(m.engine, &no_list), LS_ERR_ARG,
                 "group 1: a list of 2 entries is NULL");
    assert_fails(ls_engine_declare_parameter(m.engine, "flat", LS_F64, 1, NULL, &m.own, NULL), LS_ERR_ARG,
                 "flat has no shape");
    assert_fails(ls_engine_begin_step(m.engine), LS_ERR_ARG, "ls_engine_start() has not been called");
    assert_fails(ls_engine_start(m.engine), LS_ERR_ARG, "second is in no group");
    end(&m);
}

TEST(options_from_an_older_release_get_the_defaults_that_they_lack) {
    ls_world *world = world_with_threads(1);
    const ls_optimizer_options older = {
        .size = offsetof(ls_optimizer_options, beta1), .learning_rate = 0.5, .beta1 = 7};
    ls_engine_options options = LS_ENGINE_DEFAULTS;
    options.optimizer = &older;
    ls_engine *engine;
    assert_ok(ls_engine_create(world, &options, &engine));
    assert_near(ls_engine_learning_rate(engine, 0), 0.5, 0);
    ls_engine_destroy(engine);
    options.size += 8;
    assert_fails(ls_engine_create(world, &options, &engine), LS_ERR_ARG, "this library knows only");
    ls_world_destroy(world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_parameter_sums_its_own_terms_and_then_its_groups_in_order),
        cmocka_unit_test(a_failure_that_the_caller_ignores_still_drops_the_step),
        cmocka_unit_test(the_callers_rounding_mode_changes_nothing_and_is_kept),
#if defined(__x86_64__)
        cmocka_unit_test(subnormal_terms_count_even_if_the_caller_reads_them_as_zero),
#endif
        cmocka_unit_test(wrong_declarations_are_refused_by_name),
        cmocka_unit_test(options_from_an_older_release_get_the_defaults_that_they_lack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
