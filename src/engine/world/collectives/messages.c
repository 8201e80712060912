/* Messages from one rank to another. Each is preceded by its size, so that one of the wrong size does no
 * harm. */
#include <inttypes.h>

#include "engine/world/members.h"

/* A message of another size is taken and dropped, which frees its sender and keeps the stream in step. */
static ls_status check_size(ls_request *request) {
    ls_port *port = request->transfers[0].port;
    const size_t expected = request->count > 1 ? request->transfers[1].size : 0;
    if (request->message_size == expected) return LS_OK;

    request->count = 1;
    ls_request_add(request, (ls_transfer){.port = port, .size = request->message_size, .discards = true});
    ls_request_fail(request, ls_fail(LS_ERR_ARG, "rank %zu sent %" PRIu64 " bytes where %zu were expected",
                                     port->peer, request->message_size, expected));
    return LS_OK;
}

static ls_status start_message(ls_world *world, size_t peer, bool sends, ls_byte_span data,
                               ls_request **request) {
    if (request) *request = NULL;
    if (peer >= world->size || peer == world->rank)
        return ls_fail(LS_ERR_ARG, "rank %zu of %zu cannot %s rank %zu", world->rank, world->size,
                       sends ? "send to" : "receive from", peer);

    ls_member *member = &world->members[peer];
    ls_port *port = sends ? &member->out[LS_MESSAGES] : &member->in[LS_MESSAGES];
    ls_request *planned;
    LS_CHECK(LS_ALLOC(planned, 1));

    planned->message_size = data.size;
    ls_request_add(planned,
                   (ls_transfer){.port = port, .bytes = &planned->message_size, .size = sizeof(uint64_t)});
    if (!sends) ls_request_end_opening(planned, check_size);
    ls_request_add(planned, (ls_transfer){.port = port, .bytes = data.bytes, .size = data.size});

    return ls_pump_start(world->job->presence.pump, sends ? &member->sends : &member->receives, planned,
                         request);
}

ls_status ls_world_send(ls_world *world, size_t peer, const void *bytes, size_t size, ls_request **request) {
    return start_message(world, peer, true, (ls_byte_span){(void *)bytes, size}, request);
}

ls_status ls_world_receive(ls_world *world, size_t peer, void *bytes, size_t size, ls_request **request) {
    return start_message(world, peer, false, (ls_byte_span){bytes, size}, request);
}
