/* A network's memory. All of it is made before the first step, for the largest batch. */
#include <string.h>

#include "engine/layers/network.h"

static ls_cut largest_cut(const ls_network *network, const ls_trainer *trainer) {
    const ls_trainer_model *model = &trainer->model;
    size_t samples = ls_max_size(1, model->train_samples);
    for (size_t set = 0; set < model->validation_sets; set++)
        samples = ls_max_size(samples, model->validation_samples[set]);
    for (size_t set = 0; set < model->test_sets; set++)
        samples = ls_max_size(samples, model->test_samples[set]);

    ls_cut cut = {.count = ls_min_size(samples, trainer->options.global_batch)};
    cut.unit_samples = ls_min_size(cut.count, trainer->options.unit_samples);
    const size_t units = ls_divide_up(cut.count, cut.unit_samples), grouped = network->options.group_units;
    cut.group_samples = cut.unit_samples * (grouped == 0 ? units : ls_min_size(grouped, units));
    return cut;
}

static ls_status allocate_table(ls_pool *pool, size_t entry_bytes, void **table) {
    *table = ls_pool_alloc(pool, ls_table_bytes(entry_bytes), 1);
    return *table ? LS_OK : LS_ERR_MEMORY;
}

static ls_status allocate_norm(ls_network *network, ls_batch_norm *norm) {
    const size_t channels = norm->options.channels;
    void *rows;
    LS_CHECK(ls_batch_norm_allocate(norm, &network->cut, &network->pool));
    LS_CHECK(allocate_table(&network->pool, ls_batch_norm_row_bytes(norm), &rows));
    norm->rows = rows;
    network->moment_count += 2 * channels;
    return LS_OK;
}

static ls_status allocate_workers(ls_network *network, size_t bins) {
    size_t most_bytes = 0, most_parameters = 0;
    for (size_t l = 0; l < network->layer_count; l++) {
        const ls_layer *layer = &network->layers[l];
        size_t bytes = 0;
        for (size_t k = 0; k < layer->options.parameter_count; k++)
            bytes += ls_round_up(layer->bytes[k], LS_ALIGNMENT);
        most_bytes = ls_max_size(most_bytes, bytes);
        most_parameters = ls_max_size(most_parameters, layer->options.parameter_count);
    }

    LS_CHECK(LS_POOL_ALLOC(&network->pool, network->workers, ls_world_threads(network->world)));
    for (size_t w = 0; w < ls_world_threads(network->world); w++) {
        ls_layer_worker *worker = &network->workers[w];
        LS_CHECK(LS_POOL_ALLOC(&network->pool, worker->scratch, most_bytes));
        LS_CHECK(LS_POOL_ALLOC(&network->pool, worker->gradients, most_parameters));
        LS_CHECK(ls_statistics_create(bins, &worker->discarded));
    }
    return LS_OK;
}

ls_status ls_network_allocate_common(ls_network *network, const ls_trainer *trainer) {
    ls_pool *pool = &network->pool;
    const ls_cut *cut = &network->cut;
    network->cut = largest_cut(network, trainer);
    LS_CHECK(LS_POOL_ALLOC(pool, network->holds_group, ls_divide_up(cut->count, cut->group_samples)));
    for (ls_batch_norm *norm = network->norms; norm; norm = norm->next)
        LS_CHECK(allocate_norm(network, norm));

    void *moments;
    LS_CHECK(allocate_table(pool, network->moment_count * sizeof(double), &moments));
    network->moments = moments;

    if (network->options.step_end) {
        const size_t bytes = cut->count * ls_network_row_bytes(network, network->layer_count);
        LS_CHECK(allocate_table(pool, bytes, &network->outputs));
        LS_CHECK(allocate_table(pool, bytes, &network->output_gradients));
    }
    return allocate_workers(network, trainer->model.statistics_bins);
}

/* Whether a micro-batch that will be recomputed still needs its own activations[l]. */
static bool is_kept(const ls_network *network, size_t l) {
    return l == network->begin || l == network->end || l == network->first_trained ||
           ls_network_couples(network, l);
}

/* A buffer that travels has one more byte, which says whether its sender has halted. */
static ls_status allocate_microbatch(ls_network *network, ls_microbatch *batch, size_t rows) {
    ls_pool *pool = &network->pool;
    const ls_microbatch *first = network->microbatches;
    const bool borrows = network->recomputation != LS_RECOMPUTE_NEVER && batch != first;
    LS_CHECK(LS_POOL_ALLOC(pool, batch->activations, network->layer_count + 1));
    LS_CHECK(LS_POOL_ALLOC(pool, batch->saved, network->layer_count));

    size_t widest = 0;
    for (size_t l = network->begin; l <= network->end; l++) {
        const size_t bytes = rows * ls_network_row_bytes(network, l) + 1;
        widest = ls_max_size(widest, bytes);
        if (borrows && !is_kept(network, l))
            batch->activations[l] = first->activations[l];
        else
            LS_CHECK(LS_POOL_ALLOC(pool, batch->activations[l], bytes));
    }

    for (size_t l = network->begin; l < network->end; l++)
        if (borrows)
            batch->saved[l] = first->saved[l];
        else
            LS_CHECK(LS_POOL_ALLOC(pool, batch->saved[l], rows * network->layers[l].options.saved_bytes));

    LS_CHECK(LS_POOL_ALLOC(pool, batch->gradients[0], widest));
    return LS_POOL_ALLOC(pool, batch->gradients[1], widest);
}

ls_status ls_network_allocate_stage(ls_network *network, const ls_trainer *trainer) {
    size_t units = ls_divide_up(network->cut.count, network->cut.unit_samples);
    /* With costs, one copy may be dealt nearly every unit. Room for that is cheap, since pages that are
     * never touched cost nothing. */
    if (!trainer->model.cost) units = ls_divide_up(units, ls_world_size(network->world) / network->stages);
    network->microbatch_capacity = ls_min_size(network->microbatch_capacity, units);
    const size_t rows = ls_divide_up(units, network->microbatch_capacity) * network->cut.unit_samples;

    LS_CHECK(LS_POOL_ALLOC(&network->pool, network->microbatches, network->microbatch_capacity));
    for (size_t m = 0; m < network->microbatch_capacity; m++)
        LS_CHECK(allocate_microbatch(network, &network->microbatches[m], rows));
    return LS_OK;
}

void *const *ls_network_blank_gradients(const ls_network *network, const ls_layer *layer, size_t worker) {
    const ls_layer_worker *own = &network->workers[worker];
    char *next = own->scratch;
    for (size_t k = 0; k < layer->options.parameter_count; k++) {
        own->gradients[k] = memset(next, 0, layer->bytes[k]);
        next += ls_round_up(layer->bytes[k], LS_ALIGNMENT);
    }
    return own->gradients;
}

void ls_network_fetch_weights(const ls_network *network) {
    for (size_t l = 0; l < network->layer_count; l++) {
        const ls_layer *layer = &network->layers[l];
        for (size_t k = 0; k < layer->options.parameter_count; k++)
            layer->weights[k] = ls_engine_weights(network->engine, layer->options.parameters[k]);
    }
}
