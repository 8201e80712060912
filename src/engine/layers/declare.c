/* Making a network, and adding its layers. */
#include <stdio.h>

#include "engine/layers/network.h"
#include "engine/options.h"
#include "engine/step/engine.h"

ls_status ls_network_note(ls_network *network, ls_status status) {
    if (status == LS_OK) return LS_OK;
    network->halted = true;
    if (network->failure == LS_OK) {
        network->failure = status;
        snprintf(network->failure_message, sizeof network->failure_message, "%s", ls_last_error());
    }
    return status;
}

ls_status ls_network_outcome(const ls_network *network) {
    return network->failure == LS_OK ? LS_OK : ls_raise(network->failure, network->failure_message);
}

static ls_status read_options(ls_network *network, const ls_network_options *given) {
    ls_network_options *options = &network->options;
    LS_CHECK(ls_options_read(options, given, "ls_network_options"));
    if (options->dtype != LS_F32 && options->dtype != LS_F64)
        return ls_fail(LS_ERR_INPUT, "the network's dtype is %s, but must be float32 or float64",
                       ls_dtype_name(options->dtype));

    LS_CHECK(ls_option_positive("the number of micro-batches", (double)options->microbatches));
    LS_CHECK(ls_option_check((unsigned)options->recomputation <= LS_RECOMPUTE_NEVER, "recomputation",
                             options->recomputation, "an ls_recomputation"));
    LS_CHECK(ls_option_check((unsigned)options->balancing <= LS_BALANCE_BY_TIME, "balancing",
                             options->balancing, "an ls_balancing"));

    if (!options->balance) return LS_OK;
    LS_CHECK(ls_option_positive("the number of stages in the balance", (double)options->stages));
    return ls_options_copy_list(&network->pool, &options->balance, options->stages);
}

ls_status ls_network_create(ls_engine *engine, const ls_network_options *options, ls_network **out) {
    LS_CHECK(LS_ALLOC(*out, 1));
    **out = (ls_network){.runner = &ls_network_runner,
                         .engine = engine,
                         .world = ls_engine_world(engine),
                         .options = LS_NETWORK_DEFAULTS};

    const ls_status status = read_options(*out, options);
    if (status != LS_OK) {
        ls_network_destroy(*out);
        *out = NULL;
    }
    return status;
}

void ls_network_destroy(ls_network *network) {
    if (!network) return;
    for (size_t w = 0; network->workers && w < ls_world_threads(network->world); w++)
        ls_statistics_destroy(network->workers[w].discarded);
    free(network->layers);
    ls_pool_release(&network->pool);
    free(network);
}

size_t ls_network_stage_of(const ls_network *network, size_t layer) {
    return layer < network->layer_count ? network->layers[layer].stage : SIZE_MAX;
}

static ls_status find_parameter(const ls_engine *engine, size_t tensor, const ls_sum_tensor **found) {
    if (tensor >= engine->tensor_count || !ls_engine_weights(engine, tensor))
        return ls_fail(LS_ERR_ARG, "tensor %zu is not a declared parameter", tensor);
    *found = &engine->tensors[tensor];
    return LS_OK;
}

static ls_status check_layer(const ls_network *network, const ls_layer_options *options) {
    enum { MOST_BYTES = INT32_MAX }; /* for each sample: no product with a batch's size can then overflow */
    if (!options->forward) return ls_fail(LS_ERR_ARG, "it has no forward");
    if (options->width == 0 || options->width > MOST_BYTES / sizeof(double))
        return ls_fail(LS_ERR_ARG, "its width is %zu, but must be from 1 to %zu", options->width,
                       MOST_BYTES / sizeof(double));
    if (options->saved_bytes > MOST_BYTES)
        return ls_fail(LS_ERR_ARG, "it saves %zu bytes; the limit is %d", options->saved_bytes, MOST_BYTES);
    if (!options->backward && (options->parameter_count > 0 || network->first_trained < network->layer_count))
        return ls_fail(LS_ERR_ARG, "it has no backward, but gradients must pass through it");
    return LS_OK;
}

static ls_status append(ls_network *network, ls_layer layer) {
    ls_layer_options *options = &layer.options;
    LS_CHECK(check_layer(network, options));

    LS_CHECK(ls_options_copy_list(&network->pool, &options->parameters, options->parameter_count));
    LS_CHECK(LS_POOL_ALLOC(&network->pool, layer.bytes, options->parameter_count));
    LS_CHECK(LS_POOL_ALLOC(&network->pool, layer.weights, options->parameter_count));
    for (size_t k = 0; k < options->parameter_count; k++) {
        const ls_sum_tensor *tensor;
        LS_CHECK(find_parameter(network->engine, options->parameters[k], &tensor));
        layer.bytes[k] = tensor->count * ls_dtype_size(tensor->dtype);
    }

    LS_CHECK(LS_RESERVE(network->layers, network->layer_capacity, network->layer_count + 1));
    if (network->first_trained == network->layer_count && options->parameter_count == 0)
        network->first_trained++;
    if (layer.norm) {
        layer.norm->layer = network->layer_count;
        layer.norm->next = network->norms;
        network->norms = layer.norm;
    }
    network->layers[network->layer_count++] = layer;
    return LS_OK;
}

static ls_status copy_name(ls_network *network, const char **name) {
    if (!*name || !**name) return ls_fail(LS_ERR_ARG, "layer %zu has no name", network->layer_count);
    return ls_options_copy_text(&network->pool, name);
}

static ls_status within_layer(ls_status status, const char *name) {
    return status == LS_OK ? LS_OK : ls_fail_within(status, "layer %s", name);
}

static ls_status add_layer(ls_network *network, const ls_layer_options *options) {
    ls_layer layer = {.options = LS_LAYER_DEFAULTS};
    LS_CHECK(ls_options_read(&layer.options, options, "ls_layer_options"));
    LS_CHECK(copy_name(network, &layer.options.name));
    return within_layer(append(network, layer), layer.options.name);
}

ls_status ls_network_add_layer(ls_network *network, const ls_layer_options *options) {
    LS_CHECK(ls_engine_expect(network->engine, LS_DECLARING, __func__));
    return ls_network_note(network, add_layer(network, options));
}

static ls_status check_norm(const ls_network *network, const ls_batch_norm_options *options, size_t width) {
    if (width == 0) return ls_fail(LS_ERR_ARG, "batch norm needs a layer before it");
    if (options->channels == 0 || width % options->channels != 0)
        return ls_fail(LS_ERR_ARG, "its %zu channels do not divide its %zu inputs", options->channels, width);
    if (!options->running_mean || !options->running_variance || !options->batches_tracked)
        return ls_fail(LS_ERR_ARG, "it needs running_mean, running_variance and batches_tracked");

    for (size_t k = 0; options->parameters && k < 2; k++) {
        const ls_sum_tensor *tensor;
        LS_CHECK(find_parameter(network->engine, options->parameters[k], &tensor));
        if (tensor->count != options->channels || tensor->dtype != network->options.dtype)
            return ls_fail(LS_ERR_ARG, "%s has %zu values of %s, but must have %zu of %s", tensor->name,
                           tensor->count, ls_dtype_name(tensor->dtype), options->channels,
                           ls_dtype_name(network->options.dtype));
    }

    LS_CHECK(ls_option_positive("epsilon", options->epsilon));
    return ls_option_check(options->momentum >= 0 && options->momentum <= 1, "momentum", options->momentum,
                           "from 0 to 1");
}

static ls_status declare_buffer(ls_network *network, const char *layer, const char *suffix, ls_dtype dtype,
                                size_t count, void *values) {
    const char *name = ls_pool_format(&network->pool, "%s.%s", layer, suffix);
    return name ? ls_engine_declare_buffer(network->engine, name, dtype, count, values) : LS_ERR_MEMORY;
}

static ls_status append_norm(ls_network *network, ls_batch_norm *norm) {
    const ls_batch_norm_options *options = &norm->options;
    const size_t width = network->layer_count ? network->layers[network->layer_count - 1].options.width : 0;
    LS_CHECK(check_norm(network, options, width));

    norm->dtype = network->options.dtype;
    norm->spread = width / options->channels;
    norm->affine = options->parameters != NULL;
    norm->coupled = network->options.sync_batch_norm && network->options.group_units != 1;

    const char *name = options->name;
    LS_CHECK(
        declare_buffer(network, name, "running_mean", norm->dtype, options->channels, options->running_mean));
    LS_CHECK(declare_buffer(network, name, "running_var", norm->dtype, options->channels,
                            options->running_variance));
    LS_CHECK(declare_buffer(network, name, "num_batches_tracked", LS_I64, 1, options->batches_tracked));

    return append(network, (ls_layer){.options = {.name = name,
                                                  .width = width,
                                                  .parameters = options->parameters,
                                                  .parameter_count = norm->affine ? 2 : 0,
                                                  .context = norm,
                                                  .forward = ls_batch_norm_forward,
                                                  .backward = ls_batch_norm_backward},
                                      .norm = norm});
}

static ls_status add_norm(ls_network *network, const ls_batch_norm_options *options) {
    ls_batch_norm *norm;
    LS_CHECK(LS_POOL_ALLOC(&network->pool, norm, 1));
    norm->options = (ls_batch_norm_options)LS_BATCH_NORM_DEFAULTS;
    LS_CHECK(ls_options_read(&norm->options, options, "ls_batch_norm_options"));
    LS_CHECK(copy_name(network, &norm->options.name));
    return within_layer(append_norm(network, norm), norm->options.name);
}

ls_status ls_network_add_batch_norm(ls_network *network, const ls_batch_norm_options *options) {
    LS_CHECK(ls_engine_expect(network->engine, LS_DECLARING, __func__));
    return ls_network_note(network, add_norm(network, options));
}
