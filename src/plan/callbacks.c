/* trainer.callbacks */
#include "plan/sections.h"

ls_goal ls_read_goal(ls_section *section) {
    static const char *const modes[] = {[LS_MINIMIZE] = "min", [LS_MAXIMIZE] = "max"};
    return (ls_goal)ls_read_choice(section, "mode", modes, LS_COUNT(modes), LS_MINIMIZE);
}

static void read_early_stopping(ls_section *callback, ls_plan *plan) {
    static const ls_lacked_key lacked[] = {
        {"verbose", "false", "the reason for stopping is shown either way, and nothing more"},
        {"log_rank_zero_only", LS_ANY_VALUE, NULL},
        {"strict", "true", LS_ALWAYS_STRICT},
        {"check_on_train_epoch_end", NULL, "stopping is decided after each validation"},
    };
    ls_reader *reader = callback->reader;
    ls_stopping_plan *stopping = &plan->stoppings[plan->stopping_count++];
    ls_early_stopping_options *options = &stopping->options;
    *options = (ls_early_stopping_options)LS_EARLY_STOPPING_DEFAULTS;

    stopping->monitor = ls_required_key(callback, "monitor");
    options->monitor = ls_as_text(reader, stopping->monitor, NULL);
    options->goal = ls_read_goal(callback);
    options->min_delta = ls_read_number(callback, "min_delta", LS_NOT_NEGATIVE, options->min_delta);
    options->patience = ls_read_count(callback, "patience", 0, LS_LARGEST_COUNT, options->patience);
    options->check_finite = ls_read_flag(callback, "check_finite", options->check_finite);

    const ls_node *good = ls_key(callback, "stopping_threshold"),
                  *bad = ls_key(callback, "divergence_threshold");
    options->has_stopping_threshold = good != NULL;
    options->stopping_threshold = ls_as_number(reader, good, LS_ANY_FINITE, 0);
    options->has_divergence_threshold = bad != NULL;
    options->divergence_threshold = ls_as_number(reader, bad, LS_ANY_FINITE, 0);

    ls_read_lacked(callback, lacked, LS_COUNT(lacked));
    ls_section_close(callback);
}

void ls_read_callbacks(ls_reader *reader, ls_node *node, ls_plan *plan) {
    enum { EARLY_STOPPING, CHECKPOINT, RATE_MONITOR, STEPS, RAMP, COEFFICIENTS, WRITER, TF32 };
    static const char *const classes[] = {[EARLY_STOPPING] = "lightning.pytorch.callbacks.EarlyStopping",
                                          [CHECKPOINT] = "lightning.pytorch.callbacks.ModelCheckpoint",
                                          [RATE_MONITOR] = "lightning.pytorch.callbacks.LearningRateMonitor",
                                          [STEPS] = "nequip.train.callbacks.LossCoefficientScheduler",
                                          [RAMP] = "nequip.train.callbacks.LinearLossCoefficientScheduler",
                                          [COEFFICIENTS] = "nequip.train.callbacks.LossCoefficientMonitor",
                                          [WRITER] = "nequip.train.callbacks.TestTimeXYZFileWriter",
                                          [TF32] = "nequip.train.callbacks.TF32Scheduler",
                                          /* The rest only watch a run. */
                                          "lightning.pytorch.callbacks.TQDMProgressBar",
                                          "lightning.pytorch.callbacks.RichProgressBar",
                                          "lightning.pytorch.callbacks.ModelSummary",
                                          "lightning.pytorch.callbacks.RichModelSummary",
                                          "lightning.pytorch.callbacks.ThroughputMonitor",
                                          "nequip.train.callbacks.TorchProfilerCallback",
                                          "nequip.train.callbacks.ValTimeXYZFileWriter",
                                          "lightning.pytorch.callbacks.DeviceStatsMonitor",
                                          "nequip.train.callbacks.TrainingStatsMonitor",
                                          "nequip.train.callbacks.WandbWatch"};

    plan->stoppings = ls_reader_alloc(reader, ls_item_count(node), sizeof *plan->stoppings);
    plan->checkpoints.keepers = ls_reader_alloc(reader, ls_item_count(node), sizeof(ls_keeper_plan));
    if (!plan->stoppings || !plan->checkpoints.keepers) return;

    LS_EACH_ITEM(item, node) {
        ls_section callback = ls_section_open(reader, item);
        const size_t kind = ls_read_target(&callback, classes, LS_COUNT(classes));
        item->incidental = kind != STEPS && kind != RAMP;

        if (kind == EARLY_STOPPING) {
            read_early_stopping(&callback, plan);
        } else if (kind == CHECKPOINT) {
            ls_read_model_checkpoint(&callback, plan);
        } else if (kind == RATE_MONITOR) {
            ls_read_rate_monitor(&callback, plan);
        } else if (kind == STEPS) {
            ls_read_coefficient_steps(&callback, plan);
        } else if (kind == RAMP) {
            ls_read_coefficient_ramp(&callback, plan);
        } else if (kind == COEFFICIENTS) {
            ls_read_coefficient_monitor(&callback, plan);
        } else if (kind == WRITER) {
            ls_read_prediction_writer(&callback, plan);
        } else if (kind == TF32) {
            ls_read_tf32_schedule(&callback);
        } else {
            ls_pass_over(reader, item, "callbacks that only watch a run are left out");
        }
    }
}
