/* What a world is made of: its ranks, their nodes, and the ports that reach them. */
#ifndef LS_ENGINE_WORLD_MEMBERS_H
#define LS_ENGINE_WORLD_MEMBERS_H

#include "base/memory.h"
#include "engine/world/transport/departure.h"

/* Collectives and messages have separate streams, so that neither waits for the other. */
typedef enum { LS_COLLECTIVES, LS_MESSAGES, LS_STREAMS } ls_stream;

/* The most worlds that a rank can have at once. Each has a tag for each stream, and the last tag is the
 * watch's. */
enum { LS_MOST_WORLDS = 1023 };

/* What a world and all its sub-worlds have in common. Its arrays are indexed by the rank in the transport. */
typedef struct {
    ls_pool pool;
    size_t worlds; /* that are alive */
    ls_presence presence;
    size_t threads;
    bool mutes;
    size_t *node_keys; /* equal for the ranks of a node, and below the transport's size */
    struct ls_shared *bell_memory;
    ls_bell **bells; /* NULL unless nodes share memory */
    int8_t number_taken[LS_MOST_WORLDS];
} ls_job;

typedef struct {
    ls_port out[LS_STREAMS], in[LS_STREAMS];
    ls_request_queue sends, receives;
    size_t job_rank, node, local_rank;
} ls_member;

struct ls_world {
    ls_pool pool;
    ls_job *job;
    size_t number; /* no other live world that has one of these ranks has this number */
    bool is_split;
    size_t rank, size, node_count;
    ls_member *members;
    size_t *by_node;     /* [size]: the ranks, node after node */
    size_t *node_starts; /* [node_count + 1], into by_node */
    size_t lanes;        /* the fewest ranks that any node has */
    ls_request_queue collectives;
    struct ls_shared *ring_memory;
};

static inline size_t ls_node_size(const ls_world *world, size_t node) {
    return world->node_starts[node + 1] - world->node_starts[node];
}

static inline size_t ls_rank_at(const ls_world *world, size_t node, size_t local_rank) {
    return world->by_node[world->node_starts[node] + local_rank];
}

/* Local. Makes the world of job_ranks[size], which include this rank. All its ports use the transport. The
 * job lasts until its last world is destroyed. On failure *out is NULL. */
ls_status ls_world_assemble(ls_job *job, size_t number, const size_t *job_ranks, size_t size, ls_world **out);

#endif
