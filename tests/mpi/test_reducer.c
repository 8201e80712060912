/* An outside optimizer's view: on any ranks and strategy, shards hold the bits of a lone engine's sums. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "base/memory.h"
#include "base/random.h"
#include "lockstep/reducer.h"
#include "support/check.h"
#include "toy.h"

enum { CUT, WIDE, WHOLE, UNUSED, RARE, TENSORS, MOST_ELEMENTS = 9000 };

static const size_t counts[TENSORS] = {MOST_ELEMENTS, 700, 3000, 10, 1};
static const char *const names[TENSORS] = {"cut", "wide", "whole", "unused", "rare"};
static const char *const strategies[] = {"simple_ddp", "ddp", "ddp_sharded", "ddp2", "auto"};
static ls_world *world, *alone;

static ls_dtype dtype_of(size_t tensor) {
    return tensor == WIDE ? LS_F64 : LS_F32;
}

/* It lasts until the next call. */
static const void *term(size_t unit, size_t tensor) {
    static double values[MOST_ELEMENTS];
    if (tensor == UNUSED || (tensor == RARE && unit != 1)) return NULL;
    for (size_t i = 0; i < counts[tensor]; i++) {
        const uint64_t bits = ls_random_derive(unit * TENSORS + tensor, i);
        ls_real_set(dtype_of(tensor), values, i, ldexp((int32_t)bits, (int)(bits >> 59) - 50));
    }
    return values;
}

static ls_reducer *start_reducer(ls_world *ranks, const char *strategy) {
    ls_reducer *reducer;
    assert_ok(ls_reducer_create(ranks, strategy, 4096, &reducer));
    for (size_t t = 0; t < TENSORS; t++)
        assert_ok(
            ls_reducer_declare(reducer, names[t], dtype_of(t), counts[t],
                               (t == WHOLE ? LS_TENSOR_WHOLE : 0) | (t == UNUSED ? LS_TENSOR_IDLE : 0)));
    assert_ok(ls_reducer_start(reducer));
    return reducer;
}

static void take_step(ls_reducer *reducer, const ls_world *ranks, size_t units) {
    for (size_t unit = ls_world_rank(ranks); unit < units; unit += ls_world_size(ranks))
        for (size_t t = TENSORS; t-- > 0;)
            assert_ok(ls_reducer_add(reducer, t, term(unit, t), unit + ls_world_size(ranks) >= units));
    bool finite;
    assert_ok(ls_reducer_reduce(reducer, &finite));
    assert_true(finite);
}

static ls_engine *engine_after(size_t units) {
    static double weights[TENSORS][MOST_ELEMENTS];
    ls_engine *engine;
    assert_ok(ls_engine_create(alone, NULL, &engine));
    for (size_t t = 0; t < TENSORS; t++)
        assert_ok(
            ls_engine_declare_parameter(engine, names[t], dtype_of(t), 1, &counts[t], weights[t], NULL));
    assert_ok(ls_engine_start(engine));
    assert_ok(ls_engine_begin_step(engine));
    for (size_t unit = 0; unit < units; unit++)
        for (size_t t = 0; t < TENSORS; t++)
            if (term(unit, t)) assert_ok(ls_engine_add_gradient(engine, 0, t, term(unit, t)));
    assert_ok(ls_engine_reduce(engine, LS_OK));
    return engine;
}

static void check_published_sums(ls_reducer *reducer, const ls_engine *engine) {
    static double values[TENSORS][MOST_ELEMENTS];
    void *wholes[TENSORS] = {0};
    memset(values, 0xff, sizeof values);
    for (size_t t = 0; t < TENSORS; t++) {
        size_t first, count;
        const size_t size = ls_dtype_size(dtype_of(t));
        assert_ok(ls_reducer_shard(reducer, t, &first, &count));
        assert_true(t != WHOLE || count == 0 || count == counts[t]);
        assert_int_equal(ls_reducer_sum(reducer, t) == NULL, ls_engine_gradient(engine, t) == NULL);
        if (!ls_reducer_sum(reducer, t)) continue;
        wholes[t] = values[t];
        memcpy((char *)values[t] + first * size, ls_reducer_sum(reducer, t), count * size);
    }
    assert_ok(ls_reducer_publish(reducer, wholes));
    for (size_t t = 0; t < TENSORS; t++)
        if (wholes[t])
            assert_memory_equal(wholes[t], ls_engine_gradient(engine, t),
                                counts[t] * ls_dtype_size(dtype_of(t)));
}

TEST(published_shards_are_the_engines_sums) {
    for (size_t s = 0; s < LS_COUNT(strategies); s++) {
        ls_reducer *reducer = start_reducer(world, strategies[s]);
        for (size_t units = 0; units < 8; units++) {
            ls_engine *engine = engine_after(units);
            take_step(reducer, world, units);
            check_published_sums(reducer, engine);
            ls_engine_destroy(engine);
        }
        ls_reducer_destroy(reducer);
    }
}

static double norm_on(ls_world *ranks, size_t units) {
    ls_reducer *reducer = start_reducer(ranks, "ddp_sharded");
    static float own[MOST_ELEMENTS];
    assert_ok(ls_reducer_sum_into(reducer, CUT, own));
    take_step(reducer, ranks, units);
    assert_ptr_equal(ls_reducer_sum(reducer, CUT), own);
    const void *shards[TENSORS] = {
        [CUT] = ls_reducer_sum(reducer, CUT), [WIDE] = ls_reducer_sum(reducer, WIDE)};
    double norm;
    assert_ok(ls_reducer_norm(reducer, shards, &norm));
    ls_reducer_destroy(reducer);
    return norm;
}

TEST(the_norm_does_not_depend_on_the_cuts) {
    ls_engine *engine = engine_after(4);
    double squares = 0;
    for (size_t t = CUT; t <= WIDE; t++)
        for (size_t i = 0; i < counts[t]; i++)
            squares += pow(ls_real_get(dtype_of(t), ls_engine_gradient(engine, t), i), 2);
    ls_engine_destroy(engine);
    const double lone = norm_on(alone, 4);
    assert_near(lone, sqrt(squares), 1e-12 * lone); /* the rounding of 10^4 additions in double */
    assert_near(norm_on(world, 4), lone, 0);
}

TEST(a_term_or_sum_that_is_not_finite_spoils_one_step_on_every_rank) {
    ls_reducer *reducer = start_reducer(world, "ddp_sharded");
    const float spoilers[] = {NAN, FLT_MAX};
    for (size_t s = 0; s < LS_COUNT(spoilers); s++) {
        assert_ok(ls_reducer_add(reducer, CUT, term(0, CUT), false));
        for (size_t k = 0; k < 2 && ls_world_is_rank_zero(world); k++)
            assert_ok(ls_reducer_add(reducer, RARE, &spoilers[s], false));
        bool finite;
        assert_ok(ls_reducer_reduce(reducer, &finite));
        assert_false(finite);
        assert_null(ls_reducer_sum(reducer, CUT));
        take_step(reducer, world, 2);
    }
    const double large[MOST_ELEMENTS] = {1e200}; /* whose square is not finite */
    bool finite;
    assert_ok(ls_reducer_add(reducer, WIDE, large, true));
    assert_ok(ls_reducer_reduce(reducer, &finite));
    assert_true(finite);
    ls_reducer_destroy(reducer);
}

TEST(misuse_is_refused) {
    ls_reducer *reducer;
    assert_fails(ls_reducer_create(world, "pipeline", 0, &reducer), LS_ERR_INPUT, "has stages");
    assert_ok(ls_reducer_create(world, "ddp", 0, &reducer));
    assert_fails(ls_reducer_declare(reducer, "w", LS_I32, 1, 0), LS_ERR_ARG, "w is int32[1]");
    assert_fails(ls_reducer_declare(reducer, "w", LS_F32, 1, 4), LS_ERR_ARG, "unknown flags");
    assert_fails(ls_reducer_add(reducer, 0, NULL, true), LS_ERR_ARG, "has not been called");
    assert_ok(ls_reducer_declare(reducer, "w", LS_F32, 1 + ls_world_rank(world), 0));
    if (ls_world_size(world) > 1) assert_fails(ls_reducer_start(reducer), LS_ERR_ARG, "1 tensors of 8 bytes");
    ls_reducer_destroy(reducer);

    reducer = start_reducer(alone, "ddp");
    assert_fails(ls_reducer_add(reducer, TENSORS, NULL, true), LS_ERR_ARG, "but there are 5");
    assert_fails(ls_reducer_sum_into(reducer, CUT, &(float){0}), LS_ERR_ARG, "a strategy that shards");
    assert_ok(ls_reducer_add(reducer, CUT, NULL, true));
    assert_fails(ls_reducer_add(reducer, CUT, term(0, CUT), true), LS_ERR_ARG, "cut gets a term after");
    assert_fails(ls_reducer_publish(reducer, NULL), LS_ERR_ARG, "a step is open");
    ls_reducer_destroy(reducer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(published_shards_are_the_engines_sums),
        cmocka_unit_test(the_norm_does_not_depend_on_the_cuts),
        cmocka_unit_test(a_term_or_sum_that_is_not_finite_spoils_one_step_on_every_rank),
        cmocka_unit_test(misuse_is_refused),
    };
    world = world_with_threads(1);
    if (ls_world_split(world, ls_world_rank(world), 0, &alone) != LS_OK) return 1;
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ls_world_destroy(alone);
    ls_world_destroy(world);
    return failures;
}
