#include "potential/direct.h"

#include <string.h>

#include "base/log.h"

static void prepare(void *part, const void *const *values) {
    ls_direct *self = part;
    memcpy(self->values, values[0], self->count * sizeof *self->values);
}

static void pullback(void *part, const void *const *values, const void *const *derived,
                     void *const *gradients) {
    (void)values;
    const ls_direct *self = part;
    for (size_t i = 0; i < self->count; i++)
        ((double *)gradients[0])[i] = derived[0] ? ((const double *)derived[0])[i] : 0;
}

ls_status ls_direct_declare(ls_weights *weights, ls_model_tensor tensor, bool trainable, ls_direct *out) {
    *out = (ls_direct){tensor.values, tensor.count, .trainable = trainable};
    if (!trainable) return LS_OK;
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, out->values, tensor.count));
    LS_CHECK(ls_weights_add_group(weights, (ls_group_owner){out, prepare, .pullback = pullback}, &tensor, 1));
    const char *name =
        ls_pool_format(&weights->pool, "%s/direct", weights->parameters[tensor.parameter].name);
    return ls_weights_add_derived(weights, name, LS_F64, tensor.count, &out->derived);
}

ls_status ls_direct_declare_per_type(ls_weights *weights, const char *name, size_t type_count,
                                     const ls_per_type *given, double otherwise, bool trainable,
                                     ls_direct *out) {
    if (trainable && !given->count) {
        ls_log(LS_LOG_WARNING, "per_type_energy_%s_trainable has no effect without per_type_energy_%s", name,
               name);
        trainable = false;
    }
    /* As in nequip, a tensor that was not given is there, but empty. */
    ls_model_tensor tensor;
    const ls_tensor_request request = {
        LS_SCALE_SHIFT_MODULE,  name, LS_F64, trainable ? type_count : given->count, given->count ? 1 : 0,
        .constant = !trainable,
    };
    LS_CHECK(ls_weights_add_tensor(weights, request, &tensor));
    LS_CHECK(ls_direct_declare(weights, tensor, trainable, out));
    if (!trainable) LS_CHECK(LS_POOL_ALLOC(&weights->pool, out->values, type_count));
    for (size_t type = 0; type < type_count; type++)
        out->values[type] = given->count ? ls_per_type_get(given, type) : otherwise;
    memcpy(tensor.values, out->values, tensor.count * sizeof *out->values);
    return LS_OK;
}

double *ls_direct_gradient(const ls_direct *direct, const ls_gradients *gradients) {
    return direct->trainable ? ls_gradient_of(gradients, direct->derived) : NULL;
}
