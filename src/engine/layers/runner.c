/* A network as the trainer sees it. */
#include "engine/layers/network.h"

static ls_status start(ls_trainer *trainer) {
    ls_trainer_model *model = &trainer->model;
    model->statistics_bins = ls_max_size(model->statistics_bins, ls_network_bins(model->network));
    return ls_network_start(model->network, trainer);
}

static ls_status run_step(ls_workload workload, const ls_step *step, ls_status begun) {
    return ls_network_run_step(workload.trainer->model.network, workload, step, begun);
}

static ls_status run_set(ls_workload workload, size_t samples) {
    ls_trainer *trainer = workload.trainer;
    trainer->pending = ls_network_run_set(trainer->model.network, workload, samples, trainer->pending);
    return LS_OK;
}

static void keep_best(const ls_trainer *trainer) {
    for (ls_batch_norm *norm = trainer->model.network->norms; norm; norm = norm->next)
        ls_batch_norm_keep_best(norm);
}

static void swap_best(const ls_trainer *trainer) {
    for (ls_batch_norm *norm = trainer->model.network->norms; norm; norm = norm->next)
        ls_batch_norm_swap_best(norm);
}

static void list_best(const ls_trainer *trainer, ls_manifest *manifest) {
    const ls_network *network = trainer->model.network;
    for (ls_batch_norm *norm = network->norms; norm; norm = norm->next) {
        const char *name = network->layers[norm->layer].options.name;
        const size_t count = norm->options.channels;
        ls_manifest_add(manifest, ls_entry_list(LS_ENTRY_REQUIRED, norm->dtype, count, norm->best_mean),
                        "trainer/best/%s.running_mean", name);
        ls_manifest_add(manifest, ls_entry_list(LS_ENTRY_REQUIRED, norm->dtype, count, norm->best_variance),
                        "trainer/best/%s.running_var", name);
        ls_manifest_add(manifest, ls_entry_scalar(LS_ENTRY_REQUIRED, LS_I64, &norm->best_batches),
                        "trainer/best/%s.num_batches_tracked", name);
    }
}

/* Leaves the caller's arrays the same on every rank: all the raw weights, and the running statistics that go
 * with LS_WEIGHTS_BEST. */
static ls_status end_fit(const ls_trainer *trainer) {
    if (trainer->progress.has_best) swap_best(trainer);
    return trainer->model.network->stages > 1 ? ls_engine_use_weights(trainer->engine, LS_WEIGHTS_RAW)
                                              : LS_OK;
}

const ls_runner ls_network_runner = {.start = start,
                                     .run_step = run_step,
                                     .run_set = run_set,
                                     .keep_best = keep_best,
                                     .swap_best = swap_best,
                                     .list_best = list_best,
                                     .end_fit = end_fit,
                                     .report = ls_network_report_loss};
