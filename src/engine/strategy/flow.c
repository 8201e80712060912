#include "engine/strategy/flow.h"

#include <string.h>

/* The message of flags and uses has levels only for the tensors that were used in this many recent steps,
 * so an idle tensor costs one byte. If a step uses any other, its levels go in a second message. */
enum { REMEMBERED_STEPS = 64 };

static size_t blocks_of(const ls_flow *flow, size_t tensor) {
    return ls_divide_up(flow->reduction.layout->tensors[tensor].count, LS_BLOCK);
}

static ls_status allocate(ls_flow *flow, ls_pool *pool) {
    const ls_layout *layout = flow->reduction.layout;
    LS_CHECK(LS_POOL_ALLOC(pool, flow->finished, layout->tensor_count));
    LS_CHECK(LS_POOL_ALLOC(pool, flow->unfinished, layout->bucket_count));
    LS_CHECK(LS_POOL_ALLOC(pool, flow->expected, layout->tensor_count));
    LS_CHECK(LS_POOL_ALLOC(pool, flow->chosen, layout->tensor_count));

    size_t bytes = LS_FLAGS + layout->tensor_count;
    for (size_t t = 0; t < layout->tensor_count; t++)
        bytes += blocks_of(flow, t);
    return LS_POOL_ALLOC(pool, flow->message, bytes);
}

ls_status ls_flow_init(ls_flow *flow, ls_isa isa, ls_pool *pool) {
    return ls_reduction_init(&flow->reduction, allocate(flow, pool), isa, pool);
}

void ls_flow_begin(ls_flow *flow, double divisor) {
    const ls_layout *layout = flow->reduction.layout;
    ls_sum_clear(flow->reduction.sum);

    flow->reduction.divisor = divisor;
    flow->may_overflow = divisor < 1;
    flow->flags[LS_FLAG_FAILED] = flow->flags[LS_FLAG_OVERFLOWED] = false;
    flow->flags[LS_FLAG_VOTE] = INT8_MIN;
    flow->next = flow->released = 0;
    flow->gradient_bytes = 0;

    for (size_t t = 0; t < layout->tensor_count; t++)
        atomic_store_explicit(&flow->finished[t], false, memory_order_relaxed);
    for (size_t b = 0; b < layout->bucket_count; b++)
        flow->unfinished[b] = layout->buckets[b].end - layout->buckets[b].first;
}

void *ls_flow_slot(const ls_flow *flow, size_t tensor) {
    const ls_layout *layout = flow->reduction.layout;
    const bool is_free = layout->buckets[layout->places[tensor].bucket].reuses <= flow->released;
    return is_free ? ls_reduction_slot(&flow->reduction, tensor) : NULL;
}

void ls_flow_finish(ls_flow *flow, size_t tensor) {
    if (!atomic_exchange(&flow->finished[tensor], true))
        flow->unfinished[flow->reduction.layout->places[tensor].bucket]--;
}

static void write_flags(ls_flow *flow) {
    for (size_t f = 0; f < LS_FLAGS; f++)
        flow->message[f] = flow->flags[f];
}

/* It never lowers a flag, since a worker may have raised one since the message was written. */
static void read_flags(ls_flow *flow) {
    for (size_t f = 0; f < LS_FLAGS; f++)
        if (flow->message[f] > flow->flags[f]) flow->flags[f] = flow->message[f];
}

/* Takes the maximum of the message's first `head` bytes, and of the chosen tensors' levels. */
static ls_status agree_on_levels(ls_flow *flow, const ls_bucket *bucket, size_t head) {
    const ls_reduction *reduction = &flow->reduction;
    size_t length = head;
    for (size_t t = bucket->first; t < bucket->end; t++) {
        if (!flow->chosen[t]) continue;
        ls_sum_levels(reduction->sum, t, flow->message + length);
        length += blocks_of(flow, t);
    }

    ls_stopwatch_switch(&flow->watch, LS_WAITING);
    LS_CHECK(ls_world_all_reduce(reduction->world, LS_MAX_I8, flow->message, length));
    ls_stopwatch_switch(&flow->watch, LS_SYNCING);

    length = head;
    for (size_t t = bucket->first; t < bucket->end; t++) {
        if (!flow->chosen[t]) continue;
        const ls_summed_tensor *tensor = &reduction->tensors[t];
        memcpy(tensor->levels, flow->message + length, blocks_of(flow, t));
        flow->may_overflow |= memchr(tensor->levels, tensor->kernels->top_level, blocks_of(flow, t)) != NULL;
        length += blocks_of(flow, t);
    }
    return LS_OK;
}

/* Collective. Leaves the bucket's uses and levels the same on every rank. */
static ls_status agree(ls_flow *flow, const ls_bucket *bucket) {
    const ls_reduction *reduction = &flow->reduction;
    int8_t *uses = flow->message + LS_FLAGS;
    write_flags(flow);
    for (size_t t = bucket->first; t < bucket->end; t++) {
        uses[t - bucket->first] = ls_sum_use(reduction->sum, t);
        flow->chosen[t] = flow->expected[t] > 0;
    }
    LS_CHECK(agree_on_levels(flow, bucket, LS_FLAGS + bucket->end - bucket->first));
    read_flags(flow);

    /* A tensor that is used, but whose levels did not travel, is chosen for a second message. */
    const bool spoilt = flow->message[LS_FLAG_FAILED] || flow->message[LS_FLAG_OVERFLOWED];
    for (size_t t = bucket->first; t < bucket->end; t++) {
        int8_t use = (int8_t)(spoilt ? LS_UNUSED : uses[t - bucket->first]);
        if (use == LS_USED_ONCE && reduction->node_first) use = LS_USED_PACKED;
        reduction->uses[t] = use;
        flow->may_overflow |= use == LS_USED_WIDE;
        flow->chosen[t] = use != LS_UNUSED && flow->expected[t] == 0;
        flow->expected[t] = use != LS_UNUSED ? REMEMBERED_STEPS : flow->expected[t] - (flow->expected[t] > 0);
    }

    return agree_on_levels(flow, bucket, 0); /* an empty message takes no collective */
}

static void count_bytes(ls_flow *flow, const ls_bucket *bucket) {
    const ls_reduction *reduction = &flow->reduction;
    for (size_t t = bucket->first; t < bucket->end; t++) {
        if (reduction->uses[t] == LS_UNUSED) continue;
        const size_t count = reduction->layout->tensors[t].count, blocks = blocks_of(flow, t);
        const size_t size = (reduction->uses[t] == LS_USED_WIDE ? LS_LIMBS : 1) * sizeof(int64_t);
        for (size_t b = 0; b < blocks; b++)
            if (reduction->tensors[t].levels[b])
                flow->gradient_bytes += size * ls_min_size(LS_BLOCK, count - b * LS_BLOCK);
    }
}

static ls_status settle(ls_reduction *reduction) {
    LS_CHECK(ls_reduction_wait(reduction));
    return ls_reduction_sum(reduction);
}

static ls_status send_next(ls_flow *flow) {
    ls_reduction *reduction = &flow->reduction;
    const ls_bucket *bucket = &reduction->layout->buckets[flow->next];
    const ls_activity interrupted = ls_stopwatch_switch(&flow->watch, LS_SYNCING);
    ls_reduction_post(reduction, bucket);
    LS_CHECK(ls_reduction_wait(reduction));

    LS_CHECK(agree(flow, bucket));
    count_bytes(flow, bucket);

    LS_CHECK(ls_reduction_sum(reduction));
    flow->released = flow->next;
    LS_CHECK(ls_reduction_send(reduction, bucket));

    /* With shared rings the bucket is summed at once. That finds its terms in the cache, and lets the next
     * agreement show that every rank has read them. */
    if (reduction->direct) LS_CHECK(settle(reduction));

    ls_stopwatch_switch(&flow->watch, interrupted);
    flow->next++;
    return LS_OK;
}

static bool next_is_ready(const ls_flow *flow) {
    const size_t next = flow->next;
    return flow->broken == LS_OK && next + 1 < flow->reduction.layout->bucket_count &&
           flow->unfinished[next] == 0;
}

ls_status ls_flow_advance(ls_flow *flow) {
    /* A bucket that is finished while `busy` is set is noticed by the thread that then clears it. */
    while (next_is_ready(flow) && !atomic_exchange(&flow->busy, true)) {
        const ls_status status = next_is_ready(flow) ? send_next(flow) : LS_OK;
        if (status != LS_OK) flow->broken = status;
        flow->busy = false;
        LS_CHECK(status);
    }
    return LS_OK;
}

static ls_status send_the_rest(ls_flow *flow) {
    ls_reduction *reduction = &flow->reduction;
    while (flow->next < reduction->layout->bucket_count)
        LS_CHECK(send_next(flow));
    LS_CHECK(settle(reduction));
    LS_CHECK(ls_reduction_wait(reduction));
    return reduction->direct ? ls_world_start_barrier(reduction->world, NULL) : LS_OK;
}

ls_status ls_flow_end(ls_flow *flow) {
    if (flow->broken != LS_OK)
        return ls_fail(flow->broken, "an earlier bucket of gradients could not be sent");

    const ls_status sent = send_the_rest(flow);
    flow->broken = sent;
    return sent;
}

ls_status ls_flow_join_stages(ls_flow *flow, ls_world *world) {
    const size_t tensors = flow->reduction.layout->tensor_count;
    write_flags(flow);
    memcpy(flow->message + LS_FLAGS, flow->reduction.uses, tensors);
    LS_CHECK(ls_world_all_reduce(world, LS_MAX_I8, flow->message, LS_FLAGS + tensors));

    read_flags(flow);
    memcpy(flow->reduction.uses, flow->message + LS_FLAGS, tensors);
    flow->may_overflow = true;
    return LS_OK;
}
