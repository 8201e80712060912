/* A host's transport between threads that stand for ranks. It is the strictest one allowed: it buffers
 * nothing, so a send is done only once it has been received. */
#ifndef LS_TESTS_WORLD_WIRE_H
#define LS_TESTS_WORLD_WIRE_H

#include <pthread.h>
#include <stdatomic.h>

#include "lockstep/world.h"

enum { MOST_RANKS = 1024 };

typedef struct {
    const char *nodes; /* a digit for each rank */
    pthread_barrier_t all_ranks;
    size_t bytes_within, bytes_across;  /* heartbeats aside */
    size_t receives_posted[MOST_RANKS]; /* and still under way */
    atomic_bool is_cut;                 /* every call fails */
    atomic_bool is_broken[MOST_RANKS];  /* this rank's calls fail */
    atomic_bool is_silent[MOST_RANKS];  /* nothing is delivered to or from this rank */
} wire_state;

extern wire_state wire;

/* `rank` must outlive it. */
ls_transport wire_transport(size_t *rank, size_t ranks);

/* Returns how many messages were still under way, and forgets them and all faults. */
size_t wire_reset(void);

/* Runs `check` on a thread for each digit. The first form also asserts that no message is left. */
void run_ranks(const char *nodes, void (*check)(ls_world *world));
size_t run_ranks_with(const char *nodes, ls_world_options options, void (*check)(ls_world *world));

#endif
