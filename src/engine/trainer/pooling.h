/* Training steps whose units the ranks take from the trainer's queue. */
#ifndef LS_ENGINE_TRAINER_POOLING_H
#define LS_ENGINE_TRAINER_POOLING_H

#include "engine/trainer/workload.h"

/* The same on every rank. */
bool ls_step_is_pooled(const ls_trainer *trainer, const ls_step *step);

/* Local. Runs units until the queue is empty, or one fails. */
ls_status ls_run_pooled_units(ls_workload *workload, const ls_step *step);

/* Collective, after every step's reduction, whose outcome is `agreed`. That is the failure of the lowest
 * rank, which with pooled units would vary from run to run. So the failure of the first unit is returned
 * instead. */
ls_status ls_blame_first_pooled_unit(ls_trainer *trainer, const ls_step *step, ls_status agreed,
                                     ls_status mine, const char *my_message);

#endif
