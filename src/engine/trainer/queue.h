/* One queue of units for the ranks of a node, so that a rank on a slow core takes fewer. */
#ifndef LS_ENGINE_TRAINER_QUEUE_H
#define LS_ENGINE_TRAINER_QUEUE_H

#include <stdatomic.h>

#include "engine/world/shared.h"

/* A zeroed one is closed. */
typedef struct {
    ls_shared *shared;
    atomic_size_t *next_ticket; /* the first rank's, or NULL if it is closed */
} ls_unit_queue;

/* Collective. It stays closed for a lone rank, and unless all ranks share memory. */
ls_status ls_unit_queue_open(ls_world *world, ls_unit_queue *queue);
void ls_unit_queue_release(ls_unit_queue *queue);

/* Local. Takes the lowest of `count` places that no rank has taken, and returns false if none is left.
 * This round's places have the tickets from `first` on, which is past those of earlier rounds, so the
 * counter never needs a reset. */
bool ls_unit_queue_take(const ls_unit_queue *queue, size_t first, size_t count, size_t *place);

#endif
