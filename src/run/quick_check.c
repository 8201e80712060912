#include "run/quick_check.h"

#include <math.h>

#include "base/log.h"
#include "physics/physics.h"
#include "potential/file/model_file.h"

/* The check may evaluate one atom for every 25 that were trained on. An evaluation costs about a third of
 * training on the frame, so this is under 2% of the work, even if threads share a frame less well. */
static const double SHARE = 0.04;
static const double MOST_ATOMS = 100000;

enum { SAMPLED_FRAMES = 256 };

static double mean_atoms(const ls_subset *frames) {
    const size_t count = ls_min_size(frames->count, SAMPLED_FRAMES);
    size_t atoms = 0;
    for (size_t i = 0; i < count; i++)
        atoms += ls_subset_sample(frames, i * frames->count / count).frame.atom_count;
    return (double)atoms / (double)count;
}

/* The saved model is read back, since the run's own may have its working weights on a device. */
static ls_status check_saved_model(ls_run *run, double evaluations) {
    ls_physics *result;
    ls_model *model = NULL;
    LS_CHECK(LS_POOL_ALLOC(&run->tree.pool, result, 1));
    LS_CHECK(ls_model_load(run->folder.files[LS_FILE_MODEL], &model));

    const ls_subset *frames = &run->sets.of[LS_STAGE_TRAIN]->frames;
    const ls_physics_request request = {.model = model,
                                        .frames = frames,
                                        .are_training_frames = true,
                                        .work = fmin(evaluations * mean_atoms(frames), MOST_ATOMS),
                                        .threads = ls_world_threads(run->world)};
    const ls_status status = ls_check_physics(&request, result);
    if (status == LS_OK) run->physics = result;
    ls_model_destroy(model);
    return status;
}

void ls_check_quickly(ls_run *run) {
    const double evaluations = SHARE * (double)ls_trainer_progress(run->trainer)->train_samples;
    if (!ls_run_is_automatic(run) || !run->plan->runs[LS_STAGE_TRAIN] ||
        evaluations < LS_LEAST_CHECK_EVALUATIONS)
        return;
    if (check_saved_model(run, evaluations) != LS_OK)
        ls_log(LS_LOG_NOTICE, "the model's physics was not checked: %s", ls_last_error());
}
