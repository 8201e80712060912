/* Working memory that is laid out anew for each frame, and allocated only for the largest frame so far. */
#ifndef LS_POTENTIAL_SCRATCH_H
#define LS_POTENTIAL_SCRATCH_H

#include <stdbool.h>

#include "base/memory.h"

/* A zeroed one is empty. */
typedef struct {
    ls_pool pool;
    char *base;
    size_t used, capacity;
    bool is_sparse; /* much of it is never touched, and huge pages would make that resident */

    /* The mates' seats lie apart, and are always sparse: a large crew cuts small blocks. */
    char *mates_base;
    size_t mates_used, mates_capacity;
} ls_scratch;

/* Takes its arrays with ls_scratch_take(), and must not touch them: it may be called twice. */
typedef void (*ls_lay_out)(void *context, ls_scratch *scratch);

/* The bytes that they would take. */
size_t ls_scratch_measure(ls_lay_out lay_out, void *context);

/* Lays the arrays out. Their contents are undefined. */
ls_status ls_scratch_fit(ls_scratch *scratch, ls_lay_out lay_out, void *context);

static inline size_t ls_scratch_held(const ls_scratch *scratch) {
    return scratch->capacity + scratch->mates_capacity;
}

/* Lays out arrays that last as long as the pool. None of them may go by seat. */
ls_status ls_lay_out_in(ls_pool *pool, ls_lay_out lay_out, void *context);

void *ls_scratch_take(ls_scratch *scratch, size_t count, size_t size);
#define LS_TAKE(scratch, pointer, count) ((pointer) = ls_scratch_take((scratch), (count), sizeof *(pointer)))

/* Equal blocks of scratch, one for each seat that the caller's crew may have. */
typedef struct {
    char *leader, *mates;
    size_t size;
} ls_seat_scratch;

ls_seat_scratch ls_scratch_take_for_seats(ls_scratch *scratch, size_t size);

/* One seat's block, to take arrays from. It needs no release. */
static inline ls_scratch ls_scratch_of(ls_seat_scratch by_seat, size_t seat) {
    return (ls_scratch){.base = seat ? by_seat.mates + (seat - 1) * by_seat.size : by_seat.leader,
                        .capacity = by_seat.size};
}

void ls_scratch_release(ls_scratch *scratch);

#endif
