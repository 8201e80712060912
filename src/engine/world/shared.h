/* Memory that the ranks of a node share. It has no name, so nothing is left behind however they end. */
#ifndef LS_ENGINE_WORLD_SHARED_H
#define LS_ENGINE_WORLD_SHARED_H

#include <sys/types.h>

#include "engine/world/world.h"

typedef struct ls_shared ls_shared;

/* Collective. Gives each rank a part of its own `size`: zeroed, page-aligned, and free until it is touched.
 * If any node cannot share, or LS_SHARED_MEMORY=0, every part is private. On failure *out is NULL. */
ls_status ls_shared_create(ls_world *world, size_t size, ls_shared **out);

/* Local: the others keep their view of this rank's part. Accepts NULL. */
void ls_shared_destroy(ls_shared *shared);

/* A rank's part, to read or write. Any collective orders one rank's writes before another's reads. It is
 * never NULL for this rank. It is NULL for a rank that must be reached by messages, and that rank cannot
 * see our part either. */
void *ls_shared_part(const ls_shared *shared, size_t rank);

/* Whether this rank sees the parts of all ranks. If one does, all do. */
bool ls_shared_is_common(const ls_shared *shared);

/* The process of a rank whose part this one sees, and else 0. */
pid_t ls_shared_process(const ls_shared *shared, size_t rank);

#endif
