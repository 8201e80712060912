#include "engine/world/world.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "engine/options.h"
#include "engine/world/environment.h"
#include "engine/world/transport.h"

enum {
    MOST_THREADS = 4096,
    CHUNK_BYTES = 1 << 20, /* MPI takes fresh pages for the temporaries of a larger collective */
};

struct ls_world {
    ls_wire *transport;
    size_t threads;
    uint64_t sequence;
};

static const struct {
    const char *name;
    size_t element_size;
} kinds[] = {
    [LS_BARRIER] = {"barrier", 1},     [LS_BROADCAST] = {"broadcast", 1}, [LS_ALL_GATHER] = {"gather", 1},
    [LS_MAX_I8] = {"byte maximum", 1}, [LS_MAX_I64] = {"maximum", 8},     [LS_SUM_I64] = {"sum", 8},
};

/* The rank that we wait for may need this core. A short wait yields it, and a long one sleeps. */
static void give_way(double waited) {
    if (waited < 5e-3)
        sched_yield();
    else
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
}

static ls_status run(ls_world *world, ls_collective collective) {
    ls_wire *transport = world->transport;
    collective.sequence = world->sequence++;
    const double began = ls_now();
    ls_status status = transport->ops->start(transport, &collective);
    for (bool done = false; status == LS_OK; give_way(ls_now() - began)) {
        status = transport->ops->poll(transport, &collective, &done);
        if (status == LS_OK && done) return LS_OK;
    }
    return ls_fail_within(status, "rank %zu, collective %" PRIu64 " (%s)", transport->rank,
                          collective.sequence, kinds[collective.kind].name);
}

static ls_status run_in_chunks(ls_world *world, ls_collective_kind kind, void *data, size_t count,
                               size_t root) {
    const size_t element_size = kinds[kind].element_size, chunk = CHUNK_BYTES / element_size;
    for (size_t at = 0; at < count; at += chunk)
        LS_CHECK(run(world, (ls_collective){.kind = kind,
                                            .data = (char *)data + at * element_size,
                                            .count = ls_min_size(chunk, count - at),
                                            .root = root}));
    return LS_OK;
}

ls_status ls_world_all_reduce(ls_world *world, ls_integer_reduction kind, void *data, size_t count) {
    return run_in_chunks(world, kind, data, count, 0);
}

ls_status ls_world_barrier(ls_world *world) {
    return run(world, (ls_collective){.kind = LS_BARRIER});
}

ls_status ls_world_broadcast(ls_world *world, void *bytes, size_t size, size_t root) {
    if (root >= ls_world_size(world))
        return ls_fail(LS_ERR_ARG, "cannot broadcast from rank %zu of %zu", root, ls_world_size(world));
    return run_in_chunks(world, LS_BROADCAST, bytes, size, root);
}

ls_status ls_world_all_gather(ls_world *world, const void *mine, size_t size, void *all) {
    if (size == 0) return LS_OK;
    if (!mine || !all) return ls_fail(LS_ERR_ARG, "cannot gather from or into NULL");
    if (size > INT_MAX / ls_world_size(world))
        return ls_fail(LS_ERR_ARG, "cannot gather %zu bytes from each rank: the limit is 2 GB in all", size);
    memcpy((char *)all + ls_world_rank(world) * size, mine, size);
    return run(world, (ls_collective){.kind = LS_ALL_GATHER, .data = all, .count = size});
}

ls_status ls_world_agree(ls_world *world, ls_status mine) {
    const size_t size = ls_world_size(world);
    enum { FIRST_FAILURE, ANY_SUCCESS };
    int64_t marks[] = {[FIRST_FAILURE] = mine == LS_OK ? 0 : (int64_t)(size - ls_world_rank(world)),
                       [ANY_SUCCESS] = mine == LS_OK};
    LS_CHECK(ls_world_all_reduce(world, LS_MAX_I64, marks, LS_COUNT(marks)));
    if (marks[FIRST_FAILURE] == 0) return mine;

    const size_t first = size - (size_t)marks[FIRST_FAILURE];
    struct {
        ls_status status;
        char message[LS_ERROR_CAPACITY];
    } failure = {.status = mine};
    snprintf(failure.message, sizeof failure.message, "%s", ls_last_error());
    LS_CHECK(ls_world_broadcast(world, &failure, sizeof failure, first));
    if (marks[ANY_SUCCESS]) return ls_fail(failure.status, "%s (on rank %zu)", failure.message, first);
    return ls_raise(failure.status, failure.message);
}

ls_status ls_raise(ls_status status, const char *message) {
    return ls_fail(status, "%s", message);
}

static ls_status open_transport(const ls_launch *launch, ls_wire **out) {
    const char *backend = getenv("LS_BACKEND");
    if (!backend || !*backend) backend = launch->size > 1 || ls_mpi_is_running() ? "mpi" : "local";
    if (strcmp(backend, "mpi") == 0) return ls_mpi_transport_open(out);
    if (strcmp(backend, "local") != 0)
        return ls_fail(LS_ERR_INPUT, "LS_BACKEND=%s is unknown; expected local or mpi", backend);
    *out = ls_local_transport();
    return LS_OK;
}

static ls_status check_all_joined(const ls_world *world, const ls_launch *launch) {
    if (launch->size <= ls_world_size(world)) return LS_OK;
    const char *advice = world->transport == ls_local_transport()
                             ? "unset LS_BACKEND"
                             : "launch with the mpirun of the MPI that Lockstep was built with, or with "
                               "srun --mpi=pmix (Open MPI) or srun --mpi=pmi2 (MPICH)";
    return ls_fail(LS_ERR_INPUT,
                   "%s announces %zu ranks (%s), but only %zu joined, and each would train alone; %s",
                   launch->name, launch->size, launch->size_variable, ls_world_size(world), advice);
}

static ls_status read_threads(const ls_world_options *given, size_t *threads) {
    ls_world_options options = LS_WORLD_DEFAULTS;
    LS_CHECK(ls_options_read(&options, given, "ls_world_options"));
    *threads = options.threads;
    if (*threads == 0) LS_CHECK(ls_threads_asked(threads));
    if (*threads > MOST_THREADS)
        return ls_fail(LS_ERR_INPUT, "cannot run %zu threads; the limit is %d", *threads, MOST_THREADS);
    return LS_OK;
}

/* Every rank tells where it sits, even one that knows its thread count: the others may not. */
static ls_status choose_threads(ls_world *world, const ls_world_options *options) {
    ls_seat mine, *seats = NULL;
    ls_seat_find(&mine);
    ls_status status = read_threads(options, &world->threads);
    if (status == LS_OK) status = LS_ALLOC(seats, ls_world_size(world));
    LS_TRY(ls_world_agree(world, status));
    LS_TRY(ls_world_all_gather(world, &mine, sizeof mine, seats));
    if (world->threads == 0)
        world->threads =
            ls_share_of_cores(seats, ls_world_size(world), ls_world_rank(world), ls_quota_in_cores());
done:
    free(seats);
    return status;
}

ls_status ls_world_create(const ls_world_options *options, ls_world **out) {
    *out = NULL;
    const ls_launch launch = ls_launch_detect();
    ls_status status = LS_OK;
    ls_world *world = NULL;
    LS_TRY(LS_ALLOC(world, 1));
    LS_TRY(open_transport(&launch, &world->transport));
    LS_TRY(check_all_joined(world, &launch));
    LS_TRY(choose_threads(world, options));
    ls_log_mute(ls_world_rank(world) != 0);
    *out = world;
    world = NULL;
done:
    ls_world_destroy(world);
    return status;
}

void ls_world_destroy(ls_world *world) {
    if (!world) return;
    if (world->transport) world->transport->ops->close(world->transport);
    free(world);
}

size_t ls_world_rank(const ls_world *world) {
    return world->transport->rank;
}

size_t ls_world_size(const ls_world *world) {
    return world->transport->size;
}

size_t ls_world_threads(const ls_world *world) {
    return world->threads;
}
