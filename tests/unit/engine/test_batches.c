/* The sampler, and the dealing of units. */

#include "engine/trainer/deal.h"
#include "engine/trainer/sampler.h"
#include "support/check.h"

enum { SAMPLES = 23 };

/* Fills seen[] with the epoch's samples in order, and returns how many there are. */
static size_t walk_epoch(const ls_trainer_options *options, size_t epoch, size_t seen[SAMPLES]) {
    ls_pool pool = {0};
    ls_sampler sampler;
    assert_ok(ls_sampler_init(&sampler, &pool, options, &(ls_trainer_model){.train_samples = SAMPLES}));
    ls_sampler_begin_epoch(&sampler, epoch);
    size_t count = 0;
    for (size_t s = 0; s < sampler.steps; s++) {
        const ls_step step = ls_sampler_step(&sampler, s);
        for (size_t i = 0; i < step.batch_starts[step.batch_count]; i++)
            seen[count++] = step.samples[i];
    }
    ls_pool_release(&pool);
    return count;
}

TEST(an_epoch_has_each_sample_once_in_an_order_from_seed_and_epoch_alone) {
    ls_trainer_options options = LS_TRAINER_DEFAULTS;
    size_t first[SAMPLES], other[SAMPLES], times[SAMPLES] = {0};
    assert_int_equal(walk_epoch(&options, 4, first), SAMPLES);
    for (size_t i = 0; i < SAMPLES; i++)
        assert_int_equal(times[first[i]]++, 0);

    const size_t sizes[] = {1, 2, 5, SAMPLES, LS_UNLIMITED};
    for (size_t i = 0; i < LS_COUNT(sizes) * LS_COUNT(sizes); i++) {
        options.global_batch = sizes[i % LS_COUNT(sizes)];
        options.accumulation = sizes[i / LS_COUNT(sizes)];
        assert_int_equal(walk_epoch(&options, 4, other), SAMPLES);
        assert_memory_equal(first, other, sizeof first);
    }
    walk_epoch(&options, 5, other);
    assert_memory_not_equal(first, other, sizeof first);
    options.seed = 1;
    walk_epoch(&options, 4, other);
    assert_memory_not_equal(first, other, sizeof first);
}

TEST(without_shuffling_drop_last_leaves_out_the_tail) {
    const ls_trainer_options options = {
        .drop_last = true, .global_batch = 5, .accumulation = 3, .epoch_batches = LS_UNLIMITED};
    size_t seen[SAMPLES] = {0};
    assert_int_equal(walk_epoch(&options, 1, seen), 20);
    for (size_t i = 0; i < 20; i++)
        assert_int_equal(seen[i], i);
}

TEST(a_short_last_step_keeps_the_full_divisor) {
    const ls_trainer_options options = {.global_batch = 4, .accumulation = 4, .epoch_batches = LS_UNLIMITED};
    ls_pool pool = {0};
    ls_sampler sampler;
    assert_ok(ls_sampler_init(&sampler, &pool, &options, &(ls_trainer_model){.train_samples = SAMPLES}));
    assert_int_equal(sampler.steps, 2);
    const ls_step last = ls_sampler_step(&sampler, 1);
    assert_int_equal(last.batch_count, 2);
    assert_memory_equal(last.batch_starts, ((size_t[]){0, 4, 7}), 3 * sizeof(size_t));
    assert_near(last.batch_weight, 0.25, 0);
    ls_pool_release(&pool);
}

TEST(replayed_samples_end_each_step_and_take_turns_across_epochs) {
    enum { REPLAYED = 9, IN_A_STEP = 2, EPOCHS = 9 };
    const ls_trainer_options options = {.global_batch = 4, .accumulation = 4, .epoch_batches = LS_UNLIMITED};
    const ls_trainer_model model = {
        .train_samples = SAMPLES, .replay_samples = REPLAYED, .replay_batch = IN_A_STEP};
    ls_pool pool = {0};
    ls_sampler sampler;
    assert_ok(ls_sampler_init(&sampler, &pool, &options, &model));

    size_t times[SAMPLES + REPLAYED] = {0};
    for (size_t epoch = 0; epoch < EPOCHS; epoch++) {
        ls_sampler_begin_epoch(&sampler, epoch);
        const ls_step steps[] = {ls_sampler_step(&sampler, 0), ls_sampler_step(&sampler, 1)};
        assert_memory_equal(steps[1].batch_starts, ((size_t[]){0, 4, 7, 9}), 4 * sizeof(size_t));
        for (const ls_step *step = steps; step < steps + LS_COUNT(steps); step++)
            for (size_t i = 0; i < step->batch_starts[step->batch_count]; i++) {
                assert_int_equal(step->samples[i] >= SAMPLES, i >= step->batch_starts[step->batch_count - 1]);
                times[step->samples[i]]++;
            }
    }
    for (size_t sample = 0; sample < SAMPLES + REPLAYED; sample++)
        assert_int_equal(times[sample], sample < SAMPLES ? EPOCHS : 2 * IN_A_STEP);
    ls_pool_release(&pool);
}

/* Checks that each unit goes to one rank, and returns the most that any rank gets of cost or of units. */
static double heaviest(const double *costs, size_t count, size_t ranks, bool in_units) {
    size_t times[SAMPLES] = {0};
    double most = 0, loads[SAMPLES];
    for (size_t rank = 0; rank < ranks; rank++) {
        ls_work units[SAMPLES];
        for (size_t u = 0; u < count; u++)
            units[u] = (ls_work){.first = u, .count = 1, .cost = costs[u]};
        double load = 0;
        for (size_t u = 0, mine = ls_deal(units, count, (ls_hands){rank, 1, ranks}, loads); u < mine; u++) {
            times[units[u].first]++;
            load += in_units ? 1 : units[u].cost;
        }
        most = load > most ? load : most;
    }
    for (size_t u = 0; u < count; u++)
        assert_int_equal(times[u], 1);
    return most;
}

TEST(units_are_dealt_once_each_and_by_cost) {
    const double costs[] = {1, 2, 12, 1, 3, 2, 3}, none[6] = {0};
    assert_near(heaviest(costs, 7, 1, false), 24, 0);
    assert_near(heaviest(costs, 7, 2, false), 12, 0);
    assert_near(heaviest(costs, 7, 9, true), 1, 0);
    assert_near(heaviest(none, 6, 3, true), 2, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_epoch_has_each_sample_once_in_an_order_from_seed_and_epoch_alone),
        cmocka_unit_test(without_shuffling_drop_last_leaves_out_the_tail),
        cmocka_unit_test(a_short_last_step_keeps_the_full_divisor),
        cmocka_unit_test(replayed_samples_end_each_step_and_take_turns_across_epochs),
        cmocka_unit_test(units_are_dealt_once_each_and_by_cost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
