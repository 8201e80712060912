/* A step's buckets. They leave in the same order on every rank, each when its tensors are finished.
 *
 * The thread that finishes a bucket sees it off: the ranks agree on its uses and levels, the bucket before
 * it is summed, and this one is sent. The thread then goes back to computing while the bytes travel. The last
 * bucket has nothing to overlap with, so it waits for ls_flow_end(), and takes the step's final flags with
 * it. */
#ifndef LS_ENGINE_STRATEGY_FLOW_H
#define LS_ENGINE_STRATEGY_FLOW_H

#include <stdatomic.h>

#include "engine/strategy/reduction.h"
#include "engine/strategy/stopwatch.h"

/* Any worker may raise a flag. By the step's end each rank has the maximum of all. */
enum { LS_FLAG_FAILED, LS_FLAG_OVERFLOWED, LS_FLAG_VOTE, LS_FLAGS };

typedef struct {
    ls_reduction reduction;
    _Atomic int8_t flags[LS_FLAGS];
    bool may_overflow; /* some result of this step might not be finite */

    atomic_bool *finished;     /* [tensors] */
    atomic_size_t *unfinished; /* [buckets]: how many of its tensors are not finished */
    atomic_size_t next;        /* the bucket that leaves next */
    atomic_size_t released;    /* the buckets that no rank reads from the ring any more */
    atomic_bool busy;          /* a thread is taking buckets through */
    _Atomic ls_status broken;  /* a failure to communicate, after which nothing more is sent */

    uint8_t *expected; /* [tensors]: for how many more steps its levels go with the flags */
    bool *chosen;      /* [tensors]: whose levels are in the message */
    int8_t *message;

    ls_stopwatch watch;    /* while units run, only the thread that is `busy` touches it */
    size_t gradient_bytes; /* of this step's blocks that are not zero, as integer totals */
} ls_flow;

/* Collective, once the reduction's first fields are set. Release the reduction even if this fails. */
ls_status ls_flow_init(ls_flow *flow, ls_isa isa, ls_pool *pool);

/* Local. Opens a step with no terms, whose results are divided by `divisor`. */
void ls_flow_begin(ls_flow *flow, double divisor);

/* The tensor's place in the ring, or NULL if an earlier bucket still has it. */
void *ls_flow_slot(const ls_flow *flow, size_t tensor);

/* Local. Marks a tensor as finished. Threads may call this and the next at once. */
void ls_flow_finish(ls_flow *flow, size_t tensor);

/* Sends the buckets that are ready, unless another thread is at it. */
ls_status ls_flow_advance(ls_flow *flow);

/* Collective. Sends the rest and waits. Unless the step failed or overflowed, the results are then there. */
ls_status ls_flow_end(ls_flow *flow);

/* Collective, over ranks that have other stages too. Takes the maximum of the flags and of every tensor's
 * use. */
ls_status ls_flow_join_stages(ls_flow *flow, ls_world *world);

#endif
