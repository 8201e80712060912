/* How a device's memory is divided between waves and stored frames. */
#include "fit/device/budget.h"
#include "support/check.h"

enum { MB = 1000000, FIXED = 30 };

static const ls_device_info roomy = {.title = "a GPU", .most_buffer_bytes = SIZE_MAX};

static ls_device_needs needs_of(size_t batch, size_t store) {
    return (ls_device_needs){.engine = (size_t)20 * MB,
                             .model = (size_t)10 * MB,
                             .batch = batch * MB,
                             .least_wave = (size_t)10 * MB,
                             .store = store * MB,
                             .largest = {.frame.atom_count = 7, .path = "data.xyz", .number = 3}};
}

/* All in megabytes. `room` is what the engine and the model leave. */
static void check(size_t room, size_t batch, size_t store, size_t expected_store) {
    const ls_device_needs needs = needs_of(batch, store);
    ls_device_budget budget;
    assert_ok(ls_device_budget_for(&roomy, (FIXED + room) * MB, &needs, &budget));
    assert_int_equal(budget.store_bytes, expected_store * MB);
    assert_int_equal(budget.wave_bytes, (room - expected_store) * MB);
}

TEST(the_store_takes_what_it_needs_and_yields_to_waves) {
    check(800, 40, 100, 100);
    check(800, 40, 5000, 400);   /* half at most */
    check(800, 400, 5000, 200);  /* a batch stays whole, with its margin */
    check(800, 4000, 5000, 100); /* one that cannot does not take everything */
    check(21, 40, 5000, 1);      /* twice the least wave stays free */
    check(10, 40, 5000, 0);
}

TEST(neither_passes_the_largest_buffer) {
    const ls_device_needs needs = needs_of(40, 5000);
    ls_device_info info = roomy;
    ls_device_budget budget;
    info.most_buffer_bytes = (size_t)50 * MB;
    assert_ok(ls_device_budget_for(&info, (size_t)800 * MB, &needs, &budget));
    assert_int_equal(budget.store_bytes, info.most_buffer_bytes);
    assert_int_equal(budget.wave_bytes, info.most_buffer_bytes);
}

TEST(too_little_is_refused_with_the_sizes) {
    const ls_device_needs needs = needs_of(40, 100);
    ls_device_budget budget;
    assert_fails(ls_device_budget_for(&roomy, (size_t)25 * MB, &needs, &budget), LS_ERR_MEMORY,
                 "the model needs 30.0 MB on a GPU, which has 25.0 MB");
    assert_fails(ls_device_budget_for(&roomy, (size_t)39 * MB, &needs, &budget), LS_ERR_MEMORY,
                 "data.xyz: frame 3: its 7 atoms need 10.0 MB on a GPU, which has 9.0 MB");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_store_takes_what_it_needs_and_yields_to_waves),
        cmocka_unit_test(neither_passes_the_largest_buffer),
        cmocka_unit_test(too_little_is_refused_with_the_sizes),
    };
    unsetenv("LS_DEVICE_MEMORY_MB");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
