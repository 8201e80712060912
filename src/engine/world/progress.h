/* Drives a rank's requests. A thread that waits drives them itself, which is the quickest way. While none
 * does, a thread of our own takes over; it starts with the first request left running, and sleeps when there
 * is none. */
#ifndef LS_ENGINE_WORLD_PROGRESS_H
#define LS_ENGINE_WORLD_PROGRESS_H

#include "engine/world/carrier.h"
#include "engine/world/request.h"

typedef struct ls_progress ls_progress;

/* The carrier must outlive it. */
ls_status ls_progress_create(const ls_carrier *carrier, ls_progress **out);

/* Accepts NULL. */
void ls_progress_destroy(ls_progress *progress);

/* Before any request is left running: moves to a bell that other ranks can ring, and says
 * whether a waiting thread has a core to spin on. */
void ls_progress_settle(ls_progress *progress, ls_bell *bell, bool has_own_core);

/* Takes over a planned request. Sets *running, or, if that is NULL, waits. */
ls_status ls_progress_start(ls_progress *progress, ls_queue *queue, ls_request *request,
                            ls_request **running);

#endif
