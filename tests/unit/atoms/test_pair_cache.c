#include <math.h>

#include "atoms/pair_cache.h"
#include "base/memory.h"
#include "support/check.h"

enum { FRAMES = 12, ATOMS = 5 };

static const double cutoff = 3.5;
static double positions[FRAMES][3 * ATOMS];

/* Every kind of periodicity. The last has an atom too many cells away to be kept. */
static ls_frame frame_number(size_t number) {
    for (size_t k = 0; k < LS_COUNT(positions[0]); k++)
        positions[number][k] = 4 * sin((double)(k * k + 7 * number));
    if (number == FRAMES - 1) positions[number][0] += 3000;
    return (ls_frame){.atom_count = ATOMS,
                      .positions = positions[number],
                      .cell = {{3.1, 0.2, 0}, {0.9, 2.7, 0.1}, {0.3, -0.4, 3.3}},
                      .periodic = {number & 1, number & 2, number & 4}};
}

static void assert_same(const ls_neighbours *a, const ls_neighbours *b) {
    assert_int_equal(a->count, b->count);
    for (size_t n = 0; n < a->count; n++) {
        assert_true(a->pairs[n].first == b->pairs[n].first && a->pairs[n].second == b->pairs[n].second);
        assert_memory_equal(a->pairs[n].shift, b->pairs[n].shift, sizeof a->pairs[n].shift);
        assert_memory_equal(a->pairs[n].vector, b->pairs[n].vector, sizeof a->pairs[n].vector);
    }
}

/* Gives how many lists the second pass took from the cache: a search would have made its scratch memory. */
static size_t kept_within(size_t budget) {
    ls_pair_cache *cache;
    assert_ok(ls_pair_cache_create(FRAMES, cutoff, budget, &cache));
    size_t kept = 0;
    for (size_t visit = 0; visit < 2 * (size_t)FRAMES; visit++) {
        const ls_frame frame = frame_number(visit % FRAMES);
        ls_neighbours cached = {0}, fresh = {0};
        assert_ok(ls_pair_cache_find(cache, visit % FRAMES, &frame, &cached));
        assert_ok(ls_neighbours_find(&fresh, &frame, cutoff));
        assert_same(&cached, &fresh);
        kept += !cached.scratch;
        ls_neighbours_release(&cached);
        ls_neighbours_release(&fresh);
    }
    ls_pair_cache_destroy(cache);
    return kept;
}

TEST(lists_are_the_same_whatever_the_budget) {
    assert_int_equal(kept_within(0), 0);
    assert_in_range(kept_within(400), 1, FRAMES - 2);
    assert_int_equal(kept_within(1 << 20), FRAMES - 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(lists_are_the_same_whatever_the_budget)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
