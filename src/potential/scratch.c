#include "potential/scratch.h"

#include "base/team.h"

enum { AMPLE_MARGIN = 2 << 20 };

size_t ls_scratch_measure(ls_lay_out lay_out, void *context) {
    ls_scratch measure = {0};
    lay_out(context, &measure);
    return measure.used + measure.mates_used;
}

/* The margin costs little until it is used, and spares the next frame that is a little larger. */
static size_t with_margin(size_t bytes) {
    return bytes + ls_min_size(bytes / 4, AMPLE_MARGIN + bytes / 32);
}

ls_status ls_scratch_fit(ls_scratch *scratch, ls_lay_out lay_out, void *context) {
    scratch->used = scratch->mates_used = 0;
    lay_out(context, scratch);
    if (scratch->base && scratch->used <= scratch->capacity && scratch->mates_used <= scratch->mates_capacity)
        return LS_OK;

    /* Neither part shrinks, or frames that need more of one and of the other in turn would never both fit. */
    const size_t capacity = ls_max_size(with_margin(scratch->used), scratch->capacity),
                 mates_capacity = ls_max_size(with_margin(scratch->mates_used), scratch->mates_capacity);
    ls_scratch_release(scratch);
    LS_CHECK(LS_POOL_ALLOC(&scratch->pool, scratch->mates_base, mates_capacity));
    scratch->base = scratch->is_sparse ? ls_pool_alloc(&scratch->pool, capacity, 1)
                                       : ls_pool_alloc_hot(&scratch->pool, capacity);
    if (!scratch->base) return LS_ERR_MEMORY;

    scratch->capacity = capacity;
    scratch->mates_capacity = mates_capacity;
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
    ls_scratch mates = {
        .base = scratch->mates_base, .used = scratch->mates_used, .capacity = scratch->mates_capacity};
    size = ls_round_up(size, LS_ALIGNMENT);
    const ls_seat_scratch taken = {ls_scratch_take(scratch, 1, size),
                                   ls_scratch_take(&mates, ls_team_size() - 1, size), size};
    scratch->mates_used = mates.used;
    return taken;
}

void ls_scratch_release(ls_scratch *scratch) {
    ls_pool_release(&scratch->pool);
    *scratch = (ls_scratch){.is_sparse = scratch->is_sparse};
}
