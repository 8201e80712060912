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

static ls_status try_pieces(void *context, size_t index, size_t worker) {
    (void)index, (void)worker;
    return ls_team_try(TASKS, count_run, context);
}

TEST(the_lowest_failure_among_pieces_is_the_one_reported) {
    for (size_t trial = 0; trial < 30; trial++) {
        record seen = {.first_failure = 41};
        assert_fails(ls_team_run(1 + trial % THREADS, 1, try_pieces, &seen), LS_ERR_INPUT, "task 41 failed");
        for (size_t i = 0; i <= seen.first_failure; i++)
            assert_int_equal(seen.runs[i], 1);
    }
}

typedef struct {
    atomic_int runs[TASKS];
    atomic_uint seats;
} shared;

/* Each piece waits until all seats have had one, so the test ends only if idle threads do help. */
static void meet(void *context, size_t index, size_t seat) {
    shared *seen = context;
    seen->runs[index]++;
    seen->seats |= 1U << seat;
    while (seen->seats != (1U << ls_team_size()) - 1)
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

enum { CREWS = 3, SEATS = 4, ROUNDS = 5 };

typedef struct {
    size_t leader;
    atomic_size_t *begun, *strays;
    size_t round;
} seating;

/* No piece of a round ends before all have begun, so none is left for another seat to take. */
static void sit(void *context, size_t index, size_t seat) {
    const seating *crew = context;
    *crew->strays += seat != index || ls_team_worker() != crew->leader + index;
    for (++*crew->begun; *crew->begun < (crew->round + 1) * CREWS * SEATS;)
        sched_yield();
}

static ls_status share_in_rounds(void *context, size_t index, size_t worker) {
    seating crew = *(const seating *)context;
    crew.leader = worker;
    *crew.strays += worker != index * SEATS;
    for (crew.round = 0; crew.round < ROUNDS; crew.round++)
        ls_team_share(SEATS, sit, &crew);
    return LS_OK;
}

TEST(each_thread_keeps_its_task_and_its_pieces) {
    atomic_size_t begun = 0, strays = 0;
    assert_ok(ls_team_run((size_t)CREWS * SEATS, CREWS, share_in_rounds,
                          &(seating){.begun = &begun, .strays = &strays}));
    assert_int_equal(begun, ROUNDS * CREWS * SEATS);
    assert_int_equal(strays, 0);
}

static void count_piece(void *context, size_t index, size_t worker) {
    (void)index, (void)worker;
    ++*(atomic_size_t *)context;
}

static void share_again(void *context, size_t index, size_t worker) {
    (void)index, (void)worker;
    ls_team_share(3, count_piece, context);
}

static ls_status share_twice_over(void *context, size_t index, size_t worker) {
    (void)index, (void)worker;
    ls_team_share(TASKS, share_again, context);
    return LS_OK;
}

/* 300 threads are more than may lead crews, and more than an offer has ranges for. */
TEST(very_many_threads_run_each_piece_of_a_piece_once) {
    static const size_t task_counts[] = {1, 7, 280, 310};
    for (size_t k = 0; k < sizeof task_counts / sizeof *task_counts; k++) {
        atomic_size_t runs = 0;
        assert_ok(ls_team_run(300, task_counts[k], share_twice_over, &runs));
        assert_int_equal(runs, task_counts[k] * TASKS * 3);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_task_runs_once_under_our_rounding_mode),
        cmocka_unit_test(the_lowest_failure_is_the_one_reported),
        cmocka_unit_test(the_lowest_failure_among_pieces_is_the_one_reported),
        cmocka_unit_test(idle_threads_take_pieces_of_a_running_task),
        cmocka_unit_test(each_thread_keeps_its_task_and_its_pieces),
        cmocka_unit_test(very_many_threads_run_each_piece_of_a_piece_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
