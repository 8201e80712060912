#include "potential/cpu/table.h"

#include <string.h>

#include "potential/cpu/calls.h"
#include "potential/cpu/pieces.h"
#include "potential/radial/radial.h"

enum {
    PROBES = LS_TABLE_PROBES,

    /* Threads share the curve by blocks of points, the solves by channel, and gradients by column. */
    LEAST_BLOCK_POINTS = 12,
    LEAST_SOLVED = 1 << 12, /* numbers in a piece */
    OUTER_COLUMNS = 4 * LS_LANES,
};

static const ls_call *first_call(const ls_table *table) {
    return table->curve.routine->calls.at;
}

/* Whether the curve starts with a basis that depends on the roots alone. */
static bool keeps_basis(const ls_table *table) {
    const ls_call *call = first_call(table);
    return call->kind == LS_CALL_BASIS && call->in[0].storage == LS_WORKING &&
           call->in[LS_RADII].storage == LS_NOWHERE;
}

static void lay_out(void *context, ls_scratch *scratch) {
    ls_table *table = context;
    const size_t size = table->cpu->kernels.element_size, row_bytes = table->width * size;
    const size_t most_points = ls_spline_coefficients(LS_FINEST_TABLE);
    table->probed = ls_scratch_take(scratch, PROBES, row_bytes);
    table->interpolated[0] = ls_scratch_take(scratch, PROBES, row_bytes);
    table->interpolated[1] = ls_scratch_take(scratch, PROBES, row_bytes);
    table->probe_scratch = ls_scratch_take(scratch, PROBES, table->curve.row_bytes[LS_BLOCK_BANK]);
    table->grid_scratch = ls_scratch_take(scratch, most_points, table->curve.row_bytes[LS_BLOCK_BANK]);
    table->rows = ls_scratch_take(scratch, 1, ls_table_bytes(table, LS_FINEST_TABLE));
    LS_TAKE(scratch, table->panels, LS_MOST_SOLVERS * most_points * LS_LANES);
    LS_TAKE(scratch, table->jumps, (size_t)LS_MOST_SOLVERS * LS_FINEST_TABLE);

    for (size_t level = 0; level < LS_TABLE_LEVELS && keeps_basis(table); level++) {
        LS_TAKE(scratch, table->bases[level].roots, first_call(table)->basis->count);
        table->bases[level].rows = ls_scratch_take(scratch, ls_spline_coefficients(ls_level_intervals(level)),
                                                   2 * first_call(table)->width * size);
    }
}

ls_status ls_table_create(ls_pool *pool, const ls_cpu *cpu, const ls_routine *curve, ls_table *table) {
    *table = (ls_table){cpu, curve->arrays[LS_OUTPUT].width, .level = LS_TABLE_LEVELS,
                        .level_count = LS_TABLE_LEVELS};
    LS_CHECK(ls_place_routine(pool, curve, cpu->kernels.dtype,
                              (ls_placing){.is_one_piece = true, .repeats = true}, &table->curve));
    return ls_lay_out_in(pool, lay_out, table);
}

/* The work on one level's grid */

typedef struct {
    const ls_table *table;
    const ls_spline_grid *grid;
    size_t points, solvers;

    ls_pass pass; /* in which `samples` are the curve's output */
    char *samples;

    bool knows_basis;
    double largest[LS_MOST_SOLVERS];

    /* In reverse. */
    const char *sum;
    const ls_call *first, *end;
} grid_work;

static grid_work work_on(const ls_table *table, ls_pass pass, void *samples) {
    const ls_spline_grid *grid = ls_level_grid(table->cpu->grids, table->level);
    const size_t points = ls_spline_coefficients(grid->intervals);
    const size_t worth = ls_min_size(points * table->width / LEAST_SOLVED, table->width / LS_LANES);
    return (grid_work){table,        grid,
                       points,       ls_piece_count(table->shares, ls_min_size(worth, LS_MOST_SOLVERS)),
                       .pass = pass, .samples = samples};
}

static ls_call_context curve_at(const ls_table *table, char *scratch, const double *x, size_t count,
                                ls_pass pass, void *samples) {
    void *output[LS_PASSES] = {0};
    output[pass] = samples;
    ls_call_context context = ls_curve_context(table->cpu, &table->curve, scratch, x, count, output);
    context.receiver_type = table->receiver_type;
    context.sender_type = table->sender_type;
    return context;
}

static size_t block_count(const grid_work *work) {
    return ls_divide_up(work->points, work->table->block_points);
}

/* Arrays share memory as their lives allow, so each block has scratch of its own. */
static ls_call_context block_of(const grid_work *work, size_t block) {
    const ls_table *table = work->table;
    const size_t first = block * table->block_points;
    return curve_at(table, table->grid_scratch + first * table->curve.row_bytes[LS_BLOCK_BANK],
                    work->grid->points + first, ls_min_size(table->block_points, work->points - first),
                    work->pass, work->samples + first * table->width * table->cpu->kernels.element_size);
}

/* A solver's part of a table. */
typedef struct {
    size_t skipped_bytes, width;
    double *scratch;
} channels;

static channels channels_of(const grid_work *work, size_t solver) {
    const ls_table *table = work->table;
    const ls_portion panels = ls_portion_of(table->width / LS_LANES, solver, work->solvers);
    return (channels){panels.first * LS_LANES * table->cpu->kernels.element_size,
                      (panels.end - panels.first) * LS_LANES,
                      table->panels + solver * work->points * LS_LANES};
}

/* Fitting */

/* Returns whether the level's basis has been kept for the present roots. If not, the caller must keep it
 * now. */
static bool note_roots(ls_table *table) {
    if (!keeps_basis(table)) return false;
    const double *roots = ls_working_values(table->cpu->weights, first_call(table)->in[0]);
    const size_t bytes = first_call(table)->basis->count * sizeof *roots;

    ls_kept_basis *kept = &table->bases[table->level];
    if (kept->is_made && memcmp(kept->roots, roots, bytes) == 0) return true;
    memcpy(kept->roots, roots, bytes);
    kept->is_made = true;
    return false;
}

/* Copies a block's values and slopes from where they are kept, or else to there. */
static void copy_basis(const grid_work *work, size_t block, const ls_call_context *context) {
    const ls_table *table = work->table;
    const size_t row_bytes = first_call(table)->width * table->cpu->kernels.element_size;
    for (size_t k = 0; k < 2; k++) {
        char *kept =
            table->bases[table->level].rows + (k * work->points + block * table->block_points) * row_bytes;
        char *own = ls_operand_start(context, &first_call(table)->out[k], 0);
        memcpy(work->knows_basis ? own : kept, work->knows_basis ? kept : own,
               context->rows[LS_POINTS] * row_bytes);
    }
}

static void sample_block(void *given, size_t block, size_t seat) {
    (void)seat;
    const grid_work *work = given;
    const ls_routine *curve = work->table->curve.routine;
    ls_call_context context = block_of(work, block);

    if (!work->knows_basis) ls_run_call(&context, first_call(work->table));
    if (keeps_basis(work->table)) copy_basis(work, block, &context);
    ls_run_calls(&context, &curve->calls, 1, curve->second_half);
}

static void fit_channels(void *given, size_t solver, size_t seat) {
    (void)seat;
    grid_work *work = given;
    const ls_table *table = work->table;
    const ls_fitting_kernels *fitting = table->cpu->kernels.fitting;
    const channels own = channels_of(work, solver);
    const size_t intervals = work->grid->intervals;

    char *rows = work->samples + own.skipped_bytes;
    work->largest[solver] = fitting->fit(work->grid, table->width, own.width, rows, own.scratch);
    fitting->measure_jumps(intervals, table->width, own.width, rows, table->jumps + solver * intervals);
}

/* The table's largest error in the middle of its roughest intervals. */
static double probe(const ls_table *table, const ls_spline_grid *grid) {
    size_t roughest[PROBES];
    double x[PROBES];
    ls_table_find_roughest(grid, table->jumps, roughest);
    for (size_t k = 0; k < PROBES; k++)
        x[k] = ls_spline_length(grid, (double)roughest[k] + 0.5);

    const ls_routine *curve = table->curve.routine;
    ls_call_context context = curve_at(table, table->probe_scratch, x, PROBES, LS_TANGENT, table->probed);
    ls_run_calls(&context, &curve->calls, 0, curve->second_half);

    const ls_kernels *kernels = &table->cpu->kernels;
    ls_stencil stencils[PROBES];
    kernels->spline->locate(grid->intervals, grid->join, x, PROBES, stencils);
    kernels->spline->interpolate(grid->intervals, table->width, table->rows, stencils,
                                 (ls_rows){.count = PROBES}, table->interpolated[0], table->interpolated[1]);
    return kernels->fitting->distance(table->interpolated[1], table->probed, PROBES * table->width);
}

/* Fits the table at its present level, and returns the level that this calls for. */
static size_t try_level(ls_table *table) {
    grid_work work = work_on(table, LS_TANGENT, table->rows);
    const size_t blocks = ls_piece_count(table->shares, ls_divide_up(work.points, LEAST_BLOCK_POINTS));
    table->block_points = ls_round_up(ls_divide_up(work.points, blocks), LEAST_BLOCK_POINTS);
    work.knows_basis = note_roots(table);

    ls_run_pieces(block_count(&work), sample_block, &work);
    ls_run_pieces(work.solvers, fit_channels, &work);

    const size_t intervals = work.grid->intervals;
    for (size_t solver = 1; solver < work.solvers; solver++) {
        const double *jumps = table->jumps + solver * intervals;
        work.largest[0] = fmax(work.largest[0], work.largest[solver]);
        for (size_t i = 0; i + 1 < intervals; i++)
            table->jumps[i] = jumps[i] > table->jumps[i] ? jumps[i] : table->jumps[i];
    }
    return ls_table_judge(table->level, probe(table, work.grid), work.largest[0]);
}

void ls_table_fit(ls_table *table) {
    for (size_t next = 0; (table->level = next) < table->level_count;) {
        next = try_level(table);
        if (next == table->level) return;
    }
    table->level = LS_TABLE_LEVELS;
}

/* Pulling back */

static void unfit_channels(void *given, size_t solver, size_t seat) {
    (void)seat;
    const grid_work *work = given;
    const channels own = channels_of(work, solver);
    work->table->cpu->kernels.fitting->unfit(work->grid, work->table->width, own.width,
                                             work->sum + own.skipped_bytes, work->samples + own.skipped_bytes,
                                             own.scratch);
}

static void reverse_block(void *given, size_t block, size_t seat) {
    (void)seat;
    const grid_work *work = given;
    ls_call_context context = block_of(work, block);
    for (const ls_call *call = work->first; call < work->end; call++)
        ls_run_call(&context, call);
}

/* A sum over the points is one chain, so it takes the blocks in order. */
static void sum_blocks(const grid_work *work, const ls_call *call, void *const *gradients) {
    for (size_t block = 0; block < block_count(work); block++) {
        ls_call_context context = block_of(work, block);
        context.gradients = gradients;
        ls_run_call(&context, call);
    }
}

static size_t strips_of(const ls_call *outer) {
    return ls_divide_up(outer->matrix.outputs, OUTER_COLUMNS);
}

/* Some columns of one matrix's gradient. */
static void sum_strip(void *given, size_t strip, size_t seat) {
    (void)seat;
    const grid_work *work = given;
    const ls_call *outer = work->first;
    for (; strip >= strips_of(outer); outer++)
        strip -= strips_of(outer);

    const size_t column = strip * OUTER_COLUMNS;
    ls_call part = *outer;
    part.matrix.offset = ls_matrix_index(outer->matrix, 0, column);
    part.matrix.outputs = ls_min_size(OUTER_COLUMNS, outer->matrix.outputs - column);
    part.in[1].offset += column;
    part.in[3].offset += column;
    sum_blocks(work, &part, NULL);
}

void ls_table_pull_back(const ls_table *table, const void *sum, void *samples, void *const *gradients) {
    const ls_calls *calls = &table->curve.routine->calls;
    const ls_call *const last = calls->at + calls->count;
    grid_work work = work_on(table, LS_ADJOINT, samples);
    work.sum = sum;
    ls_run_pieces(work.solvers, unfit_channels, &work);

    work.first = work.end = calls->at + table->curve.routine->second_half;
    while (work.end < last && work.end->space == LS_POINTS && !ls_sums_rows(work.end))
        work.end++;
    ls_run_pieces(block_count(&work), reverse_block, &work);

    ls_call_context once = {table->cpu, .gradients = gradients, .shares = table->shares};
    while ((work.first = work.end) < last) {
        size_t strips = 0;
        while (work.end < last && work.end->kind == LS_CALL_OUTER)
            strips += strips_of(work.end++);

        if (strips)
            ls_run_pieces(strips, sum_strip, &work);
        else if (work.first->space == LS_POINTS)
            sum_blocks(&work, work.end++, gradients);
        else
            ls_run_call(&once, work.end++);
    }
}

void ls_table_discard(const ls_table *table) {
    ls_discard(table->grid_scratch,
               ls_spline_coefficients(LS_FINEST_TABLE) * table->curve.row_bytes[LS_BLOCK_BANK]);
    ls_discard(table->rows, ls_table_bytes(table, LS_FINEST_TABLE));
}
