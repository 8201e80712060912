#include "potential/device/binding.h"

/* An array that has only a block's rows must tell the kernels which row is its first. */
static ls_job_view within(const ls_job_rows *rows, ls_job_view view) {
    if (rows->is_block) view.operand.block = (int32_t)ls_offset_of(rows->extent);
    return view;
}

ls_job_view ls_take_view(const ls_job_rows *rows, size_t row_bytes, size_t row_stride) {
    return within(rows, ls_whole_view(ls_take_rows(rows, row_bytes), row_stride));
}

ls_job_view ls_take_reals(const ls_binding *binding, const ls_job_rows *rows, size_t width) {
    return ls_take_view(rows, width * binding->layout->element_size, width);
}

ls_job_view ls_take_doubles(const ls_job_rows *rows, size_t width) {
    return ls_take_view(rows, width * sizeof(double), width);
}

ls_job_view ls_bind_array(const ls_binding *binding, size_t array) {
    const ls_array_shape shape = binding->routine->arrays[array];
    const size_t element_size =
        array == LS_HARMONICS + LS_ADJOINT ? sizeof(double) : binding->layout->element_size;
    if (!binding->arrays[array])
        binding->arrays[array] = ls_take_rows(&binding->rows[shape.space], shape.width * element_size);

    const ls_job_view view = ls_whole_view(binding->arrays[array], shape.width);
    return ls_is_block_array(binding, array) ? within(&binding->rows[shape.space], view) : view;
}

ls_job_view ls_bind_terms(const ls_binding *binding, size_t derived, ls_keying key, size_t count) {
    ls_term_rows *terms = &binding->wave->terms[derived];
    const size_t element_size = ls_dtype_size(binding->layout->model->weights.derived[derived].dtype);
    if (!terms->at) {
        *terms = (ls_term_rows){.row_bytes = ls_round_up(count * element_size, LS_ALIGNMENT), .key = key};
        terms->at =
            ls_take_rows(&binding->wave->rows[key ? ls_keyed_rows(key) : LS_FRAME_ROWS], terms->row_bytes);
    }

    return ls_whole_view(terms->at, terms->row_bytes / element_size);
}

static ls_address array_of(const ls_binding *binding, ls_operand operand) {
    const ls_model_layout *layout = binding->layout;
    const ls_weight_group *group = &layout->model->weights.groups[binding->group];
    switch (operand.storage) {
    case LS_TEMPORARY: return ls_bind_array(binding, operand.index).array;
    case LS_WORKING: return layout->working[operand.index];
    case LS_PARAMETER:
        return ls_address_in(LS_ENGINE_BUFFER, binding->engine->values[group->parameters[operand.index]]);
    case LS_GRADIENT:
        return ls_address_in(LS_ENGINE_BUFFER, binding->engine->gradients[binding->group][operand.index]);
    case LS_SUM:
        return layout->sums + (ls_address)((group->first_derived + operand.index) * sizeof(ls_address));
    default: return 0;
    }
}

ls_job_view ls_bind(const ls_binding *binding, ls_operand operand, size_t components, size_t width) {
    const ls_address array = array_of(binding, operand);
    if (!array) return (ls_job_view){0};

    const size_t element_size = operand.is_double ? sizeof(double) : binding->layout->element_size;
    ls_job_view view = {
        {array + (ls_address)(operand.offset * element_size), (int32_t)operand.row_stride,
         (int32_t)operand.component_stride, (int32_t)operand.key_stride, operand.is_double, operand.by_atom,
         .is_sum = operand.storage == LS_SUM},
        .array = array,
    };

    if (operand.storage == LS_TEMPORARY)
        view.operand.block = ls_bind_array(binding, operand.index).operand.block;
    if (operand.storage == LS_TEMPORARY && width) {
        view.first = operand.offset;
        view.end = operand.offset + (components - 1) * operand.component_stride + width;
    }
    return view;
}
