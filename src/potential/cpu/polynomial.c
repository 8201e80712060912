#include "potential/cpu/polynomial.h"

#include "potential/cpu/weight_calls.h"

enum { BATCH_ROWS = 64 };

static ls_view view_from(const ls_call_context *context, const ls_operand *operand, size_t row) {
    ls_view view = ls_view_of(context, operand, 0);
    view.offset += row * view.row_stride;
    return view;
}

void ls_run_cubic(const ls_call_context *context, const ls_call *call) {
    const ls_polynomial_kernels *kernels = context->cpu->kernels.polynomial;
    const ls_operand *sets = call->kind == LS_CALL_CUBIC ? &call->in[4] : &call->out[0];
    const int32_t *types = context->graph->system.types + context->first_atom;
    void *shared =
        call->key ? NULL : ls_operand_start(context, sets, 0); /* a frame with no atoms has it too */

    for (size_t first = 0; first < context->rows[LS_ATOMS]; first += BATCH_ROWS) {
        void *coefficients[BATCH_ROWS];
        const ls_cubic_operands in = {
            .rows = ls_min_size(BATCH_ROWS, context->rows[LS_ATOMS] - first),
            .width = call->width,
            .cubic = call->cubic,
            .partners = {view_from(context, &call->in[0], first), view_from(context, &call->in[1], first)},
            .x = view_from(context, &call->in[2], first),
            .tangent = view_from(context, &call->in[3], first),
            .coefficients = coefficients,
        };
        for (size_t row = 0; row < in.rows; row++)
            coefficients[row] = shared ? shared : ls_operand_start(context, sets, (size_t)types[first + row]);

        if (call->kind == LS_CALL_CUBIC)
            kernels->apply(&in, view_from(context, &call->out[0], first));
        else
            kernels->add_gradient(&in);
    }
}

void ls_run_mix(const ls_call_context *context, const ls_call *call) {
    const ls_polynomial_kernels *kernels = context->cpu->kernels.polynomial;
    for (size_t key = 0; key < call->keys; key++)
        if (!ls_key_is_skipped(context, call, key))
            (call->kind == LS_CALL_MIX ? kernels->mix : kernels->unmix)(
                call->mix, ls_operand_start(context, &call->in[1], 0),
                ls_operand_start(context, &call->in[0], key), ls_operand_start(context, &call->out[0], key));
}
