/* training_module, with its optimizer and schedule */
#include "run/sections.h"

static void read_betas(ls_reader *reader, const ls_node *node, ls_optimizer_options *adam) {
    if (!node) return;
    if (node->kind != LS_NODE_LIST || node->count != 2) {
        ls_refuse(reader, node, "expected two numbers, such as [0.9, 0.999]");
        return;
    }
    adam->beta1 = ls_as_number(reader, node->first, LS_FRACTION, adam->beta1);
    adam->beta2 = ls_as_number(reader, node->last, LS_FRACTION, adam->beta2);
}

static void read_optimizer(ls_reader *reader, ls_node *node, ls_plan *plan) {
    static const char *const classes[] = {[LS_ADAM] = "torch.optim.Adam", [LS_ADAMW] = "torch.optim.AdamW"};
    static const char ONE_KERNEL[] = "the optimizer always runs as one fused kernel";
    static const ls_lacked_key lacked[] = {
        {"foreach", NULL, ONE_KERNEL},       {"fused", "true", ONE_KERNEL},
        {"capturable", "false", ONE_KERNEL}, {"differentiable", "false", NULL},
        {"maximize", "false", NULL},         {"decoupled_weight_decay", "false", NULL},
        {"param_groups", NULL, NULL}};
    ls_section optimizer = ls_section_open(reader, node);
    ls_optimizer_options *adam = &plan->optimizer;
    *adam = (ls_optimizer_options)LS_OPTIMIZER_DEFAULTS;
    adam->kind = (ls_optimizer_kind)ls_read_target(&optimizer, classes, LS_COUNT(classes));
    adam->learning_rate = ls_read_number(&optimizer, "lr", LS_NOT_NEGATIVE, adam->learning_rate);
    read_betas(reader, ls_key(&optimizer, "betas"), adam);
    adam->epsilon = ls_read_number(&optimizer, "eps", LS_POSITIVE, adam->epsilon);
    adam->weight_decay =
        ls_read_number(&optimizer, "weight_decay", LS_NOT_NEGATIVE, adam->kind == LS_ADAMW ? 0.01 : 0);
    adam->amsgrad = ls_read_flag(&optimizer, "amsgrad", false);
    ls_read_lacked(&optimizer, lacked, LS_COUNT(lacked));
    ls_section_close(&optimizer);
    plan->engine.optimizer = adam;
    plan->training.learning_rate_name =
        adam->kind == LS_ADAMW ? "lr-AdamW" : "lr-Adam"; /* Lightning's names */
}

static void read_plateau(ls_reader *reader, ls_node *node, ls_plateau_options *plateau) {
    static const char *const threshold_modes[] = {"rel", "abs"};
    ls_section scheduler = ls_section_open(reader, node);
    ls_expect_target(&scheduler, "torch.optim.lr_scheduler.ReduceLROnPlateau");
    *plateau = (ls_plateau_options)LS_PLATEAU_DEFAULTS;
    plateau->goal = ls_read_goal(&scheduler);
    plateau->factor = ls_read_number(&scheduler, "factor", LS_FRACTION, plateau->factor);
    plateau->patience = ls_read_count(&scheduler, "patience", 0, LS_LARGEST_COUNT, plateau->patience);
    plateau->threshold = ls_read_number(&scheduler, "threshold", LS_NOT_NEGATIVE, plateau->threshold);
    plateau->absolute_threshold = ls_as_choice(reader, ls_key(&scheduler, "threshold_mode"), threshold_modes,
                                               LS_COUNT(threshold_modes), 0);
    plateau->cooldown = ls_read_count(&scheduler, "cooldown", 0, LS_LARGEST_COUNT, plateau->cooldown);
    plateau->min_learning_rate =
        ls_read_number(&scheduler, "min_lr", LS_NOT_NEGATIVE, plateau->min_learning_rate);
    plateau->epsilon = ls_read_number(&scheduler, "eps", LS_NOT_NEGATIVE, plateau->epsilon);
    ls_read_lacked(&scheduler, &(ls_lacked_key){"verbose", LS_ANY_VALUE, NULL},
                   1); /* each epoch shows the rate */
    ls_section_close(&scheduler);
}

static void read_schedule(ls_reader *reader, ls_node *node, ls_plan *plan) {
    static const char *const intervals[] = {[LS_EVERY_EPOCH] = "epoch", [LS_EVERY_STEP] = "step"};
    ls_schedule_plan *schedule = &plan->schedule;
    ls_section section = ls_section_open(reader, node);
    read_plateau(reader, ls_required_key(&section, "scheduler"), &schedule->plateau);
    schedule->monitor = ls_required_key(&section, "monitor");
    ls_as_text(reader, schedule->monitor, NULL);
    schedule->interval = (ls_interval)ls_as_choice(reader, ls_key(&section, "interval"), intervals,
                                                   LS_COUNT(intervals), LS_EVERY_EPOCH);
    schedule->frequency = ls_read_count(&section, "frequency", 1, LS_LARGEST_COUNT, 1);
    plan->training.learning_rate_name =
        ls_as_text(reader, ls_key(&section, "name"), plan->training.learning_rate_name);
    ls_read_lacked(&section, &(ls_lacked_key){"strict", "true", LS_ALWAYS_STRICT}, 1);
    ls_section_close(&section);
}

void ls_read_module(ls_reader *reader, ls_node *node, ls_plan *plan) {
    static const char *const classes[] = {"nequip.train.NequIPLightningModule",
                                          "nequip.train.EMALightningModule"};
    ls_section module = ls_section_open(reader, node);
    const bool averages = ls_read_target(&module, classes, LS_COUNT(classes));
    if (averages) plan->engine.ema_decay = ls_read_number(&module, "ema_decay", LS_FRACTION, 0.999);
    ls_read_model(reader, ls_required_key(&module, "model"), plan);
    ls_read_terms(&module, plan);
    read_optimizer(reader,
                   plan->runs[LS_STAGE_TRAIN] ? ls_required_key(&module, "optimizer")
                                              : ls_key(&module, "optimizer"),
                   plan);
    read_schedule(reader, ls_key(&module, "lr_scheduler"), plan);
    ls_section_close(&module);
}
