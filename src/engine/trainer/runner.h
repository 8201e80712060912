/* How a trainer runs its model: as units on threads, as units on devices, or as a network of layers. */
#ifndef LS_ENGINE_TRAINER_RUNNER_H
#define LS_ENGINE_TRAINER_RUNNER_H

#include "engine/checkpoint/manifest.h"
#include "engine/trainer/workload.h"

/* An ls_network begins with a pointer to its runner, and the trainer knows no more of it.
 * All but `run_step` and `run_set` may be NULL. */
struct ls_runner {
    /* Collective, as the trainer is made. */
    ls_status (*start)(ls_trainer *trainer);

    /* Runs this rank's share of an open step. It returns the rank's own outcome, starting from `begun`. */
    ls_status (*run_step)(ls_workload workload, const ls_step *step, ls_status begun);

    /* Collective. Runs the first `samples` of a set, and leaves the rank's own outcome in `pending`. */
    ls_status (*run_set)(ls_workload workload, size_t samples);

    /* For what goes with the best weights, such as running statistics. These copy it aside, swap it with that
     * copy, and list the copy for a checkpoint. */
    void (*keep_best)(const ls_trainer *trainer);
    void (*swap_best)(const ls_trainer *trainer);
    void (*list_best)(const ls_trainer *trainer, ls_manifest *manifest);

    /* Collective, before the best weights are put in use. */
    ls_status (*end_fit)(const ls_trainer *trainer);

    /* The `report` of a model that has none. */
    void (*report)(void *context, const ls_tally *tally, ls_values *values);
};

extern const ls_runner ls_thread_runner, ls_device_runner;

#endif
