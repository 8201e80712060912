/* The reducer: the flow of buckets by itself, for a program that has its own optimizer. */
#include "lockstep/reducer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "base/team.h"
#include "engine/optim/kernels.h"
#include "engine/strategy/flow.h"
#include "engine/strategy/strategy.h"
#include "engine/sum/accumulator.h"

typedef enum { DECLARING, BROKEN, BETWEEN_STEPS, ADDING } phase;

struct ls_reducer {
    ls_pool pool;
    ls_world *world;
    ls_isa isa;
    ls_strategy_options strategy;
    phase phase;

    ls_sum_tensor *tensors;
    ls_tensor_traits *traits;
    size_t count, tensor_capacity, trait_capacity, bytes;
    uint64_t fingerprint; /* of the declarations */

    ls_layout layout;
    ls_flow flow;
    const void **sums; /* [tensors] */
};

static ls_status expect(const ls_reducer *reducer, phase first, phase last, const char *call) {
    static const char *const reasons[] = {[DECLARING] = "ls_reducer_start() has not been called",
                                          [BROKEN] = "the reducer has failed",
                                          [BETWEEN_STEPS] = "the reducer has started",
                                          [ADDING] = "a step is open, and waits for ls_reducer_reduce()"};
    if (reducer->phase >= first && reducer->phase <= last) return LS_OK;
    return ls_fail(LS_ERR_ARG, "%s() is out of order: %s", call, reasons[reducer->phase]);
}

static ls_status find_tensor(const ls_reducer *reducer, size_t tensor, const char *call) {
    LS_CHECK(expect(reducer, BETWEEN_STEPS, ADDING, call));
    if (tensor < reducer->count) return LS_OK;
    return ls_fail(LS_ERR_ARG, "%s() was given tensor %zu, but there are %zu", call, tensor, reducer->count);
}

static ls_status configure(ls_reducer *reducer, const char *name, size_t bucket_bytes) {
    ls_strategy_options *strategy = &reducer->strategy;
    *strategy = (ls_strategy_options)LS_STRATEGY_DEFAULTS;
    LS_CHECK(ls_strategy_find(name, strategy));
    if (strategy->placement == LS_STAGED)
        return ls_fail(LS_ERR_INPUT, "strategy %s has stages, which a reducer cannot run", strategy->name);

    if (bucket_bytes > 0) {
        strategy->bucket_bytes = bucket_bytes;
        strategy->reduce_buffer_size = bucket_bytes / sizeof(float);
    }
    return ls_isa_choose(&reducer->isa);
}

ls_status ls_reducer_create(ls_world *world, const char *strategy, size_t bucket_bytes, ls_reducer **out) {
    LS_CHECK(LS_ALLOC(*out, 1));
    (*out)->world = world;
    const ls_status status = configure(*out, strategy, bucket_bytes);
    if (status != LS_OK) {
        ls_reducer_destroy(*out);
        *out = NULL;
    }
    return status;
}

void ls_reducer_destroy(ls_reducer *reducer) {
    if (!reducer) return;
    ls_reduction *reduction = &reducer->flow.reduction;
    ls_reduction_release(reduction);
    ls_world_destroy(reduction->world);
    ls_sum_destroy(reduction->sum);

    free(reducer->tensors);
    free(reducer->traits);
    ls_pool_release(&reducer->pool);
    free(reducer);
}

ls_status ls_reducer_declare(ls_reducer *reducer, const char *name, ls_dtype dtype, size_t count,
                             unsigned flags) {
    const size_t t = reducer->count;
    LS_CHECK(expect(reducer, DECLARING, DECLARING, __func__));
    if (!name || !*name) return ls_fail(LS_ERR_ARG, "tensor %zu has no name", t);
    if ((dtype != LS_F32 && dtype != LS_F64) || count > LS_MOST_ELEMENTS)
        return ls_fail(LS_ERR_ARG, "tensor %s is %s[%zu], but must be float32 or float64, and within 2^40",
                       name, ls_dtype_name(dtype), count);
    if (flags & ~(unsigned)(LS_TENSOR_WHOLE | LS_TENSOR_IDLE))
        return ls_fail(LS_ERR_ARG, "tensor %s has the unknown flags %#x", name, flags);

    LS_CHECK(LS_RESERVE(reducer->tensors, reducer->tensor_capacity, t + 1));
    LS_CHECK(LS_RESERVE(reducer->traits, reducer->trait_capacity, t + 1));
    reducer->tensors[t] = (ls_sum_tensor){ls_pool_format(&reducer->pool, "%s", name), dtype, count};
    if (!reducer->tensors[t].name) return LS_ERR_MEMORY;
    reducer->traits[t] = (ls_tensor_traits){.frozen = (flags & LS_TENSOR_IDLE) != 0,
                                            .cluster = flags & LS_TENSOR_WHOLE ? t : LS_NONE};

    reducer->fingerprint = ls_random_derive(reducer->fingerprint, count << 8 | (size_t)dtype << 4 | flags);
    reducer->bytes += count * ls_dtype_size(dtype);
    reducer->count++;
    return LS_OK;
}

static ls_status lay_out(ls_reducer *reducer) {
    const size_t ranks = ls_world_size(reducer->world);
    ls_reduction *reduction = &reducer->flow.reduction;
    ls_layout *layout = &reducer->layout;
    LS_CHECK(ls_strategy_settle(&reducer->strategy, reducer->world, reducer->bytes));

    *reduction = (ls_reduction){.layout = layout,
                                .replicated = reducer->strategy.placement == LS_REPLICATED || ranks == 1,
                                .node_first = reducer->strategy.node_first && ranks > 1};
    *layout = (ls_layout){.tensors = reducer->tensors,
                          .tensor_count = reducer->count,
                          .rank = reduction->node_first ? 0 : ls_world_rank(reducer->world),
                          .ranks = reduction->node_first ? 1 : ranks};
    for (size_t t = 0; t < reducer->count && reduction->replicated; t++)
        reducer->traits[t].cluster = LS_NONE;

    LS_CHECK(ls_layout_make(layout, reducer->traits, &reducer->strategy, &reducer->pool));
    LS_CHECK(LS_POOL_ALLOC(&reducer->pool, reducer->sums, reducer->count));
    return ls_sum_create(reducer->tensors, reducer->count, 1, ranks, reducer->isa, &reduction->sum);
}

ls_status ls_reducer_start(ls_reducer *reducer) {
    LS_CHECK(ls_world_meet(reducer->world, expect(reducer, DECLARING, DECLARING, __func__),
                           "the start of %s, in buckets of %zu, on %zu tensors of %zu bytes (%016" PRIx64 ")",
                           reducer->strategy.name, reducer->strategy.bucket_bytes, reducer->count,
                           reducer->bytes, reducer->fingerprint));

    reducer->phase = BROKEN;
    LS_CHECK(ls_world_agree(reducer->world, lay_out(reducer)));
    LS_CHECK(ls_world_split(reducer->world, 0, 0, &reducer->flow.reduction.world));
    LS_CHECK(ls_world_agree(reducer->world, ls_flow_init(&reducer->flow, reducer->isa, &reducer->pool)));
    reducer->phase = BETWEEN_STEPS;
    return LS_OK;
}

static size_t shard_size(const ls_reducer *reducer, size_t tensor) {
    return reducer->flow.reduction.replicated ? reducer->tensors[tensor].count
                                              : reducer->layout.places[tensor].owned_count;
}

ls_status ls_reducer_shard(const ls_reducer *reducer, size_t tensor, size_t *first, size_t *count) {
    LS_CHECK(find_tensor(reducer, tensor, __func__));
    *first = reducer->flow.reduction.tensors[tensor].first;
    *count = shard_size(reducer, tensor);
    return LS_OK;
}

static void open_step(ls_reducer *reducer) {
    if (reducer->phase == ADDING) return;
    ls_flow_begin(&reducer->flow, 1);
    reducer->phase = ADDING;
}

static ls_status add_term(ls_reducer *reducer, size_t tensor, const void *gradient, bool last) {
    const ls_sum_tensor *declared = &reducer->tensors[tensor];
    ls_sum *sum = reducer->flow.reduction.sum;
    void *slot = last ? ls_flow_slot(&reducer->flow, tensor) : NULL;
    if (slot) memcpy(slot, gradient, declared->count * ls_dtype_size(declared->dtype));

    const fenv_t modes = ls_float_modes_enter();
    const ls_status status = slot ? ls_sum_keep(sum, tensor, slot) : ls_sum_add(sum, 0, tensor, gradient);
    ls_float_modes_leave(&modes);

    if (status != LS_ERR_NUMERIC) return status;
    reducer->flow.flags[LS_FLAG_OVERFLOWED] = true;
    return LS_OK;
}

ls_status ls_reducer_add(ls_reducer *reducer, size_t tensor, const void *gradient, bool last) {
    LS_CHECK(find_tensor(reducer, tensor, __func__));
    open_step(reducer);
    if (reducer->flow.finished[tensor])
        return ls_fail(LS_ERR_ARG, "%s gets a term after its last", reducer->tensors[tensor].name);

    if (gradient) LS_CHECK(add_term(reducer, tensor, gradient, last));
    if (!last) return LS_OK;
    ls_flow_finish(&reducer->flow, tensor);
    return ls_flow_advance(&reducer->flow);
}

ls_status ls_reducer_reduce(ls_reducer *reducer, bool *finite) {
    const ls_reduction *reduction = &reducer->flow.reduction;
    LS_CHECK(expect(reducer, BETWEEN_STEPS, ADDING, __func__));
    open_step(reducer);

    reducer->phase = BROKEN;
    LS_CHECK(ls_flow_end(&reducer->flow));
    reducer->phase = BETWEEN_STEPS;

    for (size_t t = 0; t < reducer->count; t++)
        reducer->sums[t] = reduction->uses[t] == LS_UNUSED ? NULL : reduction->tensors[t].result;

    /* Usually the levels have already shown that every sum is finite, which saves a pass over them all. */
    double norm = reducer->flow.flags[LS_FLAG_OVERFLOWED] ? NAN : 0;
    if (norm == 0 && reducer->flow.may_overflow) LS_CHECK(ls_reducer_norm(reducer, reducer->sums, &norm));
    *finite = !isnan(norm);
    if (!*finite) memset((void *)reducer->sums, 0, reducer->count * sizeof *reducer->sums);
    return LS_OK;
}

const void *ls_reducer_sum(const ls_reducer *reducer, size_t tensor) {
    return reducer->phase == BETWEEN_STEPS && tensor < reducer->count ? reducer->sums[tensor] : NULL;
}

ls_status ls_reducer_sum_into(ls_reducer *reducer, size_t tensor, void *shard) {
    LS_CHECK(expect(reducer, BETWEEN_STEPS, BETWEEN_STEPS, __func__));
    LS_CHECK(find_tensor(reducer, tensor, __func__));
    if (reducer->strategy.placement != LS_SHARDED || !shard)
        return ls_fail(LS_ERR_ARG, "%s() needs memory, and a strategy that shards", __func__);
    reducer->flow.reduction.tensors[tensor].result = shard;
    return LS_OK;
}

typedef struct {
    ls_accumulator squares;
    bool not_finite; /* an element is not finite */
    bool too_large;  /* the elements are, but their squares overflow */
} partial_norm;

static void add_squares(const ls_reducer *reducer, size_t tensor, const char *shard, partial_norm *norm) {
    const ls_dtype dtype = reducer->tensors[tensor].dtype;
    const ls_optim_kernels *kernels = ls_optim_kernels_for(reducer->isa, dtype);
    const size_t count = shard_size(reducer, tensor), size = ls_dtype_size(dtype);
    for (size_t at = 0; at < count; at += LS_BLOCK) {
        const size_t block = ls_min_size(LS_BLOCK, count - at);
        const double part = kernels->sum_squares(shard + at * size, block);
        int8_t level;
        if (isfinite(part))
            ls_accumulator_add(&norm->squares, part);
        else if (reducer->flow.reduction.tensors[tensor].kernels->measure(&level, shard + at * size, block))
            norm->too_large = true;
        else
            norm->not_finite = true;
    }
}

static ls_status merge_ranks(ls_world *world, partial_norm *norm) {
    partial_norm *all = NULL;
    ls_status status = LS_ALLOC(all, ls_world_size(world));
    LS_TRY(LS_MEET(world, status, "a norm"));
    LS_TRY(ls_world_all_gather(world, norm, sizeof *norm, all));

    for (size_t r = 0; r < ls_world_size(world); r++) {
        if (r != ls_world_rank(world)) ls_accumulator_merge(&norm->squares, &all[r].squares, 1);
        norm->not_finite |= all[r].not_finite;
        norm->too_large |= all[r].too_large;
    }
done:
    free(all);
    return status;
}

ls_status ls_reducer_norm(ls_reducer *reducer, const void *const *shards, double *norm) {
    LS_CHECK(expect(reducer, BETWEEN_STEPS, BETWEEN_STEPS, __func__));

    partial_norm total = {0};
    const fenv_t modes = ls_float_modes_enter();
    for (size_t t = 0; t < reducer->count; t++)
        if (shards[t]) add_squares(reducer, t, shards[t], &total);
    const ls_status status = reducer->flow.reduction.replicated ? LS_OK : merge_ranks(reducer->world, &total);
    *norm = total.not_finite ? NAN : total.too_large ? INFINITY : sqrt(ls_accumulator_value(&total.squares));
    ls_float_modes_leave(&modes);
    return status;
}

ls_status ls_reducer_publish(ls_reducer *reducer, void *const *tensors) {
    ls_reduction *reduction = &reducer->flow.reduction;
    LS_CHECK(expect(reducer, BETWEEN_STEPS, BETWEEN_STEPS, __func__));
    if (reduction->replicated) return LS_OK;

    uint64_t chosen = 0;
    for (size_t t = 0; t < reducer->count; t++) {
        const size_t skipped = reduction->tensors[t].first * ls_dtype_size(reducer->tensors[t].dtype);
        reduction->gather.tensors[t] =
            (ls_gathered_tensor){tensors[t] ? (char *)tensors[t] + skipped : NULL, tensors[t]};
        if (tensors[t]) chosen = ls_random_derive(chosen, t);
    }

    LS_CHECK(ls_world_meet(reducer->world, LS_OK, "the publishing of the tensors %016" PRIx64, chosen));
    return ls_gather_run(&reduction->gather, 0, reducer->count, LS_WIRE_FULL);
}
