#include "potential/cpu/pairs.h"

#include <string.h>

#include "potential/cpu/calls.h"

static size_t row_bytes(const ls_cpu_radial *radial) {
    return radial->table.width * radial->table.cpu->kernels.element_size;
}

ls_status ls_radial_pairs_begin(ls_radial_pairs *pairs, bool gradient_follows) {
    pairs->reads_by_types = false;
    if (!pairs->by_types || gradient_follows) return LS_OK;

    ls_type_set types = {0};
    ls_type_set_add(&types, pairs->graph->system.types, pairs->graph->system.atom_count);
    pairs->reads_by_types = ls_types_are_few(&types);
    return pairs->reads_by_types ? ls_pair_tables_hold(pairs->by_types, &types) : LS_OK;
}

void ls_radial_pairs_lay_out(ls_radial_pairs *pairs, ls_scratch *scratch, bool for_gradient, bool is_lean) {
    bool is_used[LS_TABLE_LEVELS + 1] = {0};
    size_t spare = 0;
    for (size_t k = 0; k < pairs->model->routines->radial_count; k++) {
        const ls_cpu_radial *radial = &pairs->model->radials[k];
        const ls_placement *curve = for_gradient ? &radial->through_pairs : &radial->at_pairs;
        const size_t intervals = ls_table_intervals(&radial->table);
        is_used[radial->table.level] = !is_lean;
        spare = ls_max_size(spare, intervals
                                       ? for_gradient * intervals * row_bytes(radial)
                                       : LS_PAIR_BLOCK * curve->row_bytes[LS_BLOCK_BANK] + row_bytes(radial));
    }

    pairs->spare = ls_scratch_take_for_seats(scratch, spare);
    for (size_t level = 0; level < LS_TABLE_LEVELS && !for_gradient; level++)
        pairs->stencils[level] =
            is_used[level] ? ls_scratch_take(scratch, pairs->graph->pair_count, sizeof(ls_stencil)) : NULL;
}

void ls_radial_pairs_locate(const ls_radial_pairs *pairs, ls_rows block) {
    for (size_t level = 0; level < LS_TABLE_LEVELS; level++)
        if (pairs->stencils[level])
            pairs->model->cpu.kernels.spline->locate(ls_level_intervals(level), pairs->model->cpu.grids->join,
                                                     pairs->graph->lengths + block.first, block.count,
                                                     pairs->stencils[level] + block.first);
}

static void run_curve(const ls_radial_pairs *pairs, const ls_placement *curve, ls_rows block, size_t seat,
                      void *const output[LS_PASSES], const ls_gradients *terms) {
    ls_call_context context =
        ls_curve_context(&pairs->model->cpu, curve, ls_scratch_of(pairs->spare, seat).base,
                         pairs->graph->lengths + block.first, block.count, output);
    context.terms = terms;
    context.graph = pairs->graph;
    context.pairs = pairs->graph->pairs + block.first;
    ls_run_calls(&context, &curve->routine->calls, 0, curve->routine->calls.count);
}

/* R and R' of one pair, from the table of its types. If that has stepped aside the network runs, which
 * always writes slopes: unwanted ones go to the scratch after the curve's arrays. */
static void evaluate_by_types(const ls_radial_pairs *pairs, const ls_cpu_radial *radial, size_t pair,
                              size_t seat, void *values, void *slopes) {
    const ls_graph *graph = pairs->graph;
    const ls_cpu *cpu = &pairs->model->cpu;
    const struct ls_slot_table *table =
        ls_pair_table_of(pairs->by_types, (size_t)(radial - pairs->model->radials),
                         ls_pair_type(graph, &graph->pairs[pair], LS_BY_RECEIVER),
                         ls_pair_type(graph, &graph->pairs[pair], LS_BY_SENDER));
    if (!table->intervals) {
        char *unwanted = ls_scratch_of(pairs->spare, seat).base + radial->at_pairs.row_bytes[LS_BLOCK_BANK];
        run_curve(pairs, &radial->at_pairs, (ls_rows){pair, 1, .components = 1}, seat,
                  (void *[LS_PASSES]){[LS_VALUE] = values, [LS_TANGENT] = slopes ? slopes : unwanted}, NULL);
        return;
    }

    ls_stencil stencil;
    cpu->kernels.spline->locate(table->intervals, cpu->grids->join, &graph->lengths[pair], 1, &stencil);
    cpu->kernels.spline->interpolate(table->intervals, radial->table.width, table->rows, &stencil,
                                     (ls_rows){.count = 1}, values, slopes);
}

void ls_radial_evaluate(const ls_radial_pairs *pairs, const ls_cpu_radial *radial, ls_rows rows, size_t seat,
                        void *values, void *slopes) {
    const ls_table *table = &radial->table;
    if (ls_table_intervals(table))
        table->cpu->kernels.spline->interpolate(ls_table_intervals(table), table->width, table->rows,
                                                pairs->stencils[table->level], rows, values, slopes);
    else if (ls_radial_reads_tables(pairs, radial))
        for (size_t n = 0; n < rows.count; n++)
            evaluate_by_types(pairs, radial, ls_row_at(&rows, n), seat,
                              (char *)values + n * row_bytes(radial),
                              slopes ? (char *)slopes + n * row_bytes(radial) : NULL);
    else
        run_curve(pairs, &radial->at_pairs, rows, seat,
                  (void *[LS_PASSES]){[LS_VALUE] = values, [LS_TANGENT] = slopes}, NULL);
}

void ls_radial_interpolate(const ls_cpu_radial *radial, const double *lengths, size_t count,
                           ls_stencil *stencils, void *values, void *slopes) {
    const ls_table *table = &radial->table;
    const ls_spline_kernels *spline = table->cpu->kernels.spline;
    spline->locate(ls_table_intervals(table), table->cpu->grids->join, lengths, count, stencils);
    spline->interpolate(ls_table_intervals(table), table->width, table->rows, stencils,
                        (ls_rows){.count = count}, values, slopes);
}

static void *table_gradient(const ls_cpu_radial *radial, const ls_gradients *terms) {
    return ls_gradient_of(terms, ls_table_term(radial));
}

void ls_radial_open_gradient(const ls_radial_pairs *pairs, const ls_cpu_radial *radial, size_t seat) {
    memset(ls_scratch_of(pairs->spare, seat).base, 0, ls_table_intervals(&radial->table) * row_bytes(radial));
}

void ls_radial_add_gradient(const ls_radial_pairs *pairs, const ls_cpu_radial *radial, ls_rows rows,
                            size_t seat, const void *by_value, const void *by_slope,
                            const ls_gradients *terms) {
    pairs->model->cpu.kernels.spline->scatter(radial->table.width, table_gradient(radial, terms),
                                              ls_scratch_of(pairs->spare, seat).base,
                                              pairs->stencils[radial->table.level], rows, by_value, by_slope);
}

void ls_radial_close_gradient(const ls_radial_pairs *pairs, const ls_cpu_radial *radial, size_t seat,
                              const ls_gradients *terms) {
    const ls_cpu *cpu = &pairs->model->cpu;
    cpu->kernels.spline->fold_ends(ls_level_grid(cpu->grids, radial->table.level), radial->table.width,
                                   table_gradient(radial, terms), ls_scratch_of(pairs->spare, seat).base);
}

/* Adds each pair's second row to its first, and returns the block's rows. A row with no edge has not been
 * written, so it is zeroed first. */
static void *join_sides(const ls_radial_pairs *pairs, const ls_cpu_radial *radial, ls_rows block,
                        char *rows) {
    const ls_graph *graph = pairs->graph;
    const size_t width = radial->table.width;
    for (size_t p = block.first; p < block.first + block.count; p++)
        for (size_t side = 0; side < 2; side++)
            if (graph->pairs[p].edges[side] == LS_NO_EDGE)
                memset(rows + (side * graph->pair_count + p) * row_bytes(radial), 0, row_bytes(radial));

    pairs->model->cpu.kernels.pointwise->add(block, width, (ls_view){rows, .row_stride = width},
                                             (ls_view){rows, graph->pair_count * width, .row_stride = width});
    return rows + block.first * row_bytes(radial);
}

void ls_radial_add_network_gradient(const ls_radial_pairs *pairs, const ls_cpu_radial *radial, ls_rows block,
                                    size_t seat, void *by_value, void *by_slope, const ls_gradients *terms) {
    void *const output[LS_PASSES] = {[LS_SECOND] = join_sides(pairs, radial, block, by_value),
                                     [LS_ADJOINT] = join_sides(pairs, radial, block, by_slope)};
    run_curve(pairs, &radial->through_pairs, block, seat, output, terms);
}
