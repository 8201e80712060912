#include "potential/networks/nequip/equivariant.h"

#include <math.h>

void ls_net_irrep_map(ls_net *net, ls_slice in, const ls_irrep_map *map, ls_slice out) {
    for (size_t irrep = 0; irrep < LS_IRREPS; irrep++) {
        const ls_block *from = &map->in->blocks[irrep], *to = &map->out->blocks[irrep];
        if (map->matrices[irrep].inputs)
            ls_net_linear(net, ls_part(in, from->offset, from->width), ls_components(ls_degree(irrep)),
                          map->packed, map->matrices[irrep], map->key, ls_part(out, to->offset, to->width));
    }
}

/* Cuts the matrices from a flat array of [in, out] blocks, and sets *count to its length. Each is scaled by
 * 1 / sqrt(fan-in), where `partners` is the number of factors that every input channel meets. */
static ls_status cut_matrices(ls_weights *weights, ls_irrep_map *map, size_t partners, ls_packing *packing,
                              size_t *count) {
    *count = 0;
    for (size_t place = 0; place < LS_IRREPS; place++) {
        const size_t irrep = place ^ map->odd_first;
        const ls_block *from = &map->in->blocks[irrep], *to = &map->out->blocks[irrep];
        if (from->used.count && to->used.count) {
            const ls_cut cut = {
                .offset = *count,
                .stride = to->channels,
                .scale = map->factor / sqrt((double)(from->channels * partners)),
                .rows = &from->used,
                .columns = &to->used,
            };
            LS_CHECK(ls_packing_add(weights, packing, cut, &map->matrices[irrep]));
        }
        *count += from->channels * to->channels;
    }
    return LS_OK;
}

ls_status ls_irrep_linear_declare(ls_weights *weights, const char *module, const char *name,
                                  ls_irrep_map *map) {
    ls_weight_block *blocks;
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, blocks, LS_IRREPS));
    ls_tensor_request request = {module, name, .draw = LS_DRAW_NORMAL, .blocks = blocks};
    for (size_t place = 0; place < LS_IRREPS; place++) {
        const size_t irrep = place ^ map->odd_first;
        const ls_weight_block block = {map->in->blocks[irrep].channels, map->out->blocks[irrep].channels};
        if (block.inputs && block.outputs) blocks[request.block_count++] = block;
    }

    ls_linear linear = {0};
    LS_CHECK(cut_matrices(weights, map, 1, &linear.packing, &request.rows));
    LS_CHECK(ls_linear_add_parameter(weights, &linear, request));
    LS_CHECK(ls_linear_finish(weights, &linear, 0));
    map->packed = linear.packed;
    return LS_OK;
}

/* The parameters of a self-connection's group. */
enum { WEIGHT, EMBEDDING };

/* Lists the blocks that are computed in a call. The gradient of the others is zero. */
static ls_status list_folds(ls_weights *weights, const ls_irrep_map *map, size_t partners, ls_call *call) {
    ls_fold *folds;
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, folds, LS_IRREPS));
    call->folds.at = folds;

    for (size_t irrep = 0, offset = 0; irrep < LS_IRREPS; irrep++) {
        const size_t inputs = map->in->blocks[irrep].channels, outputs = map->out->blocks[irrep].channels;
        const ls_operand gradient = ls_operand_at(ls_operand_in(LS_GRADIENT, WEIGHT), offset * partners, 0);
        if (map->matrices[irrep].inputs)
            folds[call->folds.count++] = (ls_fold){inputs, partners, outputs, offset * partners, offset};
        else if (inputs && outputs)
            LS_CHECK(ls_weights_pull_back_by(weights, ls_clearing(gradient, inputs * partners * outputs)));
        offset += inputs * outputs;
    }
    return LS_OK;
}

/* `folded` has each type's unpadded weights on the way in, and their gradient on the way back. */
static ls_status add_folding(ls_weights *weights, const ls_irrep_map *map, const ls_packing *packing,
                             size_t partners, ls_operand folded) {
    const size_t types = weights->type_count;
    const ls_operand weight = ls_operand_in(LS_PARAMETER, WEIGHT),
                     embedding = ls_operand_in(LS_PARAMETER, EMBEDDING);
    ls_call fold = {LS_CALL_FOLD, .keys = types, .out = {folded}, .in = {weight, embedding}};
    LS_CHECK(list_folds(weights, map, partners, &fold));
    LS_CHECK(ls_weights_prepare_by(weights, fold));
    LS_CHECK(ls_weights_prepare_by(weights, ls_packing_call(packing, types, folded, map->packed)));
    ls_open_group(weights)->is_by_type = true;

    const ls_operand sums = ls_weights_sum_of(weights, map->packed.term);
    const ls_call unfold = {
        LS_CALL_UNFOLD, .keys = types, .folds = fold.folds,
        .out = {ls_operand_in(LS_GRADIENT, WEIGHT), ls_operand_in(LS_GRADIENT, EMBEDDING)},
        .in = {sums, weight, embedding, folded}};
    ls_call clear = ls_clearing(folded, folded.key_stride);
    clear.keys = types;
    clear.in[0] = sums;
    LS_CHECK(ls_weights_pull_back_by(weights, clear));
    LS_CHECK(ls_weights_pull_back_by(weights, ls_clearing(unfold.out[1], types * partners)));
    LS_CHECK(ls_weights_pull_back_by(weights, ls_unpacking_call(packing, types, sums, folded)));
    return ls_weights_pull_back_by(weights, unfold);
}

ls_status ls_self_connection_declare(ls_weights *weights, const char *module, ls_model_tensor embedding,
                                     ls_irrep_map *map) {
    const size_t types = weights->type_count, partners = embedding.count / types;
    ls_packing packing = {0};
    size_t folded_count;
    LS_CHECK(cut_matrices(weights, map, partners, &packing, &folded_count));

    ls_model_tensor parameters[] = {[EMBEDDING] = embedding};
    const ls_tensor_request request = {module, "sc.weight", weights->dtype, folded_count * partners,
                                       .draw = LS_DRAW_NORMAL};
    LS_CHECK(ls_weights_add_tensor(weights, request, &parameters[WEIGHT]));
    LS_CHECK(ls_weights_add_group(weights, parameters, LS_COUNT(parameters)));

    ls_operand folded;
    map->key = LS_BY_TYPE;
    LS_CHECK(ls_packed_create(weights, &packing, types, ls_pool_format(&weights->pool, "%s.sc/type", module),
                              &map->packed));
    LS_CHECK(ls_weights_add_working(weights, types * folded_count, &folded));
    return add_folding(weights, map, &packing, partners, ls_operand_by_key(folded, folded_count));
}
