/* Usage: test_world ours|hosts. The world over real MPI, which either it or this program starts.
 * TEST_NODES is how many nodes the launcher must have used, if not one. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "cases.h"
#include "support/check.h"

static bool host_starts_mpi;
static size_t rank, ranks, nodes;

static ls_world *join(const ls_world_options *options) {
    ls_world *world;
    assert_ok(ls_world_create(options, &world));
    rank = ls_world_rank(world);
    ranks = ls_world_size(world);
    return world;
}

static void check_all(ls_world *world, bool shares) {
    check_shared_memory(world, shares);
    if (!host_starts_mpi) check_background(world);
    check_world(world);
    ls_world_destroy(world);
}

/* A program may call MPI itself only if it has started it. */
static void compare_with_mpi(const ls_world *world) {
    MPI_Comm node;
    int local_rank, local_size;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &local_rank);
    MPI_Comm_size(node, &local_size);
    MPI_Comm_free(&node);
    assert_int_equal(ls_world_local_rank(world), local_rank);
    assert_int_equal(ls_world_local_size(world), local_size);
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(library, &(int){0});
    assert_string_equal(ls_mpi_library(), library);
}

TEST(nodes_are_those_that_mpi_sees) {
    ls_world *world = join(NULL);
    if (host_starts_mpi) compare_with_mpi(world);
    assert_int_equal(rank, ls_launcher_rank());
    assert_int_equal(ls_world_node_count(world), nodes);
    check_all(world, true);
}

TEST(one_rank_that_cannot_share_sends_all_to_messages) {
    if (rank == 0) setenv("LS_SHARED_MEMORY", "0", 1);
    check_all(join(NULL), false);
    unsetenv("LS_SHARED_MEMORY");
}

TEST(a_users_launcher_numbers_the_ranks_and_the_nodes) {
    const size_t wanted = ranks - 1 - rank, mpi_rank = rank;
    setenv("TEST_SIZE", (char[]){(char)('0' + ranks), 0}, 1);
    setenv("TEST_RANK", (char[]){(char)('0' + wanted), 0}, 1);
    ls_cluster cluster;
    const ls_world_options options = options_on_node(wanted == 0 ? '1' : '2', &cluster);
    cluster.world_size = "TEST_SIZE";
    cluster.rank = "TEST_RANK";
    ls_world *world = join(&options);
    assert_int_equal(rank, wanted);
    if (wanted == 0) assert_int_equal(ls_world_local_size(world), 1);
    check_all(world, true);
    rank = mpi_rank;
    setenv("TEST_RANK", "0", 1);
    assert_fails(ls_world_create(&options, &world), LS_ERR_INPUT,
                 "the test must give each rank its own TEST_RANK");
}

static void *check_on_thread(void *world) {
    check_bytes(world);
    return NULL;
}

TEST(two_worlds_run_at_once_on_two_threads) {
    ls_world *first = join(NULL), *second = join(NULL);
    pthread_t worker;
    assert_int_equal(pthread_create(&worker, NULL, check_on_thread, second), 0);
    check_bytes(first);
    pthread_join(worker, NULL);
    ls_world_destroy(first);
    ls_world_destroy(second);
}

static void count_message(void *context, ls_log_level level, const char *message) {
    (void)level, (void)message;
    ++*(int *)context;
}

/* The host's receive would take any message of ours that strayed onto its communicator. */
TEST(the_hosts_messages_and_logs_are_left_alone) {
    int token = -1, mine = (int)rank, messages = 0;
    MPI_Request request;
    if (host_starts_mpi) {
        MPI_Irecv(&token, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
        ls_world_destroy(join(NULL));
        MPI_Send(&mine, 1, MPI_INT, (int)((rank + 1) % ranks), 0, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        assert_int_equal(token, (rank + ranks - 1) % ranks);
    }

    ls_set_log_handler(count_message, &messages);
    ls_log(LS_LOG_INFO, "every rank has its voice back");
    ls_set_log_handler(NULL, NULL);
    assert_int_equal(messages, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nodes_are_those_that_mpi_sees),
        cmocka_unit_test(one_rank_that_cannot_share_sends_all_to_messages),
        cmocka_unit_test(a_users_launcher_numbers_the_ranks_and_the_nodes),
        cmocka_unit_test(two_worlds_run_at_once_on_two_threads),
        cmocka_unit_test(the_hosts_messages_and_logs_are_left_alone),
    };
    if (argc != 2) return 2;
    host_starts_mpi = strcmp(argv[1], "hosts") == 0;
    const char *wanted_nodes = getenv("TEST_NODES");
    nodes = wanted_nodes ? strtoul(wanted_nodes, NULL, 10) : 1;
    announce_nodes();
    if (host_starts_mpi) MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &(int){0});
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    if (failures || !host_starts_mpi) return failures;

    ls_world *outlives_mpi = join(NULL);
    MPI_Finalize();
    const ls_status status = ls_world_finish(outlives_mpi, LS_OK);
    ls_world_destroy(outlives_mpi);
    return status != LS_ERR_COMM || !strstr(ls_last_error(), "MPI has been finalised");
}
