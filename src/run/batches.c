#include "run/batches.h"

/* A whole number counts batches, and any other is a share of them. */
static size_t portion(const ls_node *node, size_t batches) {
    return node->kind == LS_NODE_INT ? (size_t)node->integer : (size_t)((double)batches * node->number);
}

static ls_status limit(const ls_node *node, size_t *batches) {
    if (!node || *batches == 0) return LS_OK;
    const size_t kept = portion(node, *batches);
    if (kept == 0 && node->number > 0)
        return ls_fail_on(node, "%s of %zu batches is less than one", node->text, *batches);
    *batches = ls_min_size(kept, *batches);
    return LS_OK;
}

ls_status ls_limit_sets(const ls_plan *plan, ls_sets *sets) {
    for (ls_stage stage = LS_STAGE_VALIDATE; stage <= LS_STAGE_TEST; stage++) {
        const ls_node *node = plan->batch_limits[stage];
        if (node && node->number == 0) sets->counts[stage] = 0;

        for (size_t set = 0; set < sets->counts[stage]; set++) {
            ls_subset *frames = &sets->of[stage][set].frames;
            size_t batches = ls_divide_up(frames->count, plan->evaluation_batches[stage]);
            LS_CHECK(limit(node, &batches));
            frames->count = ls_min_size(frames->count, batches * plan->evaluation_batches[stage]);
        }
    }
    return LS_OK;
}

ls_status ls_limit_training(const ls_plan *plan, const ls_trainer_model *model, ls_trainer_options *options) {
    size_t batches = options->drop_last ? model->train_samples / options->global_batch
                                        : ls_divide_up(model->train_samples, options->global_batch);
    if (batches == 0) return LS_OK;

    LS_CHECK(limit(plan->batch_limits[LS_STAGE_TRAIN], &batches));
    if (batches == 0) {
        options->max_epochs = 0;
        return LS_OK;
    }

    options->epoch_batches = batches;
    const ls_node *interval = plan->validation_interval;
    if (!interval || model->validation_sets == 0) return LS_OK;
    options->validate_every_n_batches = ls_max_size(portion(interval, batches), 1);
    if (options->validate_every_n_batches <= batches || options->validate_every_n_epochs == 0) return LS_OK;
    return ls_fail_on(interval,
                      "%s is more than an epoch's %zu batches; to count across epochs, set "
                      "check_val_every_n_epoch to null",
                      interval->text, batches);
}
