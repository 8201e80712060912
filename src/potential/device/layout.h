/* Where a model lies in a device's LS_MODEL_BUFFER. */
#ifndef LS_POTENTIAL_DEVICE_LAYOUT_H
#define LS_POTENTIAL_DEVICE_LAYOUT_H

#include "potential/cpu/pair_tables.h"
#include "potential/device/arena.h"
#include "potential/model.h"
#include "potential/model_parts.h"

/* A radial network's tables of all levels, and the arrays for fitting them. Each has the rows of the
 * grids. */
typedef struct {
    ls_address state, tables, halfway, measures;
    ls_address *curve; /* by array of its routine on the grid */

    /* If it has tables by pair of types, `tables` holds their slots, and this says where each pair's table
     * is, by LS_BY_BOTH. */
    ls_address pair_places;
} ls_radial_layout;

typedef struct {
    const ls_model *model;
    size_t element_size;
    ls_arena arena;

    ls_address *working;
    ls_address sums;      /* [derived]: the address of each in this step */
    ls_address *unfolded; /* [groups]: each block's part of an embedding's gradient, for a group that folds */
    ls_job_zbl zbl;

    ls_job_grid grids[LS_TABLE_LEVELS];
    size_t grid_rows; /* 0 unless a network has one table for all pairs */
    ls_address grid_list, grid_lengths;
    ls_radial_layout *radials;

    /* With tables by pair of types: two extents, of the wave's pairs that run the networks and of those
     * that read tables. */
    ls_address pair_extents;

    ls_address two_body_places, two_body_tables;
} ls_model_layout;

ls_status ls_model_lay_out(ls_pool *pool, const ls_model *model, ls_model_layout *layout);

static inline bool ls_has_table(const ls_model *model, size_t radial, ls_tabulation kind) {
    return ls_radial_has_table(&model->routines.radials[radial], model->spec.dtype, kind);
}

static inline size_t ls_pair_slot_rows(void) {
    return ls_spline_rows(ls_level_intervals(LS_PAIR_TABLE_LEVELS - 1));
}

/* The rows of the grids up to and with a level. */
static inline size_t ls_rows_through(const ls_model_layout *layout, size_t level) {
    return (size_t)layout->grids[level].place.first_row + ls_spline_rows(ls_level_intervals(level));
}

#endif
