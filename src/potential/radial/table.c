#include "potential/radial/table.h"

#include "base/elementary.h"
#include "base/team.h"

size_t ls_level_intervals(size_t level) {
    static const size_t intervals[LS_TABLE_LEVELS + 1] = {LS_COARSEST_TABLE, 96, 128, 192, 256, 384, 512,
                                                          LS_FINEST_TABLE};
    return intervals[level];
}

const ls_spline_grid *ls_level_grid(size_t level) {
    static double memory[LS_TABLE_LEVELS][(LS_FINEST_TABLE + LS_SPLINE_SUPPORT) * LS_GRID_NUMBERS];
    static ls_spline_grid grids[LS_TABLE_LEVELS];
    static atomic_bool is_made[LS_TABLE_LEVELS], making;
    if (is_made[level]) return &grids[level];

    ls_lock(&making);
    const fenv_t modes = ls_float_modes_enter();
    if (!is_made[level]) ls_spline_grid_make(ls_level_intervals(level), memory[level], &grids[level]);
    ls_float_modes_leave(&modes);
    is_made[level] = true;
    ls_unlock(&making);
    return &grids[level];
}

/* An interval's error goes as the jumps at its ends, and is largest in its middle. The first two and the last
 * two are fitted there, and have none. */
void ls_table_find_roughest(const ls_spline_grid *grid, double *jumps, size_t roughest[LS_TABLE_PROBES]) {
    double *roughness = jumps;
    for (size_t i = grid->intervals - 3; i >= 2; i--)
        roughness[i] = (jumps[i - 1] + jumps[i]) / grid->stretches[i + 2];

    for (size_t probe = 0; probe < LS_TABLE_PROBES; probe++) {
        roughest[probe] = 2;
        for (size_t i = 3; i + 2 < grid->intervals; i++)
            if (roughness[i] > roughness[roughest[probe]]) roughest[probe] = i;
        roughness[roughest[probe]] = -1;
    }
}

/* The error falls as the sixth power of the intervals, so levels that are sure to fail can be passed over. */
size_t ls_table_judge(size_t level, double error, double largest) {
    const double excess = error > 0 ? error / (LS_TABLE_TOLERANCE * largest) : 0;
    if (excess <= 1) return level;

    size_t next = level + 1;
    while (next + 1 < LS_TABLE_LEVELS &&
           ls_pow((double)ls_level_intervals(next) / (double)ls_level_intervals(level), 6) < excess)
        next++;
    return next;
}
