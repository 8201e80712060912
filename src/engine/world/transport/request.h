/* A request is this rank's part in a collective or a message, planned as rounds of transfers. */
#ifndef LS_ENGINE_WORLD_TRANSPORT_REQUEST_H
#define LS_ENGINE_WORLD_TRANSPORT_REQUEST_H

#include "engine/world/transport/call.h"
#include "engine/world/transport/port.h"
#include "engine/world/world.h"

/* The requests that share a queue run one at a time, in the order started. */
typedef struct {
    uint64_t started, finished;
} ls_request_queue;

struct ls_request {
    ls_transfer *transfers;
    size_t count, capacity;
    bool out_of_memory;

    /* The first `opening` transfers show what the other ranks are doing. Then `check` may refuse the rest. */
    size_t opening;
    ls_status (*check)(ls_request *request);
    ls_call call;          /* of a collective: this rank's own, which pooling does not overwrite */
    size_t subworld_size;  /* of a collective; 0 unless its world came from a split */
    ls_calls calls;        /* of a collective */
    uint64_t message_size; /* of a message, as its sender gives it */

    struct ls_pump *pump;
    ls_request_queue *queue;
    uint64_t number; /* in the queue */
    size_t round;    /* the first transfer of the round under way */
    ls_request *next;

    atomic_bool is_awaited, done;
    ls_status status;
    char *error;
};

/* Planning cannot fail: running out of memory is reported when the request starts. An empty transfer is left
 * out, as it is at the other end. Transfers on one port keep their order. */
void ls_request_add(ls_request *request, ls_transfer transfer);
void ls_request_end_round(ls_request *request);

/* Ends a round, and with it the opening. */
void ls_request_end_opening(ls_request *request, ls_status (*check)(ls_request *request));

/* Keeps this thread's last error for whichever thread waits. */
void ls_request_fail(ls_request *request, ls_status status);

typedef struct {
    bool moved;   /* so another try may move more */
    bool polling; /* the transport holds a message, and rings no bell when it is done */
} ls_motion;

/* Moves what can move without waiting; the request is over when `round` reaches `count`.
 * A failure here is the transport's. */
ls_status ls_request_advance(ls_request *request, const ls_transport *transport, ls_motion *motion);

/* What it is, for whoever has waited too long. */
void ls_request_describe(const ls_request *request, char *text, size_t capacity);

/* Takes its unfinished messages back from the transport. */
void ls_request_cancel(const ls_request *request, const ls_transport *transport);

void ls_request_destroy(ls_request *request);

#endif
