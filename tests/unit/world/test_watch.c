/* Deadlines and verdicts over a host's transport. tests/cli/test_faults.py has them with real processes. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "cases.h"
#include "engine/world/watch/watch.h"
#include "support/check.h"
#include "wire.h"

static struct {
    size_t calls;
    ls_voice voice;
    char message[LS_ERROR_CAPACITY];
} heard[MOST_RANKS];

static void hear(void *rank, ls_status status, const char *message, ls_voice voice) {
    assert_int_not_equal(status, LS_OK);
    const size_t me = *(size_t *)rank;
    heard[me].calls++;
    heard[me].voice = voice;
    memcpy(heard[me].message, message, strlen(message) + 1);
}

/* One thread takes all the watches round in turn, as no machine at hand has a thread for each. */
static ls_watch *watches[MOST_RANKS];

static void start_watches(double timeout) {
    static ls_transport transports[MOST_RANKS];
    static size_t ranks[MOST_RANKS];
    memset(heard, 0, sizeof heard);
    for (size_t rank = 0; rank < MOST_RANKS; rank++) {
        ranks[rank] = rank;
        transports[rank] = wire_transport(&ranks[rank], MOST_RANKS);
        const ls_watch_rules rules = {timeout, .on_failure = hear, .context = &ranks[rank]};
        assert_ok(ls_watch_create(&transports[rank], &rules, &watches[rank]));
    }
}

/* Returns how many have no outcome yet. The ranks below `frozen` do nothing. */
static size_t go_round(size_t frozen) {
    size_t open = 0;
    for (size_t rank = frozen; rank < MOST_RANKS; rank++) {
        ls_watch_look(watches[rank], &(ls_wait){(int32_t)rank, "a test"}, true);
        open += !ls_watch_outcome(watches[rank]);
    }
    return open;
}

static size_t end_watches(void) {
    for (size_t rank = 0; rank < MOST_RANKS; rank++)
        ls_watch_destroy(watches[rank]);
    return wire_reset();
}

static size_t count_voices(ls_voice voice) {
    size_t count = 0;
    for (size_t rank = 0; rank < MOST_RANKS; rank++)
        count += heard[rank].calls && heard[rank].voice == voice;
    return count;
}

TEST(a_thousand_ranks_have_few_neighbours_and_part_in_a_few_rounds) {
    start_watches(INFINITY);
    assert_int_equal(go_round(0), MOST_RANKS);
    for (size_t rank = 0; rank < MOST_RANKS; rank++) {
        assert_in_range(wire.receives_posted[rank], 1, 17);
        ls_watch_leave(watches[rank], LS_OK);
    }
    size_t rounds = 0;
    while (go_round(0))
        assert_true(++rounds < 10);
    for (size_t rank = 0; rank < MOST_RANKS; rank++)
        assert_true(ls_watch_ended_in_order(watches[rank]));
    assert_int_equal(end_watches(), 0);
}

TEST(a_thousand_ranks_name_one_that_is_cut_off_and_one_of_them_speaks) {
    enum { LOST = 20 }; /* it has a parent and children */
    start_watches(0.5);
    wire.is_silent[LOST] = true;
    while (go_round(0))
        continue;
    for (size_t rank = 0; rank < MOST_RANKS; rank++) {
        assert_int_equal(heard[rank].calls, 1);
        if (rank != LOST) assert_non_null(strstr(heard[rank].message, "rank 20 is frozen, dead or cut off"));
    }
    assert_int_equal(count_voices(LS_VOICE_SPEAKER), 1);
    assert_int_equal(count_voices(LS_VOICE_STAND_IN), 0);
    end_watches();
}

TEST(the_last_rank_stands_in_when_both_speakers_are_lost) {
    start_watches(0.2);
    while (go_round(2))
        continue;
    assert_int_equal(count_voices(LS_VOICE_SPEAKER), 0);
    assert_int_equal(count_voices(LS_VOICE_STAND_IN), 1);
    end_watches();
}

static void fail_alike(ls_world *world) {
    const char *own = ls_world_rank(world) ? "a short reason" : "a reason with advice";
    assert_fails(ls_world_finish(world, ls_raise(LS_ERR_INPUT, own)), LS_ERR_INPUT, own);
    assert_null(strstr(ls_last_error(), "on rank"));
    assert_fails(ls_world_barrier(world), LS_ERR_COMM, "the job has finished");
}

static void fail_last(ls_world *world) {
    const ls_status mine = ls_world_rank(world) == 2 ? ls_raise(LS_ERR_IO, "no space") : LS_OK;
    assert_fails(ls_world_finish(world, mine), LS_ERR_IO, "no space (on rank 2, host ");
}

/* The failed rank's way out has a collective of its own, which meets the others' next one. */
static void fail_and_clean_up(ls_world *world) {
    ls_status status =
        ls_world_rank(world) == 2 ? ls_world_any(world, true, &(bool){0}) : ls_world_barrier(world);
    assert_int_equal(status, LS_ERR_ARG);
    if (ls_world_rank(world) == 2) status = ls_raise(LS_ERR_MEMORY, "no memory");
    assert_fails(ls_world_finish(world, status), LS_ERR_MEMORY, "no memory (on rank 2, host ");
}

TEST(finishing_gives_all_ranks_the_first_failure_and_leaves_no_message) {
    run_ranks("001", fail_alike);
    run_ranks("001", fail_last);
    run_ranks("001", fail_and_clean_up);
}

static void break_one_transport(ls_world *world) {
    pthread_barrier_wait(&wire.all_ranks);
    if (ls_world_rank(world) == 0) wire.is_broken[0] = true;
    /* It needs no transport itself, and could go on for ever. */
    ls_status status = LS_OK;
    while (status == LS_OK)
        status = ls_world_barrier(world);
    assert_fails(status, LS_ERR_COMM, "rank 0 cannot reach rank 1: the wire is cut");
}

TEST(a_nodes_ranks_hear_of_a_failed_transport_without_it) {
    run_ranks_with("000", (ls_world_options){.timeout = INFINITY}, break_one_transport);
}

TEST(a_timeout_must_be_positive) {
    ls_world_options options = LS_WORLD_DEFAULTS;
    ls_world *world;
    options.timeout = NAN;
    assert_fails(ls_world_create(&options, &world), LS_ERR_INPUT, "seconds above 0");
    setenv("LS_TIMEOUT", "5m", 1);
    assert_fails(ls_world_create(NULL, &world), LS_ERR_INPUT, "LS_TIMEOUT=5m");
    unsetenv("LS_TIMEOUT");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thousand_ranks_have_few_neighbours_and_part_in_a_few_rounds),
        cmocka_unit_test(a_thousand_ranks_name_one_that_is_cut_off_and_one_of_them_speaks),
        cmocka_unit_test(the_last_rank_stands_in_when_both_speakers_are_lost),
        cmocka_unit_test(finishing_gives_all_ranks_the_first_failure_and_leaves_no_message),
        cmocka_unit_test(a_nodes_ranks_hear_of_a_failed_transport_without_it),
        cmocka_unit_test(a_timeout_must_be_positive),
    };
    setenv("CMOCKA_TEST_ABORT", "1", 1); /* an assertion may fail on any thread */
    announce_nodes();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
