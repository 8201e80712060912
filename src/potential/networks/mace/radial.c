#include "potential/networks/mace/radial.h"

#include <math.h>

#include "base/elementary.h"
#include "potential/networks/mace/normed_mlp.h"
#include "potential/weights/equivariant.h"

enum { DENSITY_WIDTH = 64 }; /* of the hidden layer, in a nonlinear block */

static ls_status declare_agnesi(ls_weights *weights, const ls_model_spec *spec, ls_bessel *bessel) {
    bessel->basis.agnesi.a = ls_mace_constant(spec, 1.0805);
    bessel->basis.agnesi.q = ls_mace_constant(spec, 0.9183);
    bessel->basis.agnesi.p = ls_mace_constant(spec, 4.5791);
    bessel->basis.agnesi.r_max = spec->r_max;

    LS_CHECK(ls_weights_add_doubles(weights, spec->type_count, &bessel->radii));
    for (size_t type = 0; type < spec->type_count; type++)
        ((double *)ls_working_values(weights, bessel->radii))[type] = ls_model_spec_radius(spec, type);
    return LS_OK;
}

/* MACE's functions are sqrt(2 / r_max) sin(k r) / r, and its tensor holds each k. */
ls_status ls_mace_basis_declare(ls_weights *weights, const ls_model_spec *spec, ls_mace_basis *basis) {
    const double r_max = spec->r_max, p = spec->polynomial_cutoff_p;
    ls_bessel *bessel = &basis->bessel;
    basis->envelope = (ls_basis){LS_LANES, .polynomial_cutoff_p = p, .factor = 1};
    *bessel = (ls_bessel){.basis = {spec->num_bessels, .polynomial_cutoff_p = spec->mace.apply_cutoff ? p : 0,
                                    .factor = sqrt(2 / r_max) * LS_PI / r_max, .root_unit = r_max / LS_PI},
                          .trainable = spec->bessel_trainable};

    const ls_tensor_request request = {"radial_embedding.bessel_fn", "bessel_weights", LS_F64,
                                       spec->num_bessels, .constant = !bessel->trainable};
    LS_CHECK(ls_weights_add_tensor(weights, request, &bessel->roots));
    for (size_t n = 0; n < spec->num_bessels; n++)
        ((double *)bessel->roots.values)[n] = LS_PI / r_max * (double)(n + 1);
    return spec->mace.agnesi ? declare_agnesi(weights, spec, bessel) : LS_OK;
}

/* One layer's radial network, while it is built. */
typedef struct {
    ls_weights *weights;
    const ls_model_spec *spec;
    const ls_mace_basis *basis;
    const char *block, *convolution, *density; /* the modules' names; NULL if there is no density */
    size_t outputs;
    const ls_spans *used;
    ls_radial *radial;
    ls_net curve;
} builder;

static const ls_spans one_column_for_a_panel = {1, {{0, LS_LANES, 0}}};

/* Where the networks' results go: straight to the output, unless the envelope is still to come. */
static ls_slice take_results(builder *b) {
    return b->spec->mace.apply_cutoff ? ls_net_output() : ls_net_rows(&b->curve, LS_POINTS, b->radial->width);
}

/* `g` is the density network's output, if there is one. */
static ls_status finish(builder *b, const ls_linear *linear, ls_slice results, const ls_slice *g) {
    ls_net *curve = &b->curve;
    if (g) {
        /* An activation always writes its value, and some routines have no room for the output's. */
        const ls_slice square = ls_net_like(curve, *g, LS_LANES), share = ls_net_like(curve, *g, LS_LANES);
        ls_net_multiply(curve, *g, 1, LS_LANES, *g, square);
        ls_net_activation(curve, square, LS_LANES, LS_TANH, 1, share);
        ls_net_add(curve, share, LS_LANES, ls_part(results, b->radial->width - LS_LANES, 0));
    }

    if (!b->spec->mace.apply_cutoff)
        ls_net_multiply(curve, ls_part(results, 0, LS_LANES), b->radial->width / LS_LANES, LS_LANES,
                        ls_net_basis(curve, LS_POINTS, &b->basis->envelope, (ls_packed){0}),
                        ls_part(ls_net_output(), 0, LS_LANES));
    return ls_radial_finish(b->weights, linear, curve, b->radial);
}

/* e3nn's networks, of the basis alone. The density's has one layer. */
static ls_status declare_plain(builder *b) {
    ls_weights *weights = b->weights;
    const size_t inputs = b->spec->num_bessels;
    const ls_mlp_spec hidden = {b->spec->mace.radial_mlp.depth, b->spec->mace.radial_mlp.width, LS_SILU};
    ls_mlp mlp = {.is_e3nn = true};
    ls_matrix density = {0};
    LS_CHECK(ls_mlp_declare(weights, b->convolution, (ls_mlp_end){.channels = inputs}, hidden,
                            (ls_mlp_end){b->outputs, .used = b->used}, &mlp));

    if (b->density) {
        const ls_tensor_request request = {b->density, "layer0.weight",       weights->dtype, inputs,
                                           1,          .draw = LS_DRAW_NORMAL};
        const ls_spans rows = ls_whole(inputs);
        const ls_cut cut = {.stride = 1,
                            .scale = 1 / sqrt((double)inputs),
                            .rows = &rows,
                            .columns = &one_column_for_a_panel};
        ls_model_tensor tensor;
        LS_CHECK(ls_weights_add_tensor(weights, request, &tensor));
        LS_CHECK(ls_linear_add_cut(weights, &mlp.linear, tensor, cut, &density));
    }

    ls_slice basis;
    LS_CHECK(ls_radial_start(weights, b->convolution, &b->basis->bessel, &mlp.linear, b->radial, &b->curve,
                             &basis));
    const ls_slice results = take_results(b);
    ls_net_mlp(&b->curve, &mlp, basis, &results);
    if (!b->density) return finish(b, &mlp.linear, results, NULL);

    const ls_slice g = ls_net_like(&b->curve, basis, LS_LANES);
    ls_net_linear(&b->curve, basis, 1, mlp.linear.packed, density, LS_NO_KEY, g);
    return finish(b, &mlp.linear, results, &g);
}

/* e3nn's Linear on a one-hot row. Fresh entries are uniform within 0.001. */
static ls_status declare_embedding(const builder *b, const char *name, ls_linear *linear, ls_matrix *matrix) {
    ls_weights *weights = b->weights;
    const size_t types = weights->type_count, width = b->spec->mace.num_features;
    const ls_tensor_request request = {b->block,
                                       name,
                                       weights->dtype,
                                       types * width,
                                       .draw = LS_DRAW_UNIFORM,
                                       .fan_in = 3000000,
                                       .type_axis = LS_TYPES_FIRST,
                                       .has_types_in_fan_in = true};
    const ls_spans rows = ls_whole(types), columns = ls_whole(width);
    const ls_cut cut = {.stride = width,
                        .scale = 1 / sqrt((double)weights->fan_in_types),
                        .rows = &rows,
                        .columns = &columns};

    ls_model_tensor tensor;
    LS_CHECK(ls_weights_add_tensor(weights, request, &tensor));
    return ls_linear_add_cut(weights, linear, tensor, cut, matrix);
}

/* Networks with biases and layer norms, of the basis and of embeddings of the sender's and the receiver's
 * type. */
static ls_status declare_nonlinear(builder *b) {
    static const char *const names[] = {"source_embedding.weight", "target_embedding.weight"};
    static const ls_keying ends[] = {LS_BY_SENDER, LS_BY_RECEIVER};
    ls_weights *weights = b->weights;
    const ls_mace_spec *mace = &b->spec->mace;
    const size_t types = weights->type_count,
                 widths[LS_NORMED_INPUTS] = {b->spec->num_bessels, mace->num_features, mace->num_features};
    ls_linear linear = {0};
    ls_matrix embeddings[LS_COUNT(ends)];
    ls_normed_mlp convolution, density;
    ls_operand one_hot;

    for (size_t k = 0; k < LS_COUNT(ends); k++)
        LS_CHECK(declare_embedding(b, names[k], &linear, &embeddings[k]));
    LS_CHECK(ls_normed_mlp_declare(weights, b->convolution, widths, mace->radial_mlp, b->outputs, b->used,
                                   &linear, &convolution));
    LS_CHECK(ls_normed_mlp_declare(weights, b->density, widths, (ls_mlp_spec){1, DENSITY_WIDTH, LS_SILU}, 1,
                                   &one_column_for_a_panel, &linear, &density));
    LS_CHECK(ls_one_hot_declare(weights, &one_hot));

    ls_net *curve = &b->curve;
    ls_slice inputs[LS_NORMED_INPUTS];
    LS_CHECK(
        ls_radial_start(weights, b->convolution, &b->basis->bessel, &linear, b->radial, curve, &inputs[0]));
    for (size_t k = 0; k < LS_COUNT(ends); k++) {
        inputs[1 + k] = ls_net_rows(curve, LS_POINTS, ls_padded(mace->num_features));
        ls_net_linear(curve, ls_net_by_end(curve, ends[k], one_hot, ls_padded(types)), 1, linear.packed,
                      embeddings[k], LS_NO_KEY, inputs[1 + k]);
    }

    const ls_slice results = take_results(b), g = ls_net_rows(curve, LS_POINTS, LS_LANES);
    ls_net_normed_mlp(curve, &convolution, linear.packed, inputs, results);
    ls_net_normed_mlp(curve, &density, linear.packed, inputs, g);
    return finish(b, &linear, results, &g);
}

ls_status ls_mace_radial_declare(ls_weights *weights, const ls_model_spec *spec, const ls_mace_basis *basis,
                                 size_t layer, size_t outputs, const ls_spans *used, ls_radial *radial) {
    const ls_mace_block kind = ls_mace_block_of(&spec->mace, layer);
    const bool is_nonlinear = kind == LS_MACE_NONLINEAR, has_density = ls_mace_has_density(kind);
    builder b = {weights,
                 spec,
                 basis,
                 ls_pool_format(&weights->pool, "interactions.%zu", layer),
                 ls_pool_format(&weights->pool, "interactions.%zu.conv_tp_weights", layer),
                 has_density ? ls_pool_format(&weights->pool, "interactions.%zu.density_fn", layer) : NULL,
                 outputs,
                 used,
                 .radial = radial};
    if (!b.block || !b.convolution || (has_density && !b.density)) return LS_ERR_MEMORY;

    *radial = (ls_radial){ls_spans_width(used) + (has_density ? LS_LANES : 0), .is_directed = is_nonlinear};
    if (spec->mace.agnesi || is_nonlinear) radial->tabulation = LS_TABLES_BY_PAIR;
    if (is_nonlinear && spec->mace.apply_cutoff)
        radial->tabulation = LS_NO_TABLE; /* its biases outlast the basis */
    return is_nonlinear ? declare_nonlinear(&b) : declare_plain(&b);
}
