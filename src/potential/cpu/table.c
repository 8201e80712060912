#include "potential/cpu/table.h"

#include "potential/cpu/calls.h"

enum { PROBES = LS_TABLE_PROBES };

static void lay_out(void *context, ls_scratch *scratch) {
    ls_table *table = context;
    const size_t row_bytes = table->width * table->cpu->kernels.element_size;
    const size_t most_points = ls_spline_coefficients(LS_FINEST_TABLE);
    table->probed = ls_scratch_take(scratch, PROBES, row_bytes);
    table->interpolated[0] = ls_scratch_take(scratch, PROBES, row_bytes);
    table->interpolated[1] = ls_scratch_take(scratch, PROBES, row_bytes);
    table->probe_room = ls_scratch_take(scratch, PROBES, table->curve.row_bytes[LS_BLOCK_BANK]);
    table->grid_room = ls_scratch_take(scratch, most_points, table->curve.row_bytes[LS_BLOCK_BANK]);
    table->rows = ls_scratch_take(scratch, 1, ls_table_bytes(table, LS_FINEST_TABLE));
    LS_TAKE(scratch, table->panel, most_points * LS_LANES);
    LS_TAKE(scratch, table->jumps, LS_FINEST_TABLE);
}

ls_status ls_table_create(ls_pool *pool, const ls_cpu *cpu, const ls_routine *curve, ls_table *table) {
    *table = (ls_table){cpu, curve->arrays[LS_OUTPUT].width, .level = LS_TABLE_LEVELS,
                        .level_count = LS_TABLE_LEVELS};
    LS_CHECK(ls_place_routine(pool, curve, cpu->kernels.dtype,
                              (ls_placing){.is_one_piece = true, .repeats = true}, &table->curve));
    return ls_lay_out_in(pool, lay_out, table);
}

/* Sets slopes[count, width] to R' at x[count]. */
static void find_slopes(const ls_table *table, char *room, const double *x, size_t count, void *slopes) {
    const ls_routine *curve = table->curve.routine;
    ls_call_context context = ls_curve_context(table->cpu, &table->curve, room, x, count,
                                               (void *[LS_PASSES]){[LS_TANGENT] = slopes});
    context.receiver_type = table->receiver_type;
    context.sender_type = table->sender_type;
    ls_run_calls(&context, &curve->calls, 0, curve->second_half);
}

/* Fits the table at its present level, and returns the level that this calls for. */
static size_t try_level(const ls_table *table) {
    const ls_spline_kernels *spline = table->cpu->kernels.spline;
    const ls_spline_grid *grid = ls_level_grid(table->cpu->grids, table->level);
    const size_t points = ls_spline_coefficients(grid->intervals);
    find_slopes(table, table->grid_room, grid->points, points, table->rows);
    const double largest = spline->distance(table->rows, NULL, points * table->width);
    spline->fit(grid, table->width, table->rows, table->panel);

    size_t roughest[PROBES];
    double x[PROBES];
    spline->measure_jumps(grid->intervals, table->width, table->rows, table->jumps);
    ls_table_find_roughest(grid, table->jumps, roughest);
    for (size_t probe = 0; probe < PROBES; probe++)
        x[probe] = ls_spline_length(grid, (double)roughest[probe] + 0.5);

    ls_stencil stencils[PROBES];
    find_slopes(table, table->probe_room, x, PROBES, table->probed);
    spline->locate(grid->intervals, grid->join, x, PROBES, stencils);
    spline->interpolate(grid->intervals, table->width, table->rows, stencils, (ls_rows){.count = PROBES},
                        table->interpolated[0], table->interpolated[1]);
    const double error = spline->distance(table->interpolated[1], table->probed, PROBES * table->width);
    return ls_table_judge(table->level, error, largest);
}

void ls_table_fit(ls_table *table) {
    for (size_t next = 0; (table->level = next) < table->level_count;) {
        next = try_level(table);
        if (next == table->level) return;
    }
    table->level = LS_TABLE_LEVELS;
}

void ls_table_discard(const ls_table *table) {
    ls_discard(table->grid_room,
               ls_spline_coefficients(LS_FINEST_TABLE) * table->curve.row_bytes[LS_BLOCK_BANK]);
    ls_discard(table->rows, ls_table_bytes(table, LS_FINEST_TABLE));
}
