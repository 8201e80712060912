/* The routes that a collective's bytes take: each call adds this rank's transfers to a request.
 * Ranks meet inside their node first, so that no byte crosses to another node more often than it must. */
#ifndef LS_ENGINE_WORLD_COLLECTIVES_ROUTES_H
#define LS_ENGINE_WORLD_COLLECTIVES_ROUTES_H

#include "engine/world/members.h"

/* `fold` must not care about the order of ranks. */
void ls_route_all_reduce(ls_world *world, ls_request *request, ls_byte_span data, ls_fold fold);

void ls_route_broadcast(ls_world *world, ls_request *request, ls_byte_span data, size_t root);
void ls_route_gather(ls_world *world, ls_request *request, const ls_byte_span *slices);
void ls_route_exchange(ls_world *world, ls_request *request, const ls_byte_span *sent,
                       const ls_byte_span *received);

#endif
