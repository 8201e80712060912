#include "wire.h"

#include <string.h>

#include "base/memory.h"
#include "cases.h"
#include "engine/world/watch/link.h"
#include "support/check.h"

typedef struct message {
    size_t from, to, size;
    int tag;
    bool sends, done;
    void *bytes;
    struct message *next;
} message;

wire_state wire;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static message *under_way[MOST_RANKS]; /* by receiver, oldest first, until tested as done */

static void deliver(message *sent, message *received) {
    assert_int_equal(sent->size, received->size);
    memcpy(received->bytes, sent->bytes, sent->size);
    if (sent->tag != LS_LINK_TAG)
        *(wire.nodes[sent->from] == wire.nodes[sent->to] ? &wire.bytes_within : &wire.bytes_across) +=
            sent->size;
    sent->done = received->done = true;
}

static bool fails(const void *context) {
    return wire.is_cut || wire.is_broken[*(const size_t *)context];
}

/* A transport that fails drops its messages. */
static ls_status fail_rank(const void *context) {
    const size_t rank = *(const size_t *)context;
    pthread_mutex_lock(&lock);
    for (size_t to = 0; to < MOST_RANKS; to++)
        for (message *one = under_way[to]; one; one = one->next)
            one->done |= (one->sends ? one->from : one->to) == rank;
    pthread_mutex_unlock(&lock);
    return ls_raise(LS_ERR_IO, "the wire is cut");
}

static ls_status post(void *context, message posted, uint64_t *handle) {
    if (fails(context)) return fail_rank(context);
    assert_in_range(posted.size, 1, 1 << 20);
    assert_in_range(posted.tag, 0, 2047);
    assert_int_not_equal(posted.from, posted.to);
    message *mine = ls_alloc(1, sizeof *mine), **end = &under_way[posted.to];
    *mine = posted;
    *handle = (uintptr_t)mine;
    const bool travels = !wire.is_silent[mine->from] && !wire.is_silent[mine->to];
    pthread_mutex_lock(&lock);
    for (message *other; (other = *end); end = &other->next)
        if (travels && !mine->done && !other->done && other->from == mine->from && other->tag == mine->tag &&
            other->sends != mine->sends)
            deliver(mine->sends ? mine : other, mine->sends ? other : mine);
    *end = mine;
    wire.receives_posted[mine->to] += !mine->sends;
    pthread_mutex_unlock(&lock);
    return LS_OK;
}

static ls_status send_bytes(void *context, size_t peer, int tag, const void *bytes, size_t size,
                            uint64_t *handle) {
    return post(context, (message){*(size_t *)context, peer, size, tag, true, .bytes = (void *)bytes},
                handle);
}

static ls_status receive_bytes(void *context, size_t peer, int tag, void *bytes, size_t size,
                               uint64_t *handle) {
    return post(context, (message){peer, *(size_t *)context, size, tag, false, .bytes = bytes}, handle);
}

static bool forget(uint64_t handle, bool even_if_unfinished) {
    message *mine = (message *)(uintptr_t)handle; // NOLINT(performance-no-int-to-ptr)
    pthread_mutex_lock(&lock);
    const bool goes = mine->done || even_if_unfinished;
    message **link = &under_way[mine->to];
    while (*link != mine)
        link = &(*link)->next;
    if (goes) *link = mine->next;
    wire.receives_posted[mine->to] -= goes && !mine->sends;
    pthread_mutex_unlock(&lock);
    if (goes) free(mine);
    return goes;
}

static ls_status test_message(void *context, uint64_t handle, bool *done) {
    if (fails(context)) return fail_rank(context);
    *done = forget(handle, false);
    return LS_OK;
}

static _Atomic size_t cancelled;

static void cancel_message(void *context, uint64_t handle) {
    (void)context;
    cancelled += forget(handle, true);
}

ls_transport wire_transport(size_t *rank, size_t ranks) {
    return (ls_transport){sizeof(ls_transport), *rank,         ranks,        rank,
                          send_bytes,           receive_bytes, test_message, cancel_message};
}

size_t wire_reset(void) {
    size_t left = atomic_exchange(&cancelled, 0);
    for (size_t rank = 0; rank < MOST_RANKS; rank++) {
        while (under_way[rank])
            left += forget((uintptr_t)under_way[rank], true);
        wire.is_broken[rank] = wire.is_silent[rank] = false;
    }
    wire.is_cut = false;
    return left;
}

static void (*rank_main)(ls_world *world);
static ls_world_options given;

static void *run_rank(void *rank) {
    const ls_transport transport = wire_transport(rank, strlen(wire.nodes));
    ls_cluster cluster;
    ls_world_options options = options_on_node(wire.nodes[transport.rank], &cluster);
    options.transport = &transport;
    options.timeout = given.timeout;
    options.on_failure = given.on_failure;
    options.failure_context = rank;
    ls_world *world;
    assert_ok(ls_world_create(&options, &world));
    assert_int_equal(ls_world_rank(world), transport.rank);
    rank_main(world);
    ls_world_destroy(world);
    return NULL;
}

size_t run_ranks_with(const char *nodes, ls_world_options options, void (*check)(ls_world *world)) {
    static pthread_t threads[MOST_RANKS];
    static size_t ranks[MOST_RANKS];
    wire.nodes = nodes;
    rank_main = check;
    given = options;
    pthread_barrier_init(&wire.all_ranks, NULL, strlen(nodes));
    for (size_t rank = 0; nodes[rank]; rank++) {
        ranks[rank] = rank;
        assert_int_equal(pthread_create(&threads[rank], NULL, run_rank, &ranks[rank]), 0);
    }
    for (size_t rank = 0; nodes[rank]; rank++)
        pthread_join(threads[rank], NULL);
    pthread_barrier_destroy(&wire.all_ranks);
    return wire_reset();
}

void run_ranks(const char *nodes, void (*check)(ls_world *world)) {
    assert_int_equal(run_ranks_with(nodes, (ls_world_options)LS_WORLD_DEFAULTS, check), 0);
}
