/* Worlds over a host's transport, with threads for ranks and no MPI. */
#include <dirent.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "base/memory.h"
#include "cases.h"
#include "support/check.h"
#include "wire.h"

static void check_sharing(ls_world *world) {
    check_shared_memory(world, true);
    check_background(world);
    check_world(world);
}

static void check_without_sharing(ls_world *world) {
    check_shared_memory(world, false);
    check_background(world);
    check_world(world);
}

TEST(every_layout_of_nodes_gives_the_same_results) {
    static const char *const layouts[] = {"0", "00", "012", "10101", "0000001"};
    for (size_t i = 0; i < LS_COUNT(layouts); i++)
        run_ranks(layouts[i], check_sharing);
}

TEST(messages_stand_in_for_shared_memory) {
    setenv("LS_SHARED_MEMORY", "0", 1);
    run_ranks("0011", check_without_sharing);
    unsetenv("LS_SHARED_MEMORY");

    /* Large enough for the bells, and too small for anything else. */
    struct rlimit original;
    getrlimit(RLIMIT_FSIZE, &original);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, original.rlim_max});
    run_ranks("00", check_without_sharing);
    setrlimit(RLIMIT_FSIZE, &original);
}

static void check_places(ls_world *world) {
    static const size_t nodes[] = {0, 1, 0, 2, 0}, local_ranks[] = {0, 0, 1, 0, 2};
    const size_t me = ls_world_rank(world);
    assert_int_equal(ls_world_is_rank_zero(world), me == 0);
    assert_int_equal(ls_world_node_count(world), 3);
    assert_int_equal(ls_world_node_rank(world), nodes[me]);
    assert_int_equal(ls_world_local_rank(world), local_ranks[me]);
    assert_int_equal(ls_world_local_size(world), nodes[me] == 0 ? 3 : 1);
    size_t replicas, replica;
    ls_world_sampler_arguments(world, false, &replicas, &replica);
    assert_true(replicas == 5 && replica == me);
    ls_world_sampler_arguments(world, true, &replicas, &replica);
    assert_true(replicas == 3 && replica == nodes[me]);
}

TEST(ranks_know_their_places) {
    run_ranks("20212", check_places);
}

/* The counts are settled, and then zeroed, when this returns. */
static void expect_crossings(ls_world *world, size_t bytes) {
    pthread_barrier_wait(&wire.all_ranks);
    if (ls_world_is_rank_zero(world)) {
        if (bytes) assert_in_range(wire.bytes_across, bytes, bytes + 1000); /* the opening adds a little */
        if (bytes) assert_int_equal(wire.bytes_within, 0);
        wire.bytes_across = wire.bytes_within = 0;
    }
    pthread_barrier_wait(&wire.all_ranks);
}

static void count_crossings(ls_world *world) {
    enum { COUNT = 6000, BYTES = COUNT * sizeof(int64_t), RANKS = 6 };
    int64_t *values = ls_alloc(COUNT, sizeof *values);
    expect_crossings(world, 0);
    assert_ok(ls_world_all_reduce(world, LS_SUM_I64, values, COUNT));
    expect_crossings(world, (size_t)2 * BYTES);
    assert_ok(ls_world_broadcast(world, values, BYTES, 3));
    expect_crossings(world, BYTES);
    ls_byte_span slices[RANKS];
    for (size_t rank = 0; rank < RANKS; rank++)
        slices[rank] = (ls_byte_span){values + rank * (COUNT / RANKS), BYTES / RANKS};
    assert_ok(ls_world_gather_slices(world, slices, NULL));
    expect_crossings(world, BYTES);
    free(values);
}

TEST(bytes_cross_between_nodes_only_once_each_way) {
    run_ranks("010100", count_crossings);
}

static void cut_the_wire(ls_world *world) {
    if (pthread_barrier_wait(&wire.all_ranks) != 0) wire.is_cut = true;
    pthread_barrier_wait(&wire.all_ranks);
    assert_fails(ls_world_barrier(world), LS_ERR_COMM, ": the wire is cut");
    if (pthread_barrier_wait(&wire.all_ranks) != 0) wire.is_cut = false;
    pthread_barrier_wait(&wire.all_ranks);
    assert_fails(ls_world_agree(world, LS_OK), LS_ERR_COMM, ": the wire is cut");
}

TEST(a_transport_that_has_failed_is_not_called_again) {
    run_ranks_with("01", (ls_world_options)LS_WORLD_DEFAULTS, cut_the_wire);
}

static size_t entries_in(const char *path) {
    DIR *folder = opendir(path);
    size_t count = 0;
    while (folder && readdir(folder))
        count++;
    if (folder) closedir(folder);
    return count;
}

static size_t segments_mapped(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_non_null(maps);
    size_t count = 0;
    for (char line[4096]; fgets(line, sizeof line, maps);)
        count += strstr(line, "/memfd:lockstep") != NULL;
    fclose(maps);
    return count;
}

static void use_segments(ls_world *world) {
    check_background(world);
    assert_true(segments_mapped() > 0);
}

TEST(teardown_leaves_no_segment_or_file_open) {
    const size_t files = entries_in("/proc/self/fd");
    run_ranks("001", use_segments);
    assert_int_equal(segments_mapped(), 0);
    assert_int_equal(entries_in("/proc/self/fd"), files);
}

TEST(a_transport_must_be_whole) {
    ls_transport transport = LS_TRANSPORT_DEFAULTS;
    ls_world_options options = LS_WORLD_DEFAULTS;
    options.transport = &transport;
    ls_world *world;
    transport.rank = 1;
    assert_fails(ls_world_create(&options, &world), LS_ERR_ARG, "rank 1 of 1");
    transport.world_size = 2;
    assert_fails(ls_world_create(&options, &world), LS_ERR_ARG, "needs send, receive and test");
    assert_null(world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_of_nodes_gives_the_same_results),
        cmocka_unit_test(messages_stand_in_for_shared_memory),
        cmocka_unit_test(ranks_know_their_places),
        cmocka_unit_test(bytes_cross_between_nodes_only_once_each_way),
        cmocka_unit_test(a_transport_that_has_failed_is_not_called_again),
        cmocka_unit_test(teardown_leaves_no_segment_or_file_open),
        cmocka_unit_test(a_transport_must_be_whole),
    };
    setenv("CMOCKA_TEST_ABORT", "1", 1); /* an assertion may fail on any thread */
    announce_nodes();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
