/* The order of an epoch's samples, cut into batches and steps. It knows nothing of ranks. */
#ifndef LS_ENGINE_TRAINER_SAMPLER_H
#define LS_ENGINE_TRAINER_SAMPLER_H

#include "base/memory.h"
#include "lockstep/trainer.h"

typedef struct {
    const ls_trainer_options *options;
    size_t samples, batches, steps; /* in an epoch */
    size_t epoch;
    size_t *order;        /* [samples] */
    size_t *batch_starts; /* two lists: for even steps and for odd ones */

    size_t replay_samples, replay_batch;
    size_t *replay_order; /* [replay_samples], gone through again and again */
    size_t *step_samples; /* with replay; two lists likewise */
} ls_sampler;

/* The options must outlive the sampler. */
ls_status ls_sampler_init(ls_sampler *sampler, ls_pool *pool, const ls_trainer_options *options,
                          const ls_trainer_model *model);

void ls_sampler_begin_epoch(ls_sampler *sampler, size_t epoch);

/* The epoch's step number `index`. Its arrays stay as they are when the step after it is asked for. */
ls_step ls_sampler_step(ls_sampler *sampler, size_t index);

#endif
