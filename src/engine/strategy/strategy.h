/* How weights and gradients move between ranks. The engine calls through the table and never asks which
 * strategy it has. */
#ifndef LS_ENGINE_STRATEGY_STRATEGY_H
#define LS_ENGINE_STRATEGY_STRATEGY_H

#include "engine/optim/optimizer.h"
#include "engine/sum/sum.h"
#include "lockstep/world.h"

/* What rides on a step's first collective. Each rank gets the maximum of all. */
typedef struct {
    bool failed;
    uint8_t vote;
} ls_step_flags;

typedef struct {
    ls_world *world;
    ls_sum *sum;
    ls_optimizer *optimizer;
    void *state; /* the strategy's own */
} ls_strategy;

typedef struct {
    const char *name; /* as spelled in a config */

    /* Local. Makes the state, in the pool. */
    ls_status (*allocate)(ls_strategy *strategy, ls_pool *pool);

    /* Collective. After it, every rank has the first rank's raw weights. */
    ls_status (*share_weights)(ls_strategy *strategy);

    /* Collective. After it, unless a rank has failed, the sum has its results. */
    ls_status (*reduce)(ls_strategy *strategy, ls_step_flags *flags);
} ls_strategy_ops;

extern const ls_strategy_ops ls_simple_ddp;

/* NULL is "auto". */
ls_status ls_strategy_find_ops(const char *name, const ls_strategy_ops **ops);

#endif
