#include "potential/scratch.h"

#include "base/team.h"

enum { AMPLE_MARGIN = 2 << 20 };

size_t ls_scratch_measure(ls_lay_out lay_out, void *context) {
    ls_scratch measure = {0};
    lay_out(context, &measure);
    return measure.used;
}

ls_status ls_scratch_fit(ls_scratch *scratch, ls_lay_out lay_out, void *context) {
    scratch->used = 0;
    lay_out(context, scratch);
    if (scratch->base && scratch->used <= scratch->capacity) return LS_OK;

    /* The margin costs little until it is used, and spares the next frame that is a little larger. */
    const size_t capacity = scratch->used + ls_min_size(scratch->used / 4, AMPLE_MARGIN + scratch->used / 32);
    ls_scratch_release(scratch);
    scratch->base = scratch->is_sparse ? ls_pool_alloc(&scratch->pool, capacity, 1)
                                       : ls_pool_alloc_hot(&scratch->pool, capacity);
    if (!scratch->base) return LS_ERR_MEMORY;

    scratch->capacity = capacity;
    lay_out(context, scratch);
    return LS_OK;
}

ls_status ls_lay_out_in(ls_pool *pool, ls_lay_out lay_out, void *context) {
    ls_scratch arrays = {.capacity = ls_scratch_measure(lay_out, context)};
    LS_CHECK(LS_POOL_ALLOC(pool, arrays.base, arrays.capacity));
    lay_out(context, &arrays);
    return LS_OK;
}

void *ls_scratch_take(ls_scratch *scratch, size_t count, size_t size) {
    const size_t start = scratch->used;
    scratch->used += ls_round_up(count * size, LS_ALIGNMENT);
    return scratch->base && scratch->used <= scratch->capacity ? scratch->base + start : NULL;
}

ls_seat_scratch ls_scratch_take_for_seats(ls_scratch *scratch, size_t size) {
    size = ls_round_up(size, LS_ALIGNMENT);
    return (ls_seat_scratch){ls_scratch_take(scratch, ls_team_size(), size), size};
}

void ls_scratch_release(ls_scratch *scratch) {
    ls_pool_release(&scratch->pool);
    *scratch = (ls_scratch){.is_sparse = scratch->is_sparse};
}
