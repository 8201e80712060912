#include "potential/radial/radial.h"

#include "base/elementary.h"
#include "potential/program/lower.h"
#include "potential/radial/table.h"
#include "potential/weights/direct.h"

static ls_status declare_tables(ls_weights *weights, const char *module, ls_radial *radial) {
    radial->first_table = weights->derived_count;
    for (size_t level = 0; level < LS_TABLE_LEVELS; level++) {
        const size_t intervals = ls_level_intervals(level);
        ls_operand term;
        LS_CHECK(
            ls_weights_add_derived(weights, ls_pool_format(&weights->pool, "%s/table%zu", module, intervals),
                                   weights->dtype, ls_spline_coefficients(intervals) * radial->width, &term));
        if (level > 0) ls_weights_overlay_derived(weights);
    }
    return LS_OK;
}

/* On a grid, the reverse passes run once a step. So what they would add to a frame's terms goes to the
 * parameters: the roots' gradient as it is, and the matrices' by way of a working array. */
static ls_status send_to_parameters(ls_weights *weights, const ls_linear *linear, ls_routine *routine) {
    ls_pool *pool = &weights->pool;
    ls_operand matrices;
    LS_CHECK(ls_weights_add_working(weights, linear->packing.size, &matrices));
    const ls_call clear = ls_clearing(matrices, linear->packing.size);
    const ls_call unpack = ls_unpacking_call(&linear->packing, 1, matrices, ls_operand_in(LS_GRADIENT, 0));

    ls_calls calls = {0};
    for (size_t k = 0; k < routine->calls.count; k++)
        if (!ls_sums_rows(&routine->calls.at[k])) LS_CHECK(ls_calls_add(pool, &calls, &routine->calls.at[k]));
    LS_CHECK(ls_weights_clear_gradients(weights, &calls));
    LS_CHECK(ls_calls_add(pool, &calls, &clear));

    for (size_t k = 0; k < routine->calls.count; k++) {
        ls_call call = routine->calls.at[k];
        if (!ls_sums_rows(&call)) continue;
        if (call.kind == LS_CALL_OUTER) call.out[0] = matrices;
        if (call.kind == LS_CALL_ROOTS)
            call.out[0] = ls_double_operand(ls_operand_in(LS_GRADIENT, linear->parameter_count), true);
        LS_CHECK(ls_calls_add(pool, &calls, &call));
    }

    LS_CHECK(ls_calls_add(pool, &calls, &unpack));
    routine->calls = calls;
    return LS_OK;
}

static ls_status lower_routines(ls_weights *weights, const ls_net *net, const ls_linear *linear,
                                ls_radial *radial) {
    ls_pool *pool = &weights->pool;
    LS_CHECK(ls_lower(pool, net, (ls_wanted){.results = LS_IN_VALUE | LS_IN_TANGENT}, &radial->at_pairs));
    LS_CHECK(ls_lower(pool, net, (ls_wanted){0, LS_IN_ADJOINT | LS_IN_SECOND, .has_gradient = true},
                      &radial->through_pairs));
    if (ls_radial_has_table(radial, weights->dtype, LS_TABLES_BY_PAIR))
        return ls_lower(pool, net, (ls_wanted){.results = LS_IN_TANGENT}, &radial->on_grid);
    if (!ls_radial_has_table(radial, weights->dtype, LS_ONE_TABLE)) return LS_OK;

    LS_CHECK(ls_lower(pool, net, (ls_wanted){LS_IN_TANGENT, LS_IN_ADJOINT, .has_gradient = true},
                      &radial->on_grid));
    return send_to_parameters(weights, linear, &radial->on_grid);
}

ls_status ls_radial_start(ls_weights *weights, const char *module, const ls_bessel *bessel, ls_linear *linear,
                          ls_radial *radial, ls_net *curve, ls_slice *basis) {
    ls_packed roots;
    radial->join = bessel->basis.xplor_start;
    linear->parameters[linear->parameter_count] = bessel->roots;
    LS_CHECK(ls_linear_finish(weights, linear, bessel->trainable));

    LS_CHECK(bessel->trainable ? ls_direct_join(weights, linear->parameter_count, &roots)
                               : ls_direct_declare(weights, bessel->roots, false, &roots));

    if (ls_radial_has_table(radial, weights->dtype, LS_ONE_TABLE)) {
        LS_CHECK(declare_tables(weights, module, radial));
        ls_open_group(weights)->radial = radial;
    }

    *curve = ls_net_of_lengths(radial->width);
    *basis = ls_net_transformed_basis(curve, &bessel->basis, roots, bessel->radii);
    return LS_OK;
}

ls_status ls_radial_finish(ls_weights *weights, const ls_linear *linear, ls_net *curve, ls_radial *radial) {
    const ls_status status = lower_routines(weights, curve, linear, radial);
    ls_net_release(curve);
    return status;
}

/* The output = `plain`, with each span times its power of the length. `powers` has a basis for each. */
static void multiply_by_powers(ls_net *curve, ls_radial_request request, ls_slice plain, ls_basis *powers) {
    for (size_t k = 0, first = 0; k < request.used->count; first += ls_padded(request.used->at[k++].length)) {
        const double power = (double)request.powers[k];
        powers[k] = (ls_basis){LS_LANES, .factor = ls_pow(request.r_max, power), .power = power};
        ls_net_multiply(curve, ls_part(plain, first, LS_LANES),
                        ls_divide_up(request.used->at[k].length, LS_LANES), LS_LANES,
                        ls_net_basis(curve, LS_POINTS, &powers[k], (ls_packed){0}),
                        ls_part(ls_net_output(), first, LS_LANES));
    }
}

ls_status ls_radial_declare(ls_weights *weights, ls_radial_request request, ls_radial *radial) {
    ls_mlp mlp = {.is_e3nn = request.is_e3nn};
    const ls_mlp_end in = {.channels = request.bessel->basis.count},
                     end = {.channels = request.outputs, .used = request.used};
    ls_basis *powers;
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, powers, request.powers ? request.used->count : 0));
    LS_CHECK(ls_mlp_declare(weights, request.module, in, request.hidden, end, &mlp));

    ls_net curve;
    ls_slice basis;
    *radial = (ls_radial){.width = ls_spans_width(request.used)};
    LS_CHECK(ls_radial_start(weights, request.module, request.bessel, &mlp.linear, radial, &curve, &basis));
    const ls_slice output = ls_net_output();
    const ls_slice plain = ls_net_mlp(&curve, &mlp, basis, request.powers ? NULL : &output);
    if (request.powers) multiply_by_powers(&curve, request, plain, powers);
    return ls_radial_finish(weights, &mlp.linear, &curve, radial);
}

bool ls_radials_are_directed(const ls_radial *radials, size_t count) {
    bool found = false;
    for (size_t k = 0; k < count; k++)
        found |= radials[k].is_directed;
    return found;
}

bool ls_radials_have_pair_tables(const ls_radial *radials, size_t count, ls_dtype dtype) {
    bool found = false;
    for (size_t k = 0; k < count; k++)
        found |= ls_radial_has_table(&radials[k], dtype, LS_TABLES_BY_PAIR);
    return found;
}
