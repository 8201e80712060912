/* The exact sum of one bucket over the ranks, once they have agreed on its uses and levels.
 *
 * Each block goes to its owner. It travels as the terms themselves if no rank has more than one, and
 * otherwise as integer totals. On a single node such terms are not sent at all: the owner reads them from the
 * others' rings, and writes a replicated result where all can read it. Under `node_first` the totals are
 * all-reduced, and every rank rounds them. */
#ifndef LS_ENGINE_STRATEGY_REDUCTION_H
#define LS_ENGINE_STRATEGY_REDUCTION_H

#include "engine/strategy/gather.h"
#include "engine/world/shared.h"

typedef struct {
    const ls_sum_kernels *kernels;
    int8_t *levels; /* [blocks], agreed */
    char *result;   /* from the element `first` on: the whole tensor if replicated, and else the owned part */
    size_t first;
} ls_summed_tensor;

typedef struct {
    /* The caller sets these. */
    const ls_layout *layout;
    ls_world *world; /* for this alone, so that its collectives keep their order whatever else goes on */
    ls_sum *sum;
    bool replicated, node_first;
    ls_wire_format format;
    double divisor;

    int8_t *uses; /* [tensors], agreed */
    ls_summed_tensor *tensors;
    bool direct; /* every rank can read every ring */
    ls_shared *shared;
    char **rings; /* [ranks]; each is followed by a byte a tensor that says whether it holds a term */

    const ls_bucket *bucket; /* the one that has been sent and not yet summed, or NULL */
    size_t *offsets, *starts;
    struct ls_span_piece *pieces; /* of the spans that this rank has to sum */
    size_t piece_blocks;
    ls_byte_span *sent, *received;
    char *outbox, *inbox;
    ls_request *request;
    float **widened; /* [threads], for 16-bit terms */
    ls_gather gather;
} ls_reduction;

/* Collective. `mine` is the outcome of this rank's set-up so far. Release it even if this fails. */
ls_status ls_reduction_init(ls_reduction *reduction, ls_status mine, ls_isa isa, ls_pool *pool);
void ls_reduction_release(ls_reduction *reduction);

/* Where this rank's one term of a tensor must lie. */
void *ls_reduction_slot(const ls_reduction *reduction, size_t tensor);

/* Tells the owners which terms lie in the ring. It comes before the ranks agree on the bucket. */
void ls_reduction_post(const ls_reduction *reduction, const ls_bucket *bucket);

/* The next three are collective, and go round in this order. The last two do nothing if no bucket is sent. */

ls_status ls_reduction_send(ls_reduction *reduction, const ls_bucket *bucket);

/* Waits for all that is on its way. */
ls_status ls_reduction_wait(ls_reduction *reduction);

/* Sums this rank's part of the bucket, and starts it on its way to the others if they need it. */
ls_status ls_reduction_sum(ls_reduction *reduction);

#endif
