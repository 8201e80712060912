#include "potential/linear.h"

#include <string.h>

struct ls_tile_list {
    ls_tile tile;
    struct ls_tile_list *next;
};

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

    struct ls_tile_list *item;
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

ls_status ls_packed_alloc(ls_weights *weights, const ls_packing *packing, ls_packed *packed) {
    LS_CHECK(ls_weights_alloc(weights, packing->size, &packed->weights));
    return ls_weights_alloc(weights, packing->size, &packed->transposed);
}

ls_status ls_packed_create(ls_weights *weights, const ls_packing *packing, const char *name,
                           ls_packed *packed) {
    LS_CHECK(ls_packed_alloc(weights, packing, packed));
    return ls_weights_add_derived(weights, name, weights->kernels.dtype, packing->size, &packed->derived);
}

void ls_pack(const ls_kernels *kernels, const ls_packing *packing, const void *const *values,
             const ls_packed *packed) {
    for (const struct ls_tile_list *item = packing->tiles; item; item = item->next)
        kernels->packing->pack(&item->tile, values[item->tile.parameter], packed->weights,
                               packed->transposed);
}

void ls_packed_carry(const ls_kernels *kernels, const ls_packing *packing, const ls_packed *packed,
                     ls_carrier *carrier) {
    ls_carry(carrier, packed->weights, packing->size * kernels->element_size);
    ls_carry(carrier, packed->transposed, packing->size * kernels->element_size);
}

void ls_unpack(const ls_kernels *kernels, const ls_packing *packing, const void *gradient,
               void *const *gradients) {
    for (const struct ls_tile_list *item = packing->tiles; item; item = item->next)
        kernels->packing->unpack(&item->tile, gradient, gradients[item->tile.parameter]);
}

ls_status ls_linear_add_parameter(ls_weights *weights, ls_linear *linear, ls_tensor_request request) {
    linear->kernels = &weights->kernels;
    request.dtype = weights->kernels.dtype;
    return ls_weights_add_tensor(weights, request, &linear->parameters[linear->parameter_count++]);
}

ls_status ls_linear_add_cut(ls_weights *weights, ls_linear *linear, ls_model_tensor tensor, ls_cut cut,
                            ls_matrix *matrix) {
    linear->kernels = &weights->kernels;
    cut.parameter = linear->parameter_count++;
    linear->parameters[cut.parameter] = tensor;
    return ls_packing_add(weights, &linear->packing, cut, matrix);
}

ls_status ls_linear_finish(ls_weights *weights, ls_linear *linear) {
    const ls_group_owner owner = {linear, ls_linear_prepare, .pullback = ls_linear_pullback};
    LS_CHECK(ls_weights_add_group(weights, owner, linear->parameters, linear->parameter_count));
    const char *first = weights->parameters[linear->parameters[0].parameter].name;
    return ls_packed_create(weights, &linear->packing, ls_pool_format(&weights->pool, "%s/packed", first),
                            &linear->packed);
}

void ls_linear_prepare(void *linear, const void *const *values) {
    const ls_linear *self = linear;
    ls_pack(self->kernels, &self->packing, values, &self->packed);
}

void ls_linear_pullback(void *linear, const void *const *values, const void *const *derived,
                        void *const *gradients) {
    (void)values;
    const ls_linear *self = linear;
    for (size_t k = 0; k < self->parameter_count; k++)
        memset(gradients[k], 0, self->parameters[k].count * self->kernels->element_size);
    if (derived[0]) ls_unpack(self->kernels, &self->packing, derived[0], gradients);
}
