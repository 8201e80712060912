/* The collectives that only the engine uses. */
#ifndef LS_ENGINE_WORLD_WORLD_H
#define LS_ENGINE_WORLD_WORLD_H

#include "engine/world/transport.h"
#include "lockstep/world.h"

/* Collective. Reduces data[count] in place; `kind` is LS_MAX_I8, LS_MAX_I64 or LS_SUM_I64. */
ls_status ls_world_all_reduce(ls_world *world, ls_collective_kind kind, void *data, size_t count);

#endif
