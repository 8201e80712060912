#include "potential/cpu/weight_calls.h"

#include "base/dtype.h"
#include "potential/cpu/folding.h"
#include "potential/cpu/pieces.h"

enum {
    STRIP_COLUMNS = 4 * LS_LANES, /* threads share tiles by such strips */
    LEAST_MOVED = 1 << 12,        /* weights in a piece */
};

typedef struct {
    const ls_call_context *context;
    const ls_call *call;
    size_t pieces;
    size_t size; /* of the work, in weights */
} shared_call;

/* Packing */

static void *start_of_tile(const ls_call_context *context, ls_operand operand, const ls_tile *tile,
                           size_t key) {
    operand.index += (uint32_t)tile->parameter;
    return ls_operand_start(context, &operand, key);
}

static void move_strip(const ls_call_context *context, const ls_call *call, size_t key, ls_tile tile,
                       size_t column) {
    const ls_packing_kernels *packing = context->cpu->kernels.packing;
    tile.offset += column * tile.step;
    tile.column += column;
    tile.columns = ls_min_size(STRIP_COLUMNS, tile.columns - column);

    if (call->kind == LS_CALL_PACK)
        packing->pack(&tile, start_of_tile(context, call->in[0], &tile, key),
                      ls_operand_start(context, &call->out[0], key),
                      ls_operand_start(context, &call->out[1], key));
    else
        packing->unpack(&tile, ls_operand_start(context, &call->in[0], key),
                        start_of_tile(context, call->out[0], &tile, key));
}

/* With all the strips end to end, a piece takes those that start in its portion. */
static void move_strips(void *given, size_t piece, size_t seat) {
    (void)seat;
    const shared_call *job = given;
    const ls_portion own = ls_portion_of(job->size, piece, job->pieces);

    for (size_t key = 0, done = 0; key < job->call->keys && done < own.end; key++) {
        if (ls_key_is_skipped(job->context, job->call, key)) continue;
        for (const ls_tile_list *item = job->call->tiles; item; item = item->next) {
            const ls_tile *tile = &item->tile;
            for (size_t column = 0; column < tile->columns; column += STRIP_COLUMNS) {
                const size_t start = done + tile->rows * column;
                if (start >= own.first && start < own.end)
                    move_strip(job->context, job->call, key, *tile, column);
            }
            done += tile->rows * tile->columns;
        }
    }
}

static void move_tiles(const ls_call_context *context, const ls_call *call) {
    size_t each = 0;
    bool adds = false; /* several columns to one weight, in order */
    for (const ls_tile_list *item = call->tiles; item; item = item->next) {
        each += item->tile.rows * item->tile.columns;
        adds |= call->kind == LS_CALL_UNPACK && item->tile.step != 1;
    }

    shared_call job = {context, call, .size = 0};
    for (size_t key = 0; key < call->keys; key++)
        job.size += ls_key_is_skipped(context, call, key) ? 0 : each;
    job.pieces = ls_piece_count(context->shares && !adds, job.size / LEAST_MOVED);
    ls_run_pieces(job.pieces, move_strips, &job);
}

/* Other sums */

static size_t place_of(const size_t strides[LS_EINSUM_AXES], size_t i, size_t j, size_t k) {
    return i * strides[0] + j * strides[1] + k * strides[2];
}

static void einsum(const ls_call_context *context, const ls_call *call) {
    if (ls_key_is_skipped(context, call, 0)) return;
    const ls_einsum shape = *call->einsum;
    const ls_dtype out_dtype = ls_operand_dtype(context, &call->out[0]),
                   a_dtype = ls_operand_dtype(context, &call->in[0]),
                   b_dtype = ls_operand_dtype(context, &call->in[1]);
    const void *a = ls_operand_start(context, &call->in[0], 0),
               *b = ls_operand_start(context, &call->in[1], 0);
    void *out = ls_operand_start(context, &call->out[0], 0);

    for (size_t i = 0; i < shape.counts[0]; i++)
        for (size_t j = 0; j < shape.counts[1]; j++)
            for (size_t k = 0; k < shape.counts[2]; k++) {
                double sum = 0;
                for (size_t s = 0; s < shape.counts[3]; s++)
                    sum += ls_real_get(a_dtype, a, place_of(shape.a, i, j, k) + s * shape.a[3]) *
                           (b ? ls_real_get(b_dtype, b, place_of(shape.b, i, j, k) + s * shape.b[3]) : 1);
                ls_real_set(out_dtype, out, place_of(shape.out, i, j, k), shape.scale * sum);
            }
}

void ls_run_weight_call(const ls_call_context *context, const ls_call *call) {
    if (call->kind == LS_CALL_PACK || call->kind == LS_CALL_UNPACK)
        move_tiles(context, call);
    else if (call->kind == LS_CALL_FOLD || call->kind == LS_CALL_UNFOLD)
        ls_run_fold(context, call);
    else
        einsum(context, call);
}
