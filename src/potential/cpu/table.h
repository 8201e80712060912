/* Fitting a table to a curve, by the rule of radial/table.h, and pulling its gradient back. */
#ifndef LS_POTENTIAL_CPU_TABLE_H
#define LS_POTENTIAL_CPU_TABLE_H

#include "potential/cpu/context.h"

enum { LS_MOST_SOLVERS = 16 }; /* threads that may share a table's channels */

/* A curve's basis at one level's points. It is kept for as long as the roots do not change. */
typedef struct {
    bool is_made;
    double *roots;
    char *rows; /* the values, then the slopes */
} ls_kept_basis;

typedef struct {
    const ls_cpu *cpu;
    size_t width; /* padded */
    size_t level;
    size_t level_count; /* it steps aside past so many; at first, past all */
    void *rows;         /* as formulas/spline.h has them */
    bool shares;        /* whether the caller's team may help */

    /* The first half of the curve gives R'. Its arrays on the grid last until the next fit. */
    ls_placement curve;
    size_t receiver_type, sender_type; /* for a curve that has keys */
    char *grid_scratch, *probe_scratch;
    size_t block_points; /* of the last fit */
    ls_kept_basis bases[LS_TABLE_LEVELS];

    void *probed, *interpolated[2];
    double *panels, *jumps; /* for each solver */
} ls_table;

/* With room for the finest grid. It starts as one that has stepped aside. */
ls_status ls_table_create(ls_pool *pool, const ls_cpu *cpu, const ls_routine *curve, ls_table *table);

void ls_table_fit(ls_table *table);

/* Runs the curve's second half, from the `sum` of the fitted table's gradients. `samples` is room for the
 * derivatives by R' at its points. The calls that sum over the points must follow the others on them. */
void ls_table_pull_back(const ls_table *table, const void *sum, void *samples, void *const *gradients);

/* Gives back the memory of its own rows and of the curve's arrays, until the next fit. */
void ls_table_discard(const ls_table *table);

/* 0 if it has stepped aside. */
static inline size_t ls_table_intervals(const ls_table *table) {
    return ls_level_intervals(table->level);
}

/* Of the rows of a table with so many intervals. */
static inline size_t ls_table_bytes(const ls_table *table, size_t intervals) {
    return ls_spline_rows(intervals) * table->width * table->cpu->kernels.element_size;
}

#endif
