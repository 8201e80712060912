/* Forward and backward. The coupled layers cut the network into spans. Every micro-batch passes through a
 * span, stage by stage, before all ranks meet at its end. That is where a pipeline drains. */
#include <string.h>

#include "base/team.h"
#include "engine/layers/network.h"

typedef enum {
    FORWARD,
    RECOMPUTE,
    BACKWARD,
    MEASURE,   /* the half of a coupled layer that comes before the ranks meet, in forward */
    PASS_BACK, /* the half that comes after, in backward */
} action;

typedef struct {
    const ls_network *network;
    const ls_microbatch *batch;
    size_t layer;
    action what;
} sweep;

static ls_status run_backward(const ls_network *network, const ls_layer *layer, ls_pass *pass) {
    const size_t worker = pass->unit->worker;
    pass->gradients = ls_network_blank_gradients(network, layer, worker);
    LS_CHECK(layer->options.backward(layer->options.context, pass));
    for (size_t k = 0; k < layer->options.parameter_count; k++)
        LS_CHECK(ls_engine_add_gradient(network->engine, worker, layer->options.parameters[k],
                                        pass->gradients[k]));
    return LS_OK;
}

static ls_status act(const sweep *work, ls_pass *pass) {
    const ls_layer *layer = &work->network->layers[work->layer];
    switch (work->what) {
    case BACKWARD: return run_backward(work->network, layer, pass);
    case MEASURE: return ls_batch_norm_measure(layer->norm, pass);
    case PASS_BACK: return ls_batch_norm_pass_back(layer->norm, pass);
    default: return layer->options.forward(layer->options.context, pass);
    }
}

static ls_status run_unit(void *context, size_t index, size_t worker) {
    const sweep *work = context;
    const ls_network *network = work->network;
    const ls_microbatch *batch = work->batch;
    const size_t l = work->layer, row = index * network->cut.unit_samples;
    const size_t in = row * ls_network_row_bytes(network, l),
                 out = row * ls_network_row_bytes(network, l + 1);
    const ls_layer *layer = &network->layers[l];

    ls_unit unit = ls_workload_unit(&network->workload, batch->first + index, worker);
    if (work->what == RECOMPUTE) unit.statistics = network->workers[worker].discarded;
    ls_pass pass = {.unit = &unit,
                    .weights = layer->weights,
                    .input = l > 0 ? batch->activations[l] + in : NULL,
                    .output = batch->activations[l + 1] + out,
                    .saved = batch->saved[l] + row * layer->options.saved_bytes};
    if (work->what == BACKWARD || work->what == PASS_BACK) {
        pass.output_gradient = batch->gradients[(l + 1) % 2] + out;
        if (l > network->first_trained) pass.input_gradient = batch->gradients[l % 2] + in;
    }

    const ls_status status = act(work, &pass);
    if (status == LS_OK) return LS_OK;
    return ls_workload_blame(&network->workload, &unit,
                             ls_fail_within(status, "layer %s", layer->options.name));
}

static void run_layer(ls_network *network, const ls_microbatch *batch, size_t layer, action what) {
    if (network->halted || !ls_network_holds(network, layer)) return;
    sweep work = {network, batch, layer, what};
    ls_network_note(network, ls_team_run(ls_world_threads(network->world), batch->count, run_unit, &work));
}

/* Messages between stages: activations[index] or their gradient, and a byte that says whether to halt. */

static size_t message_bytes(const ls_network *network, const ls_microbatch *batch, size_t index) {
    return batch->count * network->cut.unit_samples * ls_network_row_bytes(network, index) + 1;
}

static ls_status send_rows(ls_network *network, ls_microbatch *batch, size_t peer, char *rows, size_t index) {
    const size_t bytes = message_bytes(network, batch, index);
    rows[bytes - 1] = (char)network->halted;
    return ls_world_send(network->world, peer, rows, bytes, &batch->sending);
}

static ls_status receive_rows(ls_network *network, const ls_microbatch *batch, size_t peer, char *rows,
                              size_t index) {
    const size_t bytes = message_bytes(network, batch, index);
    LS_CHECK(ls_world_receive(network->world, peer, rows, bytes, NULL));
    network->halted |= rows[bytes - 1] != 0;
    return LS_OK;
}

/* Waits for what a span has sent, whatever became of the span. */
static ls_status drain(ls_network *network, ls_status status) {
    for (size_t m = 0; m < network->microbatch_count; m++) {
        const ls_status sent = ls_request_wait(network->microbatches[m].sending);
        network->microbatches[m].sending = NULL;
        if (status == LS_OK) status = sent;
    }
    return status;
}

/* An entry's bits have one owner and are zero elsewhere, so a sum of integers only gathers them. */
ls_status ls_network_share(ls_network *network, void *table, size_t entry_bytes) {
    const size_t words = ls_table_bytes(entry_bytes) / sizeof(int64_t);
    char *last = (char *)table + (words - 1) * sizeof(int64_t);
    int64_t halted = network->halted;
    memcpy(last, &halted, sizeof halted);

    LS_CHECK(ls_world_all_reduce(network->world, LS_SUM_I64, table, words));
    memcpy(&halted, last, sizeof halted);
    network->halted = halted != 0;
    return LS_OK;
}

typedef struct {
    const ls_network *network;
    const ls_batch_norm *norm;
    void (*pool)(const ls_batch_norm *norm, size_t group, size_t channel);
} pooling;

static ls_status pool_channel(void *context, size_t channel, size_t worker) {
    (void)worker;
    const pooling *work = context;
    const ls_cut *cut = &work->network->cut;
    for (size_t group = 0; group < ls_divide_up(cut->count, cut->group_samples); group++)
        if (work->network->holds_group[group]) work->pool(work->norm, group, channel);
    return LS_OK;
}

static void clear_rows(const ls_network *network, size_t layer) {
    const ls_batch_norm *norm = network->layers[layer].norm;
    memset(norm->rows, 0, ls_batch_norm_row_bytes(norm));
}

static ls_status meet(ls_network *network, size_t layer,
                      void (*pool)(const ls_batch_norm *, size_t, size_t)) {
    pooling work = {network, network->layers[layer].norm, pool};
    LS_CHECK(ls_network_share(network, work.norm->rows, ls_batch_norm_row_bytes(work.norm)));
    if (network->halted || !ls_network_holds(network, layer)) return LS_OK;
    return ls_team_run(ls_world_threads(network->world), work.norm->options.channels, pool_channel, &work);
}

/* The layers from `from` up to `to`. Layer `to` is a coupled one, unless the network ends there. */
typedef struct {
    size_t from, to;
} span;

/* Whether the span has a border between two stages before layer `border`. */
static bool crosses(const ls_network *network, span layers, size_t border) {
    return layers.from < border && border <= layers.to && border < network->layer_count;
}

static ls_status forward_span(ls_network *network, span layers) {
    const size_t rank = ls_world_rank(network->world), begin = network->begin, end = network->end;
    for (size_t m = 0; m < network->microbatch_count; m++) {
        ls_microbatch *batch = &network->microbatches[m];
        if (crosses(network, layers, begin))
            LS_CHECK(receive_rows(network, batch, rank - 1, batch->activations[begin], begin));

        for (size_t l = layers.from; l < layers.to; l++)
            run_layer(network, batch, l, FORWARD);
        run_layer(network, batch, layers.to, MEASURE);

        if (crosses(network, layers, end))
            LS_CHECK(send_rows(network, batch, rank + 1, batch->activations[end], end));
    }
    return LS_OK;
}

ls_status ls_network_forward(ls_network *network) {
    const bool training = network->workload.stage == LS_STAGE_TRAIN;
    for (span layers = {0, 0};; layers.from = layers.to) {
        do
            layers.to++;
        while (layers.to < network->layer_count && !(training && ls_network_couples(network, layers.to)));
        if (layers.to == network->layer_count) return drain(network, forward_span(network, layers));

        clear_rows(network, layers.to);
        LS_CHECK(drain(network, forward_span(network, layers)));
        LS_CHECK(meet(network, layers.to, ls_batch_norm_pool_moments));
    }
}

/* Idle and halted ranks call this too: all must have finished the same tensors when they next meet. */
static void finish_tensors(ls_network *network, size_t layer) {
    const ls_layer_options *options = &network->layers[layer].options;
    for (size_t k = options->parameter_count; k-- > 0;)
        if (network->first_user[options->parameters[k]] == layer)
            ls_network_note(network, ls_engine_finish_tensor(network->engine, options->parameters[k]));
}

static bool is_recomputed(const ls_network *network, size_t m) {
    if (network->recomputation == LS_RECOMPUTE_EXCEPT_LAST) return m + 1 < network->microbatch_count;
    return network->recomputation == LS_RECOMPUTE_ALWAYS;
}

static ls_status backward_span(ls_network *network, span layers, bool finishing) {
    const size_t rank = ls_world_rank(network->world), begin = network->begin, end = network->end;
    for (size_t m = network->microbatch_count; m-- > 0;) {
        ls_microbatch *batch = &network->microbatches[m];
        for (size_t l = layers.from; l < layers.to && is_recomputed(network, m); l++)
            run_layer(network, batch, l, RECOMPUTE);

        if (crosses(network, layers, end))
            LS_CHECK(receive_rows(network, batch, rank + 1, batch->gradients[end % 2], end));

        run_layer(network, batch, layers.to, PASS_BACK);
        for (size_t l = layers.to; l-- > layers.from;) {
            run_layer(network, batch, l, BACKWARD);
            if (finishing && m == 0) finish_tensors(network, l);
        }

        if (crosses(network, layers, begin))
            LS_CHECK(send_rows(network, batch, rank - 1, batch->gradients[begin % 2], begin));
    }

    for (size_t l = layers.to; finishing && network->microbatch_count == 0 && l-- > layers.from;)
        finish_tensors(network, l);
    return LS_OK;
}

ls_status ls_network_backward(ls_network *network, bool finishing) {
    const size_t last = network->first_trained;
    if (last == network->layer_count) return LS_OK;
    for (span layers = {network->layer_count, network->layer_count};; layers.to = layers.from) {
        do
            layers.from--;
        while (layers.from > last && !ls_network_couples(network, layers.from));
        if (layers.from == last) return drain(network, backward_span(network, layers, finishing));

        clear_rows(network, layers.from);
        LS_CHECK(drain(network, backward_span(network, layers, finishing)));
        LS_CHECK(meet(network, layers.from, ls_batch_norm_pool_slopes));
    }
}
