#include "potential/radial/pairs.h"

#include <string.h>

void ls_radial_pairs_note(ls_radial_pairs *pairs, const ls_radial *radial) {
    const size_t intervals = ls_radial_intervals(radial);
    ls_scratch measure = {0};
    if (intervals) {
        pairs->wanted[radial->table.level] = true;
        ls_scratch_take(&measure, intervals * radial->table.width, radial->kernels->element_size);
    } else {
        ls_radial_tape_lay_out(&(ls_radial_tape){0}, &measure, radial, LS_PAIR_BLOCK);
    }
    pairs->spare_bytes = ls_max_size(pairs->spare_bytes, measure.used);
}

void ls_radial_pairs_lay_out(ls_radial_pairs *pairs, const ls_layout *layout) {
    pairs->spare = ls_scratch_take_rooms(layout->scratch, pairs->spare_bytes);
    for (size_t level = 0; level < LS_TABLE_LEVELS && !layout->for_gradient; level++)
        if (pairs->wanted[level]) LS_TAKE(layout->scratch, pairs->stencils[level], pairs->graph->pair_count);
}

void ls_radial_pairs_locate(const ls_radial_pairs *pairs, const ls_radial *radial, ls_rows block) {
    for (size_t level = 0; level < LS_TABLE_LEVELS; level++)
        if (pairs->wanted[level])
            radial->kernels->spline->locate(radial->family->grids.at[level].intervals,
                                            pairs->graph->lengths + block.first, block.count,
                                            pairs->stencils[level] + block.first);
}

static void lay_out_tape(ls_radial_tape *tape, const ls_radial *radial, const ls_radial_pairs *pairs,
                         size_t worker) {
    ls_scratch room = ls_room_of(pairs->spare, worker);
    *tape = (ls_radial_tape){0};
    ls_radial_tape_lay_out(tape, &room, radial, LS_PAIR_BLOCK);
}

void ls_radial_evaluate(const ls_radial *radial, const ls_radial_pairs *pairs, ls_rows rows, size_t worker,
                        ls_quantity out) {
    const size_t intervals = ls_radial_intervals(radial),
                 skipped = out.offset * radial->kernels->element_size;
    if (intervals) {
        char *slopes = out.data[LS_TANGENT];
        radial->kernels->spline->interpolate(
            intervals, radial->table.width, radial->table.rows, pairs->stencils[radial->table.level], rows,
            (char *)out.data[LS_VALUE] + skipped, slopes ? slopes + skipped : NULL);
        return;
    }
    ls_radial_tape tape;
    lay_out_tape(&tape, radial, pairs, worker);
    ls_radial_forward(radial, &tape, pairs->graph->lengths + rows.first, rows.count, out);
}

static void *gradient_of(const ls_radial *radial, const ls_gradients *gradients, size_t which) {
    return ls_gradient_of(gradients, radial->mlp.linear.packed.derived + which);
}

void ls_radial_open_gradient(const ls_radial *radial, const ls_radial_pairs *pairs, size_t worker) {
    memset(ls_room_of(pairs->spare, worker).base, 0,
           ls_radial_intervals(radial) * radial->table.width * radial->kernels->element_size);
}

void ls_radial_add_gradient(const ls_radial *radial, const ls_radial_pairs *pairs, ls_rows rows,
                            size_t worker, const ls_quantity *slopes, const ls_gradients *gradients) {
    radial->kernels->spline->scatter(
        radial->table.width, gradient_of(radial, gradients, LS_RADIAL_TABLES + radial->table.level),
        ls_room_of(pairs->spare, worker).base, pairs->stencils[radial->table.level], rows,
        slopes->data[LS_SECOND], slopes->data[LS_ADJOINT]);
}

void ls_radial_close_gradient(const ls_radial *radial, const ls_radial_pairs *pairs, size_t worker,
                              const ls_gradients *gradients) {
    radial->kernels->spline->fold_ends(&radial->family->grids.at[radial->table.level], radial->table.width,
                                       gradient_of(radial, gradients, LS_RADIAL_TABLES + radial->table.level),
                                       ls_room_of(pairs->spare, worker).base);
}

/* Adds each pair's second half to its first. A half with no edge has not been written. */
static void join_halves(const ls_radial *radial, const ls_graph *graph, ls_rows block, ls_pass pass,
                        ls_quantity halves) {
    for (size_t half = 2 * block.first; half < 2 * (block.first + block.count); half++)
        if (graph->pairs[half / 2].edges[half % 2] == LS_NO_EDGE)
            ls_clear((ls_sweep){radial->kernels, pass, .rows = {.first = half, .count = 1}}, &halves);
    halves.row_stride *= 2;
    ls_apply_scaled((ls_sweep){radial->kernels, pass, .rows = block}, radial->table.width, 1, halves,
                    ls_slice(halves, radial->table.width, 0));
}

/* The hidden layers are computed again: that costs less than keeping them for every pair. */
void ls_radial_add_network_gradient(const ls_radial *radial, const ls_radial_pairs *pairs, ls_rows block,
                                    size_t worker, ls_quantity slopes, const ls_gradients *gradients) {
    double *roots = radial->family->bessel.trainable ? gradient_of(radial, gradients, LS_RADIAL_ROOTS) : NULL;
    const double *x = pairs->graph->lengths + block.first;
    ls_radial_tape tape;
    lay_out_tape(&tape, radial, pairs, worker);
    join_halves(radial, pairs->graph, block, LS_ADJOINT, slopes);
    join_halves(radial, pairs->graph, block, LS_SECOND, slopes);
    slopes.row_stride *= 2;
    ls_radial_forward(radial, &tape, x, block.count, (ls_quantity){0});
    ls_radial_reverse(radial, &tape, x, block.count, ls_slice(slopes, block.first * slopes.row_stride, 0),
                      gradient_of(radial, gradients, LS_RADIAL_NETWORK), roots);
}
