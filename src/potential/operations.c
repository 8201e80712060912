#include "potential/operations.h"

#include <string.h>

static const ls_view ones = {0};

void *ls_take_reals(const ls_layout *layout, size_t count) {
    return ls_scratch_take(layout->scratch, count, layout->element_size);
}

void ls_quantity_lay_out(ls_quantity *quantity, const ls_layout *layout, size_t rows, size_t width) {
    quantity->row_stride = width;
    quantity->data[layout->for_gradient ? LS_TANGENT : LS_VALUE] = ls_take_reals(layout, rows * width);
    quantity->data[layout->for_gradient ? LS_SECOND : LS_ADJOINT] = ls_take_reals(layout, rows * width);
}

void ls_learned_lay_out(ls_quantity *quantity, const ls_layout *layout, size_t rows, size_t width) {
    quantity->row_stride = width;
    quantity->data[layout->for_gradient ? LS_SECOND : LS_VALUE] = ls_take_reals(layout, rows * width);
}

void ls_fixed_lay_out(ls_quantity *quantity, const ls_layout *layout, size_t rows, size_t width) {
    if (!layout->for_gradient) ls_learned_lay_out(quantity, layout, rows, width);
}

void ls_clear(ls_sweep sweep, const ls_quantity *quantity) {
    char *array = quantity->data[sweep.pass];
    const size_t row_size = quantity->row_stride * sweep.kernels->element_size;
    if (array) memset(array + sweep.rows.first * row_size, 0, sweep.rows.count * row_size);
}

void ls_apply_matrix(ls_sweep sweep, const ls_packed *packed, ls_matrix matrix, ls_quantity in,
                     ls_quantity out, bool accumulate) {
    const ls_dense_kernels *dense = sweep.kernels->dense;
    const ls_view x = ls_view_of(&in, sweep.pass), y = ls_view_of(&out, sweep.pass);
    if (ls_is_forward(sweep.pass)) {
        if (y.data) dense->product(sweep.rows, y, x, packed->weights, matrix, accumulate);
        return;
    }
    if (x.data)
        dense->product(sweep.rows, x, y, packed->transposed, ls_matrix_transposed(matrix), accumulate);
    if (sweep.pass == LS_SECOND) {
        const ls_view ins[2] = {ls_view_of(&in, LS_VALUE), ls_view_of(&in, LS_TANGENT)};
        const ls_view outs[2] = {y, ls_view_of(&out, LS_ADJOINT)};
        dense->add_outer(sweep.rows, sweep.gradient, matrix, ins, outs);
    }
}

void ls_activation_lay_out(ls_activation *activation, const ls_layout *layout, size_t rows) {
    if (layout->for_gradient) return;
    activation->slope = ls_take_reals(layout, rows * activation->width);
    activation->curve = ls_take_reals(layout, rows * activation->width);
}

void ls_apply_activation(ls_sweep sweep, const ls_activation *activation, ls_quantity in, ls_quantity out) {
    const ls_pointwise_kernels *pointwise = sweep.kernels->pointwise;
    const size_t width = activation->width;
    const ls_view slope = {.data = activation->slope, .row_stride = width};
    const ls_view curve = {.data = activation->curve, .row_stride = width};
    const ls_view x = ls_view_of(&in, sweep.pass), y = ls_view_of(&out, sweep.pass);
    if (sweep.pass == LS_VALUE)
        pointwise->activate(sweep.rows, width, activation->f, activation->gain, x, y, slope, curve);
    else if (sweep.pass == LS_TANGENT)
        pointwise->multiply(sweep.rows, width, y, slope, x, ones, false);
    else
        pointwise->multiply(sweep.rows, width, x, slope, y, ones, false);
    if (sweep.pass == LS_SECOND)
        pointwise->multiply(sweep.rows, width, x, curve, ls_view_of(&in, LS_TANGENT),
                            ls_view_of(&out, LS_ADJOINT), true);
}

/* result = a b, where `a` takes part in this pass and `b` is a value. The passes of a gradient differentiate
 * those of the forces, so they add the term in which `b` is the tangent. */
static void product_rule(ls_sweep sweep, size_t width, const ls_quantity *result, const ls_quantity *a,
                         const ls_quantity *b, bool accumulate) {
    const ls_pointwise_kernels *pointwise = sweep.kernels->pointwise;
    const ls_view out = ls_view_of(result, sweep.pass);
    if (!out.data) return;
    pointwise->multiply(sweep.rows, width, out, ls_view_of(a, sweep.pass), ls_view_of(b, LS_VALUE), ones,
                        accumulate);
    if (sweep.pass == LS_VALUE || sweep.pass == LS_ADJOINT || !b->data[LS_TANGENT]) return;
    const ls_pass earlier = sweep.pass == LS_TANGENT ? LS_VALUE : LS_ADJOINT;
    pointwise->multiply(sweep.rows, width, out, ls_view_of(a, earlier), ls_view_of(b, LS_TANGENT), ones,
                        true);
}

void ls_apply_product(ls_sweep sweep, size_t width, ls_quantity a, ls_quantity b, ls_quantity out,
                      bool accumulate) {
    if (ls_is_forward(sweep.pass)) {
        product_rule(sweep, width, &out, &a, &b, accumulate);
    } else {
        product_rule(sweep, width, &a, &out, &b, accumulate);
        product_rule(sweep, width, &b, &out, &a, accumulate);
    }
}

void ls_apply_scaled(ls_sweep sweep, size_t width, double factor, ls_quantity in, ls_quantity out) {
    const ls_view x = ls_view_of(&in, sweep.pass), y = ls_view_of(&out, sweep.pass);
    const bool forward = ls_is_forward(sweep.pass);
    sweep.kernels->pointwise->add_scaled(sweep.rows, width, forward ? y : x, factor, forward ? x : y);
}
