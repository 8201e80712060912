#include "potential/radial_pairs.h"

#include "potential/spline_grid.h"

void ls_radial_pairs_note(ls_radial_pairs *pairs, const ls_radial *radial) {
    const size_t intervals = ls_radial_intervals(radial);
    ls_scratch measure = {0};
    if (intervals) {
        pairs->wanted[radial->level] = true;
        ls_scratch_take(&measure, intervals * radial->width, radial->kernels->element_size);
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

void ls_radial_pairs_locate(const ls_radial_pairs *pairs, const ls_radial_family *family, ls_rows block) {
    for (size_t level = 0; level < LS_TABLE_LEVELS; level++)
        if (pairs->wanted[level])
            ls_spline_locate(family->grids[level].intervals, pairs->graph->lengths + block.first, block.count,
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
            intervals, radial->width, radial->table, pairs->stencils[radial->level], rows,
            (char *)out.data[LS_VALUE] + skipped, slopes ? slopes + skipped : NULL);
        return;
    }
    ls_radial_tape tape;
    lay_out_tape(&tape, radial, pairs, worker);
    ls_radial_forward(radial, &tape, pairs->graph->lengths + rows.first, rows.count, out);
}

size_t ls_radial_gradient_parts(const ls_radial *radial) {
    return ls_radial_intervals(radial) ? radial->width / LS_LANES : 1;
}

static void *gradient_of(const ls_radial *radial, const ls_gradients *gradients, size_t which) {
    return ls_gradient_of(gradients, radial->mlp.linear.packed.derived + which);
}

void ls_radial_open_gradient(const ls_radial *radial, const ls_gradients *gradients) {
    if (ls_radial_intervals(radial)) gradient_of(radial, gradients, LS_RADIAL_TABLES + radial->level);
}

/* The hidden layers are computed again: that costs less than keeping them for every pair. */
static void add_network_gradient(const ls_radial *radial, const ls_radial_pairs *pairs, size_t worker,
                                 ls_quantity halves, const ls_gradients *gradients) {
    void *network = gradient_of(radial, gradients, LS_RADIAL_NETWORK);
    double *roots = radial->family->bessel.trainable ? gradient_of(radial, gradients, LS_RADIAL_ROOTS) : NULL;
    ls_radial_tape tape;
    lay_out_tape(&tape, radial, pairs, worker);
    halves.row_stride *= 2;
    const ls_quantity others = ls_slice(halves, radial->width, 0);
    for (size_t block = 0; block < ls_pair_block_count(pairs->graph); block++) {
        const ls_rows rows = ls_pair_block(pairs->graph, block);
        const double *x = pairs->graph->lengths + rows.first;
        for (ls_pass pass = LS_ADJOINT; pass <= LS_SECOND; pass += LS_SECOND - LS_ADJOINT)
            ls_apply_scaled((ls_sweep){radial->kernels, pass, .rows = rows}, radial->width, 1, halves,
                            others);
        ls_radial_forward(radial, &tape, x, rows.count, (ls_quantity){0});
        ls_radial_reverse(radial, &tape, x, rows.count, ls_slice(halves, rows.first * halves.row_stride, 0),
                          network, roots);
    }
}

void ls_radial_add_gradient(const ls_radial *radial, const ls_radial_pairs *pairs, size_t part, size_t parts,
                            size_t worker, ls_quantity halves, const ls_gradients *gradients) {
    if (!ls_radial_intervals(radial)) {
        add_network_gradient(radial, pairs, worker, halves, gradients);
        return;
    }
    const size_t panels = radial->width / LS_LANES, first = panels * part / parts,
                 end = panels * (part + 1) / parts;
    radial->kernels->spline->scatter(&radial->family->grids[radial->level], radial->width,
                                     (ls_rows){.first = first * LS_LANES, .count = (end - first) * LS_LANES},
                                     gradient_of(radial, gradients, LS_RADIAL_TABLES + radial->level),
                                     ls_room_of(pairs->spare, worker).base, pairs->stencils[radial->level],
                                     pairs->graph->pair_count, halves.data[LS_SECOND],
                                     halves.data[LS_ADJOINT]);
}
