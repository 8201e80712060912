/* Joining a job, splitting it into sub-worlds, and leaving it.
 *
 * From the bottom up: watch/ tells a lost rank from a slow one, transport/ moves the bytes of requests, and
 * members.h has what a world is made of. collectives/ plans each call as a request, and shared.h maps memory
 * by means of those. This file uses them all. */
#include <string.h>

#include "base/log.h"
#include "base/quota.h"
#include "base/variable.h"
#include "engine/options.h"
#include "engine/world/environment.h"
#include "engine/world/launcher.h"
#include "engine/world/members.h"
#include "engine/world/shared.h"

enum { MOST_THREADS = 4096 };

static const double DEFAULT_TIMEOUT = 120;

static void destroy_job(ls_job *job) {
    if (!job) return;
    ls_presence_end(&job->presence);
    if (job->mutes) ls_log_mute(false);
    ls_shared_destroy(job->bell_memory);
    ls_pool_release(&job->pool);
    free(job);
}

void ls_world_destroy(ls_world *world) {
    if (!world) return;
    ls_job *job = world->job;
    job->number_taken[world->number] = false;
    if (--job->worlds == 0) destroy_job(job);

    ls_shared_destroy(world->ring_memory);
    ls_pool_release(&world->pool);
    free(world);
}

/* A rank's part holds the rings that lead to it, as [sender's local rank, stream]. */
static void attach_ring(ls_world *world, ls_port *port, size_t from, size_t to, size_t stream) {
    port->ring_bytes = ls_ring_bytes(ls_world_local_size(world));
    port->ring = (char *)ls_shared_part(world->ring_memory, to) +
                 (world->members[from].local_rank * LS_STREAMS + stream) * port->ring_bytes;
    port->peer_bell = world->job->bells[port->peer];
}

/* Collective. Moves the ports inside each node to shared memory, if the job has bells. */
static ls_status attach_rings(ls_world *world) {
    if (!world->job->bells || world->node_count == world->size) return LS_OK;

    const size_t local_size = ls_world_local_size(world);
    LS_CHECK(
        ls_shared_create(world, local_size * LS_STREAMS * ls_ring_bytes(local_size), &world->ring_memory));

    for (size_t rank = 0; rank < world->size; rank++) {
        if (rank == world->rank || !ls_shared_part(world->ring_memory, rank)) continue;
        for (size_t stream = 0; stream < LS_STREAMS; stream++) {
            attach_ring(world, &world->members[rank].out[stream], world->rank, rank, stream);
            attach_ring(world, &world->members[rank].in[stream], rank, world->rank, stream);
        }
    }
    return LS_OK;
}

static ls_status adopt_transport(const ls_transport *given, ls_transport *transport) {
    LS_CHECK(ls_options_read(transport, given, "ls_transport"));
    if (transport->rank >= transport->world_size)
        return ls_fail(LS_ERR_ARG, "the transport has rank %zu of %zu", transport->rank,
                       transport->world_size);
    if (transport->world_size > 1 && !(transport->send && transport->receive && transport->test))
        return ls_fail(LS_ERR_ARG, "a transport of several ranks needs send, receive and test");
    return LS_OK;
}

/* Leaves the carrier as it is for a lone process. */
static ls_status join_launch(const ls_launch *launch, double timeout, ls_carrier *carrier) {
    const char *backend = ls_variable("LS_BACKEND");
    const bool has_others = launch->size > 1 || (launch->hides_size && ls_mpi_library());
    bool uses_mpi = ls_mpi_is_running() || (has_others && !launch->lacks_mpi && !ls_mpi_would_abort());
    if (backend) {
        uses_mpi = strcmp(backend, "mpi") == 0;
        if (!uses_mpi && strcmp(backend, "local") != 0)
            return ls_fail(LS_ERR_INPUT, "LS_BACKEND=%s is unknown; expected local or mpi", backend);
    }

    return uses_mpi ? ls_mpi_open(carrier, timeout) : LS_OK;
}

static ls_status check_all_joined(const ls_launch *launch, size_t joined) {
    if (launch->size <= joined || (launch->may_be_alone && joined == 1)) return LS_OK;
    const char *backend = ls_variable("LS_BACKEND");
    const char *advice =
        backend && strcmp(backend, "local") == 0 ? "unset LS_BACKEND" : launch->cluster.advice;
    return ls_fail(LS_ERR_INPUT,
                   "%s announces %s%zu ranks (%s), but only %zu joined, and each would train alone; %s",
                   launch->cluster.name, launch->hides_size ? "at least " : "", launch->size,
                   launch->hides_size ? launch->cluster.rank : launch->cluster.world_size, joined,
                   advice ? advice : "launch with mpirun");
}

/* Until the ranks have told each other where they sit, each counts as a node. */
static ls_status open_job(const ls_world_options *options, const ls_launch *launch, ls_world **everyone) {
    ls_job *job;
    LS_CHECK(LS_ALLOC(job, 1));
    ls_carrier *carrier = &job->presence.carrier;
    ls_transport *transport = &carrier->transport;

    double asked;
    (void)ls_timeout_asked(options->timeout, &asked); /* take_seats() reports it, to all ranks */
    ls_watch_rules rules = {asked > 0 ? asked : DEFAULT_TIMEOUT, .on_failure = options->on_failure,
                            .context = options->failure_context};

    *transport = (ls_transport)LS_TRANSPORT_DEFAULTS;
    ls_status status = LS_OK;
    LS_TRY(options->transport ? adopt_transport(options->transport, transport)
                              : join_launch(launch, rules.timeout, carrier));

    rules.allows_silence = carrier->foreground_only && asked == 0;
    LS_TRY(ls_presence_start(&job->presence, &rules));
    if (!options->transport) LS_TRY(check_all_joined(launch, transport->world_size));

    LS_TRY(LS_POOL_ALLOC(&job->pool, job->node_keys, transport->world_size));
    for (size_t rank = 0; rank < transport->world_size; rank++)
        job->node_keys[rank] = rank;
    LS_TRY(ls_world_assemble(job, 0, job->node_keys, transport->world_size, everyone));
    job = NULL;
done:
    destroy_job(job);
    return status;
}

static ls_status read_threads(const ls_world_options *options, size_t *threads) {
    *threads = options->threads;
    if (*threads == 0) LS_CHECK(ls_threads_asked(threads));
    if (*threads > MOST_THREADS)
        return ls_fail(LS_ERR_INPUT, "cannot run %zu threads; the limit is %d", *threads, MOST_THREADS);
    return LS_OK;
}

/* A node's key is its lowest rank. */
static void key_nodes(const ls_seat *seats, size_t ranks, size_t *keys) {
    for (size_t rank = 0; rank < ranks; rank++) {
        size_t first = 0;
        while (first < rank && (keys[first] != first || seats[first].node != seats[rank].node ||
                                strcmp(seats[first].host, seats[rank].host) != 0))
            first++;
        keys[rank] = first;
    }
}

/* Every rank tells the others where it sits. Even one that knows its own thread count does so, because
 * they may not know theirs. */
static ls_status take_seats(ls_world *everyone, const ls_world_options *options, size_t node,
                            bool *has_own_core) {
    ls_job *job = everyone->job;
    ls_seat mine, *seats = NULL;
    ls_seat_find(&mine);
    mine.node = node;

    ls_status status = read_threads(options, &job->threads);
    if (status == LS_OK) status = ls_timeout_asked(options->timeout, &(double){0});
    if (status == LS_OK) status = LS_ALLOC(seats, everyone->size);
    LS_TRY(LS_MEET(everyone, status, "the making of a world"));
    LS_TRY(ls_world_all_gather(everyone, &mine, sizeof mine, seats));

    for (size_t rank = 0; rank < everyone->size; rank++)
        ls_pump_introduce(job->presence.pump,
                          &(ls_acquaintance){.rank = rank, .host = ls_host_named(seats[rank].host)});
    key_nodes(seats, everyone->size, job->node_keys);

    const size_t cores = ls_share_of_cores(seats, everyone->size, everyone->rank, ls_quota_in_cores(""));
    if (job->threads == 0) job->threads = ls_max_size(cores, 1);
    *has_own_core = job->threads <= cores;
done:
    free(seats);
    return status;
}

typedef struct {
    size_t colour, key, rank;
} wish;

static int by_key_then_rank(const void *left, const void *right) {
    const wish *a = left, *b = right;
    if (a->key != b->key) return a->key < b->key ? -1 : 1;
    return a->rank < b->rank ? -1 : 1;
}

/* Collective. The lowest number that no world of any of these ranks has. */
static ls_status choose_number(ls_world *world, size_t *number) {
    int8_t taken[LS_MOST_WORLDS];
    memcpy(taken, world->job->number_taken, sizeof taken);
    LS_CHECK(ls_world_all_reduce(world, LS_MAX_I8, taken, LS_MOST_WORLDS));
    const int8_t *unused = memchr(taken, 0, sizeof taken);
    if (!unused) return ls_fail(LS_ERR_ARG, "cannot keep more than %d worlds at once", LS_MOST_WORLDS);
    *number = (size_t)(unused - taken);
    return LS_OK;
}

/* Splits a world, without giving the sub-worlds rings. *out may be set even if it fails. */
static ls_status split_without_rings(ls_world *world, size_t colour, size_t key, ls_world **out) {
    wish *wishes = NULL;
    size_t *job_ranks = NULL, size = 0, number = 0;
    ls_status status = LS_ALLOC(wishes, world->size);
    if (status == LS_OK) status = LS_ALLOC(job_ranks, world->size);
    LS_TRY(LS_MEET(world, status, "a split"));

    LS_TRY(ls_world_all_gather(world, &(wish){colour, key, world->rank}, sizeof *wishes, wishes));
    LS_TRY(choose_number(world, &number));

    qsort(wishes, world->size, sizeof *wishes, by_key_then_rank);
    for (size_t i = 0; i < world->size; i++)
        if (wishes[i].colour == colour) job_ranks[size++] = world->members[wishes[i].rank].job_rank;
    status = ls_world_agree(world, ls_world_assemble(world->job, number, job_ranks, size, out));
done:
    free(job_ranks);
    free(wishes);
    return status;
}

static ls_status hand_over(ls_status status, ls_world *made, ls_world **out) {
    if (status != LS_OK) ls_world_destroy(made);
    *out = status == LS_OK ? made : NULL;
    return status;
}

ls_status ls_world_split(ls_world *world, size_t colour, size_t key, ls_world **out) {
    ls_world *subworld = NULL;
    ls_status status = split_without_rings(world, colour, key, &subworld);
    if (subworld) subworld->is_split = true;
    if (status == LS_OK) status = ls_world_agree(world, attach_rings(subworld));
    return hand_over(status, subworld, out);
}

/* What a rank shows the others of its node. */
typedef struct {
    ls_bell bell;
    ls_notice notice;
} doorway;

/* Collective. Puts each rank's bell and notice into memory that its node shares. */
static ls_status hang_bells(ls_world *world, bool has_own_core) {
    ls_job *job = world->job;
    ls_bell **bells = ls_pool_alloc(&job->pool, world->size, sizeof(ls_bell *));
    const ls_status allocated = bells ? LS_OK : LS_ERR_MEMORY;
    LS_CHECK(LS_MEET(world, allocated, "the making of a world"));
    LS_CHECK(ls_shared_create(world, sizeof(doorway), &job->bell_memory));

    size_t reachable = 0;
    for (size_t rank = 0; rank < world->size; rank++) {
        doorway *door = ls_shared_part(job->bell_memory, rank);
        if (!door) continue;
        const ls_acquaintance neighbour = {world->members[rank].job_rank, ls_host_here(),
                                           ls_shared_process(job->bell_memory, rank), &door->notice};
        ls_pump_introduce(job->presence.pump, &neighbour);
        bells[neighbour.rank] = &door->bell;
        reachable++;
    }

    bool shares;
    LS_CHECK(ls_world_any(world, reachable > 1, &shares));
    if (shares) job->bells = bells;
    ls_pump_settle(job->presence.pump, bells[world->members[world->rank].job_rank], has_own_core);
    return LS_OK;
}

static ls_status check_numbering(const ls_world *world, const ls_launch *launch) {
    if (!launch->is_users || launch->size != world->size || launch->rank == world->rank) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "%s must give each rank its own %s, from 0 to %zu", launch->cluster.name,
                   launch->cluster.rank, world->size - 1);
}

ls_status ls_world_create(const ls_world_options *options, ls_world **out) {
    ls_world_options chosen = LS_WORLD_DEFAULTS;
    ls_launch launch;
    ls_world *everyone = NULL, *world = NULL;
    bool has_own_core = false;
    ls_status status = LS_OK;

    LS_TRY(ls_options_read(&chosen, options, "ls_world_options"));
    LS_TRY(ls_launch_detect(chosen.cluster, &launch));
    LS_TRY(open_job(&chosen, &launch, &everyone));
    LS_TRY(take_seats(everyone, &chosen, launch.node, &has_own_core));

    /* A user's launcher may number the ranks otherwise than MPI does, so its numbers are the keys of the
     * split. */
    LS_TRY(split_without_rings(everyone, 0, launch.is_users ? launch.rank : 0, &world));
    LS_TRY(ls_world_agree(world, check_numbering(world, &launch)));
    LS_TRY(hang_bells(world, has_own_core));
    LS_TRY(attach_rings(world));

    world->job->mutes = world->rank != 0;
    if (world->job->mutes) ls_log_mute(true);
done:
    if (status != LS_OK && everyone) status = ls_world_finish(everyone, status);
    ls_world_destroy(everyone);
    return hand_over(status, world, out);
}

ls_status ls_world_finish(ls_world *world, ls_status mine) {
    return ls_pump_leave(world->job->presence.pump, mine);
}
