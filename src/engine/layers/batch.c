/* A batch's way through the network, and the running statistics that it leaves. */
#include <string.h>

#include "engine/layers/network.h"
#include "engine/trainer/poll.h"

enum { BATCHES_BETWEEN_POLLS = 4 };

static void begin_work(ls_network *network, ls_workload workload, ls_status mine) {
    network->workload = workload;
    network->halted = false;
    network->failure = LS_OK;
    ls_network_note(network, mine);
    ls_network_fetch_weights(network);
}

/* Deals the units of samples[first] up to samples[end] to the copies of the model, and cuts this copy's
 * into micro-batches. */
static void open_batch(ls_network *network, size_t batch, size_t first, size_t end) {
    ls_workload *workload = &network->workload;
    ls_cut *cut = &network->cut;
    cut->samples = workload->samples + first;
    cut->count = end - first;

    const size_t units = ls_workload_deal(workload, (size_t[]){first, end}, 1, network->stages);
    memset(network->holds_group, 0, ls_divide_up(cut->count, cut->group_samples) * sizeof(bool));
    for (size_t u = 0; u < units; u++) {
        workload->units[u].batch = batch;
        network->holds_group[(workload->units[u].first - first) / cut->group_samples] = true;
    }

    const size_t pieces = ls_min_size(units, network->microbatch_capacity);
    for (size_t m = 0; m < pieces; m++) {
        network->microbatches[m].first = m * units / pieces;
        network->microbatches[m].count = (m + 1) * units / pieces - m * units / pieces;
    }
    network->unit_count = units;
    network->microbatch_count = pieces;
}

bool ls_network_holds_place(const ls_network *network, size_t place) {
    for (size_t u = 0; u < network->unit_count; u++)
        if (network->workload.samples + network->workload.units[u].first == network->cut.samples + place)
            return true;
    return false;
}

/* Moves the running statistics. It happens once a batch, on every rank of every stage, and never within a
 * pass, which may be repeated. */
static ls_status track_statistics(ls_network *network) {
    if (network->moment_count == 0) return LS_OK;

    const size_t bytes = network->moment_count * sizeof(double);
    const bool holds_first = !network->halted && ls_network_holds_place(network, 0);
    double *moments = memset(network->moments, 0, bytes);
    for (ls_batch_norm *norm = network->norms; norm; norm = norm->next) {
        if (holds_first && ls_network_holds(network, norm->layer)) ls_batch_norm_first_moments(norm, moments);
        moments += 2 * norm->options.channels;
    }

    LS_CHECK(ls_network_share(network, network->moments, bytes));
    if (network->halted) return LS_OK;

    moments = network->moments;
    for (ls_batch_norm *norm = network->norms; norm; norm = norm->next) {
        ls_batch_norm_track(norm, moments);
        moments += 2 * norm->options.channels;
    }
    return LS_OK;
}

/* Calls the trainer's observer, unless this rank has stopped computing. */
static void emit(ls_network *network, ls_event event) {
    if (network->halted) return;
    ls_trainer_emit(network->workload.trainer, event);
    ls_network_note(network, network->workload.trainer->pending);
}

static ls_status train_batch(ls_network *network, const ls_step *step, size_t batch) {
    open_batch(network, batch, step->batch_starts[batch], step->batch_starts[batch + 1]);
    for (ls_batch_norm *norm = network->norms; norm; norm = norm->next)
        ls_network_note(network, ls_batch_norm_check_batch(norm));

    LS_CHECK(ls_network_forward(network));
    LS_CHECK(ls_network_score(network, step->batch_weight * ls_engine_loss_scale(network->engine)));
    if (batch == 0) emit(network, LS_EVENT_BEFORE_BACKWARD);

    /* Finishing a tensor may wait for every rank, which a stage must not do while others wait for it. */
    LS_CHECK(ls_network_backward(network, batch + 1 == step->batch_count && network->stages == 1));
    return track_statistics(network);
}

ls_status ls_network_run_step(ls_network *network, ls_workload workload, const ls_step *step,
                              ls_status mine) {
    begin_work(network, workload, mine);
    for (size_t batch = 0; batch < step->batch_count; batch++)
        LS_CHECK(train_batch(network, step, batch));
    return ls_network_outcome(network);
}

ls_status ls_network_run_set(ls_network *network, ls_workload workload, size_t samples, ls_status mine) {
    begin_work(network, workload, mine);
    for (ls_batch_norm *norm = network->norms; norm; norm = norm->next)
        ls_batch_norm_use_running(norm);

    const size_t batch = ls_max_size(1, ls_min_size(workload.trainer->options.global_batch, samples));
    ls_progress *progress = &workload.trainer->progress;
    progress->total = ls_divide_up(samples, batch);
    ls_poll poll = {.world = network->world};
    ls_status status = LS_OK;
    bool goes_on = true;

    for (size_t first = 0; first < samples && goes_on; first += batch) {
        open_batch(network, 0, first, ls_min_size(first + batch, samples));
        LS_TRY(ls_network_forward(network));
        LS_TRY(ls_network_score(network, 0));

        progress->done++;
        emit(network, LS_EVENT_EVALUATING);
        if (progress->done % BATCHES_BETWEEN_POLLS == 0)
            LS_TRY(ls_poll_round(&poll, true, network->failure != LS_OK, &goes_on));
    }
done:
    LS_CHECK(ls_first_failure(ls_poll_close(&poll), status));
    return ls_network_outcome(network);
}
