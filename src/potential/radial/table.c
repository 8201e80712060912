#include "potential/radial/table.h"

#include "base/elementary.h"
#include "potential/radial/spline_grid.h"

enum { PROBES = LS_TABLE_PROBES };

static const size_t level_intervals[LS_TABLE_LEVELS] = {LS_COARSEST_TABLE, 96, 128, 192, 256, 384, 512,
                                                        LS_FINEST_TABLE};

ls_status ls_table_grids_create(ls_pool *pool, ls_dtype dtype, ls_table_grids *grids) {
    grids->count = dtype == LS_F32 ? LS_TABLE_LEVELS : 0;
    for (size_t level = 0; level < grids->count; level++)
        LS_CHECK(ls_spline_grid_create(pool, level_intervals[level], &grids->at[level]));
    return LS_OK;
}

void ls_table_lay_out(ls_table *table, ls_scratch *scratch) {
    const size_t row_bytes = table->width * table->kernels->element_size;
    table->probed = ls_scratch_take(scratch, PROBES, row_bytes);
    table->interpolated[0] = ls_scratch_take(scratch, PROBES, row_bytes);
    table->interpolated[1] = ls_scratch_take(scratch, PROBES, row_bytes);
    table->rows = ls_scratch_take(scratch, 1, ls_table_bytes(table, LS_FINEST_TABLE));
    LS_TAKE(scratch, table->panel, ls_spline_coefficients(LS_FINEST_TABLE) * LS_LANES);
    LS_TAKE(scratch, table->jumps, LS_FINEST_TABLE);
}

/* An interval's error goes as the jumps at its ends, and is largest in its middle. The first two and the last
 * two are fitted there, and have none. */
static void find_roughest(const ls_table *table, const ls_spline_grid *grid, double x[PROBES]) {
    double *roughness = table->jumps;
    table->kernels->spline->measure_jumps(grid->intervals, table->width, table->rows, roughness);
    for (size_t i = grid->intervals - 3; i >= 2; i--)
        roughness[i] = (roughness[i - 1] + roughness[i]) / grid->stretches[i + 2];
    for (size_t probe = 0; probe < PROBES; probe++) {
        size_t roughest = 2;
        for (size_t i = 3; i + 2 < grid->intervals; i++)
            if (roughness[i] > roughness[roughest]) roughest = i;
        x[probe] = ls_spline_length(grid->intervals, (double)roughest + 0.5);
        roughness[roughest] = -1;
    }
}

/* Fits the table at its present level, and returns its error over what the tolerance allows. */
static double fit_level(const ls_table *table, ls_table_source source, void *context) {
    const ls_spline_kernels *spline = table->kernels->spline;
    const ls_spline_grid *grid = &table->grids->at[table->level];
    const size_t points = ls_spline_coefficients(grid->intervals);
    source(context, true, grid->points, points, table->rows);
    const double allowed = LS_TABLE_TOLERANCE * spline->distance(table->rows, NULL, points * table->width);
    spline->fit(grid, table->width, table->rows, table->panel);

    double x[PROBES];
    ls_stencil stencils[PROBES];
    find_roughest(table, grid, x);
    spline->locate(grid->intervals, x, PROBES, stencils);
    source(context, false, x, PROBES, table->probed);
    spline->interpolate(grid->intervals, table->width, table->rows, stencils, (ls_rows){.count = PROBES},
                        table->interpolated[0], table->interpolated[1]);
    const double error = spline->distance(table->interpolated[1], table->probed, PROBES * table->width);
    return error > 0 ? error / allowed : 0;
}

/* The error falls as the sixth power of the intervals, so levels that are sure to fail can be passed over. */
static size_t finer_level(size_t level, double excess) {
    size_t next = level + 1;
    while (next + 1 < LS_TABLE_LEVELS &&
           ls_pow((double)level_intervals[next] / (double)level_intervals[level], 6) < excess)
        next++;
    return next;
}

void ls_table_fit(ls_table *table, ls_table_source source, void *context) {
    for (table->level = 0; table->level < table->grids->count;) {
        const double excess = fit_level(table, source, context);
        if (excess <= 1) return;
        table->level = finer_level(table->level, excess);
    }
}
