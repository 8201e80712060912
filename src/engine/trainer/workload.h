/* The samples of one training step or one set, as units. */
#ifndef LS_ENGINE_TRAINER_WORKLOAD_H
#define LS_ENGINE_TRAINER_WORKLOAD_H

#include "engine/trainer/trainer.h"

typedef struct {
    ls_trainer *trainer;
    ls_stage stage;
    size_t set;
    const size_t *samples;
    ls_work *units;
    bool reported; /* its statistics are reported on their own, and not only with the epoch's */
} ls_workload;

/* Cuts each batch into units, and deals them to the copies of a model, which take `stages` ranks each.
 * Returns how many of them, now first in workload->units, this rank's copy got. */
size_t ls_workload_deal(const ls_workload *workload, const size_t *batch_starts, size_t batches,
                        size_t stages);

ls_unit ls_workload_unit(const ls_workload *workload, size_t index, size_t worker);

/* Puts the unit's samples before the last error, and returns `status`. */
ls_status ls_workload_blame(const ls_workload *workload, const ls_unit *unit, ls_status status);

/* A task of a team, whose context is the workload. */
ls_status ls_workload_run_unit(void *context, size_t index, size_t worker);

#endif
