/* From the last layer's outputs to the loss, and back to their gradients. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/dtype.h"
#include "engine/layers/network.h"
#include "engine/step/engine.h"

enum { LOSS_BIN };

/* One unit's rows at the end of the network. */
typedef struct {
    ls_unit unit;
    size_t place; /* in the batch */
    const char *outputs;
    char *gradients;
} ending;

typedef void (*visitor)(ls_network *network, const ending *rows, double weight);

static size_t width_of(const ls_network *network) {
    return network->layers[network->layer_count - 1].options.width;
}

static size_t row_bytes(const ls_network *network) {
    return ls_network_row_bytes(network, network->layer_count);
}

static bool has_outputs(const ls_network *network) {
    return !network->halted && network->end == network->layer_count;
}

static void visit_units(ls_network *network, visitor visit, double weight) {
    for (size_t m = 0; m < network->microbatch_count && has_outputs(network); m++) {
        const ls_microbatch *batch = &network->microbatches[m];
        for (size_t i = 0; i < batch->count; i++) {
            const size_t offset = i * network->cut.unit_samples * row_bytes(network);
            ending rows = {.unit = ls_workload_unit(&network->workload, batch->first + i, 0),
                           .outputs = batch->activations[network->end] + offset,
                           .gradients = batch->gradients[network->end % 2] + offset};
            rows.place = ls_cut_place(&network->cut, &rows.unit);
            visit(network, &rows, weight);
        }
    }
}

/* With a loss scaler, it is the gradients that say whether a step has overflowed. */
static ls_status check_loss(const ls_network *network, double loss) {
    if (isfinite(loss) || network->workload.stage != LS_STAGE_TRAIN || network->engine->scaler.enabled)
        return LS_OK;
    return ls_fail(LS_ERR_NUMERIC, "the loss is not finite");
}

/* Without a step-end hook, a sample's first output is its loss, and each output goes into a bin of its
 * own. */
static void average(ls_network *network, const ending *rows, double weight) {
    const ls_dtype dtype = network->options.dtype;
    for (size_t i = 0; i < rows->unit.sample_count * width_of(network); i++) {
        const size_t bin = i % width_of(network);
        const double output = ls_real_get(dtype, rows->outputs, i);
        if (bin == LOSS_BIN && check_loss(network, output) != LS_OK) {
            const ls_unit sample = {.stage = LS_STAGE_TRAIN,
                                    .samples = rows->unit.samples + i / width_of(network),
                                    .sample_count = 1};
            ls_network_note(network, ls_workload_blame(&network->workload, &sample, LS_ERR_NUMERIC));
        }

        ls_network_note(network, ls_statistics_add(rows->unit.statistics, bin, &output, 1, LS_KEEP_NAN));
        ls_real_set(dtype, rows->gradients, i, bin == LOSS_BIN ? weight / (double)network->cut.count : 0);
    }
}

static void gather(ls_network *network, const ending *rows, double weight) {
    (void)weight;
    memcpy((char *)network->outputs + rows->place * row_bytes(network), rows->outputs,
           rows->unit.sample_count * row_bytes(network));
}

static void scatter(ls_network *network, const ending *rows, double weight) {
    const ls_cut *cut = &network->cut;
    const ls_dtype dtype = network->options.dtype;
    const size_t group_first = rows->place / cut->group_samples * cut->group_samples;
    const double share =
        weight * (double)ls_cut_piece(cut, group_first, cut->group_samples) / (double)cut->count;

    const char *gradients = (char *)network->output_gradients + rows->place * row_bytes(network);
    for (size_t i = 0; i < rows->unit.sample_count * width_of(network); i++)
        ls_real_set(dtype, rows->gradients, i, share * ls_real_get(dtype, gradients, i));
}

/* Only the rank that holds a group's first unit counts what the hook reports. */
static ls_status end_group(const ls_network *network, size_t first) {
    const ls_cut *cut = &network->cut;
    const size_t count = ls_cut_piece(cut, first, cut->group_samples), offset = first * row_bytes(network);
    ls_gathered gathered = {.stage = network->workload.stage,
                            .set = network->workload.set,
                            .samples = cut->samples + first,
                            .sample_count = count,
                            .outputs = (char *)network->outputs + offset,
                            .statistics = ls_network_holds_place(network, first)
                                              ? ls_workload_unit(&network->workload, 0, 0).statistics
                                              : network->workers[0].discarded};
    if (gathered.stage == LS_STAGE_TRAIN)
        gathered.gradients =
            memset((char *)network->output_gradients + offset, 0, count * row_bytes(network));

    double loss = 0;
    const ls_status status = network->options.step_end(network->options.context, &gathered, &loss);
    if (status != LS_OK) return ls_fail_within(status, "the step-end hook");

    const ls_unit group = {.stage = LS_STAGE_TRAIN, .samples = gathered.samples, .sample_count = count};
    if (check_loss(network, loss) != LS_OK)
        return ls_workload_blame(&network->workload, &group, LS_ERR_NUMERIC);

    for (size_t i = 0; i < count; i++)
        LS_CHECK(ls_statistics_add(gathered.statistics, LOSS_BIN, &loss, 1, LS_KEEP_NAN));
    return LS_OK;
}

ls_status ls_network_score(ls_network *network, double weight) {
    const ls_cut *cut = &network->cut;
    if (!network->options.step_end) {
        visit_units(network, average, weight);
        return LS_OK;
    }

    const size_t bytes = cut->count * row_bytes(network);
    memset(network->outputs, 0, ls_table_bytes(bytes));
    visit_units(network, gather, weight);
    LS_CHECK(ls_network_share(network, network->outputs, bytes));

    for (size_t first = 0; first < cut->count && has_outputs(network); first += cut->group_samples)
        if (network->holds_group[first / cut->group_samples])
            ls_network_note(network, end_group(network, first));
    if (network->workload.stage == LS_STAGE_TRAIN) visit_units(network, scatter, weight);
    return LS_OK;
}

size_t ls_network_bins(const ls_network *network) {
    return network->options.step_end || network->layer_count == 0 ? 1 : width_of(network);
}

void ls_network_report_loss(void *context, const ls_tally *tally, ls_values *values) {
    (void)context;
    char name[64];
    if (tally->stage == LS_STAGE_TRAIN)
        snprintf(name, sizeof name, "train_%s/loss", tally->is_step ? "step" : "epoch");
    else
        snprintf(name, sizeof name, "%s%zu_epoch/loss", tally->stage == LS_STAGE_TEST ? "test" : "val",
                 tally->set);
    ls_values_set(values, name, ls_statistics_get(tally->statistics, LOSS_BIN, 1, LS_STAT_MEAN));
}
