/* Notes of one size that two ranks send each other, until each has sent its last. After that no message is
 * left pending, which matters because some transports cannot cancel one. */
#ifndef LS_ENGINE_WORLD_WATCH_LINK_H
#define LS_ENGINE_WORLD_WATCH_LINK_H

#include "engine/world/watch/census.h"
#include "lockstep/transport.h"

enum { LS_LINK_TAG = 2047 };

typedef struct {
    double timeout; /* the sender's, which sets the pace that it needs */
    bool is_last;
    union {
        ls_census census;   /* of the sender and the ranks below it */
        ls_verdict verdict; /* in the last note */
    };
} ls_note;

typedef struct {
    size_t peer;
    ls_note heard, arriving, sent;
    double heard_at, sent_at;
    bool has_sent, receiving, sending;
    uint64_t receive_handle, send_handle;
} ls_link;

/* Takes in the notes that have come, of which `heard` keeps the newest, and sees whether ours has gone. */
ls_status ls_link_listen(ls_link *link, const ls_transport *transport, double now);

/* Does nothing while the note before is still under way, or after the last. */
ls_status ls_link_tell(ls_link *link, const ls_transport *transport, const ls_note *note, double now);

bool ls_link_is_closed(const ls_link *link);

/* Gives up whatever is under way. */
void ls_link_cancel(const ls_link *link, const ls_transport *transport);

#endif
