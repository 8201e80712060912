/* Prints what a message costs between two ranks on two nodes, as Lockstep's own collectives find it.
 *
 *     bench_link BYTES   the size at which to measure the bandwidth, which depends on it */
#include "lockstep/lockstep.h"
#include "probe.h"

enum { BARRIERS = 201, GATHERS = 21 };

int main(int argc, char **argv) {
    const size_t bytes = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    if (bytes == 0) give_up("usage: bench_link BYTES");
    ls_world *world;
    check(ls_world_create(NULL, &world));
    if (ls_world_size(world) != 2 || ls_world_node_count(world) != 2)
        give_up("start bench_link on two nodes, with one rank on each");

    double barriers[BARRIERS], gathers[GATHERS];
    for (size_t i = 0; i < BARRIERS; i++) {
        const double began = now();
        check(ls_world_barrier(world));
        barriers[i] = now() - began;
    }
    char *mine = zeros(3, bytes), *both = mine + bytes;
    for (size_t i = 0; i < GATHERS; i++) {
        check(ls_world_barrier(world));
        const double began = now();
        check(ls_world_all_gather(world, mine, bytes, both));
        check(ls_world_barrier(world));
        gathers[i] = now() - began;
    }
    /* A barrier is a message there and one back. A gather fills both directions at once. */
    if (ls_world_is_rank_zero(world))
        printf("{\"latency_us\": %g, \"gbit_per_second\": %g}\n", 1e6 * median(barriers, BARRIERS) / 2,
               8e-9 * (double)bytes / median(gathers, GATHERS));
    free(mine);
    ls_world_destroy(world);
    return EXIT_SUCCESS;
}
