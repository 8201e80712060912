#include "potential/weights/weights.h"

#include "base/dtype.h"

ls_status ls_weights_add_tensor(ls_weights *weights, ls_tensor_request request, ls_model_tensor *tensor) {
    ls_named_array array = {
        .name = ls_pool_format(&weights->pool, "model.func.%s.%s", request.module, request.name),
        .dtype = request.dtype,
        .rank = request.columns ? 2 : !request.scalar,
        .shape = {request.rows, request.columns},
        .count = request.rows * ls_max_size(request.columns, 1),
    };

    if (array.name && weights->gate.check) LS_CHECK(weights->gate.check(weights->gate.context, &array));
    array.values = ls_pool_alloc(&weights->pool, array.count, ls_dtype_size(array.dtype));
    if (!array.name || !array.values) return LS_ERR_MEMORY;
    *tensor = (ls_model_tensor){array.values, array.count, weights->parameter_count};

    if (request.constant) {
        LS_CHECK(LS_RESERVE(weights->constants, weights->capacity.constants, weights->constant_count + 1));
        LS_CHECK(LS_RESERVE(weights->constant_requests, weights->capacity.constant_requests,
                            weights->constant_count + 1));
        weights->constant_requests[weights->constant_count] = request;
        weights->constants[weights->constant_count++] = array;
        return LS_OK;
    }

    LS_CHECK(LS_RESERVE(weights->parameters, weights->capacity.parameters, weights->parameter_count + 1));
    LS_CHECK(LS_RESERVE(weights->requests, weights->capacity.requests, weights->parameter_count + 1));
    weights->requests[weights->parameter_count] = request;
    weights->parameters[weights->parameter_count++] = array;
    return LS_OK;
}

ls_status ls_weights_add_group(ls_weights *weights, const ls_model_tensor *parameters, size_t count) {
    LS_CHECK(LS_RESERVE(weights->groups, weights->capacity.groups, weights->group_count + 1));
    LS_CHECK(LS_RESERVE(weights->group_calls, weights->capacity.group_calls, weights->group_count + 1));

    ls_weight_group group = {.parameter_count = count, .first_derived = weights->derived_count};
    for (size_t k = 0; k < count; k++)
        group.parameters[k] = parameters[k].parameter;
    weights->group_calls[weights->group_count] = (ls_group_calls){0};
    weights->groups[weights->group_count++] = group;
    return LS_OK;
}

ls_status ls_weights_prepare_by(ls_weights *weights, ls_call call) {
    call.space = LS_FIXED;
    return ls_calls_add(&weights->pool, &ls_open_group(weights)->prepare, &call);
}

ls_status ls_weights_pull_back_by(ls_weights *weights, ls_call call) {
    call.space = LS_FIXED;
    return ls_calls_add(&weights->pool, &ls_open_group(weights)->pullback, &call);
}

ls_status ls_weights_clear_gradients(ls_weights *weights, ls_calls *calls) {
    const ls_weight_group *group = &weights->groups[weights->group_count - 1];
    for (size_t k = 0; k < group->parameter_count; k++) {
        const ls_named_array *parameter = &weights->parameters[group->parameters[k]];
        const ls_call call = ls_clearing(
            ls_double_operand(ls_operand_in(LS_GRADIENT, k), parameter->dtype == LS_F64), parameter->count);
        LS_CHECK(ls_calls_add(&weights->pool, calls, &call));
    }
    return LS_OK;
}

ls_operand ls_weights_sum_of(const ls_weights *weights, ls_operand term) {
    term.storage = LS_SUM;
    term.index -= (uint32_t)weights->groups[weights->group_count - 1].first_derived;
    return term;
}

ls_status ls_weights_add_derived(ls_weights *weights, const char *name, ls_dtype dtype, size_t count,
                                 ls_operand *term) {
    if (!name) return LS_ERR_MEMORY;
    LS_CHECK(LS_RESERVE(weights->derived, weights->capacity.derived, weights->derived_count + 1));
    LS_CHECK(
        LS_RESERVE(weights->derived_starts, weights->capacity.derived_starts, weights->derived_count + 1));

    const size_t index = weights->derived_count++;
    *term = ls_double_operand(ls_operand_in(LS_TERM, index), dtype == LS_F64);
    weights->derived_starts[index] = weights->derived_bytes;
    weights->derived_bytes += ls_padded(count) * ls_dtype_size(dtype);
    weights->derived[index] = (ls_derived_tensor){name, dtype, count};
    weights->groups[weights->group_count - 1].derived_count++;
    return LS_OK;
}

void ls_weights_overlay_derived(ls_weights *weights) {
    size_t *start = &weights->derived_starts[weights->derived_count - 1];
    weights->derived_bytes = ls_max_size(*start, start[-1] + (weights->derived_bytes - *start));
    *start = start[-1];
}

static ls_status add_array(ls_weights *weights, ls_dtype dtype, size_t count, ls_operand *array) {
    void *values = ls_pool_alloc(&weights->pool, count, ls_dtype_size(dtype));
    if (!values) return LS_ERR_MEMORY;
    LS_CHECK(LS_RESERVE(weights->working, weights->capacity.working, weights->working_count + 1));

    *array = ls_double_operand(ls_operand_in(LS_WORKING, weights->working_count), dtype == LS_F64);
    weights->working[weights->working_count++] = (ls_working_array){values, count * ls_dtype_size(dtype)};
    return LS_OK;
}

ls_status ls_weights_add_working(ls_weights *weights, size_t count, ls_operand *array) {
    return add_array(weights, weights->dtype, count, array);
}

ls_status ls_weights_add_doubles(ls_weights *weights, size_t count, ls_operand *array) {
    return add_array(weights, LS_F64, count, array);
}

ls_status ls_weights_add_constants(ls_weights *weights, const double *values, size_t count,
                                   ls_operand *array) {
    LS_CHECK(ls_weights_add_working(weights, count, array));
    ls_real_convert(weights->dtype, ls_working_values(weights, *array), LS_F64, values, count);
    return LS_OK;
}

void ls_weights_release(ls_weights *weights) {
    free(weights->parameters);
    free(weights->constants);
    free(weights->requests);
    free(weights->constant_requests);
    free(weights->derived);
    free(weights->derived_starts);
    free(weights->groups);
    free(weights->group_calls);
    free(weights->working);
    ls_pool_release(&weights->pool);
}
