#include "potential/mlp.h"

#include <math.h>

static size_t piece_count(const ls_mlp_end *end) {
    return end->pieces[1] ? 2 : 1;
}

static ls_status declare_layer(ls_weights *weights, const char *module, size_t k, ls_mlp_end in,
                               ls_mlp_end out, ls_mlp *mlp) {
    /* With no nonlinearity, nequip keeps the matrices in a list, and gives them no gain. */
    const bool listed = mlp->hidden.nonlinearity == LS_IDENTITY && mlp->hidden.depth > 0;
    const char *name = listed ? ls_pool_format(&weights->pool, "mlp.weights.%zu", k)
                              : ls_pool_format(&weights->pool, "mlp.%zu.weight", 2 * k);
    if (!name) return LS_ERR_MEMORY;
    const ls_tensor_request request = {module, name, .rows = in.channels, .columns = out.channels,
                                       .draw = LS_DRAW_UNIFORM};
    LS_CHECK(ls_linear_add_parameter(weights, &mlp->linear, request));

    const ls_spans rows = ls_whole(in.channels), columns = ls_whole(out.channels);
    for (size_t from = 0; from < piece_count(&in); from++)
        for (size_t to = 0; to < piece_count(&out); to++) {
            const ls_cut cut = {
                .parameter = k,
                .stride = out.channels,
                .scale = (k == 0 || listed ? 1 : M_SQRT2) / sqrt((double)in.channels),
                .rows = in.pieces[from] ? in.pieces[from] : &rows,
                .columns = out.pieces[to] ? out.pieces[to] : &columns,
            };
            LS_CHECK(ls_packing_add(weights, &mlp->linear.packing, cut, &mlp->matrices[k][from][to]));
        }
    return LS_OK;
}

ls_status ls_mlp_declare(ls_weights *weights, const char *module, ls_mlp_end in, ls_mlp_spec hidden,
                         ls_mlp_end out, ls_mlp *mlp) {
    const ls_mlp_end inner = {.channels = hidden.width};
    mlp->hidden = hidden;
    mlp->input_pieces = piece_count(&in);
    mlp->output_pieces = piece_count(&out);
    for (size_t k = 0; k <= hidden.depth; k++)
        LS_CHECK(
            declare_layer(weights, module, k, k == 0 ? in : inner, k == hidden.depth ? out : inner, mlp));
    return LS_OK;
}

ls_status ls_mlp_declare_group(ls_weights *weights, const char *module, ls_mlp_end in, ls_mlp_spec hidden,
                               ls_mlp_end out, ls_mlp *mlp) {
    LS_CHECK(ls_mlp_declare(weights, module, in, hidden, out, mlp));
    return ls_linear_finish(weights, &mlp->linear);
}

void ls_mlp_lay_out(ls_mlp_tape *tape, const ls_layout *layout, ls_mlp_spec hidden, size_t rows) {
    const size_t width = ls_padded(hidden.width);
    for (size_t k = 0; k < hidden.depth; k++) {
        ls_quantity_lay_out(&tape->before[k], layout, rows, width);
        if (hidden.nonlinearity == LS_IDENTITY) {
            tape->after[k] = tape->before[k];
            continue;
        }
        ls_activation *activation = &tape->activations[k];
        activation->f = hidden.nonlinearity;
        activation->gain = 1;
        activation->width = width;
        ls_quantity_lay_out(&tape->after[k], layout, rows, width);
        ls_activation_lay_out(activation, layout, rows);
    }
}

static void apply_layer(ls_sweep sweep, const ls_mlp *mlp, size_t k, const ls_quantity *in,
                        const ls_quantity *out, bool shared) {
    for (size_t from = 0; from < (k == 0 ? mlp->input_pieces : 1); from++)
        for (size_t to = 0; to < (k == mlp->hidden.depth ? mlp->output_pieces : 1); to++)
            ls_apply_matrix(sweep, &mlp->linear.packed, mlp->matrices[k][from][to], in[from], out[to],
                            ls_is_forward(sweep.pass) ? from > 0 : to > 0 || shared);
}

void ls_apply_mlp(ls_sweep sweep, const ls_mlp *mlp, const ls_mlp_tape *tape, const ls_quantity *in,
                  const ls_quantity *out, bool shared) {
    /* Even steps are the matrices, and odd ones the activations between them. */
    const size_t depth = mlp->hidden.depth;
    for (size_t done = 0; done <= 2 * depth; done++) {
        const size_t step = ls_is_forward(sweep.pass) ? done : 2 * depth - done, k = step / 2;
        if (step % 2 == 0)
            apply_layer(sweep, mlp, k, k == 0 ? in : &tape->after[k - 1], k == depth ? out : &tape->before[k],
                        k == 0 && shared);
        else if (mlp->hidden.nonlinearity != LS_IDENTITY)
            ls_apply_activation(sweep, &tape->activations[k], tape->before[k], tape->after[k]);
    }
}
