/* The pump drives a rank's requests, as a progress engine does in MPI. A thread that waits for a request
 * drives them itself, which is the quickest way. While no thread waits, a thread of our own takes over.
 * With nothing to drive, that thread only wakes to give the watch its turn. */
#ifndef LS_ENGINE_WORLD_TRANSPORT_PUMP_H
#define LS_ENGINE_WORLD_TRANSPORT_PUMP_H

#include "engine/world/transport/carrier.h"
#include "engine/world/transport/request.h"
#include "engine/world/watch/watch.h"

typedef struct ls_pump ls_pump;

/* The carrier must outlive it. On failure *out is NULL. */
ls_status ls_pump_create(const ls_carrier *carrier, const ls_watch_rules *rules, ls_pump **out);

/* ls_world_finish(). It may be called again. */
ls_status ls_pump_leave(ls_pump *pump, ls_status mine);

/* ls_watch_ended_in_order() and ls_watch_introduce(), for the pump's watch. */
bool ls_pump_ended_in_order(ls_pump *pump);
void ls_pump_introduce(ls_pump *pump, const ls_acquaintance *other);

/* After leaving. Accepts NULL. */
void ls_pump_destroy(ls_pump *pump);

/* Moves to a bell that other ranks can ring, and notes whether a waiting thread has a core to spin on.
 * Call it before any request is left running. */
void ls_pump_settle(ls_pump *pump, ls_bell *bell, bool has_own_core);

/* Takes over a planned request. Sets *running, or, if that is NULL, waits. */
ls_status ls_pump_start(ls_pump *pump, ls_request_queue *queue, ls_request *request, ls_request **running);

#endif
