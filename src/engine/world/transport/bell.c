#include "engine/world/transport/bell.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/threads.h"

enum { SPINS = 32 }; /* about a microsecond */

void ls_bell_ring(ls_bell *bell) {
    atomic_fetch_add(&bell->rings, 1);
    if (atomic_load(&bell->sleepers)) syscall(SYS_futex, &bell->rings, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void ls_bell_ring_as_neighbour(ls_bell *bell) {
    atomic_store_explicit(&bell->neighbours_core, 1 + sched_getcpu(), memory_order_relaxed);
    ls_bell_ring(bell);
}

bool ls_bell_shares_core(const ls_bell *bell) {
    return atomic_load_explicit(&bell->neighbours_core, memory_order_relaxed) == 1 + sched_getcpu();
}

bool ls_bell_spin(ls_bell *bell, unsigned rings) {
    for (int i = 0; i < SPINS; i++, ls_spin_pause())
        if (atomic_load(&bell->rings) != rings) return true;
    return false;
}

bool ls_bell_sleep(ls_bell *bell, unsigned rings, double seconds) {
    const struct timespec limit = {.tv_nsec = (long)(seconds * 1e9)};
    atomic_fetch_add(&bell->sleepers, 1);
    syscall(SYS_futex, &bell->rings, FUTEX_WAIT, rings, &limit, NULL, 0);
    atomic_fetch_sub(&bell->sleepers, 1);
    return atomic_load(&bell->rings) != rings;
}
