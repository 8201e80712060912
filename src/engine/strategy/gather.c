#include "engine/strategy/gather.h"

#include "base/team.h"
#include "engine/sum/wire.h"

ls_status ls_gather_init(ls_gather *gather, const ls_layout *layout, ls_world *world, ls_pool *pool) {
    *gather = (ls_gather){.layout = layout, .world = world};
    LS_CHECK(LS_POOL_ALLOC(pool, gather->tensors, layout->tensor_count));
    LS_CHECK(LS_POOL_ALLOC(pool, gather->offsets, layout->places[layout->tensor_count].first_span));
    LS_CHECK(LS_POOL_ALLOC(pool, gather->starts, layout->ranks + 1));
    LS_CHECK(LS_POOL_ALLOC(pool, gather->slices, layout->ranks));
    return LS_POOL_ALLOC(pool, gather->message, layout->largest_bucket);
}

static char *place_of(const ls_gather *gather, size_t span) {
    return (gather->boards ? gather->boards[gather->layout->spans[span].owner] : gather->message) +
           gather->offsets[span];
}

static ls_status write_span(void *context, size_t index, size_t worker) {
    (void)worker;
    const ls_gather *gather = context;
    const ls_layout *layout = gather->layout;
    const ls_span *span = &layout->spans[gather->first_span + index];
    const ls_gathered_tensor *tensor = &gather->tensors[span->tensor];
    if (!tensor->whole || span->owner != layout->rank) return LS_OK;

    const ls_dtype dtype = layout->tensors[span->tensor].dtype;
    const size_t skipped = span->first - layout->places[span->tensor].owned_first;
    ls_wire_write(ls_wire_format_for(gather->format, dtype), dtype,
                  place_of(gather, gather->first_span + index),
                  (const char *)tensor->owned + skipped * ls_dtype_size(dtype), span->count);
    return LS_OK;
}

static ls_status read_span(void *context, size_t index, size_t worker) {
    (void)worker;
    const ls_gather *gather = context;
    const ls_layout *layout = gather->layout;
    const ls_span *span = &layout->spans[gather->first_span + index];
    const ls_gathered_tensor *tensor = &gather->tensors[span->tensor];
    if (!tensor->whole) return LS_OK;

    const ls_dtype dtype = layout->tensors[span->tensor].dtype;
    const size_t size = ls_dtype_size(dtype), owned_first = layout->places[span->tensor].owned_first;
    if (span->owner == layout->rank && tensor->owned == (char *)tensor->whole + owned_first * size)
        return LS_OK;

    ls_wire_read(ls_wire_format_for(gather->format, dtype), dtype, (char *)tensor->whole + span->first * size,
                 place_of(gather, gather->first_span + index), span->count);
    return LS_OK;
}

static ls_status for_each_span(ls_gather *gather, ls_task task) {
    return ls_team_run(ls_world_threads(gather->world), gather->end_span - gather->first_span, task, gather);
}

static ls_status start(ls_gather *gather, size_t first, size_t end, ls_wire_format format,
                       ls_request **request) {
    const ls_layout *layout = gather->layout;
    gather->first_span = layout->places[first].first_span;
    gather->end_span = layout->places[end].first_span;
    gather->format = format;

    for (size_t s = gather->first_span; s < gather->end_span; s++) {
        const ls_span *span = &layout->spans[s];
        const ls_dtype dtype = layout->tensors[span->tensor].dtype;
        const size_t count = gather->tensors[span->tensor].whole ? span->count : 0;
        gather->offsets[s] = count * ls_wire_size(ls_wire_format_for(format, dtype), dtype);
    }
    ls_layout_arrange(layout, gather->first_span, gather->end_span, gather->offsets, gather->starts);
    if (gather->starts[layout->ranks] == 0) return LS_OK;

    LS_CHECK(for_each_span(gather, write_span));
    if (gather->boards) return ls_world_start_barrier(gather->world, request);
    for (size_t r = 0; r < layout->ranks; r++)
        gather->slices[r] =
            (ls_byte_span){gather->message + gather->starts[r], gather->starts[r + 1] - gather->starts[r]};
    return ls_world_gather_slices(gather->world, gather->slices, request);
}

ls_status ls_gather_start(ls_gather *gather, size_t first, size_t end, ls_wire_format format) {
    return start(gather, first, end, format, &gather->request);
}

ls_status ls_gather_finish(ls_gather *gather) {
    ls_status status = ls_request_wait(gather->request);
    gather->request = NULL;
    if (status == LS_OK) status = for_each_span(gather, read_span);
    gather->end_span = gather->first_span;
    return status;
}

ls_status ls_gather_run(ls_gather *gather, size_t first, size_t end, ls_wire_format format) {
    const ls_layout *layout = gather->layout;
    while (first < end) {
        /* Take as many tensors as fit in the largest bucket. */
        size_t next = first;
        for (size_t held = 0; next < end; next++) {
            held += gather->tensors[next].whole ? ls_layout_bytes(layout, next) : 0;
            if (held > layout->largest_bucket) break;
        }

        LS_CHECK(start(gather, first, next, format, NULL));
        LS_CHECK(ls_gather_finish(gather));
        if (gather->boards) LS_CHECK(ls_world_start_barrier(gather->world, NULL)); /* all have read */
        first = next;
    }
    return LS_OK;
}
