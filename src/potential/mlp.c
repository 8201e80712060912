#include "potential/mlp.h"

#include <math.h>

ls_status ls_mlp_declare(ls_weights *weights, const char *module, ls_mlp_shape shape, const ls_spans *used,
                         ls_mlp *mlp) {
    mlp->shape = shape;
    for (size_t k = 0; k <= shape.depth; k++) {
        const size_t inputs = k == 0 ? shape.inputs : shape.width;
        const size_t outputs = k == shape.depth ? shape.outputs : shape.width;
        const char *name = ls_pool_format(&weights->pool, "mlp.%zu.weight", 2 * k);
        if (!name) return LS_ERR_MEMORY;
        const ls_tensor_request request = {module, name, .rows = inputs, .columns = outputs,
                                           .draw = LS_DRAW_UNIFORM};
        LS_CHECK(ls_linear_add_parameter(weights, &mlp->linear, request));

        const ls_spans rows = ls_whole(inputs), columns = ls_whole(outputs);
        const ls_cut cut = {
            .parameter = k,
            .stride = outputs,
            .scale = (k == 0 ? 1 : M_SQRT2) / sqrt((double)inputs),
            .rows = &rows,
            .columns = k == shape.depth ? used : &columns,
        };
        LS_CHECK(ls_packing_add(weights, &mlp->linear.packing, cut, &mlp->matrices[k]));
    }
    return LS_OK;
}

void ls_mlp_lay_out(ls_mlp_tape *tape, const ls_layout *layout, ls_mlp_shape shape, size_t rows) {
    const size_t width = ls_padded(shape.width);
    for (size_t k = 0; k < shape.depth; k++) {
        ls_activation *activation = &tape->activations[k];
        activation->f = LS_SILU;
        activation->gain = 1;
        activation->width = width;
        ls_quantity_lay_out(&tape->before[k], layout, rows, width);
        ls_quantity_lay_out(&tape->after[k], layout, rows, width);
        ls_activation_lay_out(activation, layout, rows);
    }
}

void ls_apply_mlp(ls_sweep sweep, const ls_mlp *mlp, const ls_mlp_tape *tape, ls_quantity in,
                  ls_quantity out) {
    /* Even steps are the matrices, and odd ones the activations between them. */
    const size_t depth = mlp->shape.depth;
    for (size_t done = 0; done <= 2 * depth; done++) {
        const size_t step = ls_is_forward(sweep.pass) ? done : 2 * depth - done, k = step / 2;
        if (step % 2)
            ls_apply_activation(sweep, &tape->activations[k], tape->before[k], tape->after[k]);
        else
            ls_apply_matrix(sweep, &mlp->linear.packed, mlp->matrices[k], k == 0 ? in : tape->after[k - 1],
                            k == depth ? out : tape->before[k], false);
    }
}
