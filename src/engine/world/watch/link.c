#include "engine/world/watch/link.h"

static ls_status receive_all(ls_link *link, const ls_transport *transport, double now) {
    while (!link->heard.is_last) {
        if (!link->receiving)
            LS_CHECK(transport->receive(transport->context, link->peer, LS_LINK_TAG, &link->arriving,
                                        sizeof(ls_note), &link->receive_handle));

        bool done = false;
        link->receiving = true;
        LS_CHECK(transport->test(transport->context, link->receive_handle, &done));
        if (!done) break;

        link->receiving = false;
        link->heard = link->arriving;
        link->heard_at = now;
    }
    return LS_OK;
}

static ls_status test_send(ls_link *link, const ls_transport *transport) {
    bool done = true;
    if (link->sending) LS_CHECK(transport->test(transport->context, link->send_handle, &done));
    link->sending = !done;
    return LS_OK;
}

ls_status ls_link_listen(ls_link *link, const ls_transport *transport, double now) {
    LS_CHECK(receive_all(link, transport, now));
    return test_send(link, transport);
}

ls_status ls_link_tell(ls_link *link, const ls_transport *transport, const ls_note *note, double now) {
    if (link->sending || link->sent.is_last) return LS_OK;
    link->sent = *note;
    link->sent_at = now;
    LS_CHECK(transport->send(transport->context, link->peer, LS_LINK_TAG, &link->sent, sizeof(ls_note),
                             &link->send_handle));
    link->has_sent = link->sending = true;
    return test_send(link, transport);
}

bool ls_link_is_closed(const ls_link *link) {
    return link->heard.is_last && link->sent.is_last && !link->sending;
}

void ls_link_cancel(const ls_link *link, const ls_transport *transport) {
    if (!transport->cancel) return;
    if (link->receiving) transport->cancel(transport->context, link->receive_handle);
    if (link->sending) transport->cancel(transport->context, link->send_handle);
}
