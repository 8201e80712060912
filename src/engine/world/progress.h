/* Drives a rank's requests. A thread that waits drives them itself, which is the quickest way. While none
 * does, a thread of our own takes over, which otherwise sleeps between one look of the watch and the next. */
#ifndef LS_ENGINE_WORLD_PROGRESS_H
#define LS_ENGINE_WORLD_PROGRESS_H

#include "engine/world/carrier.h"
#include "engine/world/request.h"
#include "engine/world/watch.h"

typedef struct ls_progress ls_progress;

/* The carrier must outlive it. On failure *out is NULL. */
ls_status ls_progress_create(const ls_carrier *carrier, const ls_watch_rules *rules, ls_progress **out);

/* ls_world_finish(). It may be called again. */
ls_status ls_progress_leave(ls_progress *progress, ls_status mine);

/* These two are the watch's. */
bool ls_progress_ended_in_order(ls_progress *progress);
void ls_progress_introduce(ls_progress *progress, const ls_acquaintance *other);

/* After leaving. Accepts NULL. */
void ls_progress_destroy(ls_progress *progress);

/* Before any request is left running: moves to a bell that other ranks can ring, and says
 * whether a waiting thread has a core to spin on. */
void ls_progress_settle(ls_progress *progress, ls_bell *bell, bool has_own_core);

/* Takes over a planned request. Sets *running, or, if that is NULL, waits. */
ls_status ls_progress_start(ls_progress *progress, ls_queue *queue, ls_request *request,
                            ls_request **running);

#endif
