#include "engine/world/transport/port.h"

#include <string.h>

#include "base/memory.h"

enum {
    SLOTS = 8,
    SLOT_HEAD = LS_ALIGNMENT, /* holds the flag that says whether the slot is full */
    SMALLEST_SLOT = 4 << 10,
    LARGEST_SLOT = 64 << 10,
    RING_BUDGET = 2 << 20,
    MESSAGE_BYTES = 1 << 20, /* the limit that lockstep/transport.h promises */
};

size_t ls_ring_bytes(size_t local_size) {
    const size_t slot = ls_round_up(RING_BUDGET / SLOTS / local_size, SMALLEST_SLOT);
    return SLOTS * ls_min_size(slot, LARGEST_SLOT);
}

static char *next_bytes(const ls_transfer *transfer) {
    return (char *)transfer->bytes + transfer->moved;
}

static void take(const ls_transfer *transfer, const void *arrived, size_t size) {
    if (transfer->discards) return;
    if (transfer->fold)
        transfer->fold(next_bytes(transfer), arrived, size);
    else
        memcpy(next_bytes(transfer), arrived, size);
}

/* Moves the transfer through the ring, for one lap at most, so that other transfers get their turn. */
static void advance_in_ring(ls_transfer *transfer) {
    ls_port *port = transfer->port;
    const size_t slot_bytes = port->ring_bytes / SLOTS;
    for (size_t used = 0; used < SLOTS && transfer->moved < transfer->size; used++) {
        char *slot = port->ring + port->next_slot * slot_bytes;
        atomic_bool *full = (atomic_bool *)slot;
        /* A sender needs an empty slot, and a receiver a full one. */
        if (atomic_load_explicit(full, memory_order_acquire) == port->sends) return;

        const size_t size = ls_min_size(transfer->size - transfer->moved, slot_bytes - SLOT_HEAD);
        if (port->sends)
            memcpy(slot + SLOT_HEAD, next_bytes(transfer), size);
        else
            take(transfer, slot + SLOT_HEAD, size);

        atomic_store_explicit(full, port->sends, memory_order_release);
        ls_bell_ring_as_neighbour(port->peer_bell);
        port->next_slot = (port->next_slot + 1) % SLOTS;
        transfer->moved += size;
    }
}

static ls_status start_message(ls_transfer *transfer, const ls_transport *transport) {
    const ls_port *port = transfer->port;
    const size_t size = transfer->in_flight = ls_min_size(transfer->size - transfer->moved, MESSAGE_BYTES);
    if (port->sends)
        return transport->send(transport->context, port->peer, port->tag, next_bytes(transfer), size,
                               &transfer->handle);

    if ((transfer->fold || transfer->discards) && !transfer->landing) {
        transfer->landing = ls_alloc(size, 1);
        if (!transfer->landing) return LS_ERR_MEMORY;
    }
    return transport->receive(transport->context, port->peer, port->tag,
                              transfer->landing ? transfer->landing : next_bytes(transfer), size,
                              &transfer->handle);
}

static ls_status advance_in_transport(ls_transfer *transfer, const ls_transport *transport) {
    if (!transfer->in_flight) LS_CHECK(start_message(transfer, transport));
    bool done = false;
    LS_CHECK(transport->test(transport->context, transfer->handle, &done));
    if (!done) return LS_OK;

    if (transfer->landing) take(transfer, transfer->landing, transfer->in_flight);
    transfer->moved += transfer->in_flight;
    transfer->in_flight = 0;
    if (transfer->moved == transfer->size) ls_transfer_release(transfer);
    return LS_OK;
}

ls_status ls_transfer_advance(ls_transfer *transfer, const ls_transport *transport) {
    ls_port *port = transfer->port;
    if (transfer->moved == transfer->size || (port->user && port->user != transfer)) return LS_OK;

    if (port->ring)
        advance_in_ring(transfer);
    else
        LS_CHECK(advance_in_transport(transfer, transport));
    port->user = transfer->moved < transfer->size ? transfer : NULL;
    return LS_OK;
}

void ls_transfer_release(ls_transfer *transfer) {
    free(transfer->landing);
    transfer->landing = NULL;
}
