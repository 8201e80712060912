/* The section training_module. */
#include "plan/sections.h"

void ls_read_module(ls_reader *reader, ls_node *node, ls_plan *plan) {
    static const char *const classes[] = {"nequip.train.NequIPLightningModule",
                                          "nequip.train.EMALightningModule"};
    ls_section module = ls_section_open(reader, node);
    const bool averages = ls_read_target(&module, classes, LS_COUNT(classes));
    if (averages) plan->engine.ema_decay = ls_read_number(&module, "ema_decay", LS_FRACTION, 0.999);
    ls_read_model(reader, ls_required_key(&module, "model"), plan);
    ls_read_terms(&module, plan);
    ls_read_optimizer(reader,
                      plan->runs[LS_STAGE_TRAIN] ? ls_required_key(&module, "optimizer")
                                                 : ls_key(&module, "optimizer"),
                      plan);
    ls_read_schedule(reader, ls_key(&module, "lr_scheduler"), plan);
    ls_section_close(&module);
}
