#include "potential/cpu/weight_calls.h"

#include "base/dtype.h"

static void *start_of_tile(const ls_call_context *context, ls_operand operand, const ls_tile *tile,
                           size_t key) {
    operand.index += (uint32_t)tile->parameter;
    return ls_operand_start(context, &operand, key);
}

static void move_tiles(const ls_call_context *context, const ls_call *call) {
    const ls_packing_kernels *packing = context->cpu->kernels.packing;
    for (size_t key = 0; key < call->keys; key++) {
        if (ls_key_is_skipped(context, call, key)) continue;
        for (const ls_tile_list *item = call->tiles; item; item = item->next)
            if (call->kind == LS_CALL_PACK)
                packing->pack(&item->tile, start_of_tile(context, call->in[0], &item->tile, key),
                              ls_operand_start(context, &call->out[0], key),
                              ls_operand_start(context, &call->out[1], key));
            else
                packing->unpack(&item->tile, ls_operand_start(context, &call->in[0], key),
                                start_of_tile(context, call->out[0], &item->tile, key));
    }
}

static void fold(const ls_call_context *context, const ls_call *call) {
    const ls_packing_kernels *packing = context->cpu->kernels.packing;
    const bool is_reverse = call->kind == LS_CALL_UNFOLD;
    const void *weights = ls_operand_start(context, &call->in[is_reverse], 0);
    const void *embeddings = ls_operand_start(context, &call->in[is_reverse + 1], 0);
    void *folded[LS_MAX_TYPES] = {0};
    for (size_t type = 0; type < call->keys; type++)
        if (!ls_key_is_skipped(context, call, type))
            folded[type] = ls_operand_start(context, is_reverse ? &call->in[3] : &call->out[0], type);

    for (const ls_fold *block = call->folds.at; block < call->folds.at + call->folds.count; block++)
        if (is_reverse)
            packing->unfold(block, weights, embeddings, (const void *const *)folded, call->keys,
                            ls_operand_start(context, &call->out[0], 0),
                            ls_operand_start(context, &call->out[1], 0));
        else
            packing->fold(block, weights, embeddings, folded, call->keys);
}

static size_t place_of(const size_t strides[LS_EINSUM_AXES], size_t i, size_t j, size_t k) {
    return i * strides[0] + j * strides[1] + k * strides[2];
}

static void einsum(const ls_call_context *context, const ls_call *call) {
    if (ls_key_is_skipped(context, call, 0)) return;
    const ls_einsum shape = *call->einsum;
    const ls_dtype out_dtype = ls_operand_dtype(context, &call->out[0]),
                   a_dtype = ls_operand_dtype(context, &call->in[0]),
                   b_dtype = ls_operand_dtype(context, &call->in[1]);
    const void *a = ls_operand_start(context, &call->in[0], 0),
               *b = ls_operand_start(context, &call->in[1], 0);
    void *out = ls_operand_start(context, &call->out[0], 0);

    for (size_t i = 0; i < shape.counts[0]; i++)
        for (size_t j = 0; j < shape.counts[1]; j++)
            for (size_t k = 0; k < shape.counts[2]; k++) {
                double sum = 0;
                for (size_t s = 0; s < shape.counts[3]; s++)
                    sum += ls_real_get(a_dtype, a, place_of(shape.a, i, j, k) + s * shape.a[3]) *
                           (b ? ls_real_get(b_dtype, b, place_of(shape.b, i, j, k) + s * shape.b[3]) : 1);
                ls_real_set(out_dtype, out, place_of(shape.out, i, j, k), shape.scale * sum);
            }
}

void ls_run_weight_call(const ls_call_context *context, const ls_call *call) {
    if (call->kind == LS_CALL_PACK || call->kind == LS_CALL_UNPACK)
        move_tiles(context, call);
    else if (call->kind == LS_CALL_FOLD || call->kind == LS_CALL_UNFOLD)
        fold(context, call);
    else
        einsum(context, call);
}
