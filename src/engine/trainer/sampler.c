#include "engine/trainer/sampler.h"

#include "base/random.h"

/* Unlike ls_divide_up(), this takes any divisor: users write huge ones to mean "all". */
static size_t parts(size_t count, size_t size) {
    return count / size + (count % size != 0);
}

static size_t starts_per_step(const ls_sampler *sampler) {
    return ls_min_size(sampler->batches, sampler->options->accumulation) + 1;
}

ls_status ls_sampler_init(ls_sampler *sampler, ls_pool *pool, const ls_trainer_options *options,
                          size_t samples) {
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
                            .steps = parts(batches, options->accumulation)};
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

ls_step ls_sampler_step(ls_sampler *sampler, size_t index) {
    const ls_trainer_options *options = sampler->options;
    const size_t first_batch = index * options->accumulation, first = first_batch * options->global_batch;
    const size_t batches = ls_min_size(options->accumulation, sampler->batches - first_batch);
    size_t *starts = sampler->batch_starts + index % 2 * starts_per_step(sampler);
    for (size_t b = 0; b <= batches; b++)
        starts[b] = ls_min_size(b * options->global_batch, sampler->samples - first);
    return (ls_step){.epoch = sampler->epoch,
                     .samples = sampler->order + first,
                     .batch_starts = starts,
                     .batch_count = batches,
                     .batch_weight = 1 / (double)options->accumulation};
}
