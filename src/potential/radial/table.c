#include "potential/radial/table.h"

#include "base/elementary.h"
#include "base/team.h"

size_t ls_level_intervals(size_t level) {
    static const size_t intervals[LS_TABLE_LEVELS + 1] = {LS_COARSEST_TABLE, 96, 128, 192, 256, 384, 512,
                                                          LS_FINEST_TABLE};
    return intervals[level];
}

ls_status ls_grids_create(ls_pool *pool, double join, ls_grids **out) {
    LS_CHECK(LS_POOL_ALLOC(pool, *out, 1));
    (*out)->join = join;
    for (size_t level = 0; level < LS_TABLE_LEVELS; level++)
        LS_CHECK(LS_POOL_ALLOC(pool, (*out)->memory[level],
                               ls_spline_coefficients(ls_level_intervals(level)) * LS_GRID_NUMBERS));
    return LS_OK;
}

const ls_spline_grid *ls_level_grid(ls_grids *grids, size_t level) {
    if (grids->is_made[level]) return &grids->at[level];

    ls_lock(&grids->making);
    const fenv_t modes = ls_float_modes_enter();
    if (!grids->is_made[level])
        ls_spline_grid_make(ls_level_intervals(level), grids->join, grids->memory[level], &grids->at[level]);
    ls_float_modes_leave(&modes);
    grids->is_made[level] = true;
    ls_unlock(&grids->making);
    return &grids->at[level];
}

/* An interval's error goes as the jumps at its ends, and is largest in its middle. A piece's first two and
 * last two are fitted there, and have none. */
void ls_table_find_roughest(const ls_spline_grid *grid, double *jumps, size_t roughest[LS_TABLE_PROBES]) {
    double *roughness = jumps;
    for (size_t i = grid->intervals - 3; i >= 2; i--) {
        const bool is_near_gap = ls_is_in_gap(grid->gap, i - 2) || ls_is_in_gap(grid->gap, i + 2);
        roughness[i] = is_near_gap ? -1 : (jumps[i - 1] + jumps[i]) / grid->dx_du[i + 2];
    }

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
