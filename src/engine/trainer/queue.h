/* One queue of units for the ranks of a node, so that a rank on a slow core takes fewer. */
#ifndef LS_ENGINE_TRAINER_QUEUE_H
#define LS_ENGINE_TRAINER_QUEUE_H

#include <stdatomic.h>

#include "engine/world/shared.h"

/* A zeroed one is closed. */
typedef struct {
    ls_shared *shared;
    atomic_size_t *next_ticket; /* the first rank's, or NULL if it is closed */
} ls_queue;

/* Collective. It stays closed for a lone rank, and unless all ranks share memory. */
ls_status ls_queue_open(ls_world *world, ls_queue *queue);
void ls_queue_release(ls_queue *queue);

/* Local. Takes the lowest of `count` places that no rank has, and returns false if there is none. A round of
 * places has the tickets from `first`, which is past those of earlier rounds, so nothing needs a reset. */
bool ls_queue_take(const ls_queue *queue, size_t first, size_t count, size_t *place);

#endif
