#include "engine/world/transport/request.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

void ls_request_add(ls_request *request, ls_transfer transfer) {
    if (transfer.size == 0) return;
    if (LS_RESERVE(request->transfers, request->capacity, request->count + 1) == LS_OK)
        request->transfers[request->count++] = transfer;
    else
        request->out_of_memory = true;
}

void ls_request_end_round(ls_request *request) {
    if (request->count) request->transfers[request->count - 1].ends_round = true;
}

void ls_request_end_opening(ls_request *request, ls_status (*check)(ls_request *request)) {
    ls_request_end_round(request);
    request->opening = request->count;
    request->check = check;
}

void ls_request_fail(ls_request *request, ls_status status) {
    if (request->status != LS_OK) return;
    request->status = status;
    request->error = strdup(ls_last_error());
}

/* Sets *end to the transfer after the round if the round is over, and else to its first. */
static ls_status advance_round(ls_request *request, const ls_transport *transport, ls_motion *motion,
                               size_t *end) {
    bool over = true;
    for (*end = request->round; *end < request->count;) {
        ls_transfer *transfer = &request->transfers[(*end)++];
        const size_t before = transfer->moved;
        const ls_status status = ls_transfer_advance(transfer, transport);
        if (status != LS_OK)
            return ls_fail_within(status, "rank %zu cannot %s rank %zu", transport->rank,
                                  transfer->port->sends ? "send to" : "receive from", transfer->port->peer);

        motion->moved |= transfer->moved != before;
        motion->polling |= transfer->in_flight != 0;
        over &= transfer->moved == transfer->size;
        if (transfer->ends_round) break;
    }

    if (!over) *end = request->round;
    return LS_OK;
}

ls_status ls_request_advance(ls_request *request, const ls_transport *transport, ls_motion *motion) {
    while (request->round < request->count) {
        size_t end;
        LS_CHECK(advance_round(request, transport, motion, &end));
        if (end == request->round) break;
        request->round = end;

        const ls_status status = end == request->opening ? request->check(request) : LS_OK;
        if (status == LS_OK) continue;
        ls_request_fail(request, status);
        request->round = request->count;
    }
    return LS_OK;
}

void ls_request_describe(const ls_request *request, char *text, size_t capacity) {
    const ls_port *port = request->transfers[0].port;
    if (!*request->call.text)
        snprintf(text, capacity, "a message %s rank %zu", port->sends ? "to" : "from", port->peer);
    else if (request->subworld_size)
        snprintf(text, capacity, "collective %" PRIu64 " (%s) of a sub-world of %zu ranks", request->number,
                 request->call.text, request->subworld_size);
    else
        snprintf(text, capacity, "collective %" PRIu64 " (%s)", request->number, request->call.text);
}

void ls_request_cancel(const ls_request *request, const ls_transport *transport) {
    for (size_t i = request->round; transport->cancel && i < request->count; i++)
        if (request->transfers[i].in_flight)
            transport->cancel(transport->context, request->transfers[i].handle);
}

void ls_request_destroy(ls_request *request) {
    for (size_t i = 0; i < request->count; i++)
        ls_transfer_release(&request->transfers[i]);
    free(request->transfers);
    free(request->error);
    free(request);
}
