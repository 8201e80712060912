/* What only the engine uses of a world: collectives and messages that travel while the caller computes.
 *
 * Any thread may start them and wait for them. A world's collectives, blocking or not, run one after another
 * in the order started, which must be the same on every rank. Different worlds run independently, so a split
 * with one colour gives a second such queue. Buffers belong to a request until it has been waited for. */
#ifndef LS_ENGINE_WORLD_WORLD_H
#define LS_ENGINE_WORLD_WORLD_H

#include "base/status.h"
#include "lockstep/world.h"

typedef struct ls_request ls_request;

/* Every request must be waited for once, before its world is destroyed; that releases it. NULL is a request
 * that is done: a start leaves that when it fails or has nothing to send. */
ls_status ls_request_wait(ls_request *request);

/* Each call below that takes a `request` starts its work and sets *request, or, given NULL, also waits. */

/* Of integers only, so no order of ranks can change them. */
typedef enum { LS_MAX_I8, LS_MAX_I64, LS_SUM_I64 } ls_integer_reduction;

/* Collective. Reduces data[count] in place: inside each node first, then across nodes. A count of 0 takes no
 * collective. */
ls_status ls_world_start_all_reduce(ls_world *world, ls_integer_reduction reduction, void *data, size_t count,
                                    ls_request **request);
ls_status ls_world_all_reduce(ls_world *world, ls_integer_reduction reduction, void *data, size_t count);

/* Collective. What a rank wrote to shared memory before it started, all can read once theirs is done. */
ls_status ls_world_start_barrier(ls_world *world, ls_request **request);

typedef struct {
    void *bytes;
    size_t size; /* may be 0 */
} ls_byte_span;

/* Collective. sent[r] goes to rank r, and received[r] comes from rank r, which must give the same size.
 * A rank's slice for itself is copied at once. The arrays of slices need not outlive the call. */
ls_status ls_world_exchange(ls_world *world, const ls_byte_span *sent, const ls_byte_span *received,
                            ls_request **request);

/* Collective. Every rank gives slices[world size] of the same sizes, and rank r's slices[r] overwrites all
 * the others'. Each crosses to another node only once. */
ls_status ls_world_gather_slices(ls_world *world, const ls_byte_span *slices, ls_request **request);

/* Messages from one rank to another arrive in the order started, independently of collectives. A send may not
 * be done until its receive has started. If their sizes differ, the receive is LS_ERR_ARG. */
ls_status ls_world_send(ls_world *world, size_t peer, const void *bytes, size_t size, ls_request **request);
ls_status ls_world_receive(ls_world *world, size_t peer, void *bytes, size_t size, ls_request **request);

/* The node of any rank. */
size_t ls_world_node_of(const ls_world *world, size_t rank);

/* Collective. ls_world_agree(), which also checks that every rank gives the same description of its call. */
ls_status ls_world_meet(ls_world *world, ls_status mine, const char *format, ...) LS_PRINTF(3);

/* The same, written so that static analysis sees that this rank's failure comes back as one.
 * `mine` must be a variable. */
#define LS_MEET(world, mine, ...) ls_first_failure(ls_world_meet((world), (mine), __VA_ARGS__), (mine))

static inline ls_status ls_first_failure(ls_status first, ls_status second) {
    return first != LS_OK ? first : second;
}

#endif
