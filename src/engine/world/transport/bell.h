/* A counter that a rank's threads sleep on. Whoever gives them work rings it, from any process. */
#ifndef LS_ENGINE_WORLD_TRANSPORT_BELL_H
#define LS_ENGINE_WORLD_TRANSPORT_BELL_H

#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    atomic_uint rings, sleepers;
    atomic_int neighbours_core; /* 1 + the core from which another rank last rang, or 0 */
} ls_bell;

void ls_bell_ring(ls_bell *bell);
void ls_bell_ring_as_neighbour(ls_bell *bell);

/* Whether the rank that last rang did so from this core, as happens on a busy machine. Spinning would then
 * hold that rank up. */
bool ls_bell_shares_core(const ls_bell *bell);

/* Both return at once, with true, if the bell has rung since `rings` was read from it. */
bool ls_bell_spin(ls_bell *bell, unsigned rings);
bool ls_bell_sleep(ls_bell *bell, unsigned rings, double seconds); /* under a second */

#endif
