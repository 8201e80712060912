/* The public collectives that take several steps. In some the lengths must travel first. In the reductions
 * by name, each rank gets all the terms of its own slice, and reduces them alone. */
#include <string.h>

#include "base/memory.h"
#include "engine/world/collectives/operators.h"
#include "engine/world/world.h"

static ls_status check_buffer(const void *buffer, size_t count, const char *call) {
    return buffer || count == 0 ? LS_OK : ls_fail(LS_ERR_ARG, "%s was given a NULL buffer", call);
}

static ls_status allocate(void **bytes, size_t count, size_t element_size) {
    *bytes = ls_alloc(count, element_size);
    return *bytes ? LS_OK : LS_ERR_MEMORY;
}

static ls_status keep_if_ok(ls_status status, void **bytes) {
    if (status == LS_OK) return LS_OK;
    free(*bytes);
    *bytes = NULL;
    return status;
}

ls_status ls_world_broadcast_copy(ls_world *world, const void *bytes, size_t size, size_t root, void **copy,
                                  size_t *copy_size) {
    const bool is_root = ls_world_rank(world) == root;
    *copy = NULL;
    *copy_size = 0;

    ls_status status = is_root ? check_buffer(bytes, size, "a broadcast") : LS_OK;
    LS_TRY(LS_MEET(world, status, "a broadcast of any length from rank %zu", root));
    LS_TRY(ls_world_broadcast(world, &size, sizeof size, root));

    LS_TRY(ls_world_agree(world, allocate(copy, size, 1)));
    if (is_root && bytes && *copy) memcpy(*copy, bytes, size);
    LS_TRY(ls_world_broadcast(world, *copy, size, root));
    *copy_size = size;
done:
    return keep_if_ok(status, copy);
}

/* Lays slices of counts[ranks] elements end to end. */
static void cut(const void *bytes, const size_t *counts, size_t element_size, size_t ranks,
                ls_byte_span *slices) {
    size_t at = 0;
    for (size_t rank = 0; rank < ranks; at += slices[rank++].size)
        slices[rank] = (ls_byte_span){bytes ? (char *)bytes + at : NULL, counts[rank] * element_size};
}

/* The sum of the counts. If that overflows it is SIZE_MAX, which no allocation allows. */
static size_t total_of(const size_t *counts, size_t ranks) {
    size_t total = 0;
    for (size_t rank = 0; rank < ranks; rank++)
        if (__builtin_add_overflow(total, counts[rank], &total)) return SIZE_MAX;
    return total;
}

ls_status ls_world_all_gather_uneven(ls_world *world, const void *mine, size_t count, size_t element_size,
                                     void **all, size_t *counts) {
    const size_t ranks = ls_world_size(world), me = ls_world_rank(world);
    ls_byte_span *slices = NULL;
    *all = NULL;

    ls_status status = check_buffer(mine, count, "a gather");
    if (status == LS_OK) status = LS_ALLOC(slices, ranks);
    LS_TRY(LS_MEET(world, status, "an uneven gather of elements of %zu bytes", element_size));
    LS_TRY(ls_world_all_gather(world, &count, sizeof count, counts));

    LS_TRY(ls_world_agree(world, allocate(all, total_of(counts, ranks), element_size)));
    cut(*all, counts, element_size, ranks, slices);
    if (count) memcpy(slices[me].bytes, mine, slices[me].size);
    status = ls_world_gather_slices(world, slices, NULL);
done:
    free(slices);
    return keep_if_ok(status, all);
}

typedef struct {
    ls_pool pool;
    ls_operator op;
    ls_dtype dtype;
    size_t owned;                  /* elements */
    char *terms;                   /* [ranks, owned] */
    ls_byte_span *sent, *received; /* [ranks] */
} reduction;

/* Rank r is to own counts[r] of the values. */
static ls_status prepare(reduction *work, const ls_world *world, const void *values, const size_t *counts) {
    const size_t ranks = ls_world_size(world), element_size = ls_dtype_size(work->dtype);
    work->owned = counts[ls_world_rank(world)];
    work->terms = ls_pool_alloc(&work->pool, work->owned, ranks * element_size);
    if (!work->terms) return LS_ERR_MEMORY;
    LS_CHECK(LS_POOL_ALLOC(&work->pool, work->sent, ranks));
    LS_CHECK(LS_POOL_ALLOC(&work->pool, work->received, ranks));

    cut(values, counts, element_size, ranks, work->sent);
    const size_t row = work->owned * element_size;
    for (size_t rank = 0; rank < ranks; rank++)
        work->received[rank] = (ls_byte_span){work->terms + rank * row, row};
    return LS_OK;
}

static ls_status reduce_at_owners(reduction *work, ls_world *world, void *owned) {
    LS_CHECK(ls_world_exchange(world, work->sent, work->received, NULL));
    return ls_world_agree(world, ls_operator_apply(work->op, work->dtype, work->terms, ls_world_size(world),
                                                   work->owned, owned));
}

static ls_status prepare_backward(reduction *work, const ls_world *world, const void *all,
                                  const size_t *counts, const void *mine) {
    static const char call[] = "the backward of a gather";
    LS_CHECK(ls_operator_find("sum", work->dtype, work->dtype, &work->op));
    if (!counts) return ls_fail(LS_ERR_ARG, "%s was given no counts", call);
    LS_CHECK(check_buffer(all, total_of(counts, ls_world_size(world)), call));
    LS_CHECK(check_buffer(mine, counts[ls_world_rank(world)], call));

    return prepare(work, world, all, counts);
}

ls_status ls_world_all_gather_backward(ls_world *world, ls_dtype dtype, const void *all, const size_t *counts,
                                       void *mine) {
    reduction work = {.dtype = dtype};
    ls_status status = prepare_backward(&work, world, all, counts, mine);
    status = LS_MEET(world, status, "the backward of a gather of %s", ls_dtype_name(dtype));
    if (status == LS_OK) status = reduce_at_owners(&work, world, mine);
    ls_pool_release(&work.pool);
    return status;
}

static ls_status prepare_evenly(reduction *work, const ls_world *world, const void *mine, size_t count,
                                ls_dtype result_dtype, void *result, ls_byte_span **results) {
    const size_t ranks = ls_world_size(world);
    size_t *counts;

    LS_CHECK(check_buffer(mine, count, "a reduction"));
    LS_CHECK(check_buffer(result, count, "a reduction"));
    LS_CHECK(LS_POOL_ALLOC(&work->pool, counts, ranks));
    LS_CHECK(LS_POOL_ALLOC(&work->pool, *results, ranks));

    for (size_t rank = 0; rank < ranks; rank++)
        counts[rank] = count / ranks + (rank < count % ranks);
    cut(result, counts, ls_dtype_size(result_dtype), ranks, *results);
    return prepare(work, world, mine, counts);
}

ls_status ls_world_reduce(ls_world *world, const char *name, size_t count, ls_dtype dtype, const void *mine,
                          ls_dtype result_dtype, void *result) {
    reduction work = {.dtype = dtype};
    ls_byte_span *results = NULL;
    ls_status status = ls_operator_find(name, dtype, result_dtype, &work.op);
    if (status == LS_OK) {
        name = ls_operator_name(work.op);
        status = prepare_evenly(&work, world, mine, count, result_dtype, result, &results);
    }

    LS_TRY(LS_MEET(world, status, "a reduction '%.40s' of %zu %s", name ? name : "", count,
                   ls_dtype_name(dtype)));
    LS_TRY(reduce_at_owners(&work, world, results[ls_world_rank(world)].bytes));
    status = ls_world_gather_slices(world, results, NULL);
done:
    ls_pool_release(&work.pool);
    return status;
}
