#include "potential/networks/allegro/embedding.h"

#include "potential/radial/bessel.h"
#include "potential/weights/direct.h"

#define MODULE "radial_chemical_embed"

/* The group's parameters. Bumps have only the first two. */
enum { FOLLOWING, FIRST_TABLE, BASIS_LINEAR = FIRST_TABLE + LS_ENDS };

static bool has_bumps(const ls_embedding *self) {
    return self->basis.bump_span > 0;
}

ls_slice ls_net_embedding(ls_net *net, ls_row_space space, const ls_embedding *self) {
    const ls_slice basis = ls_net_basis(net, space, &self->basis, self->roots);
    const ls_slice out = ls_net_rows(net, space, ls_padded(self->matrix.outputs));
    ls_net_linear(net, basis, 1, self->by_key, self->matrix, has_bumps(self) ? LS_BY_BOTH : LS_BY_RECEIVER,
                  out);
    if (!has_bumps(self))
        ls_net_linear(net, basis, 1, ls_packed_from_key(self->by_key, self->type_count), self->matrix,
                      LS_BY_SENDER, out);
    return out;
}

static ls_status declare_bessel(ls_weights *weights, const ls_model_spec *spec, ls_embedding *self) {
    static const char *const names[LS_ENDS] = {"center_embed.weight", "neighbor_embed.weight"};
    ls_bessel bessel;
    LS_CHECK(ls_bessel_declare(weights, MODULE ".bessel_encode", spec, 1, &bessel));
    LS_CHECK(ls_direct_declare(weights, bessel.roots, bessel.trainable, &self->roots));
    self->basis = bessel.basis;

    for (size_t end = 0; end < LS_ENDS; end++) {
        const ls_tensor_request request = {
            MODULE ".type_embed",       names[end],      weights->dtype,
            spec->type_count,           self->width / 2, .draw = LS_DRAW_NORMAL,
            .type_axis = LS_TYPES_FIRST};
        LS_CHECK(ls_weights_add_tensor(weights, request, &self->tables[end]));
    }

    return ls_mlp_declare(weights, MODULE ".type_embed.basis_linear",
                          (ls_mlp_end){self->basis.count, .open = true}, (ls_mlp_spec){0},
                          (ls_mlp_end){.channels = self->width}, &self->basis_linear);
}

static ls_status declare_bumps(ls_weights *weights, const ls_model_spec *spec, ls_embedding *self) {
    self->basis = (ls_basis){spec->allegro.num_splines, .bump_span = spec->allegro.spline_span};
    const ls_tensor_request request = {
        MODULE ".spline",
        "class_embed.weight",
        LS_F64,
        spec->type_count * spec->type_count,
        self->width * self->basis.count,
        LS_DRAW_UNIFORM,
        .fan_in = self->basis.bump_span,
        .type_axis = LS_TYPE_PAIRS_FIRST,
    };
    return ls_weights_add_tensor(weights, request, &self->tables[0]);
}

ls_status ls_embedding_declare(ls_weights *weights, const ls_model_spec *spec, ls_embedding *self) {
    self->type_count = spec->type_count;
    self->width = spec->allegro.radial_chemical_embed_dim;
    return (spec->allegro.embedding == LS_EMBED_BESSEL ? declare_bessel : declare_bumps)(weights, spec, self);
}

/* `plain` is [keys, basis, width]. In an end's keys and its half of the channels,
 *     plain[type, n, c] = scale basis_linear[n, c] table[type, c].
 * This adds the calls for that, or for its reverse. */
static ls_status mix_bessel(ls_weights *weights, const ls_embedding *self, size_t end, ls_working_rows plain,
                            bool in_reverse) {
    const size_t types = self->type_count, count = self->basis.count, width = self->width, half = width / 2;
    const size_t row = plain.values.row_stride, key = count * row, first = end * (types * key + half);
    const double scale = self->basis_linear.layers[0].scale;
    const ls_operand linear = ls_operand_at(ls_operand_in(LS_PARAMETER, BASIS_LINEAR), end * half, 0);
    const ls_operand table = ls_operand_in(LS_PARAMETER, FIRST_TABLE + end);
    if (!in_reverse) {
        const ls_einsum mix = {{types, count, half, 1}, {key, row, 1}, {0, width, 1}, {half, 0, 1}, scale};
        return ls_add_einsum(weights, &ls_open_group(weights)->prepare, mix,
                             ls_operand_at(plain.values, first, 0), linear, table);
    }

    ls_calls *calls = &ls_open_group(weights)->pullback;
    const ls_operand gradient = ls_operand_at(plain.gradient, first, 0);
    const ls_einsum over_types = {
        {1, count, half, types}, {0, width, 1}, {0, row, 1, key}, {0, 0, 1, half}, scale};
    const ls_einsum over_basis = {
        {1, types, half, count}, {0, half, 1}, {0, key, 1, row}, {0, 0, 1, width}, scale};
    LS_CHECK(ls_add_einsum(weights, calls, over_types,
                           ls_operand_at(ls_operand_in(LS_GRADIENT, BASIS_LINEAR), end * half, 0), gradient,
                           table));
    return ls_add_einsum(weights, calls, over_basis, ls_operand_in(LS_GRADIENT, FIRST_TABLE + end), gradient,
                         linear);
}

/* The same for bumps, whose table is float64 in every model, and has a key's matrix transposed. */
static ls_status mix_bumps(ls_weights *weights, const ls_embedding *self, ls_working_rows plain,
                           bool in_reverse) {
    const size_t keys = self->type_count * self->type_count, count = self->basis.count, width = self->width;
    const size_t row = plain.values.row_stride;
    const ls_operand table =
        ls_double_operand(ls_operand_in(in_reverse ? LS_GRADIENT : LS_PARAMETER, FIRST_TABLE), true);
    const ls_einsum in = {
        {keys, count, width, 1}, {count * row, row, 1}, {width * count, 1, count}, .scale = 1};
    const ls_einsum back = {
        {keys, count, width, 1}, {width * count, 1, count}, {count * row, row, 1}, .scale = 1};

    ls_group_calls *calls = ls_open_group(weights);
    return in_reverse ? ls_add_einsum(weights, &calls->pullback, back, table, plain.gradient, (ls_operand){0})
                      : ls_add_einsum(weights, &calls->prepare, in, plain.values, table, (ls_operand){0});
}

static ls_status mix(ls_weights *weights, const ls_embedding *self, ls_working_rows plain, bool in_reverse) {
    if (has_bumps(self)) return mix_bumps(weights, self, plain, in_reverse);
    for (size_t end = 0; end < LS_ENDS; end++)
        LS_CHECK(mix_bessel(weights, self, end, plain, in_reverse));
    return LS_OK;
}

/* Each key's matrix is its rows of  folded = plain times the following layer. */
static ls_status add_calls(ls_weights *weights, const ls_embedding *self, const ls_factor_set *following,
                           const ls_packing *packing, size_t keys) {
    ls_working_rows plain, folded;
    LS_CHECK(ls_working_rows_create(weights, keys * self->basis.count, self->width, &plain));
    LS_CHECK(ls_working_rows_create(weights, plain.count, self->matrix.outputs, &folded));
    const size_t per_key = self->basis.count * folded.values.row_stride;

    LS_CHECK(mix(weights, self, plain, false));
    LS_CHECK(ls_factors_multiply(weights, following, 0, plain, folded));
    LS_CHECK(ls_weights_prepare_by(
        weights, ls_packing_call(packing, keys, ls_operand_by_key(folded.values, per_key), self->by_key)));

    const ls_operand sums = ls_weights_sum_of(weights, self->by_key.term);
    LS_CHECK(ls_weights_pull_back_by(weights, ls_clearing(folded.gradient, keys * per_key)));
    LS_CHECK(ls_weights_pull_back_by(
        weights, ls_unpacking_call(packing, keys, sums, ls_operand_by_key(folded.gradient, per_key))));
    LS_CHECK(ls_factors_pull_back(weights, following, 0, plain, folded));
    LS_CHECK(mix(weights, self, plain, true));
    return ls_factors_close_group(weights, following);
}

ls_status ls_embedding_fold_into(ls_weights *weights, const ls_mlp_layer *layer, const ls_spans *columns,
                                 ls_embedding *self) {
    ls_factor_set following = {0};
    LS_CHECK(ls_factors_add(weights, &following, (ls_factor){layer, 0, layer->inputs, columns}));
    following.linear.parameters[FIRST_TABLE] = self->tables[0];
    following.linear.parameters[FIRST_TABLE + 1] = self->tables[1];
    following.linear.parameters[BASIS_LINEAR] = self->basis_linear.layers[0].tensor;
    LS_CHECK(ls_factors_open_group(weights, &following, has_bumps(self) ? FIRST_TABLE : BASIS_LINEAR));

    ls_packing packing = {0};
    const size_t keys = self->type_count * (has_bumps(self) ? self->type_count : LS_ENDS);
    const ls_spans basis = ls_whole(self->basis.count), all = ls_whole(following.matrices[0].outputs);
    const ls_cut cut = {.stride = ls_spans_width(&all), .scale = 1, .rows = &basis, .columns = &all};
    LS_CHECK(ls_packing_add(weights, &packing, cut, &self->matrix));
    LS_CHECK(ls_packed_create(weights, &packing, keys, MODULE "/key", &self->by_key));
    return add_calls(weights, self, &following, &packing, keys);
}
