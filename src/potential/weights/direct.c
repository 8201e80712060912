#include "potential/weights/direct.h"

#include <string.h>

#include "base/log.h"

ls_status ls_add_einsum(ls_weights *weights, ls_calls *calls, ls_einsum shape, ls_operand out, ls_operand a,
                        ls_operand b) {
    ls_einsum *kept;
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, kept, 1));
    *kept = shape;
    const ls_call call = {LS_CALL_EINSUM, .space = LS_FIXED, .einsum = kept, .out = {out}, .in = {a, b}};
    return ls_calls_add(&weights->pool, calls, &call);
}

ls_status ls_direct_join(ls_weights *weights, size_t k, ls_packed *out) {
    const size_t group = weights->group_count - 1;
    const ls_named_array *parameter = &weights->parameters[weights->groups[group].parameters[k]];
    *out = (ls_packed){0};
    LS_CHECK(ls_weights_add_doubles(weights, parameter->count, &out->weights));
    LS_CHECK(ls_weights_add_derived(weights,
                                    ls_pool_format(&weights->pool, "%s/direct%zu", parameter->name, group),
                                    LS_F64, parameter->count, &out->term));

    const ls_einsum copy = {{parameter->count, 1, 1, 1}, .out = {1}, .a = {1}, .scale = 1};
    const ls_operand values = ls_double_operand(ls_operand_in(LS_PARAMETER, k), true), none = {0};
    const ls_operand gradient = ls_double_operand(ls_operand_in(LS_GRADIENT, k), true);
    LS_CHECK(ls_add_einsum(weights, &ls_open_group(weights)->prepare, copy, out->weights, values, none));
    return ls_add_einsum(weights, &ls_open_group(weights)->pullback, copy, gradient,
                         ls_weights_sum_of(weights, out->term), none);
}

ls_status ls_direct_declare(ls_weights *weights, ls_model_tensor tensor, bool trainable, ls_packed *out) {
    if (trainable) {
        LS_CHECK(ls_weights_add_group(weights, &tensor, 1));
        LS_CHECK(ls_weights_clear_gradients(weights, &ls_open_group(weights)->pullback));
        return ls_direct_join(weights, 0, out);
    }

    *out = (ls_packed){0};
    LS_CHECK(ls_weights_add_doubles(weights, tensor.count, &out->weights));
    weights->working[out->weights.index].values = tensor.values; /* a model file may yet overwrite them */
    return LS_OK;
}

ls_status ls_direct_declare_per_type(ls_weights *weights, const char *name, const ls_per_type *given,
                                     double otherwise, bool trainable, ls_packed *out) {
    if (trainable && !given->count) {
        ls_log(LS_LOG_WARNING, "per_type_energy_%s_trainable has no effect without per_type_energy_%s", name,
               name);
        trainable = false;
    }

    /* As in nequip, a tensor that was not given is there, but empty. */
    const size_t types = weights->type_count;
    ls_model_tensor tensor;
    const ls_tensor_request request = {
        LS_SCALE_SHIFT_MODULE,  name, LS_F64, trainable ? types : given->count, given->count ? 1 : 0,
        .constant = !trainable,
    };
    LS_CHECK(ls_weights_add_tensor(weights, request, &tensor));

    *out = (ls_packed){0};
    LS_CHECK(trainable ? ls_direct_declare(weights, tensor, true, out)
                       : ls_weights_add_doubles(weights, types, &out->weights));

    double *values = ls_working_values(weights, out->weights);
    for (size_t type = 0; type < types; type++)
        values[type] = given->count ? ls_per_type_get(given, type) : otherwise;
    memcpy(tensor.values, values, tensor.count * sizeof *values);
    return LS_OK;
}
