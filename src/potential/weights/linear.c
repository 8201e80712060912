#include "potential/weights/linear.h"

size_t ls_spans_width(const ls_spans *spans) {
    size_t width = 0;
    for (size_t i = 0; i < spans->count; i++)
        width += ls_padded(spans->at[i].length);
    return width;
}

size_t ls_spans_add(ls_spans *spans, size_t first, size_t length) {
    const size_t start = ls_spans_width(spans);
    spans->at[spans->count++] = (ls_cut_span){first, length, 1};
    return start;
}

/* Products skip the padding at the end. */
static size_t used_width(const ls_spans *spans) {
    const size_t last = spans->at[spans->count - 1].length;
    return ls_spans_width(spans) - (ls_padded(last) - last);
}

ls_status ls_packing_add(ls_weights *weights, ls_packing *packing, ls_cut cut, ls_matrix *matrix) {
    *matrix = (ls_matrix){used_width(cut.rows), used_width(cut.columns), packing->size};
    packing->size += ls_spans_width(cut.rows) * ls_spans_width(cut.columns);

    ls_tile_list *item;
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, item, cut.rows->count * cut.columns->count));
    for (size_t i = 0, row = 0; i < cut.rows->count; row += ls_padded(cut.rows->at[i++].length))
        for (size_t j = 0, column = 0; j < cut.columns->count;
             column += ls_padded(cut.columns->at[j++].length)) {
            item->tile = (ls_tile){
                .parameter = cut.parameter,
                .offset = cut.offset + cut.rows->at[i].first * cut.stride + cut.columns->at[j].first,
                .stride = cut.stride,
                .rows = cut.rows->at[i].length,
                .columns = cut.columns->at[j].length,
                .scale = cut.scale,
                .matrix = *matrix,
                .row = row,
                .column = column,
                .step = cut.columns->at[j].step,
            };
            item->next = packing->tiles;
            packing->tiles = item++;
        }
    return LS_OK;
}

ls_status ls_packed_alloc(ls_weights *weights, const ls_packing *packing, size_t keys, ls_packed *packed) {
    *packed = (ls_packed){0};
    LS_CHECK(ls_weights_add_working(weights, keys * packing->size, &packed->weights));
    LS_CHECK(ls_weights_add_working(weights, keys * packing->size, &packed->transposed));
    packed->weights.key_stride = packed->transposed.key_stride = (uint32_t)packing->size;
    return LS_OK;
}

ls_status ls_packed_create(ls_weights *weights, const ls_packing *packing, size_t keys, const char *name,
                           ls_packed *packed) {
    if (!name) return LS_ERR_MEMORY;
    LS_CHECK(ls_packed_alloc(weights, packing, keys, packed));

    for (size_t key = 0; key < keys; key++) {
        ls_operand term;
        LS_CHECK(ls_weights_add_derived(weights, ls_pool_format(&weights->pool, "%s%zu", name, key),
                                        weights->dtype, packing->size, key ? &term : &packed->term));
    }
    return LS_OK;
}

ls_packed ls_packed_from_key(ls_packed packed, size_t key) {
    packed.weights.offset += key * packed.weights.key_stride;
    packed.transposed.offset += key * packed.transposed.key_stride;
    packed.term.index += (uint32_t)key;
    return packed;
}

ls_call ls_packing_call(const ls_packing *packing, size_t keys, ls_operand source, ls_packed packed) {
    return (ls_call){LS_CALL_PACK,
                     .space = LS_FIXED,
                     .keys = keys,
                     .tiles = packing->tiles,
                     .out = {packed.weights, packed.transposed},
                     .in = {source}};
}

ls_call ls_unpacking_call(const ls_packing *packing, size_t keys, ls_operand gradient, ls_operand target) {
    return (ls_call){LS_CALL_UNPACK,          .space = LS_FIXED, .keys = keys,
                     .tiles = packing->tiles, .out = {target},   .in = {gradient}};
}

ls_status ls_linear_add_parameter(ls_weights *weights, ls_linear *linear, ls_tensor_request request) {
    request.dtype = weights->dtype;
    return ls_weights_add_tensor(weights, request, &linear->parameters[linear->parameter_count++]);
}

ls_status ls_linear_add_cut(ls_weights *weights, ls_linear *linear, ls_model_tensor tensor, ls_cut cut,
                            ls_matrix *matrix) {
    cut.parameter = linear->parameter_count++;
    linear->parameters[cut.parameter] = tensor;
    return ls_packing_add(weights, &linear->packing, cut, matrix);
}

ls_status ls_linear_finish(ls_weights *weights, ls_linear *linear, size_t extra) {
    const char *first = weights->parameters[linear->parameters[0].parameter].name;
    LS_CHECK(ls_weights_add_group(weights, linear->parameters, linear->parameter_count + extra));
    LS_CHECK(ls_packed_create(weights, &linear->packing, 1,
                              ls_pool_format(&weights->pool, "%s/packed", first), &linear->packed));

    LS_CHECK(ls_weights_prepare_by(
        weights, ls_packing_call(&linear->packing, 1, ls_operand_in(LS_PARAMETER, 0), linear->packed)));
    LS_CHECK(ls_weights_clear_gradients(weights, &ls_open_group(weights)->pullback));
    return ls_weights_pull_back_by(weights, ls_unpacking_call(&linear->packing, 1,
                                                              ls_weights_sum_of(weights, linear->packed.term),
                                                              ls_operand_in(LS_GRADIENT, 0)));
}
