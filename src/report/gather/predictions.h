/* A model's predictions for a set, or for an even sample of a large one. */
#ifndef LS_REPORT_GATHER_PREDICTIONS_H
#define LS_REPORT_GATHER_PREDICTIONS_H

#include "base/memory.h"
#include "fit/device/feeders.h"
#include "potential/evaluator.h"
#include "report/gather/effort.h"

/* An evaluator for each thread, and feeders for the effort's devices. Release it even if its creation
 * failed. */
typedef struct {
    const ls_model_spec *spec;
    bool is_committee;
    size_t count;
    ls_evaluator **of;
    ls_feeders feeders;
} ls_evaluators;

ls_status ls_evaluators_create(const ls_model *model, ls_effort effort, ls_evaluators *evaluators);
void ls_evaluators_release(ls_evaluators *evaluators);

typedef struct {
    ls_sample sample;
    bool is_done;
    double energy, stress[9], *forces;
    double energy_std, *forces_std; /* the second is NULL unless the model is a committee */
} ls_predicted_frame;

typedef struct {
    size_t count;
    ls_predicted_frame *frames;
} ls_predicted_set;

/* Takes frames until it has either limit, or the effort is spent. All of *predicted lives in `pool`. */
ls_status ls_predict_sample(const ls_evaluators *evaluators, const ls_subset *frames, size_t most_frames,
                            size_t most_atoms, ls_effort effort, ls_pool *pool, ls_predicted_set *predicted);

#endif
