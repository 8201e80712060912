/* One direction of an ordered stream between two ranks: a ring in shared memory, or else the transport. */
#ifndef LS_ENGINE_WORLD_TRANSPORT_PORT_H
#define LS_ENGINE_WORLD_TRANSPORT_PORT_H

#include "base/status.h"
#include "engine/world/transport/bell.h"
#include "lockstep/transport.h"

typedef struct {
    bool sends;
    size_t peer; /* its rank in the transport */
    int tag;
    char *ring; /* zeroed at first; NULL if the stream goes through the transport */
    size_t ring_bytes, next_slot;
    ls_bell *peer_bell;
    const struct ls_transfer *user; /* the transfer that has the port until it is over */
} ls_port;

/* The size of each of a rank's rings, so that together they stay small however many ranks its node has. */
size_t ls_ring_bytes(size_t local_size);

/* Folds arriving bytes into `into`. They come in pieces, cut at multiples of 64 bytes and never within the
 * first 2 KiB. */
typedef void (*ls_fold)(void *restrict into, const void *restrict arrived, size_t size);

typedef struct ls_transfer {
    ls_port *port;
    void *bytes;
    size_t size;
    ls_fold fold;    /* NULL copies */
    bool discards;   /* a receive that keeps nothing, and has no `bytes` */
    bool ends_round; /* later transfers of its request wait for this one and all before it */

    size_t moved;
    size_t in_flight; /* bytes that the transport holds under `handle` */
    uint64_t handle;
    void *landing; /* where the transport puts what cannot go straight to `bytes` */
} ls_transfer;

/* Moves what can move without waiting, unless another transfer has the port. The transfer is over when
 * `moved` reaches `size`. */
ls_status ls_transfer_advance(ls_transfer *transfer, const ls_transport *transport);

void ls_transfer_release(ls_transfer *transfer);

#endif
