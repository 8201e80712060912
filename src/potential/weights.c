#include "potential/weights.h"

#include <string.h>

void ls_carry(ls_carrier *carrier, void *array, size_t bytes) {
    if (carrier->to)
        memcpy(carrier->to + carrier->done, array, bytes);
    else
        memcpy(array, carrier->from + carrier->done, bytes);
    carrier->done += bytes;
}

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
        weights->constants[weights->constant_count++] = array;
        return LS_OK;
    }
    LS_CHECK(LS_RESERVE(weights->parameters, weights->capacity.parameters, weights->parameter_count + 1));
    LS_CHECK(LS_RESERVE(weights->requests, weights->capacity.requests, weights->parameter_count + 1));
    weights->requests[weights->parameter_count] = request;
    weights->parameters[weights->parameter_count++] = array;
    return LS_OK;
}

ls_status ls_weights_add_group(ls_weights *weights, ls_group_owner owner, const ls_model_tensor *parameters,
                               size_t count) {
    LS_CHECK(LS_RESERVE(weights->groups, weights->capacity.groups, weights->group_count + 1));
    LS_CHECK(LS_RESERVE(weights->owners, weights->capacity.owners, weights->group_count + 1));
    ls_weight_group group = {.parameter_count = count,
                             .first_derived = weights->derived_count,
                             .prepared_bytes = owner.carried_bytes};
    for (size_t k = 0; k < count; k++)
        group.parameters[k] = parameters[k].parameter;
    weights->owners[weights->group_count] = owner;
    weights->groups[weights->group_count++] = group;
    return LS_OK;
}

ls_status ls_weights_add_derived(ls_weights *weights, const char *name, ls_dtype dtype, size_t count,
                                 size_t *index) {
    if (!name) return LS_ERR_MEMORY;
    LS_CHECK(LS_RESERVE(weights->derived, weights->capacity.derived, weights->derived_count + 1));
    LS_CHECK(
        LS_RESERVE(weights->derived_starts, weights->capacity.derived_starts, weights->derived_count + 1));
    *index = weights->derived_count++;
    weights->derived_starts[*index] = weights->derived_bytes;
    weights->derived_bytes += ls_padded(count) * ls_dtype_size(dtype);
    weights->derived[*index] = (ls_derived_tensor){name, dtype, count};
    weights->groups[weights->group_count - 1].derived_count++;
    return LS_OK;
}

void ls_weights_overlay_derived(ls_weights *weights) {
    size_t *start = &weights->derived_starts[weights->derived_count - 1];
    weights->derived_bytes = ls_max_size(*start, start[-1] + (weights->derived_bytes - *start));
    *start = start[-1];
}

ls_status ls_weights_alloc(ls_weights *weights, size_t count, void **values) {
    *values = ls_pool_alloc(&weights->pool, count, weights->kernels.element_size);
    return *values ? LS_OK : LS_ERR_MEMORY;
}

void ls_weights_release(ls_weights *weights) {
    free(weights->parameters);
    free(weights->constants);
    free(weights->requests);
    free(weights->derived);
    free(weights->derived_starts);
    free(weights->groups);
    free(weights->owners);
    ls_pool_release(&weights->pool);
}
