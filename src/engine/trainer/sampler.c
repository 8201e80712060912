#include "engine/trainer/sampler.h"

#include <string.h>

#include "base/random.h"

/* Unlike ls_divide_up(), this takes any divisor: users write huge ones to mean "all". */
static size_t parts(size_t count, size_t size) {
    return count / size + (count % size != 0);
}

static size_t starts_per_step(const ls_sampler *sampler) {
    return ls_min_size(sampler->batches, sampler->options->accumulation) + 1 + (sampler->replay_batch > 0);
}

static size_t samples_per_step(const ls_sampler *sampler) {
    const size_t batch = ls_min_size(sampler->options->global_batch, sampler->samples);
    return ls_min_size(sampler->batches, sampler->options->accumulation) * batch + sampler->replay_batch;
}

static ls_status order_replay(ls_sampler *sampler, ls_pool *pool) {
    LS_CHECK(LS_POOL_ALLOC(pool, sampler->step_samples, 2 * samples_per_step(sampler)));
    LS_CHECK(LS_POOL_ALLOC(pool, sampler->replay_order, sampler->replay_samples));

    ls_random random;
    ls_random_seed(&random, ls_random_derive(sampler->options->seed, UINT64_MAX)); /* no epoch's stream */
    ls_random_permutation(&random, sampler->replay_samples, sampler->replay_order);
    return LS_OK;
}

ls_status ls_sampler_init(ls_sampler *sampler, ls_pool *pool, const ls_trainer_options *options,
                          const ls_trainer_model *model) {
    const size_t samples = model->train_samples;
    const size_t batches =
        ls_min_size(options->epoch_batches, options->drop_last ? samples / options->global_batch
                                                               : parts(samples, options->global_batch));
    if (samples > 0 && batches == 0)
        return ls_fail(LS_ERR_INPUT,
                       "drop_last leaves nothing to train on: a batch has %zu samples, and the "
                       "training set only %zu",
                       options->global_batch, samples);

    *sampler = (ls_sampler){.options = options,
                            .samples = samples,
                            .batches = batches,
                            .steps = parts(batches, options->accumulation),
                            .replay_samples = model->replay_samples,
                            .replay_batch = model->replay_batch};

    if (sampler->replay_batch) LS_CHECK(order_replay(sampler, pool));
    LS_CHECK(LS_POOL_ALLOC(pool, sampler->order, samples));
    return LS_POOL_ALLOC(pool, sampler->batch_starts, 2 * starts_per_step(sampler));
}

void ls_sampler_begin_epoch(ls_sampler *sampler, size_t epoch) {
    sampler->epoch = epoch;
    if (sampler->options->shuffle) {
        ls_random random;
        ls_random_seed(&random, ls_random_derive(sampler->options->seed, epoch));
        ls_random_permutation(&random, sampler->samples, sampler->order);
        return;
    }
    for (size_t i = 0; i < sampler->samples; i++)
        sampler->order[i] = i;
}

/* The place in the replay follows from the epoch and the step, so a checkpoint needs no record of it. */
static void add_replay(const ls_sampler *sampler, size_t index, size_t *starts, ls_step *step) {
    size_t *samples = sampler->step_samples + index % 2 * samples_per_step(sampler);
    const size_t own = starts[step->batch_count], total = sampler->replay_samples;
    memcpy(samples, step->samples, own * sizeof *samples);

    const size_t first = (sampler->epoch * sampler->steps + index) % total * sampler->replay_batch;
    for (size_t k = 0; k < sampler->replay_batch; k++)
        samples[own + k] = sampler->samples + sampler->replay_order[(first + k) % total];
    step->samples = samples;
    starts[++step->batch_count] = own + sampler->replay_batch;
}

ls_step ls_sampler_step(ls_sampler *sampler, size_t index) {
    const ls_trainer_options *options = sampler->options;
    const size_t first_batch = index * options->accumulation, first = first_batch * options->global_batch;
    const size_t batches = ls_min_size(options->accumulation, sampler->batches - first_batch);

    size_t *starts = sampler->batch_starts + index % 2 * starts_per_step(sampler);
    for (size_t b = 0; b <= batches; b++)
        starts[b] = ls_min_size(b * options->global_batch, sampler->samples - first);

    ls_step step = {.epoch = sampler->epoch,
                    .samples = sampler->order + first,
                    .batch_starts = starts,
                    .batch_count = batches,
                    .batch_weight = 1 / (double)options->accumulation};
    if (sampler->replay_batch) add_replay(sampler, index, starts, &step);
    return step;
}
