#include "potential/chain.h"

#include <string.h>

static ls_sweep sweep_of(const ls_chain *chain, ls_pass pass) {
    return (ls_sweep){chain->factors.kernels,
                      pass,
                      {.count = chain->matrix.inputs, .components = 1},
                      chain->factor_gradient};
}

/* Adds the first factor, which lies in panels, to its rows; or in the SECOND pass, their gradient to its own.
 */
static void take_first(const ls_chain *chain, ls_pass pass) {
    const ls_matrix matrix = chain->matrices[0];
    const ls_quantity panels = {
        {[LS_VALUE] = chain->factors.packed.weights, [LS_SECOND] = chain->factor_gradient},
        .row_stride = LS_LANES};
    for (size_t column = 0; column < matrix.outputs; column += LS_LANES)
        ls_apply_scaled(sweep_of(chain, pass), LS_LANES, 1,
                        ls_slice(panels, ls_matrix_index(matrix, 0, column), 0),
                        ls_slice(chain->products[0], column, 0));
}

static void take_factor(const ls_chain *chain, ls_pass pass, size_t k) {
    ls_apply_matrix(sweep_of(chain, pass), &chain->factors.packed, chain->matrices[k], chain->products[k - 1],
                    chain->products[k], false);
}

static void prepare(void *part, const void *const *values) {
    ls_chain *chain = part;
    const size_t last = chain->factors.parameter_count - 1;
    ls_linear_prepare(&chain->factors, values);
    ls_clear(sweep_of(chain, LS_VALUE), &chain->products[0]);
    take_first(chain, LS_VALUE);
    for (size_t k = 1; k <= last; k++)
        take_factor(chain, LS_VALUE, k);
    ls_pack(chain->factors.kernels, &chain->packing, (const void *[]){chain->products[last].data[LS_VALUE]},
            &chain->packed);
}

static void pullback(void *part, const void *const *values, const void *const *derived,
                     void *const *gradients) {
    ls_chain *chain = part;
    const ls_kernels *kernels = chain->factors.kernels;
    const size_t last = chain->factors.parameter_count - 1;
    memset(chain->factor_gradient, 0, chain->factors.packing.size * kernels->element_size);
    if (derived[0]) {
        ls_unpack(kernels, &chain->packing, derived[0], &chain->products[last].data[LS_SECOND]);
        for (size_t k = last; k > 0; k--)
            take_factor(chain, LS_SECOND, k);
        take_first(chain, LS_SECOND);
    }
    ls_linear_pullback(&chain->factors, values, (const void *[]){chain->factor_gradient}, gradients);
}

ls_status ls_linear_add_factor(ls_weights *weights, ls_linear *linear, ls_factor factor, ls_matrix *matrix) {
    const ls_spans rows = {1, {{factor.first_row, factor.row_count, 1}}};
    const ls_cut cut = {.stride = factor.layer->outputs,
                        .scale = factor.layer->scale,
                        .rows = &rows,
                        .columns = factor.columns};
    return ls_linear_add_cut(weights, linear, factor.layer->tensor, cut, matrix);
}

ls_status ls_chain_declare(ls_weights *weights, const ls_factor *factors, size_t count, ls_chain *chain) {
    for (size_t k = 0; k < count; k++) {
        ls_quantity *product = &chain->products[k];
        LS_CHECK(ls_linear_add_factor(weights, &chain->factors, factors[k], &chain->matrices[k]));
        product->row_stride = ls_padded(chain->matrices[k].outputs);
        LS_CHECK(
            ls_weights_alloc(weights, factors[0].row_count * product->row_stride, &product->data[LS_VALUE]));
        LS_CHECK(
            ls_weights_alloc(weights, factors[0].row_count * product->row_stride, &product->data[LS_SECOND]));
    }
    LS_CHECK(ls_packed_alloc(weights, &chain->factors.packing, &chain->factors.packed));
    LS_CHECK(ls_weights_alloc(weights, chain->factors.packing.size, &chain->factor_gradient));

    const ls_spans rows = ls_whole(factors[0].row_count),
                   columns = ls_whole(chain->matrices[count - 1].outputs);
    const ls_cut cut = {
        .stride = chain->products[count - 1].row_stride, .scale = 1, .rows = &rows, .columns = &columns};
    LS_CHECK(ls_packing_add(weights, &chain->packing, cut, &chain->matrix));
    LS_CHECK(ls_weights_add_group(weights, (ls_group_owner){chain, prepare, .pullback = pullback},
                                  chain->factors.parameters, count));
    const char *last = weights->parameters[factors[count - 1].layer->tensor.parameter].name;
    return ls_packed_create(weights, &chain->packing,
                            ls_pool_format(&weights->pool, "%s/chain%zu", last, weights->group_count),
                            &chain->packed);
}
