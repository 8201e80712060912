/* A table of functions R(x) with R(1) = 0, which checks its own error.
 *
 * It starts from the coarsest grid, and compares its R' with the true one in the middle of the roughest
 * intervals. If that misses the tolerance it takes a finer grid, and if the finest does, it steps aside. The
 * choice follows from the functions alone. */
#ifndef LS_POTENTIAL_RADIAL_TABLE_H
#define LS_POTENTIAL_RADIAL_TABLE_H

#include "potential/kernels/kernels.h"
#include "potential/scratch.h"

enum {
    LS_TABLE_LEVELS = 8,
    LS_COARSEST_TABLE = 64, /* intervals */
    LS_FINEST_TABLE = 768,
    LS_TABLE_PROBES = 6, /* intervals in which a table is checked */
};

/* Of the largest |R'|. */
#define LS_TABLE_TOLERANCE 4e-6

typedef struct {
    size_t count; /* 0 in float64, where nothing is tabulated */
    ls_spline_grid at[LS_TABLE_LEVELS];
} ls_table_grids;

ls_status ls_table_grids_create(ls_pool *pool, ls_dtype dtype, ls_table_grids *grids);

typedef struct {
    /* Set by the owner. */
    const ls_table_grids *grids;
    const ls_kernels *kernels;
    size_t width; /* padded */

    size_t level; /* the count of grids if it has stepped aside */
    void *rows;   /* as kernels/spline.h has them */

    void *probed, *interpolated[2];
    double *panel, *jumps;
} ls_table;

/* With room for the finest grid. */
void ls_table_lay_out(ls_table *table, ls_scratch *scratch);

/* Sets slopes[count, width] to R' at x[count]. Those are the points of the table's grid, or else its probes.
 */
typedef void (*ls_table_source)(void *context, bool on_grid, const double *x, size_t count, void *slopes);

void ls_table_fit(ls_table *table, ls_table_source source, void *context);

/* 0 if it has stepped aside. */
static inline size_t ls_table_intervals(const ls_table *table) {
    return table->level < table->grids->count ? table->grids->at[table->level].intervals : 0;
}

/* Of the rows of a table with so many intervals. */
static inline size_t ls_table_bytes(const ls_table *table, size_t intervals) {
    return ls_spline_rows(intervals) * table->width * table->kernels->element_size;
}

#endif
