#include "engine/strategy/reduction.h"

#include <string.h>

#include "base/team.h"
#include "engine/sum/wire.h"

enum { WIDEST = LS_LIMBS * sizeof(int64_t) }; /* bytes that an element can take in a message */

/* A thread's task in summing. */
typedef struct ls_span_piece {
    size_t span, first; /* an element of its tensor */
} span_piece;

/* A potential's sums are a few dozen spans, so with many threads those are cut further. */
enum { THREADS_FOR_WHOLE_SPANS = 4, LEAST_PIECE_BLOCKS = 4 };

static ls_status allocate_pieces(ls_reduction *reduction, size_t threads, ls_pool *pool) {
    const size_t spans = reduction->layout->places[reduction->layout->tensor_count].first_span;
    reduction->piece_blocks =
        ls_max_size(LS_SPAN_BLOCKS / (1 + (threads - 1) / THREADS_FOR_WHOLE_SPANS), LEAST_PIECE_BLOCKS);
    return LS_POOL_ALLOC(pool, reduction->pieces,
                         spans * ls_divide_up(LS_SPAN_BLOCKS, reduction->piece_blocks));
}

static size_t result_bytes(const ls_reduction *reduction, size_t tensor) {
    const ls_layout *layout = reduction->layout;
    if (reduction->replicated) return ls_layout_bytes(layout, tensor);
    return ls_round_up(layout->places[tensor].owned_count * ls_dtype_size(layout->tensors[tensor].dtype),
                       LS_ALIGNMENT);
}

static ls_status allocate_messages(ls_reduction *reduction, ls_pool *pool) {
    const ls_layout *layout = reduction->layout;
    size_t most_owned = 0;
    for (const ls_bucket *bucket = layout->buckets; bucket < layout->buckets + layout->bucket_count;
         bucket++) {
        size_t owned = 0;
        for (size_t t = bucket->first; t < bucket->end; t++)
            owned += layout->places[t].owned_count;
        most_owned = ls_max_size(most_owned, owned);
    }

    LS_CHECK(LS_POOL_ALLOC(pool, reduction->offsets, layout->places[layout->tensor_count].first_span));
    LS_CHECK(LS_POOL_ALLOC(pool, reduction->starts, layout->ranks + 1));
    LS_CHECK(LS_POOL_ALLOC(pool, reduction->sent, layout->ranks));
    LS_CHECK(LS_POOL_ALLOC(pool, reduction->received, layout->ranks));

    if (ls_world_size(reduction->world) == 1) return LS_OK;
    LS_CHECK(LS_POOL_ALLOC(pool, reduction->outbox, layout->largest_bucket / sizeof(float) * WIDEST));
    return LS_POOL_ALLOC(pool, reduction->inbox, (layout->ranks - 1) * most_owned * WIDEST);
}

static ls_status allocate(ls_reduction *reduction, ls_isa isa, ls_pool *pool) {
    const ls_layout *layout = reduction->layout;
    const size_t threads = ls_world_threads(reduction->world);
    LS_CHECK(LS_POOL_ALLOC(pool, reduction->uses, layout->tensor_count));
    LS_CHECK(LS_POOL_ALLOC(pool, reduction->tensors, layout->tensor_count));
    for (size_t t = 0; t < layout->tensor_count; t++) {
        ls_summed_tensor *tensor = &reduction->tensors[t];
        tensor->kernels = ls_sum_kernels_for(isa, layout->tensors[t].dtype);
        tensor->first = reduction->replicated ? 0 : layout->places[t].owned_first;
        LS_CHECK(LS_POOL_ALLOC(pool, tensor->levels, ls_divide_up(layout->tensors[t].count, LS_BLOCK)));
    }

    LS_CHECK(LS_POOL_ALLOC(pool, reduction->rings, layout->ranks));
    LS_CHECK(LS_POOL_ALLOC(pool, reduction->widened, threads));
    for (size_t w = 0; w < threads && reduction->format != LS_WIRE_FULL; w++)
        LS_CHECK(LS_POOL_ALLOC(pool, reduction->widened[w], layout->ranks * LS_BLOCK));
    LS_CHECK(allocate_pieces(reduction, threads, pool));

    LS_CHECK(allocate_messages(reduction, pool));
    return ls_gather_init(&reduction->gather, layout, reduction->world, pool);
}

ls_status ls_reduction_init(ls_reduction *reduction, ls_status mine, ls_isa isa, ls_pool *pool) {
    const ls_layout *layout = reduction->layout;
    LS_CHECK(ls_world_agree(reduction->world, mine == LS_OK ? allocate(reduction, isa, pool) : mine));

    /* A rank's shared memory has its ring, then a byte for each tensor, and then its results. */
    const size_t results_offset = ls_round_up(layout->ring_bytes + layout->tensor_count, LS_ALIGNMENT);
    size_t size = results_offset;
    for (size_t t = 0; t < layout->tensor_count; t++)
        size += result_bytes(reduction, t);
    LS_CHECK(ls_shared_create(reduction->world, size, &reduction->shared));

    reduction->direct = !reduction->node_first;
    for (size_t r = 0; r < layout->ranks; r++) {
        reduction->rings[r] =
            ls_shared_part(reduction->shared, reduction->node_first ? ls_world_rank(reduction->world) : r);
        reduction->direct &= reduction->rings[r] != NULL;
    }
    if (reduction->direct) reduction->gather.boards = reduction->rings; /* which are idle between steps */

    /* Ranks that read each other's rings also share one copy of a replicated result, which is rank 0's. */
    char *result =
        reduction->rings[reduction->direct && reduction->replicated ? 0 : layout->rank] + results_offset;
    for (size_t t = 0; t < layout->tensor_count; t++) {
        reduction->tensors[t].result = result;
        result += result_bytes(reduction, t);
    }
    return LS_OK;
}

void ls_reduction_release(ls_reduction *reduction) {
    (void)ls_request_wait(reduction->gather.request);
    (void)ls_request_wait(reduction->request);
    ls_shared_destroy(reduction->shared);
}

static char *slot_of(const ls_reduction *reduction, size_t rank, size_t tensor) {
    return reduction->rings[rank] + reduction->layout->places[tensor].ring_offset;
}

static char *holds_term(const ls_reduction *reduction, size_t rank, size_t tensor) {
    return reduction->rings[rank] + reduction->layout->ring_bytes + tensor;
}

void *ls_reduction_slot(const ls_reduction *reduction, size_t tensor) {
    return slot_of(reduction, reduction->layout->rank, tensor);
}

void ls_reduction_post(const ls_reduction *reduction, const ls_bucket *bucket) {
    for (size_t t = bucket->first; t < bucket->end; t++)
        *holds_term(reduction, reduction->layout->rank, t) = (char)(ls_sum_kept(reduction->sum, t) != NULL);
}

/* One block of a span, and its place in the outbox. */
typedef struct {
    size_t tensor, first, count;
    int8_t use, level;
    size_t offset, bytes;
} block;

/* Moves to the span's next block, from a zeroed one to its first. Returns false after the last. */
static bool next_block(const ls_reduction *reduction, const ls_span *span, block *at) {
    const size_t first = at->count ? at->first + at->count : span->first, end = span->first + span->count;
    const int8_t use = reduction->uses[span->tensor];
    if (first == end || use == LS_UNUSED) return false;

    size_t size = use == LS_USED_WIDE ? WIDEST : sizeof(int64_t);
    if (use == LS_USED_ONCE) size = reduction->direct ? 0 : ls_wire_size(reduction->format, LS_F32);
    const size_t count = ls_min_size(LS_BLOCK, end - first);
    const int8_t level = reduction->tensors[span->tensor].levels[first / LS_BLOCK];
    *at = (block){span->tensor, first, count, use, level, at->offset + at->bytes, level ? count * size : 0};
    return true;
}

static void pack_totals(const ls_reduction *reduction, const block *at, int64_t *totals) {
    ls_sum_pack(reduction->sum, at->tensor, at->first / LS_BLOCK, at->level, at->use == LS_USED_PACKED,
                totals);
}

static size_t first_span(const ls_reduction *reduction) {
    return reduction->layout->places[reduction->bucket->first].first_span;
}

static size_t end_span(const ls_reduction *reduction) {
    return reduction->layout->places[reduction->bucket->end].first_span;
}

static ls_status pack_span(void *context, size_t index, size_t worker) {
    (void)worker;
    const ls_reduction *reduction = context;
    const ls_span *span = &reduction->layout->spans[first_span(reduction) + index];
    if (span->owner == reduction->layout->rank && !reduction->node_first) return LS_OK;

    const float *term = ls_sum_kept(reduction->sum, span->tensor);
    for (block at = {.offset = reduction->offsets[first_span(reduction) + index]};
         next_block(reduction, span, &at);) {
        char *message = reduction->outbox + at.offset;
        if (at.bytes == 0) continue;
        if (at.use != LS_USED_ONCE)
            pack_totals(reduction, &at, (int64_t *)message);
        else if (term)
            ls_wire_write(reduction->format, LS_F32, message, term + at.first, at.count);
        else
            memset(message, 0, at.bytes);
    }
    return LS_OK;
}

ls_status ls_reduction_send(ls_reduction *reduction, const ls_bucket *bucket) {
    const ls_layout *layout = reduction->layout;
    reduction->bucket = bucket;
    if (ls_world_size(reduction->world) == 1) return LS_OK;

    /* Find each span's size in the outbox, by walking to the end of its blocks. */
    for (size_t s = first_span(reduction); s < end_span(reduction); s++) {
        block at = {0};
        while (next_block(reduction, &layout->spans[s], &at)) {
        }
        reduction->offsets[s] = at.offset + at.bytes;
    }

    const size_t *starts = reduction->starts;
    ls_layout_arrange(layout, first_span(reduction), end_span(reduction), reduction->offsets,
                      reduction->starts);
    if (starts[layout->ranks] == 0) return LS_OK;
    LS_CHECK(ls_team_run(ls_world_threads(reduction->world), end_span(reduction) - first_span(reduction),
                         pack_span, reduction));

    /* Within one node the bytes only cross memory, so this thread moves them itself. A second one would
     * only take turns with it. */
    ls_request **request = ls_world_node_count(reduction->world) > 1 ? &reduction->request : NULL;
    if (reduction->node_first)
        return ls_world_start_all_reduce(reduction->world, LS_SUM_I64, reduction->outbox,
                                         starts[1] / sizeof(int64_t), request);

    const size_t own = starts[layout->rank + 1] - starts[layout->rank];
    for (size_t r = 0, others = 0; r < layout->ranks; r++) {
        if (r == layout->rank) continue;
        reduction->sent[r] = (ls_byte_span){reduction->outbox + starts[r], starts[r + 1] - starts[r]};
        reduction->received[r] = (ls_byte_span){reduction->inbox + others++ * own, own};
    }
    return ls_world_exchange(reduction->world, reduction->sent, reduction->received, request);
}

ls_status ls_reduction_wait(ls_reduction *reduction) {
    const ls_status gathered = ls_gather_finish(&reduction->gather);
    const ls_status status = ls_request_wait(reduction->request);
    reduction->request = NULL;
    return gathered == LS_OK ? status : gathered;
}

static const void *received_from(const ls_reduction *reduction, size_t rank, const block *at) {
    return (char *)reduction->received[rank].bytes +
           (at->offset - reduction->starts[reduction->layout->rank]);
}

static void sum_terms(const ls_reduction *reduction, const block *at, size_t worker, float *values) {
    const float *terms[LS_MOST_AT_HAND];
    size_t count = 0;
    for (size_t r = 0; r < reduction->layout->ranks; r++) {
        if (reduction->direct || r == reduction->layout->rank) {
            if (*holds_term(reduction, r, at->tensor))
                terms[count++] = (const float *)slot_of(reduction, r, at->tensor) + at->first;
        } else if (reduction->format == LS_WIRE_FULL) {
            terms[count++] = received_from(reduction, r, at);
        } else {
            float *widened = reduction->widened[worker] + r * LS_BLOCK;
            ls_wire_read(reduction->format, LS_F32, widened, received_from(reduction, r, at), at->count);
            terms[count++] = widened;
        }
    }
    reduction->tensors[at->tensor].kernels->sum_at_hand(values, terms, count, at->level, at->count,
                                                        reduction->divisor);
}

static void sum_totals(const ls_reduction *reduction, const block *at, void *values) {
    const ls_sum_kernels *kernels = reduction->tensors[at->tensor].kernels;
    _Alignas(LS_ALIGNMENT) int64_t own[LS_LIMBS * LS_BLOCK];
    const int64_t *totals = reduction->node_first ? (const int64_t *)(reduction->outbox + at->offset) : own;
    if (!reduction->node_first) pack_totals(reduction, at, own);

    for (size_t r = 0; r < reduction->layout->ranks; r++)
        if (r != reduction->layout->rank)
            kernels->merge(own, received_from(reduction, r, at), at->bytes / sizeof *own);
    kernels->round(values, totals, at->use == LS_USED_PACKED, at->level, at->count, reduction->divisor);
}

static void sum_piece(void *context, size_t index, size_t worker) {
    const ls_reduction *reduction = context;
    const span_piece piece = reduction->pieces[index];
    const ls_span *span = &reduction->layout->spans[piece.span];

    const ls_summed_tensor *tensor = &reduction->tensors[span->tensor];
    const size_t size = ls_dtype_size(reduction->layout->tensors[span->tensor].dtype);
    const size_t end = piece.first + reduction->piece_blocks * LS_BLOCK;
    const bool is_alone = ls_world_size(reduction->world) == 1;

    /* Only the blocks before it tell where a block lies in the messages. */
    for (block at = {.offset = reduction->offsets[piece.span]};
         next_block(reduction, span, &at) && at.first < end;) {
        if (at.first < piece.first) continue;
        void *values = tensor->result + (at.first - tensor->first) * size;
        if (at.level == 0)
            memset(values, 0, at.count * size);
        else if (at.use == LS_USED_ONCE)
            sum_terms(reduction, &at, worker, values);
        else if (is_alone)
            ls_sum_alone(reduction->sum, at.tensor, at.first / LS_BLOCK, at.level, at.use == LS_USED_PACKED,
                         reduction->divisor, values);
        else
            sum_totals(reduction, &at, values);
    }
}

/* Returns their count. Most of a potential's spans are of tables that are not in use. */
static size_t list_pieces(const ls_reduction *reduction) {
    size_t count = 0;
    for (size_t s = first_span(reduction); s < end_span(reduction); s++) {
        const ls_span *span = &reduction->layout->spans[s];
        if (span->owner != reduction->layout->rank || reduction->uses[span->tensor] == LS_UNUSED) continue;
        for (size_t done = 0; done < span->count; done += reduction->piece_blocks * LS_BLOCK)
            reduction->pieces[count++] = (span_piece){s, span->first + done};
    }
    return count;
}

ls_status ls_reduction_sum(ls_reduction *reduction) {
    const ls_layout *layout = reduction->layout;
    const ls_bucket *bucket = reduction->bucket;
    if (!bucket) return LS_OK;
    ls_team_split(ls_world_threads(reduction->world), list_pieces(reduction), sum_piece, reduction);

    reduction->bucket = NULL;
    if (!reduction->replicated || reduction->direct || reduction->node_first) return LS_OK;

    /* The owners send their sums to the other ranks. */
    for (size_t t = bucket->first; t < bucket->end; t++) {
        char *result = reduction->tensors[t].result;
        reduction->gather.tensors[t] = (ls_gathered_tensor){
            .owned = result + layout->places[t].owned_first * ls_dtype_size(layout->tensors[t].dtype),
            .whole = reduction->uses[t] == LS_UNUSED ? NULL : result};
    }
    return ls_gather_start(&reduction->gather, bucket->first, bucket->end, LS_WIRE_FULL);
}
