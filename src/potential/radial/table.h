/* How a table of functions R(x) with R(1) = 0 checks its own error, and chooses its level.
 *
 * It starts from the coarsest grid, and compares its R' with the true one in the middle of the roughest
 * intervals. If that misses the tolerance it takes a finer grid, and if the finest does, it steps aside. The
 * choice follows from the functions alone. */
#ifndef LS_POTENTIAL_RADIAL_TABLE_H
#define LS_POTENTIAL_RADIAL_TABLE_H

#include <stdatomic.h>

#include "base/memory.h"
#include "lockstep/dtype.h"
#include "potential/radial/spline_grid.h"

enum {
    LS_TABLE_LEVELS = 8,    /* also the level of a table that has stepped aside */
    LS_COARSEST_TABLE = 64, /* intervals */
    LS_FINEST_TABLE = 768,
    LS_TABLE_PROBES = 6, /* intervals in which a table is checked */
};

/* Of the largest |R'|. */
#define LS_TABLE_TOLERANCE 4e-6

/* Nothing is tabulated in float64. */
static inline bool ls_tabulates(ls_dtype dtype) {
    return dtype == LS_F32;
}

/* 0 past the last level. */
size_t ls_level_intervals(size_t level);

/* The grids of all levels, for one model. */
typedef struct {
    double join;
    double *memory[LS_TABLE_LEVELS];
    ls_spline_grid at[LS_TABLE_LEVELS];
    atomic_bool is_made[LS_TABLE_LEVELS], making;
} ls_grids;

ls_status ls_grids_create(ls_pool *pool, double join, ls_grids **out);

/* Each is made when it is first needed. Threads may call at once. */
const ls_spline_grid *ls_level_grid(ls_grids *grids, size_t level);

/* The intervals to probe, from the jumps at the grid's inner knots, which are spoilt. */
void ls_table_find_roughest(const ls_spline_grid *grid, double *jumps, size_t roughest[LS_TABLE_PROBES]);

/* From the probes' largest error and the largest |R'|: `level` itself if it will do, else the one to try
 * next. */
size_t ls_table_judge(size_t level, double error, double largest);

#endif
