#include "potential/networks/buffer_list.h"

#include "base/dtype.h"

ls_status ls_buffers_add(ls_buffer_list *l, const char *name, ls_dtype dtype, size_t rank,
                         const size_t *shape) {
    ls_named_array *array = l->last = &l->arrays[l->count++];
    *array = (ls_named_array){ls_pool_format(l->pool, "%s.%s", l->module, name), dtype, rank, .count = 1};
    for (size_t axis = 0; axis < rank; axis++)
        array->count *= array->shape[axis] = shape[axis];
    array->values = ls_pool_alloc(l->pool, array->count, ls_dtype_size(dtype));
    return array->name && array->values ? LS_OK : LS_ERR_MEMORY;
}

void ls_buffers_set(const ls_buffer_list *l, size_t index, double value) {
    ls_real_set(l->last->dtype, l->last->values, index, value);
}

ls_status ls_buffers_add_ones(ls_buffer_list *l, const char *name, size_t count) {
    LS_CHECK(ls_buffers_add(l, name, l->spec->dtype, 1, &count));
    for (size_t i = 0; i < count; i++)
        ls_buffers_set(l, i, 1);
    return LS_OK;
}

void ls_buffers_set_coupling(const ls_buffer_list *l, const ls_coupling *coupling, size_t l2, double scale,
                             size_t first, const size_t strides[2]) {
    for (size_t e = 0; e < coupling->entry_count; e++) {
        const struct ls_coupling_entry entry = coupling->entries[e];
        for (size_t b = 0; b < ls_components(l2); b++) {
            const double value = coupling->coefficients[entry.slot * ls_components(l2) + b];
            if (value != 0)
                ls_buffers_set(l, first + entry.a * strides[0] + b * strides[1] + entry.k, scale * value);
        }
    }
}
