#include "potential/operations.h"

#include <string.h>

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
    activation->curve = layout->forces_only ? NULL : ls_take_reals(layout, rows * activation->width);
}

void ls_apply_activation(ls_sweep sweep, const ls_activation *activation, ls_quantity in, ls_quantity out) {
    const ls_pointwise_kernels *pointwise = sweep.kernels->pointwise;
    const size_t width = activation->width;
    const ls_view slope = {.data = activation->slope, .row_stride = width};
    const ls_view curve = {.data = activation->curve, .row_stride = width};
    const ls_view x = ls_view_of(&in, sweep.pass), y = ls_view_of(&out, sweep.pass);
    const ls_factors bent = {curve, ls_view_of(&in, LS_TANGENT)};
    if (sweep.pass == LS_VALUE)
        pointwise->activate(sweep.rows, width, activation->f, activation->gain, x, y, slope, curve);
    else if (sweep.pass == LS_TANGENT)
        pointwise->multiply(sweep.rows, width, y, (ls_factors[2]){{slope, x}}, false);
    else if (sweep.pass == LS_ADJOINT)
        pointwise->multiply(sweep.rows, width, x, (ls_factors[2]){{slope, y}}, false);
    else
        pointwise->bend(sweep.rows, width, x, (ls_factors){slope, y}, bent, ls_view_of(&out, LS_ADJOINT));
}

void ls_product_rule(ls_pass pass, const ls_quantity *a, const ls_quantity *b, ls_factors terms[2]) {
    terms[0] = (ls_factors){ls_view_of(a, pass), ls_view_of(b, LS_VALUE)};
    terms[1] = (ls_factors){0};
    if (pass == LS_TANGENT || pass == LS_SECOND)
        terms[1] = (ls_factors){ls_view_of(a, pass == LS_TANGENT ? LS_VALUE : LS_ADJOINT),
                                ls_view_of(b, LS_TANGENT)};
}

static void multiply(ls_sweep sweep, size_t width, const ls_quantity *result, const ls_quantity *a,
                     const ls_quantity *b) {
    ls_factors terms[2];
    ls_product_rule(sweep.pass, a, b, terms);
    if (result->data[sweep.pass])
        sweep.kernels->pointwise->multiply(sweep.rows, width, ls_view_of(result, sweep.pass), terms, false);
}

void ls_apply_product(ls_sweep sweep, size_t width, ls_quantity a, ls_quantity b, ls_quantity out) {
    if (ls_is_forward(sweep.pass)) {
        multiply(sweep, width, &out, &a, &b);
    } else {
        multiply(sweep, width, &a, &out, &b);
        multiply(sweep, width, &b, &out, &a);
    }
}

void ls_apply_weights(ls_sweep sweep, size_t width, ls_quantity in, ls_quantity weights, ls_quantity out,
                      bool accumulate) {
    const bool forward = ls_is_forward(sweep.pass);
    const ls_view result = ls_view_of(forward ? &out : &in, sweep.pass);
    ls_factors terms[2];
    ls_product_rule(sweep.pass, forward ? &in : &out, &weights, terms);
    if (result.data) sweep.kernels->pointwise->weigh(sweep.rows, width, result, terms, accumulate);
}

void ls_apply_scaled(ls_sweep sweep, size_t width, double factor, ls_quantity in, ls_quantity out) {
    const ls_view x = ls_view_of(&in, sweep.pass), y = ls_view_of(&out, sweep.pass);
    const bool forward = ls_is_forward(sweep.pass);
    sweep.kernels->pointwise->add_scaled(sweep.rows, width, forward ? y : x, factor, forward ? x : y);
}
