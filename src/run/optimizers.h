/* From the plan to the engine's optimizers and the trainer's schedules. */
#ifndef LS_RUN_OPTIMIZERS_H
#define LS_RUN_OPTIMIZERS_H

#include "plan/plan.h"
#include "potential/model.h"

/* LS_ERR_INPUT if an optimizer would have no tensor. */
ls_status ls_check_optimizers(const ls_plan *plan, const ls_model *model);

/* Shares the model's parameters, which are the engine's first tensors, among the optimizers, and freezes
 * those that lockstep.freeze names. The engine has not started. */
ls_status ls_assign_parameters(const ls_plan *plan, const ls_model *model, ls_engine *engine);

ls_status ls_add_schedules(const ls_plan *plan, ls_trainer *trainer);

#endif
