#include <math.h>

#include "base/memory.h"
#include "base/random.h"
#include "lockstep/statistics.h"
#include "support/check.h"

static ls_statistics *with_bins(size_t bins) {
    ls_statistics *statistics;
    assert_ok(ls_statistics_create(bins, &statistics));
    return statistics;
}

static double of(const double *values, size_t count, ls_nan_rule rule, ls_statistic which) {
    ls_statistics *statistics = with_bins(1);
    assert_ok(ls_statistics_add(statistics, 0, values, count, rule));
    const double result = ls_statistics_get(statistics, 0, 1, which);
    ls_statistics_destroy(statistics);
    return result;
}

TEST(each_statistic_meets_its_definition) {
    const double values[] = {-7, 1, NAN, 2, 6};
    const double expected[] = {[LS_STAT_COUNT] = 4,
                               [LS_STAT_SUM] = 2,
                               [LS_STAT_MEAN] = 0.5,
                               [LS_STAT_MEAN_ABS] = 4,
                               [LS_STAT_MEAN_SQUARE] = 22.5,
                               [LS_STAT_RMS] = sqrt(22.5),
                               [LS_STAT_STD] = sqrt(89.0 / 3),
                               [LS_STAT_POPULATION_STD] = sqrt(89.0 / 4),
                               [LS_STAT_MIN] = -7,
                               [LS_STAT_MAX] = 6,
                               [LS_STAT_MAX_ABS] = 7};
    for (ls_statistic which = 0; which < LS_COUNT(expected); which++) {
        assert_near(of(values, 5, LS_SKIP_NAN, which), expected[which], 0);
        assert_int_equal(isnan(of(values, 5, LS_KEEP_NAN, which)) != 0, which != LS_STAT_COUNT);
        const double empty = of(values, 0, LS_KEEP_NAN, which);
        assert_true(which <= LS_STAT_SUM ? empty == 0 : isnan(empty));
    }
    assert_true(isnan(of(values, 1, LS_KEEP_NAN, LS_STAT_STD)));
}

TEST(infinities_and_overflow_behave_as_in_plain_arithmetic) {
    const double values[] = {1e200, -INFINITY, INFINITY};
    assert_true(of(values, 1, LS_KEEP_NAN, LS_STAT_MEAN_SQUARE) == INFINITY);
    assert_true(of(values, 2, LS_KEEP_NAN, LS_STAT_MEAN) == -INFINITY);
    assert_true(of(values, 2, LS_KEEP_NAN, LS_STAT_MEAN_ABS) == INFINITY);
    assert_near(of(values, 2, LS_KEEP_NAN, LS_STAT_MAX), 1e200, 0);
    assert_true(isnan(of(values, 3, LS_SKIP_NAN, LS_STAT_MEAN)));
    assert_true(isnan(of(values, 2, LS_SKIP_NAN, LS_STAT_STD)));
}

TEST(a_large_offset_costs_the_deviation_no_digits) {
    assert_near(of((double[]){1e15, 1e15 + 1, 1e15 + 3}, 3, LS_KEEP_NAN, LS_STAT_STD), sqrt(7.0 / 3), 5e-16);
    assert_near(of((double[]){0.1, 0.1, 0.1}, 3, LS_KEEP_NAN, LS_STAT_STD), 0, 0);
}

TEST(rows_go_to_their_bins_and_bins_pool) {
    ls_statistics *statistics = with_bins(4);
    const double rows[] = {1, 2, 10, 20, 3, 4};
    assert_ok(ls_statistics_add_rows(statistics, 1, (int32_t[]){0, 2, 0}, rows, 3, 2, LS_KEEP_NAN));
    assert_near(ls_statistics_get(statistics, 1, 1, LS_STAT_MEAN), 2.5, 0);
    assert_near(ls_statistics_get(statistics, 2, 1, LS_STAT_COUNT), 0, 0);
    assert_near(ls_statistics_get(statistics, 0, 4, LS_STAT_SUM), 40, 0);
    assert_true(isnan(ls_statistics_get(statistics, 3, 2, LS_STAT_COUNT)));
    assert_fails(ls_statistics_add_rows(statistics, 1, (int32_t[]){3}, rows, 1, 2, LS_KEEP_NAN), LS_ERR_ARG,
                 "no bin 4");
    assert_fails(ls_statistics_add_rows(statistics, 1, (int32_t[]){-1}, rows, 1, 2, LS_KEEP_NAN), LS_ERR_ARG,
                 "negative");
    ls_statistics_clear(statistics);
    assert_near(ls_statistics_get(statistics, 0, 4, LS_STAT_COUNT), 0, 0);
    ls_statistics_destroy(statistics);
}

TEST(any_split_merged_through_saved_state_gives_the_same_words) {
    enum { VALUES = 600, PARTS = 3, MOST_WORDS = 1024 };
    ls_random random;
    ls_random_seed(&random, 3);
    double values[VALUES];
    size_t order[VALUES];
    for (size_t i = 0; i < VALUES; i++)
        values[i] = ldexp(ls_random_normal(&random), (int)(ls_random_bits(&random) % 200) - 100);
    ls_random_permutation(&random, VALUES, order);

    ls_statistics *whole = with_bins(2), *merged = with_bins(2), *part = with_bins(2),
                  *restored = with_bins(2);
    const size_t count = ls_statistics_state_words(whole);
    int64_t words[MOST_WORDS], expected[MOST_WORDS];
    assert_true(count <= MOST_WORDS);
    assert_ok(ls_statistics_add(whole, 1, values, VALUES, LS_KEEP_NAN));
    for (size_t p = 0; p < PARTS; p++) {
        ls_statistics_clear(part);
        for (size_t i = p; i < VALUES; i += PARTS)
            assert_ok(ls_statistics_add(part, 1, &values[order[i]], 1, LS_KEEP_NAN));
        ls_statistics_get_state(part, words);
        assert_ok(ls_statistics_set_state(restored, words, count));
        assert_ok(ls_statistics_merge(merged, restored));
    }
    ls_statistics_get_state(whole, expected);
    ls_statistics_get_state(merged, words);
    assert_memory_equal(words, expected, count * sizeof *words);
    assert_fails(ls_statistics_set_state(restored, words, count - 1), LS_ERR_ARG, "words");
    ls_statistics *all[] = {whole, merged, part, restored};
    for (size_t i = 0; i < LS_COUNT(all); i++)
        ls_statistics_destroy(all[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_statistic_meets_its_definition),
        cmocka_unit_test(infinities_and_overflow_behave_as_in_plain_arithmetic),
        cmocka_unit_test(a_large_offset_costs_the_deviation_no_digits),
        cmocka_unit_test(rows_go_to_their_bins_and_bins_pool),
        cmocka_unit_test(any_split_merged_through_saved_state_gives_the_same_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
