/* A deferred gradient gives the bits of a stored one, and is stored where it must be. */
#include <math.h>

#include "base/memory.h"
#include "engine/deferral.h"
#include "support/check.h"
#include "toy.h"

enum { ROWS = 37, COLUMNS = 211, COUNT = ROWS * COLUMNS, STEPS = 3 };
enum { WEIGHT, FACTOR };

/* The gradient of its weights is a summed factor times a ramp. */
typedef struct {
    ls_world *world;
    ls_engine *engine;
    float weights[COUNT], factor;
    size_t deferred_steps;
} model;

typedef struct {
    ls_optimizer_kind kind;
    ls_clipping clipping;
    bool has_own_terms, is_deferred;
} setting;

static void prepare(void *context, size_t group, const void *const *values) {
    (void)context, (void)group, (void)values;
}

static double bound(void *context, size_t group) {
    (void)group;
    return 100 * fabs((double)((model *)context)->factor);
}

static void write_run(void *context, size_t group, size_t first, size_t count, void *out) {
    (void)group;
    for (size_t i = 0; i < count; i++)
        ((float *)out)[i] = ((model *)context)->factor * (float)((first + i) % 7);
}

static void pullback(void *context, size_t group, const void *const *values, const void *const *derived,
                     void *const *gradients) {
    (void)values;
    model *m = context;
    m->factor = *(const float *)derived[0];
    if (gradients[0])
        write_run(m, group, 0, COUNT, gradients[0]);
    else
        m->deferred_steps++;
}

static model *declare(setting how) {
    ls_optimizer_options rule = LS_OPTIMIZER_DEFAULTS;
    rule.kind = how.kind;
    rule.momentum = 0.9;
    ls_engine_options options = LS_ENGINE_DEFAULTS;
    options.optimizer = &rule;
    options.clipping = how.clipping;
    options.clip_limit = 2;
    options.ema_decay = 0.9;

    model *m = test_calloc(1, sizeof *m);
    m->world = world_with_threads(2);
    assert_ok(ls_engine_create(m->world, &options, &m->engine));
    assert_ok(ls_engine_declare_parameter(m->engine, "weight", LS_F32, 2, (size_t[]){ROWS, COLUMNS},
                                          m->weights, NULL));
    assert_ok(ls_engine_declare_derived(m->engine, "factor", LS_F32, 1, NULL));
    const ls_group_options group = {sizeof group, (size_t[]){WEIGHT}, 1, (size_t[]){FACTOR}, 1, m, prepare,
                                    pullback};
    assert_ok(ls_engine_declare_group(m->engine, &group));
    return m;
}

static model *start(setting how, bool offers) {
    model *m = declare(how);
    if (offers) assert_ok(ls_engine_defer_gradient(m->engine, 0, (ls_deferral){bound, write_run}));
    assert_ok(ls_engine_start(m->engine));
    return m;
}

static void end(model *m) {
    ls_engine_destroy(m->engine);
    ls_world_destroy(m->world);
    test_free(m);
}

static ls_status reduce(model *m, float factor, bool has_own_terms) {
    assert_ok(ls_engine_begin_step(m->engine));
    assert_ok(ls_engine_add_gradient(m->engine, 0, FACTOR, &factor));
    if (has_own_terms) assert_ok(ls_engine_add_gradient(m->engine, 0, WEIGHT, m->weights));
    return ls_engine_reduce(m->engine, LS_OK);
}

static model *train(setting how, bool offers) {
    model *m = start(how, offers);
    for (int step = 0; step < STEPS; step++) {
        assert_ok(reduce(m, 1.5F - (float)step, how.has_own_terms));
        assert_ok(ls_engine_update(m->engine));
    }
    assert_ok(ls_engine_use_weights(m->engine, LS_WEIGHTS_AVERAGED));
    return m;
}

TEST(deferring_changes_no_bit_under_any_rule) {
    const setting settings[] = {
        {LS_ADAM, .is_deferred = true},   {LS_ADAM, LS_CLIP_VALUE, .is_deferred = true},
        {LS_SGD, .is_deferred = true},    {LS_ADAM, .clipping = LS_CLIP_NORM},
        {LS_ADAM, .has_own_terms = true}, {.kind = LS_MUON},
    };
    for (size_t k = 0; k < LS_COUNT(settings); k++) {
        model *stored = train(settings[k], false), *offered = train(settings[k], true);
        assert_int_equal(offered->deferred_steps, settings[k].is_deferred ? STEPS : 0);
        assert_true(stored->weights[COUNT - 1] != 0);
        assert_memory_equal(offered->weights, stored->weights, sizeof stored->weights);
        assert_memory_equal(ls_engine_weights(offered->engine, WEIGHT),
                            ls_engine_weights(stored->engine, WEIGHT), sizeof stored->weights);
        end(stored);
        end(offered);
    }
}

TEST(a_gradient_that_may_overflow_is_written_out_and_checked) {
    model *m = start((setting){.kind = LS_SGD}, true);
    assert_fails(reduce(m, 1e38F, false), LS_ERR_NUMERIC, "the summed gradient of weight is not finite");
    assert_near(m->weights[6], 0, 0);

    assert_ok(reduce(m, 1e37F, false)); /* only its bound overflows */
    assert_near(((const float *)ls_engine_gradient(m->engine, WEIGHT))[6], 6 * 1e37F, 0);
    assert_ok(ls_engine_update(m->engine));

    assert_ok(reduce(m, 1, false));
    assert_null(ls_engine_gradient(m->engine, WEIGHT));
    assert_fails(ls_engine_consolidate(m->engine, WEIGHT, "gradient", m->weights, NULL), LS_ERR_ARG,
                 "weight has no 'gradient'");
    end(m);
}

TEST(wrong_offers_are_refused) {
    model *m = declare((setting){.kind = LS_ADAM});
    assert_fails(ls_engine_defer_gradient(m->engine, 1, (ls_deferral){bound, write_run}), LS_ERR_ARG,
                 "group 1 is not declared");
    assert_fails(ls_engine_defer_gradient(m->engine, 0, (ls_deferral){bound, NULL}), LS_ERR_ARG,
                 "bound and write");
    end(m);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(deferring_changes_no_bit_under_any_rule),
        cmocka_unit_test(a_gradient_that_may_overflow_is_written_out_and_checked),
        cmocka_unit_test(wrong_offers_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
