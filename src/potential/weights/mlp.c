#include "potential/weights/mlp.h"

#include <math.h>

static ls_status declare_layer(ls_weights *weights, const char *module, size_t k, ls_mlp_end in,
                               ls_mlp_end out, ls_mlp *mlp) {
    /* With no nonlinearity, nequip keeps the matrices in a list, and gives them no gain. */
    const bool listed = mlp->hidden.nonlinearity == LS_IDENTITY && mlp->hidden.depth > 0;
    const char *name = mlp->is_e3nn ? ls_pool_format(&weights->pool, "layer%zu.weight", k)
                       : listed     ? ls_pool_format(&weights->pool, "mlp.weights.%zu", k)
                                    : ls_pool_format(&weights->pool, "mlp.%zu.weight", 2 * k);
    if (!name) return LS_ERR_MEMORY;

    const ls_tensor_request request = {
        module,      name,         weights->dtype,
        in.channels, out.channels, .draw = mlp->is_e3nn ? LS_DRAW_NORMAL : LS_DRAW_UNIFORM};

    ls_mlp_layer *layer = &mlp->layers[k];
    *layer =
        (ls_mlp_layer){.inputs = in.channels,
                       .outputs = out.channels,
                       .scale = (k == 0 || listed || mlp->is_e3nn ? 1 : M_SQRT2) / sqrt((double)in.channels)};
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
    return mlp->first < mlp->end ? ls_linear_finish(weights, &mlp->linear, 0) : LS_OK;
}

ls_slice ls_net_mlp(ls_net *net, const ls_mlp *mlp, ls_slice in, const ls_slice *out) {
    const size_t depth = mlp->hidden.depth, width = ls_padded(mlp->hidden.width);
    ls_slice x = in;
    for (size_t k = 0; k <= depth; k++) {
        if (k >= mlp->first && k < mlp->end) {
            const ls_slice y =
                k == depth && out ? *out : ls_net_like(net, x, ls_padded(mlp->matrices[k].outputs));
            ls_net_linear(net, x, 1, mlp->linear.packed, mlp->matrices[k], LS_NO_KEY, y);
            x = y;
        }

        if (k < depth && mlp->hidden.nonlinearity != LS_IDENTITY) {
            const ls_slice y = ls_net_like(net, x, width);
            ls_net_activation(net, x, width, mlp->hidden.nonlinearity, mlp->is_e3nn ? LS_E3NN_SILU_GAIN : 1,
                              y);
            x = y;
        }
    }
    return x;
}
