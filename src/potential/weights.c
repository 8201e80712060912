#include "potential/weights.h"

#include <string.h>

ls_status ls_weights_add_tensor(ls_weights *weights, ls_tensor_request request, ls_model_tensor *tensor) {
    ls_named_array array = {
        .name = ls_pool_format(&weights->pool, "model.func.%s.%s", request.module, request.name),
        .dtype = request.dtype,
        .rank = request.columns ? 2 : !request.scalar,
        .shape = {request.rows, request.columns},
        .count = request.rows * ls_max_size(request.columns, 1),
    };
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
    ls_weight_group group = {.parameter_count = count, .first_derived = weights->derived_count};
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
    *index = weights->derived_count++;
    weights->derived[*index] = (ls_derived_tensor){name, dtype, count};
    weights->groups[weights->group_count - 1].derived_count++;
    return LS_OK;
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
    free(weights->groups);
    free(weights->owners);
    ls_pool_release(&weights->pool);
}

ls_status ls_gradients_create(const ls_weights *weights, ls_pool *pool, ls_gradients *gradients) {
    gradients->weights = weights;
    LS_CHECK(LS_POOL_ALLOC(pool, gradients->buffers, weights->derived_count));
    for (size_t i = 0; i < weights->derived_count; i++) {
        gradients->buffers[i] =
            ls_pool_alloc(pool, weights->derived[i].count, ls_dtype_size(weights->derived[i].dtype));
        if (!gradients->buffers[i]) return LS_ERR_MEMORY;
    }
    return LS_POOL_ALLOC(pool, gradients->touched, weights->derived_count);
}

void ls_gradients_reset(ls_gradients *gradients) {
    for (size_t i = 0; i < gradients->weights->derived_count; i++)
        gradients->touched[i] = NULL;
}

void *ls_gradient_of(ls_gradients *gradients, size_t derived) {
    if (!gradients) return NULL;
    void *buffer = gradients->buffers[derived];
    if (!gradients->touched[derived]) {
        const ls_derived_tensor *tensor = &gradients->weights->derived[derived];
        gradients->touched[derived] = memset(buffer, 0, tensor->count * ls_dtype_size(tensor->dtype));
    }
    return buffer;
}
