/* Drives a rank's requests. A thread that waits drives them itself, which is the quickest way. While none
 * does, a thread of our own takes over, which otherwise sleeps between one look of the watch and the next. */
#ifndef LS_ENGINE_WORLD_TRANSPORT_DRIVER_H
#define LS_ENGINE_WORLD_TRANSPORT_DRIVER_H

#include "engine/world/transport/carrier.h"
#include "engine/world/transport/request.h"
#include "engine/world/watch/watch.h"

typedef struct ls_driver ls_driver;

/* The carrier must outlive it. On failure *out is NULL. */
ls_status ls_driver_create(const ls_carrier *carrier, const ls_watch_rules *rules, ls_driver **out);

/* ls_world_finish(). It may be called again. */
ls_status ls_driver_leave(ls_driver *driver, ls_status mine);

/* ls_watch_ended_in_order() and ls_watch_introduce(), for the driver's watch. */
bool ls_driver_ended_in_order(ls_driver *driver);
void ls_driver_introduce(ls_driver *driver, const ls_acquaintance *other);

/* After leaving. Accepts NULL. */
void ls_driver_destroy(ls_driver *driver);

/* Before any request is left running: moves to a bell that other ranks can ring, and says
 * whether a waiting thread has a core to spin on. */
void ls_driver_settle(ls_driver *driver, ls_bell *bell, bool has_own_core);

/* Takes over a planned request. Sets *running, or, if that is NULL, waits. */
ls_status ls_driver_start(ls_driver *driver, ls_queue *queue, ls_request *request, ls_request **running);

#endif
