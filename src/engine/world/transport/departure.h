/* How a process leaves an MPI that we started: when it destroys its worlds, and when it exits, perhaps
 * without having done so. */
#ifndef LS_ENGINE_WORLD_TRANSPORT_DEPARTURE_H
#define LS_ENGINE_WORLD_TRANSPORT_DEPARTURE_H

#include "engine/world/transport/pump.h"

/* A job's presence among the other ranks. */
typedef struct ls_presence {
    ls_carrier carrier;
    ls_pump *pump;
    double timeout;
    struct ls_presence *next;
} ls_presence;

/* Starts the pump of a presence whose carrier is open. */
ls_status ls_presence_start(ls_presence *presence, const ls_watch_rules *rules);

/* Collective. Waits for all ranks to leave, and releases the carrier. Accepts one that never started. */
void ls_presence_end(ls_presence *presence);

#endif
