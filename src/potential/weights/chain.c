#include "potential/weights/chain.h"

ls_status ls_working_rows_create(ls_weights *weights, size_t count, size_t columns, ls_working_rows *rows) {
    rows->count = count;
    LS_CHECK(ls_weights_add_working(weights, count * ls_padded(columns), &rows->values));
    LS_CHECK(ls_weights_add_working(weights, count * ls_padded(columns), &rows->gradient));
    rows->values.row_stride = rows->gradient.row_stride = (uint32_t)ls_padded(columns);
    return LS_OK;
}

ls_status ls_factors_add(ls_weights *weights, ls_factor_set *factors, ls_factor factor) {
    const ls_spans rows = {1, {{factor.first_row, factor.row_count, 1}}};
    const ls_cut cut = {.stride = factor.layer->outputs,
                        .scale = factor.layer->scale,
                        .rows = &rows,
                        .columns = factor.columns};
    return ls_linear_add_cut(weights, &factors->linear, factor.layer->tensor, cut,
                             &factors->matrices[factors->linear.parameter_count]);
}

ls_status ls_factors_open_group(ls_weights *weights, ls_factor_set *factors, size_t extra) {
    ls_linear *linear = &factors->linear;
    LS_CHECK(ls_packed_alloc(weights, &linear->packing, 1, &linear->packed));
    LS_CHECK(ls_weights_add_working(weights, linear->packing.size, &factors->gradient));
    LS_CHECK(ls_weights_add_group(weights, linear->parameters, linear->parameter_count + extra));

    LS_CHECK(ls_weights_prepare_by(
        weights, ls_packing_call(&linear->packing, 1, ls_operand_in(LS_PARAMETER, 0), linear->packed)));
    LS_CHECK(ls_weights_clear_gradients(weights, &ls_open_group(weights)->pullback));
    return ls_weights_pull_back_by(weights, ls_clearing(factors->gradient, linear->packing.size));
}

ls_status ls_factors_multiply(ls_weights *weights, const ls_factor_set *factors, size_t k, ls_working_rows in,
                              ls_working_rows out) {
    return ls_weights_prepare_by(weights, (ls_call){LS_CALL_PRODUCT, .rows = in.count, .components = 1,
                                                    .matrix = factors->matrices[k], .out = {out.values},
                                                    .in = {in.values, factors->linear.packed.weights}});
}

ls_status ls_factors_pull_back(ls_weights *weights, const ls_factor_set *factors, size_t k,
                               ls_working_rows in, ls_working_rows out) {
    const ls_matrix matrix = factors->matrices[k];
    LS_CHECK(ls_weights_pull_back_by(weights,
                                     (ls_call){LS_CALL_PRODUCT, .rows = in.count, .components = 1,
                                               .matrix = ls_matrix_transposed(matrix), .out = {in.gradient},
                                               .in = {out.gradient, factors->linear.packed.transposed}}));
    return ls_weights_pull_back_by(weights, (ls_call){LS_CALL_OUTER, .rows = in.count, .components = 1,
                                                      .matrix = matrix, .out = {factors->gradient},
                                                      .in = {in.values, out.gradient}});
}

ls_status ls_factors_close_group(ls_weights *weights, const ls_factor_set *factors) {
    return ls_weights_pull_back_by(weights, ls_unpacking_call(&factors->linear.packing, 1, factors->gradient,
                                                              ls_operand_in(LS_GRADIENT, 0)));
}

/* Copies the first factor from its panels to rows, or its gradient back. Each panel counts as a component. */
static ls_call copy_first(ls_matrix matrix, ls_operand panels, ls_operand rows, bool to_rows) {
    panels = ls_operand_at(panels, matrix.offset, LS_LANES);
    panels.component_stride = (uint32_t)(ls_padded(matrix.inputs) * LS_LANES);
    rows.component_stride = LS_LANES;
    return (ls_call){LS_CALL_ADD,
                     .rows = matrix.inputs,
                     .components = ls_divide_up(matrix.outputs, LS_LANES),
                     .width = LS_LANES,
                     .out = {to_rows ? rows : panels},
                     .in = {to_rows ? panels : rows}};
}

/* products[k] is that of the first k + 1 factors. */
static ls_status add_calls(ls_weights *weights, const ls_factor_set *set, const ls_working_rows *products,
                           const ls_packing *packing, const ls_chain *chain) {
    const size_t last = set->linear.parameter_count - 1;
    LS_CHECK(ls_weights_prepare_by(
        weights, copy_first(set->matrices[0], set->linear.packed.weights, products[0].values, true)));
    for (size_t k = 1; k <= last; k++)
        LS_CHECK(ls_factors_multiply(weights, set, k, products[k - 1], products[k]));
    LS_CHECK(
        ls_weights_prepare_by(weights, ls_packing_call(packing, 1, products[last].values, chain->packed)));

    const ls_operand sum = ls_weights_sum_of(weights, chain->packed.term);
    LS_CHECK(ls_weights_pull_back_by(weights, ls_unpacking_call(packing, 1, sum, products[last].gradient)));
    for (size_t k = last; k > 0; k--)
        LS_CHECK(ls_factors_pull_back(weights, set, k, products[k - 1], products[k]));
    LS_CHECK(ls_weights_pull_back_by(
        weights, copy_first(set->matrices[0], set->gradient, products[0].gradient, false)));
    return ls_factors_close_group(weights, set);
}

ls_status ls_chain_declare(ls_weights *weights, const ls_factor *factors, size_t count, ls_chain *chain) {
    ls_factor_set set = {0};
    ls_working_rows products[LS_MAX_FACTORS] = {0};
    for (size_t k = 0; k < count; k++) {
        LS_CHECK(ls_factors_add(weights, &set, factors[k]));
        LS_CHECK(
            ls_working_rows_create(weights, factors[0].row_count, set.matrices[k].outputs, &products[k]));
    }

    ls_packing packing = {0};
    const ls_spans rows = ls_whole(factors[0].row_count), columns = ls_whole(set.matrices[count - 1].outputs);
    const ls_cut cut = {
        .stride = products[count - 1].values.row_stride, .scale = 1, .rows = &rows, .columns = &columns};
    LS_CHECK(ls_packing_add(weights, &packing, cut, &chain->matrix));

    const char *last = weights->parameters[factors[count - 1].layer->tensor.parameter].name;
    LS_CHECK(ls_factors_open_group(weights, &set, 0));
    LS_CHECK(ls_packed_create(weights, &packing, 1,
                              ls_pool_format(&weights->pool, "%s/chain%zu.", last, weights->group_count),
                              &chain->packed));
    return add_calls(weights, &set, products, &packing, chain);
}
