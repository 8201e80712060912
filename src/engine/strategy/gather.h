/* Spreading what owners hold to every rank: summed gradients, updated weights or optimizer state. */
#ifndef LS_ENGINE_STRATEGY_GATHER_H
#define LS_ENGINE_STRATEGY_GATHER_H

#include "engine/strategy/layout.h"
#include "engine/world/world.h"
#include "lockstep/engine.h"

typedef struct {
    const void *owned; /* this rank's elements, which may lie within `whole` */
    void *whole;       /* NULL on every rank for a tensor that is left out */
} ls_gathered_tensor;

typedef struct {
    const ls_layout *layout;
    ls_world *world;
    ls_gathered_tensor *tensors; /* [tensors], for the caller to fill in */

    /* [ranks], or NULL. Each is memory that all ranks can read, as large as any bucket. With boards, a
     * rank leaves its message there and nothing is sent. */
    char *const *boards;

    size_t *offsets, *starts;
    ls_byte_span *slices;
    char *message;
    size_t first_span, end_span; /* of those on their way */
    ls_wire_format format;
    ls_request *request;
} ls_gather;

/* Local. The world's ranks are the layout's. */
ls_status ls_gather_init(ls_gather *gather, const ls_layout *layout, ls_world *world, ls_pool *pool);

/* Collective. Starts on the tensors from `first` up to `end`, which must fit in the largest bucket. It is for
 * a gather with no boards. */
ls_status ls_gather_start(ls_gather *gather, size_t first, size_t end, ls_wire_format format);

/* Waits for what was started, if anything, and fills in each `whole`. */
ls_status ls_gather_finish(ls_gather *gather);

/* Collective. Both, for any number of tensors. */
ls_status ls_gather_run(ls_gather *gather, size_t first, size_t end, ls_wire_format format);

#endif
