#include "potential/type_values.h"

#include <string.h>

#include "base/log.h"

static void prepare(void *part, const void *const *values) {
    ls_type_values *self = part;
    memcpy(self->values, values[0], self->type_count * sizeof *self->values);
}

static void pullback(void *part, const void *const *values, const void *const *derived,
                     void *const *gradients) {
    (void)values;
    const ls_type_values *self = part;
    for (size_t type = 0; type < self->type_count; type++)
        ((double *)gradients[0])[type] = derived[0] ? ((const double *)derived[0])[type] : 0;
}

ls_status ls_type_values_declare(ls_weights *weights, const char *name, size_t type_count,
                                 const ls_per_type *given, double otherwise, bool trainable,
                                 ls_type_values *out) {
    out->type_count = type_count;
    out->trainable = trainable && given->count;
    for (size_t type = 0; type < type_count; type++)
        out->values[type] = given->count ? ls_per_type_get(given, type) : otherwise;
    if (trainable && !given->count)
        ls_log(LS_LOG_WARNING, "per_type_energy_%s_trainable has no effect without per_type_energy_%s", name,
               name);

    /* As in nequip, a tensor that was not given is there, but empty. */
    ls_model_tensor tensor;
    const ls_tensor_request request = {
        LS_SCALE_SHIFT_MODULE,
        name,
        LS_F64,
        out->trainable ? type_count : given->count,
        given->count ? 1 : 0,
        .constant = !out->trainable,
    };
    LS_CHECK(ls_weights_add_tensor(weights, request, &tensor));
    memcpy(tensor.values, out->values, tensor.count * sizeof *out->values);
    if (!out->trainable) return LS_OK;
    LS_CHECK(ls_weights_add_group(weights, (ls_group_owner){out, prepare, pullback}, &tensor, 1));
    return ls_weights_add_derived(weights, name, LS_F64, type_count, &out->derived);
}
