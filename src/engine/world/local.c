/* The transport of a lone process. Collectives work in place, so each is done before it starts. */
#include "engine/world/transport.h"

static ls_status start(ls_wire *transport, ls_collective *collective) {
    (void)transport, (void)collective;
    return LS_OK;
}

static ls_status poll_done(ls_wire *transport, ls_collective *collective, bool *done) {
    (void)transport, (void)collective;
    *done = true;
    return LS_OK;
}

static void close_nothing(ls_wire *transport) {
    (void)transport;
}

ls_wire *ls_local_transport(void) {
    static const ls_transport_ops ops = {.start = start, .poll = poll_done, .close = close_nothing};
    static ls_wire transport = {.ops = &ops, .rank = 0, .size = 1};
    return &transport;
}
