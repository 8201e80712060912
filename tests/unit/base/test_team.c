#include <sched.h>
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

typedef struct {
    atomic_int runs[TASKS];
    atomic_uint workers;
} shared;

/* Each piece waits until all workers have had one, so the test ends only if idle threads do help. */
static void meet(void *context, size_t index, size_t worker) {
    shared *seen = context;
    seen->runs[index]++;
    seen->workers |= 1U << worker;
    while (seen->workers != (1U << ls_team_size()) - 1)
        sched_yield();
}

static ls_status share_when_alone(void *context, size_t index, size_t worker) {
    if (index > 0) return LS_OK;
    while (ls_team_idle() + 1 < ls_team_size())
        sched_yield();
    ls_team_share(TASKS, meet, context);
    return worker == 0 && ls_team_size() == THREADS ? LS_OK
                                                    : ls_fail(LS_ERR_ARG, "task 0 is not the caller's");
}

TEST(idle_threads_take_pieces_of_a_running_task) {
    for (size_t tasks = 1; tasks <= 5; tasks++) {
        shared seen = {0};
        assert_ok(ls_team_run(THREADS, tasks, share_when_alone, &seen));
        for (size_t i = 0; i < TASKS; i++)
            assert_int_equal(seen.runs[i], 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_task_runs_once_under_our_rounding_mode),
        cmocka_unit_test(the_lowest_failure_is_the_one_reported),
        cmocka_unit_test(idle_threads_take_pieces_of_a_running_task),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
