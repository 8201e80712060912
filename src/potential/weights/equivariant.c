#include "potential/weights/equivariant.h"

#include <math.h>

#include "base/dtype.h"

_Static_assert(LS_IRREPS == 10, "ls_odd_first lists every irrep");
const size_t ls_odd_first[LS_IRREPS] = {1, 0, 3, 2, 5, 4, 7, 6, 9, 8};

void ls_features_place(ls_features *features) {
    features->width = 0;
    for (size_t irrep = 0; irrep < LS_IRREPS; irrep++) {
        ls_block *block = &features->blocks[irrep];
        block->offset = features->width;
        block->width = ls_spans_width(&block->used);
        features->width += ls_components(ls_degree(irrep)) * block->width;
    }
}

void ls_net_irrep_map(ls_net *net, ls_slice in, const ls_irrep_map *map, ls_slice out) {
    for (size_t irrep = 0; irrep < LS_IRREPS; irrep++) {
        const ls_block *from = &map->in->blocks[irrep], *to = &map->out->blocks[irrep];
        if (map->matrices[irrep].inputs)
            ls_net_linear(net, ls_part(in, from->offset, from->width), ls_components(ls_degree(irrep)),
                          map->packed, map->matrices[irrep], map->key, ls_part(out, to->offset, to->width));
    }

    const ls_block *scalars = &map->out->blocks[LS_EVEN_SCALARS];
    if (map->modes)
        ls_net_linear(net, ls_net_by_type(net, map->ones, LS_LANES), 1, map->packed, map->mode_row, LS_NO_KEY,
                      ls_part(out, scalars->offset, scalars->width));
}

static size_t irrep_at(const ls_irrep_map *map, size_t place) {
    return map->order ? map->order[place] : place;
}

/* 1 / sqrt(fan-in), where `partners` is the number of factors that every input channel meets. */
static double scale_of(const ls_irrep_map *map, size_t irrep, size_t partners) {
    const size_t inputs = map->in->blocks[irrep].channels + (irrep == LS_EVEN_SCALARS ? map->modes : 0);
    return map->factor / sqrt((double)(inputs * partners));
}

/* Cuts the matrices from a flat array of [in, out] blocks, and sets *count to its length. */
static ls_status cut_matrices(ls_weights *weights, ls_irrep_map *map, size_t partners, ls_packing *packing,
                              size_t *count) {
    *count = 0;
    for (size_t place = 0; place < LS_IRREPS; place++) {
        const size_t irrep = irrep_at(map, place);
        const ls_block *from = &map->in->blocks[irrep], *to = &map->out->blocks[irrep];
        if (from->used.count && to->used.count) {
            const ls_cut cut = {
                .offset = *count,
                .stride = to->channels,
                .scale = scale_of(map, irrep, partners),
                .rows = &from->used,
                .columns = &to->used,
            };
            LS_CHECK(ls_packing_add(weights, packing, cut, &map->matrices[irrep]));
        }
        *count += from->channels * to->channels;
    }
    return LS_OK;
}

/* Gives the request its blocks, and as `rows` the sum of their sizes. */
static ls_status list_blocks(ls_weights *weights, const ls_irrep_map *map, ls_tensor_request *request) {
    ls_weight_block *blocks;
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, blocks, LS_IRREPS));
    request->blocks = blocks;

    for (size_t place = 0; place < LS_IRREPS; place++) {
        const size_t irrep = irrep_at(map, place);
        const ls_weight_block block = {map->in->blocks[irrep].channels, map->out->blocks[irrep].channels};
        if (block.inputs && block.outputs) blocks[request->block_count++] = block;
        request->rows += block.inputs * block.outputs;
    }
    return LS_OK;
}

/* A constant table [types, width] with a one in each row, `step` columns further than in the row before. */
static ls_status add_ones(ls_weights *weights, size_t width, size_t step, ls_operand *table) {
    LS_CHECK(ls_weights_add_working(weights, weights->type_count * width, table));
    for (size_t type = 0; type < weights->type_count; type++)
        ls_real_set(weights->dtype, ls_working_values(weights, *table), type * (width + step), 1);
    return LS_OK;
}

static ls_status add_mode_row(ls_weights *weights, const char *module, ls_irrep_map *map, ls_linear *linear) {
    const ls_block *scalars = &map->out->blocks[LS_EVEN_SCALARS];
    const ls_tensor_request request = {module, map->mode_name, weights->dtype, scalars->channels,
                                       .draw = LS_DRAW_NORMAL};
    const ls_spans row = ls_whole(1);
    const ls_cut cut = {.stride = scalars->channels,
                        .scale = scale_of(map, LS_EVEN_SCALARS, 1),
                        .rows = &row,
                        .columns = &scalars->used};

    ls_model_tensor tensor;
    LS_CHECK(ls_weights_add_tensor(weights, request, &tensor));
    LS_CHECK(ls_linear_add_cut(weights, linear, tensor, cut, &map->mode_row));
    return add_ones(weights, LS_LANES, 0, &map->ones);
}

ls_status ls_irrep_linear_declare(ls_weights *weights, const char *module, const char *name,
                                  ls_irrep_map *map) {
    ls_tensor_request request = {module, name, .draw = LS_DRAW_NORMAL};
    ls_linear linear = {0};
    LS_CHECK(list_blocks(weights, map, &request));
    LS_CHECK(cut_matrices(weights, map, 1, &linear.packing, &request.rows));
    LS_CHECK(ls_linear_add_parameter(weights, &linear, request));
    if (map->modes) LS_CHECK(add_mode_row(weights, module, map, &linear));

    LS_CHECK(ls_linear_finish(weights, &linear, 0));
    map->packed = linear.packed;
    return LS_OK;
}

/* From one type to the next, each block has a stride of its own. So each gets its own tiles and calls, while
 * all share one set of matrices, whose size is that of the last of `packings`. */
static ls_status cut_by_type(ls_weights *weights, ls_irrep_map *map, ls_packing packings[LS_IRREPS]) {
    const size_t types = weights->type_count;
    for (size_t place = 0, offset = 0; place < LS_IRREPS; place++) {
        const size_t irrep = irrep_at(map, place);
        const ls_block *from = &map->in->blocks[irrep], *to = &map->out->blocks[irrep];
        packings[place] = (ls_packing){.size = place ? packings[place - 1].size : 0};

        if (from->used.count && to->used.count) {
            const ls_cut cut = {
                .offset = offset,
                .stride = types * to->channels,
                .scale = scale_of(map, irrep, weights->fan_in_types),
                .rows = &from->used,
                .columns = &to->used,
            };
            LS_CHECK(ls_packing_add(weights, &packings[place], cut, &map->matrices[irrep]));
        }

        offset += from->channels * types * to->channels;
    }
    return LS_OK;
}

ls_status ls_irrep_by_type_declare(ls_weights *weights, const char *module, const char *name,
                                   ls_irrep_map *map) {
    const size_t types = weights->type_count;
    ls_tensor_request request = {module,
                                 name,
                                 weights->dtype,
                                 .draw = LS_DRAW_NORMAL,
                                 .type_axis = LS_TYPES_IN_BLOCKS,
                                 .has_types_in_fan_in = true};
    ls_model_tensor tensor;
    LS_CHECK(list_blocks(weights, map, &request));
    request.rows *= types;
    LS_CHECK(ls_weights_add_tensor(weights, request, &tensor));
    LS_CHECK(ls_weights_add_group(weights, &tensor, 1));

    ls_open_group(weights)->is_by_type = true;

    ls_packing packings[LS_IRREPS];
    map->key = LS_BY_TYPE;
    LS_CHECK(cut_by_type(weights, map, packings));
    LS_CHECK(ls_packed_create(weights, &packings[LS_IRREPS - 1], types,
                              ls_pool_format(&weights->pool, "%s.%s/type", module, name), &map->packed));

    const ls_operand sums = ls_weights_sum_of(weights, map->packed.term);
    LS_CHECK(ls_weights_clear_gradients(weights, &ls_open_group(weights)->pullback));
    for (size_t place = 0; place < LS_IRREPS; place++) {
        const ls_packing *packing = &packings[place];
        if (!packing->tiles) continue;
        const size_t stride = map->out->blocks[irrep_at(map, place)].channels;
        const ls_operand values = ls_operand_by_key(ls_operand_in(LS_PARAMETER, 0), stride),
                         target = ls_operand_by_key(ls_operand_in(LS_GRADIENT, 0), stride);
        LS_CHECK(ls_weights_prepare_by(weights, ls_packing_call(packing, types, values, map->packed)));
        LS_CHECK(ls_weights_pull_back_by(weights, ls_unpacking_call(packing, types, sums, target)));
    }
    return LS_OK;
}

/* The parameters of a self-connection's group. */
enum { WEIGHT, EMBEDDING };

/* An irrep's weights are cut into blocks of inputs, for threads to share. The embedding's gradient is summed
 * by those blocks, so the cut is part of the arithmetic. */
enum { MOST_FOLDS = 8, LEAST_FOLD_INPUTS = 4 };

/* Lists the blocks that are computed in a call. The gradient of the others is zero. */
static ls_status list_folds(ls_weights *weights, const ls_irrep_map *map, size_t partners, ls_call *call) {
    ls_fold *folds;
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, folds, (size_t)LS_IRREPS * MOST_FOLDS));
    call->folds.at = folds;

    for (size_t place = 0, offset = 0; place < LS_IRREPS; place++) {
        const size_t irrep = irrep_at(map, place);
        const size_t inputs = map->in->blocks[irrep].channels, outputs = map->out->blocks[irrep].channels;
        const size_t each = ls_max_size(ls_divide_up(inputs, MOST_FOLDS), LEAST_FOLD_INPUTS);
        for (size_t u = 0; u < inputs && map->matrices[irrep].inputs; u += each) {
            const size_t first = offset + u * outputs;
            folds[call->folds.count++] =
                (ls_fold){ls_min_size(each, inputs - u), partners, outputs, first * partners, first};
        }

        const ls_operand gradient = ls_operand_at(ls_operand_in(LS_GRADIENT, WEIGHT), offset * partners, 0);
        if (!map->matrices[irrep].inputs && inputs && outputs)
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

ls_status ls_one_hot_declare(ls_weights *weights, ls_operand *table) {
    return add_ones(weights, ls_padded(weights->type_count), 1, table);
}

ls_status ls_type_table_declare(ls_weights *weights, const char *module, const char *name,
                                ls_type_table *table) {
    const size_t types = table->types = weights->type_count, width = table->width;
    const ls_tensor_request request = {
        module,
        name,
        weights->dtype,
        .rows = table->is_e3nn ? types * width : types,
        .columns = table->is_e3nn ? 0 : width,
        .draw = LS_DRAW_NORMAL,
        .type_axis = LS_TYPES_FIRST,
        .has_types_in_fan_in = table->is_e3nn,
    };
    const ls_spans rows = ls_whole(types), columns = ls_whole(width);
    const double scale = table->is_e3nn ? 1 / sqrt((double)weights->fan_in_types) : 1;
    const ls_cut cut = {.stride = width, .scale = scale, .rows = &rows, .columns = &columns};

    ls_model_tensor tensor;
    LS_CHECK(ls_weights_add_tensor(weights, request, &tensor));
    LS_CHECK(ls_linear_add_cut(weights, &table->linear, tensor, cut, &table->matrix));
    LS_CHECK(ls_linear_finish(weights, &table->linear, 0));
    return ls_one_hot_declare(weights, &table->one_hot);
}

ls_slice ls_net_type_table(ls_net *net, const ls_type_table *table) {
    const ls_slice rows = ls_net_rows(net, LS_ATOMS, ls_padded(table->width));
    ls_net_linear(net, ls_net_by_type(net, table->one_hot, ls_padded(table->types)), 1, table->linear.packed,
                  table->matrix, LS_NO_KEY, rows);
    return rows;
}
