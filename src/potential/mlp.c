#include "potential/mlp.h"

#include <math.h>

static ls_status declare_layer(ls_weights *weights, const char *module, size_t k, ls_mlp_end in,
                               ls_mlp_end out, ls_mlp *mlp) {
    /* With no nonlinearity, nequip keeps the matrices in a list, and gives them no gain. */
    const bool listed = mlp->hidden.nonlinearity == LS_IDENTITY && mlp->hidden.depth > 0;
    const char *name = listed ? ls_pool_format(&weights->pool, "mlp.weights.%zu", k)
                              : ls_pool_format(&weights->pool, "mlp.%zu.weight", 2 * k);
    if (!name) return LS_ERR_MEMORY;
    const ls_tensor_request request = {module,      name,         weights->kernels.dtype,
                                       in.channels, out.channels, .draw = LS_DRAW_UNIFORM};
    ls_mlp_layer *layer = &mlp->layers[k];
    *layer = (ls_mlp_layer){.inputs = in.channels,
                            .outputs = out.channels,
                            .scale = (k == 0 || listed ? 1 : M_SQRT2) / sqrt((double)in.channels)};
    LS_CHECK(ls_weights_add_tensor(weights, request, &layer->tensor));
    if (k < mlp->first || k >= mlp->end) return LS_OK;

    const ls_spans rows = ls_whole(in.channels), columns = ls_whole(out.channels);
    const ls_cut cut = {.stride = out.channels,
                        .scale = layer->scale,
                        .rows = &rows,
                        .columns = out.used ? out.used : &columns};
    return ls_linear_add_cut(weights, &mlp->linear, layer->tensor, cut, &mlp->matrices[k]);
}

ls_status ls_mlp_declare(ls_weights *weights, const char *module, ls_mlp_end in, ls_mlp_spec hidden,
                         ls_mlp_end out, ls_mlp *mlp) {
    const ls_mlp_end inner = {.channels = hidden.width};
    mlp->hidden = hidden;
    mlp->first = in.open;
    mlp->end = hidden.depth + !out.open;
    for (size_t k = 0; k <= hidden.depth; k++)
        LS_CHECK(
            declare_layer(weights, module, k, k == 0 ? in : inner, k == hidden.depth ? out : inner, mlp));
    return LS_OK;
}

ls_status ls_mlp_declare_group(ls_weights *weights, const char *module, ls_mlp_end in, ls_mlp_spec hidden,
                               ls_mlp_end out, ls_mlp *mlp) {
    LS_CHECK(ls_mlp_declare(weights, module, in, hidden, out, mlp));
    return mlp->first < mlp->end ? ls_linear_finish(weights, &mlp->linear) : LS_OK;
}

void ls_mlp_lay_out(ls_mlp_tape *tape, const ls_layout *layout, ls_mlp_spec hidden, size_t rows) {
    const size_t width = ls_padded(hidden.width);
    /* Activations work in place in the VALUE and SECOND passes; the SECOND needs both sides of the other two.
     */
    const ls_pass in_place = layout->for_gradient ? LS_SECOND : LS_VALUE,
                  apart = layout->for_gradient ? LS_TANGENT : LS_ADJOINT;
    for (size_t k = 0; k < hidden.depth; k++) {
        ls_quantity *before = &tape->before[k], *after = &tape->after[k];
        ls_quantity_lay_out(before, layout, rows, width);
        if (hidden.nonlinearity == LS_IDENTITY) {
            *after = *before;
            continue;
        }
        after->row_stride = width;
        after->data[in_place] = before->data[in_place];
        after->data[apart] = ls_take_reals(layout, rows * width);
        ls_activation *activation = &tape->activations[k];
        activation->f = hidden.nonlinearity;
        activation->gain = 1;
        activation->width = width;
        ls_activation_lay_out(activation, layout, rows);
    }
}

void ls_apply_mlp(ls_sweep sweep, const ls_mlp *mlp, const ls_mlp_tape *tape, ls_quantity in,
                  ls_quantity out) {
    /* Even steps are the matrices, and odd ones the activations between them. */
    const size_t depth = mlp->hidden.depth;
    for (size_t done = 0; done <= 2 * depth; done++) {
        const size_t step = ls_is_forward(sweep.pass) ? done : 2 * depth - done, k = step / 2;
        if (step % 2 == 0 && k >= mlp->first && k < mlp->end)
            ls_apply_matrix(sweep, &mlp->linear.packed, mlp->matrices[k], k == 0 ? in : tape->after[k - 1],
                            k == depth ? out : tape->before[k], false);
        else if (step % 2 == 1 && mlp->hidden.nonlinearity != LS_IDENTITY)
            ls_apply_activation(sweep, &tape->activations[k], tape->before[k], tape->after[k]);
    }
}
