/* From a strategy's options to the choices that the mechanisms take.
 *
 * layout.h says which tensors share a bucket and who owns their elements, flow.h moves a step's buckets in
 * order, reduction.h sums one bucket over the ranks, and gather.h spreads what owners hold. None asks for a
 * name. */
#ifndef LS_ENGINE_STRATEGY_STRATEGY_H
#define LS_ENGINE_STRATEGY_STRATEGY_H

#include "base/memory.h"
#include "lockstep/strategy.h"
#include "lockstep/world.h"

/* Checks `given`, and copies it with its texts in the pool. */
ls_status ls_strategy_read(ls_strategy_options *strategy, const ls_strategy_options *given, ls_pool *pool);

/* Settles what the options leave to the launch and to the model, which has this many bytes of gradients.
 * Every rank finds the same. */
ls_status ls_strategy_settle(ls_strategy_options *strategy, const ls_world *world, size_t model_bytes);

#endif
