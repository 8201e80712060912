/* The optimizer's own promise: no cut, thread count or ISA changes a bit of any rule's weights or state. */
#include <math.h>

#include "base/dtype.h"
#include "base/random.h"
#include "engine/optim/optimizer.h"
#include "support/check.h"

enum { PARAMETERS = 5, COUNT = 9100, MOST_OWNERS = 3, STEPS = 7 }; /* RAdam rectifies from step 6 */

/* Parameter k follows the rule of kind k. The last is Muon's. */
static const ls_matrix_shape matrices[] = {{67, 33}, {17, 130}, {1, 7}, {9, 1}, {1, 1}, {63, 74}};

typedef struct {
    ls_pool pool;
    size_t owner_count;
    ls_optimizer owners[MOST_OWNERS];
    double weights[PARAMETERS][COUNT], gradients[PARAMETERS][COUNT];
} shards;

typedef struct {
    ls_dtype dtype;
    double order;
    ls_isa isa;
    size_t owners, threads;
} launch;

static void draw(ls_dtype dtype, double arrays[PARAMETERS][COUNT], uint64_t seed) {
    ls_random random;
    ls_random_seed(&random, seed);
    for (size_t p = 0; p < PARAMETERS; p++)
        for (size_t i = 0; i < COUNT; i++)
            ls_real_set(dtype, arrays[p], i, ls_random_uniform(&random) - 0.5);
}

static size_t cut(size_t p, size_t owner, size_t owners) {
    if (owner == owners || (p == LS_MUON && owner > 0)) return COUNT;
    return owner * (2 * p + 1) * LS_SHARD_GRAIN;
}

static void add_owner(shards *run, launch how) {
    ls_engine_options options = LS_ENGINE_DEFAULTS;
    options.clipping = LS_CLIP_NORM;
    options.clip_limit = 0.3;
    options.clip_order = how.order;
    options.ema_decay = 0.9;

    const size_t owner = run->owner_count++;
    ls_optimizer *optimizer = &run->owners[owner];
    assert_ok(ls_optimizer_configure(optimizer, &options));

    for (size_t p = 0; p < PARAMETERS; p++) {
        ls_optimizer_options rule = LS_OPTIMIZER_DEFAULTS;
        rule.kind = (ls_optimizer_kind)p;
        rule.momentum = 0.9;
        rule.weight_decay = 0.01;
        assert_ok(ls_optimizer_add_rule(optimizer, &rule));
        assert_ok(ls_optimizer_add_parameter(
            optimizer, (ls_named_array){"p", how.dtype, 1, {COUNT}, COUNT, run->weights[p]}));

        ls_parameter *parameter = &optimizer->parameters[p];
        const size_t first = cut(p, owner, how.owners);
        parameter->rule = p + 1;
        parameter->matrices = matrices;
        parameter->matrix_count = LS_COUNT(matrices);
        parameter->owned = (ls_extent){first, cut(p, owner + 1, how.owners) - first};
        parameter->has_gradient = true;
        parameter->gradient = (char *)run->gradients[p] + first * ls_dtype_size(how.dtype);
    }

    assert_ok(ls_optimizer_allocate(optimizer, &run->pool, how.isa, how.threads));
    ls_optimizer_start(optimizer);
}

static double plain_norm(const shards *run, launch how) {
    double total = 0;
    for (size_t p = 0; p < PARAMETERS; p++)
        for (size_t i = 0; i < COUNT; i++) {
            const double size = fabs(ls_real_get(how.dtype, run->gradients[p], i));
            total = isinf(how.order) ? fmax(total, size) : total + pow(size, how.order);
        }
    return isinf(how.order) ? total : pow(total, 1 / how.order);
}

static shards *train(launch how) {
    shards *run = test_calloc(1, sizeof *run);
    draw(how.dtype, run->weights, 0);
    while (run->owner_count < how.owners)
        add_owner(run, how);
    for (size_t step = 1; step <= STEPS; step++) {
        draw(how.dtype, run->gradients, step);
        ls_norm norm = ls_optimizer_measure(&run->owners[0], NULL, NULL);
        for (size_t owner = 1; owner < how.owners; owner++) {
            const ls_norm part = ls_optimizer_measure(&run->owners[owner], NULL, NULL);
            ls_norm_merge(&norm, &part);
        }
        if (step == 1)
            assert_near(ls_optimizer_norm_value(run->owners, &norm) / plain_norm(run, how), 1, 1e-12);
        for (size_t owner = 0; owner < how.owners; owner++)
            ls_optimizer_update(&run->owners[owner], &norm);
    }
    return run;
}

static void release(shards *run) {
    for (size_t owner = 0; owner < run->owner_count; owner++)
        ls_optimizer_release(&run->owners[owner]);
    ls_pool_release(&run->pool);
    test_free(run);
}

static void assert_same_state(const ls_parameter *part, const ls_parameter *whole) {
    const size_t offset = part->owned.first * ls_dtype_size(part->raw.dtype);
    for (size_t kind = 0; kind < LS_STATE_KINDS; kind++) {
        assert_int_equal(!part->state[kind], !whole->state[kind]);
        if (part->state[kind])
            assert_memory_equal(part->state[kind], (char *)whole->state[kind] + offset,
                                ls_parameter_owned_bytes(part));
    }
}

static void compare_launches(ls_dtype dtype, double order) {
    shards *alone = train((launch){dtype, order, LS_ISA_GENERIC, 1, 1});
    for (ls_isa isa = 0; isa < LS_ISA_COUNT; isa++) {
        if (!ls_isa_supported(isa)) continue;
        shards *shared = train((launch){dtype, order, isa, MOST_OWNERS - isa % 2, 2});
        assert_memory_equal(shared->weights, alone->weights, sizeof alone->weights);
        for (size_t owner = 0; owner < shared->owner_count; owner++)
            for (size_t p = 0; p < PARAMETERS; p++)
                assert_same_state(&shared->owners[owner].parameters[p], &alone->owners[0].parameters[p]);
        release(shared);
    }
    release(alone);
}

TEST(cuts_threads_and_isas_change_no_bit) {
    compare_launches(LS_F32, 2);
    compare_launches(LS_F64, 2);
    compare_launches(LS_F32, INFINITY);
    compare_launches(LS_F64, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(cuts_threads_and_isas_change_no_bit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
