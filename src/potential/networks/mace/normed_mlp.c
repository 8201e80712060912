#include "potential/networks/mace/normed_mlp.h"

#include "base/dtype.h"

#define EPSILON 1e-5 /* torch's */

/* Weights */

typedef struct {
    ls_weights *weights;
    const char *module;
    ls_linear *linear;
} declaring;

/* Declares MODULE.net.INDEX.NAME. With a fan-in it is drawn as torch's Linear draws it. Without, it is
 * zeros. */
static ls_status declare_tensor(const declaring *d, size_t index, const char *name, size_t rows,
                                size_t columns, size_t fan_in) {
    const ls_tensor_request request = {d->module,
                                       ls_pool_format(&d->weights->pool, "net.%zu.%s", index, name),
                                       .rows = rows,
                                       .columns = columns,
                                       .draw = fan_in ? LS_DRAW_UNIFORM : LS_DRAW_NOTHING,
                                       .fan_in = 3 * fan_in};
    return request.name ? ls_linear_add_parameter(d->weights, d->linear, request) : LS_ERR_MEMORY;
}

/* From the last tensor, which is [outputs, inputs]: the matrix for `count` inputs from `first` on. */
static ls_status cut_transposed(const declaring *d, size_t inputs, size_t first, size_t count,
                                ls_spans columns, ls_matrix *matrix) {
    const ls_spans rows = {1, {{(uint32_t)first, (uint32_t)count, 1}}};
    for (size_t k = 0; k < columns.count; k++) {
        columns.at[k].first *= (uint32_t)inputs;
        columns.at[k].step *= (uint32_t)inputs;
    }

    const ls_cut cut = {d->linear->parameter_count - 1, .stride = 1, .scale = 1, .rows = &rows,
                        .columns = &columns};
    return ls_packing_add(d->weights, &d->linear->packing, cut, matrix);
}

static ls_status declare_linear(const declaring *d, size_t index, const size_t parts[LS_NORMED_INPUTS],
                                size_t outputs, const ls_spans *used, ls_normed_layer *layer) {
    size_t inputs = 0;
    for (size_t k = 0; k < LS_NORMED_INPUTS; k++)
        inputs += parts[k];

    LS_CHECK(declare_tensor(d, index, "weight", outputs, inputs, inputs));
    for (size_t k = 0, first = 0; k < LS_NORMED_INPUTS && parts[k]; first += parts[k++])
        LS_CHECK(cut_transposed(d, inputs, first, parts[k], *used, &layer->parts[k]));
    LS_CHECK(declare_tensor(d, index, "bias", outputs, 0, inputs));
    return cut_transposed(d, 1, 0, 1, *used, &layer->bias);
}

static ls_status declare_norm(const declaring *d, size_t index, size_t width, ls_normed_layer *layer) {
    LS_CHECK(declare_tensor(d, index, "weight", width, 0, 0));
    for (size_t c = 0; c < width; c++)
        ls_real_set(d->weights->dtype, d->linear->parameters[d->linear->parameter_count - 1].values, c, 1);
    LS_CHECK(cut_transposed(d, 1, 0, 1, ls_whole(width), &layer->norm_gain));

    LS_CHECK(declare_tensor(d, index, "bias", width, 0, 0));
    return cut_transposed(d, 1, 0, 1, ls_whole(width), &layer->norm_bias);
}

/* matrix[i, j] = `all`, plus `diagonal` where i is j */
static void fill(ls_weights *weights, ls_packed packed, ls_matrix matrix, double all, double diagonal) {
    for (size_t i = 0; i < matrix.inputs; i++)
        for (size_t j = 0; j < matrix.outputs; j++) {
            const double value = all + (i == j ? diagonal : 0);
            ls_real_set(weights->dtype, ls_working_values(weights, packed.weights),
                        ls_matrix_index(matrix, i, j), value);
            ls_real_set(weights->dtype, ls_working_values(weights, packed.transposed),
                        ls_matrix_index(ls_matrix_transposed(matrix), j, i), value);
        }
}

static ls_status declare_constants(ls_weights *weights, ls_normed_mlp *mlp) {
    const size_t width = mlp->hidden.width, padded = ls_padded(width);
    mlp->centring = (ls_matrix){width, width, 0};
    mlp->averaging = (ls_matrix){width, LS_LANES, padded * padded};
    mlp->epsilon = (ls_matrix){1, LS_LANES, padded * (padded + LS_LANES)};
    LS_CHECK(ls_packed_alloc(
        weights, &(ls_packing){.size = mlp->epsilon.offset + (size_t)LS_LANES * LS_LANES}, 1, &mlp->fixed));

    fill(weights, mlp->fixed, mlp->centring, -1 / (double)width, 1);
    fill(weights, mlp->fixed, mlp->averaging, 1 / (double)width, 0);
    fill(weights, mlp->fixed, mlp->epsilon, EPSILON, 0);
    return ls_weights_add_constants(weights, (const double[LS_LANES]){1}, LS_LANES, &mlp->one);
}

ls_status ls_normed_mlp_declare(ls_weights *weights, const char *module,
                                const size_t inputs[LS_NORMED_INPUTS], ls_mlp_spec hidden, size_t outputs,
                                const ls_spans *used, ls_linear *linear, ls_normed_mlp *mlp) {
    const declaring d = {weights, module, linear};
    const size_t inner[LS_NORMED_INPUTS] = {hidden.width};
    const ls_spans all = ls_whole(hidden.width);
    *mlp = (ls_normed_mlp){.hidden = hidden};

    for (size_t k = 0; k < hidden.depth; k++) {
        LS_CHECK(declare_linear(&d, 3 * k, k ? inner : inputs, hidden.width, &all, &mlp->layers[k]));
        LS_CHECK(declare_norm(&d, 3 * k + 1, hidden.width, &mlp->layers[k]));
    }
    LS_CHECK(declare_linear(&d, 3 * hidden.depth, hidden.depth ? inner : inputs, outputs, used,
                            &mlp->layers[hidden.depth]));
    return declare_constants(weights, mlp);
}

/* Operations */

static ls_slice times(ls_net *net, ls_slice in, ls_packed packed, ls_matrix matrix) {
    const ls_slice out = ls_net_like(net, in, ls_padded(matrix.outputs));
    ls_net_linear(net, in, 1, packed, matrix, LS_NO_KEY, out);
    return out;
}

/* (x - its mean) / sqrt(its variance + EPSILON). A panel holds each of those numbers in all its columns. */
static ls_slice normalise(ls_net *net, const ls_normed_mlp *mlp, ls_slice one, ls_slice x) {
    const size_t width = ls_padded(mlp->hidden.width);
    const ls_slice centred = times(net, x, mlp->fixed, mlp->centring), squares = ls_net_like(net, x, width);
    ls_net_multiply(net, centred, 1, width, centred, squares);
    const ls_slice variance = times(net, squares, mlp->fixed, mlp->averaging);
    ls_net_linear(net, one, 1, mlp->fixed, mlp->epsilon, LS_NO_KEY, variance);

    const ls_slice factor = ls_net_like(net, x, LS_LANES), out = ls_net_like(net, x, width);
    ls_net_activation(net, variance, LS_LANES, LS_INVERSE_ROOT, 1, factor);
    ls_net_multiply(net, ls_part(centred, 0, LS_LANES), width / LS_LANES, LS_LANES, factor,
                    ls_part(out, 0, LS_LANES));
    return out;
}

void ls_net_normed_mlp(ls_net *net, const ls_normed_mlp *mlp, ls_packed packed,
                       const ls_slice inputs[LS_NORMED_INPUTS], ls_slice out) {
    const size_t width = ls_padded(mlp->hidden.width);
    const ls_slice one = ls_net_by_end(net, LS_NO_KEY, mlp->one, LS_LANES);
    ls_slice x = {0};
    for (size_t k = 0; k <= mlp->hidden.depth; k++) {
        const ls_normed_layer *layer = &mlp->layers[k];
        const ls_slice sum = k == mlp->hidden.depth ? out : ls_net_like(net, one, width);
        for (size_t part = 0; part < (k ? 1 : LS_NORMED_INPUTS); part++)
            ls_net_linear(net, k ? x : inputs[part], 1, packed, layer->parts[part], LS_NO_KEY, sum);
        ls_net_linear(net, one, 1, packed, layer->bias, LS_NO_KEY, sum);
        if (k == mlp->hidden.depth) break;

        const ls_slice normed = normalise(net, mlp, one, sum),
                       scaled = times(net, one, packed, layer->norm_bias);
        ls_net_multiply(net, normed, 1, width, times(net, one, packed, layer->norm_gain), scaled);
        x = ls_net_like(net, one, width);
        ls_net_activation(net, scaled, width, LS_SILU, 1, x);
    }
}
