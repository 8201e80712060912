/* What each layer costs a pipeline stage. The costs only move the cuts between stages, and so change no
 * bit of the result. */
#include <math.h>

#include "base/clock.h"
#include "engine/layers/network.h"

enum { TIMINGS = 3 }; /* the shortest counts */

static double size_of(const ls_network *network, size_t l) {
    const ls_layer *layer = &network->layers[l];
    double bytes = (double)network->cut.count *
                   (double)(ls_network_row_bytes(network, l + 1) + layer->options.saved_bytes);
    for (size_t k = 0; k < layer->options.parameter_count; k++)
        bytes += (double)layer->bytes[k];
    return bytes;
}

/* Times forward and backward on pass->input, and leaves the output as the next layer's input. */
static ls_status time_layer(const ls_network *network, size_t l, ls_pool *pool, ls_pass *pass,
                            double *seconds) {
    const ls_layer *layer = &network->layers[l];
    const size_t rows = pass->unit->sample_count;
    pass->weights = layer->weights;
    pass->output = ls_pool_alloc(pool, rows, ls_network_row_bytes(network, l + 1));
    pass->saved = ls_pool_alloc(pool, rows, layer->options.saved_bytes);

    ls_pass back = *pass;
    back.output_gradient = ls_pool_alloc(pool, rows, ls_network_row_bytes(network, l + 1));
    back.input_gradient = ls_pool_alloc(pool, rows, ls_network_row_bytes(network, l));
    if (!pass->output || !pass->saved || !back.output_gradient || !back.input_gradient) return LS_ERR_MEMORY;
    if (l <= network->first_trained) back.input_gradient = NULL;

    *seconds = INFINITY;
    for (int timing = 0; timing < TIMINGS; timing++) {
        const double began = ls_now();
        LS_CHECK(layer->options.forward(layer->options.context, pass));
        back.gradients = ls_network_blank_gradients(network, layer, 0);
        if (l >= network->first_trained) LS_CHECK(layer->options.backward(layer->options.context, &back));
        *seconds = fmin(*seconds, ls_now() - began);
    }

    pass->input = pass->output;
    return LS_OK;
}

static ls_status time_layers(ls_network *network, size_t count, ls_pool *pool, double *seconds) {
    size_t *samples;
    LS_CHECK(LS_POOL_ALLOC(pool, samples, count));
    for (size_t i = 0; i < count; i++)
        samples[i] = i;

    network->cut.samples = samples;
    ls_network_fetch_weights(network);
    const ls_unit unit = {.stage = LS_STAGE_TRAIN,
                          .samples = samples,
                          .sample_count = count,
                          .engine = network->engine,
                          .statistics = network->workers[0].discarded};

    ls_pass pass = {.unit = &unit};
    for (size_t l = 0; l < network->layer_count; l++) {
        const ls_status status = time_layer(network, l, pool, &pass, &seconds[l]);
        if (status != LS_OK)
            return ls_fail_within(status, "timing layer %s", network->layers[l].options.name);
    }
    return LS_OK;
}

ls_status ls_network_measure(ls_network *network, const ls_trainer *trainer, double *costs) {
    for (size_t l = 0; l < network->layer_count; l++)
        costs[l] = size_of(network, l);
    const size_t samples = ls_min_size(network->cut.unit_samples, trainer->model.train_samples);
    if (network->options.balancing == LS_BALANCE_BY_SIZE) return LS_OK;
    if (samples == 0) return ls_fail(LS_ERR_INPUT, "a balance by time needs a training sample to time");

    ls_pool scratch = {0};
    const ls_status status = time_layers(network, samples, &scratch, costs);
    ls_pool_release(&scratch);
    return status;
}
