#include <stdatomic.h>

#include "base/team.h"
#include "support/check.h"

enum { TASKS = 100, THREADS = 3 };

typedef struct {
    atomic_int runs[TASKS];
    size_t first_failure;
} record;

static ls_status count_run(void *context, size_t index, size_t worker) {
    record *seen = context;
    seen->runs[index] += worker < THREADS && fegetround() == FE_TONEAREST;
    return index >= seen->first_failure ? ls_fail(LS_ERR_INPUT, "task %zu failed", index) : LS_OK;
}

TEST(each_task_runs_once_under_our_rounding_mode) {
    record seen = {.first_failure = TASKS};
    fesetround(FE_DOWNWARD);
    assert_ok(ls_team_run(THREADS, TASKS, count_run, &seen));
    assert_int_equal(fegetround(), FE_DOWNWARD);
    fesetround(FE_TONEAREST);
    for (size_t i = 0; i < TASKS; i++)
        assert_int_equal(seen.runs[i], 1);
}

TEST(the_lowest_failure_is_the_one_reported) {
    for (size_t trial = 0; trial < 30; trial++) {
        record seen = {.first_failure = 41};
        assert_fails(ls_team_run(1 + trial % THREADS, TASKS, count_run, &seen), LS_ERR_INPUT,
                     "task 41 failed");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_task_runs_once_under_our_rounding_mode),
        cmocka_unit_test(the_lowest_failure_is_the_one_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
