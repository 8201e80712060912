#include "base/memory.h"
#include "base/random.h"
#include "support/check.h"

TEST(permutations_are_those_of_torch) {
    enum { LONGEST = 700 };
    static const size_t seeds[] = {0, 1, 123, 4294967419}, lengths[] = {1, 2, 10, LONGEST};
    ls_safetensors *file;
    assert_ok(ls_safetensors_read(FIXTURES "/torch/shuffles.safetensors", &file));
    for (size_t s = 0; s < LS_COUNT(seeds); s++)
        for (size_t n = 0; n < LS_COUNT(lengths); n++) {
            ls_random random;
            size_t order[LONGEST];
            ls_random_seed(&random, seeds[s]);
            ls_random_permutation(&random, lengths[n], order);
            const int64_t *expected = stored(file, "randperm/%zu/%zu", seeds[s], lengths[n])->values;
            for (size_t i = 0; i < lengths[n]; i++)
                assert_int_equal(order[i], expected[i]);
        }
    ls_safetensors_destroy(file);
}

TEST(the_next_seed_does_not_replay_the_next_stream) {
    assert_int_not_equal((uint32_t)ls_random_derive(1, 1), (uint32_t)ls_random_derive(2, 0));
    assert_int_not_equal((uint32_t)ls_random_derive(1, 0), (uint32_t)ls_random_derive(1 + (1ULL << 32), 0));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(permutations_are_those_of_torch),
        cmocka_unit_test(the_next_seed_does_not_replay_the_next_stream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
