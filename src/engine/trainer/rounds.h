/* Evaluating a set in rounds, between which the ranks learn whether to stop. */
#ifndef LS_ENGINE_TRAINER_ROUNDS_H
#define LS_ENGINE_TRAINER_ROUNDS_H

#include "engine/trainer/workload.h"

typedef struct {
    size_t hands;                                               /* the rank's threads or devices */
    size_t most;                                                /* units at once for each */
    ls_status (*run_units)(ls_workload workload, size_t count); /* the workload's first */
} ls_pace;

/* Collective. A runner's `run_set`. */
ls_status ls_run_in_rounds(ls_workload workload, size_t samples, ls_pace pace);

#endif
