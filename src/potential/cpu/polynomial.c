#include "potential/cpu/polynomial.h"

#include "potential/cpu/pieces.h"

enum { BATCH_ROWS = 64, LEAST_MIXED = 1 << 16 /* entries of U times channels, in a piece */ };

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

/* Threads share a call's keys. */
typedef struct {
    const ls_call *call;
    const ls_polynomial_kernels *kernels;
    const double *u;
    size_t sets, pieces;
    const void *in[LS_MAX_TYPES];
    void *out[LS_MAX_TYPES];
} mixing;

static void mix_sets(void *given, size_t piece, size_t seat) {
    (void)seat;
    const mixing *job = given;
    const ls_portion own = ls_portion_of(job->sets, piece, job->pieces);
    (job->call->kind == LS_CALL_MIX ? job->kernels->mix : job->kernels->unmix)(
        job->call->mix, job->u, own.end - own.first, job->in + own.first, job->out + own.first);
}

void ls_run_mix(const ls_call_context *context, const ls_call *call) {
    mixing job = {call, context->cpu->kernels.polynomial, .u = ls_operand_start(context, &call->in[1], 0)};
    for (size_t key = 0; key < call->keys; key++) {
        if (ls_key_is_skipped(context, call, key)) continue;
        job.in[job.sets] = ls_operand_start(context, &call->in[0], key);
        job.out[job.sets++] = ls_operand_start(context, &call->out[0], key);
    }

    const size_t size = job.sets * call->mix->terms * call->mix->paths * call->mix->channels;
    job.pieces = ls_piece_count(context->shares, ls_min_size(job.sets, size / LEAST_MIXED));
    ls_run_pieces(job.pieces, mix_sets, &job);
}
