/* Merging statistics over the ranks. It is here because the statistics themselves know nothing of worlds. */
#include "engine/metrics/statistics.h"
#include "engine/world/world.h"

ls_status ls_statistics_merge_ranks(ls_statistics *statistics, ls_world *world) {
    if (ls_world_size(world) == 1) return LS_OK;
    ls_statistics_carry(statistics);
    LS_CHECK(ls_world_all_reduce(world, LS_SUM_I64, statistics->sums, statistics->bins * LS_BIN_SUM_WORDS));
    ls_statistics_carry(statistics);
    return ls_world_all_reduce(world, LS_MAX_I64, statistics->extremes,
                               statistics->bins * LS_BIN_EXTREME_WORDS);
}
