#include "potential/radial/radial.h"

#include "potential/program/lower.h"
#include "potential/radial/table.h"
#include "potential/weights/direct.h"

static ls_status declare_tables(ls_weights *weights, const char *module, ls_radial *radial) {
    radial->first_table = weights->derived_count;
    for (size_t level = 0; level < ls_table_levels(weights->dtype); level++) {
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
    for (size_t k = 0; k < routine->calls.count; k++) {
        ls_call call = routine->calls.at[k];
        if (k == routine->second_half) {
            LS_CHECK(ls_weights_clear_gradients(weights, &calls));
            LS_CHECK(ls_calls_add(pool, &calls, &clear));
        }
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
    LS_CHECK(ls_lower(pool, net, (ls_wanted){0, LS_IN_ADJOINT | LS_IN_SECOND, true}, &radial->through_pairs));
    if (ls_table_levels(weights->dtype) == 0) return LS_OK;

    LS_CHECK(ls_lower(pool, net, (ls_wanted){LS_IN_TANGENT, LS_IN_ADJOINT, true}, &radial->on_grid));
    return send_to_parameters(weights, linear, &radial->on_grid);
}

ls_status ls_radial_declare(ls_weights *weights, const char *module, const ls_bessel *bessel,
                            ls_mlp_spec hidden, size_t outputs, const ls_spans *used, ls_radial *radial) {
    ls_mlp mlp = {0};
    const ls_mlp_end in = {.channels = bessel->basis.count}, end = {.channels = outputs, .used = used};
    *radial = (ls_radial){.group = weights->group_count, .width = ls_spans_width(used)};
    LS_CHECK(ls_mlp_declare(weights, module, in, hidden, end, &mlp));

    ls_packed roots;
    mlp.linear.parameters[mlp.linear.parameter_count] = bessel->roots;
    LS_CHECK(ls_linear_finish(weights, &mlp.linear, bessel->trainable));
    LS_CHECK(bessel->trainable ? ls_direct_join(weights, mlp.linear.parameter_count, &roots)
                               : ls_direct_declare(weights, bessel->roots, false, &roots));
    LS_CHECK(declare_tables(weights, module, radial));
    ls_open_group(weights)->radial = radial;

    ls_net net = ls_net_of_lengths(radial->width);
    const ls_slice output = ls_net_output();
    ls_net_mlp(&net, &mlp, ls_net_basis(&net, LS_POINTS, &bessel->basis, roots), &output);
    const ls_status status = lower_routines(weights, &net, &mlp.linear, radial);
    ls_net_release(&net);
    return status;
}
