#include "run/parent_unit.h"

#include <math.h>
#include <stdio.h>

#include "atoms/units.h"
#include "base/log.h"
#include "exchange/torch/read.h"
#include "fit/probe.h"
#include "potential/evaluator.h"

enum { MOST_FRAMES = 8, MOST_ATOMS = 400 };

/* A file of bare weights does not open without a spec, and so counts as not described. */
void ls_note_parents_unit(ls_run *run) {
    const ls_run_request *request = &run->request;
    ls_model *opened = NULL;
    const ls_model *parent =
        run->takes_parent ? ls_parents_find(&run->parents, run->plan->parent) : run->whole_start;

    ls_log_mute(true); /* the file has been opened once already */
    if (!parent &&
        ls_open_model_as(request->init_path, (ls_opening){.head = request->head}, &opened) == LS_OK)
        parent = opened;
    ls_log_mute(false);

    run->has_described_parent = parent != NULL;
    if (parent)
        snprintf(run->parent_unit, sizeof run->parent_unit, "%s", ls_model_get_spec(parent)->energy_unit);
    ls_model_destroy(opened);
}

/* Other programs' files record no unit. They are taken to be in eV, unless a config says otherwise. */
bool ls_parent_fixes_unit(const ls_run *run) {
    if (!run->has_described_parent || !run->plan->runs[LS_STAGE_TRAIN]) return false;
    if (ls_is_torch_file(run->request.init_path) && !ls_run_is_automatic(run)) return false;
    return ls_unit_size(LS_QUANTITY_ENERGY, run->parent_unit) != 0;
}

ls_status ls_check_parents_unit(const ls_run *run) {
    const char *before = run->parent_unit, *now = run->plan->model.energy_unit;
    const double old_size = ls_unit_size(LS_QUANTITY_ENERGY, before),
                 new_size = ls_unit_size(LS_QUANTITY_ENERGY, now);
    if (!ls_parent_fixes_unit(run) || old_size == new_size || new_size == 0) return LS_OK;

    return ls_fail(LS_ERR_INPUT,
                   "%s has energies in %s, and cannot go on in %s. If the data are in %s, say so with "
                   "lockstep.energy_unit=%s. Otherwise name no unit, and convert them to the model's with "
                   "--convert-energy and --convert-forces%s. If the model records the wrong unit, import it "
                   "again with --energy-unit",
                   run->request.init_path, before, now, before, before,
                   run->plan->parent || old_size == 1 ? "" : ", in a run with no config");
}

static bool has_forces(const ls_sample *sample) {
    return sample->has[LS_FORCES];
}

/* Sums of products of the forces' components. */
typedef struct {
    double labels, predictions, both;
} products;

static ls_status multiply_forces(const ls_run *run, const ls_subset *frames, products *sums) {
    ls_status status = LS_OK;
    ls_evaluator *evaluator = NULL;
    LS_TRY(ls_evaluator_create(run->model, &evaluator));
    ls_evaluator_keep_for_gradient(evaluator, false);
    ls_evaluator_set_threads(evaluator, ls_world_threads(run->world));

    for (size_t index = 0; index < frames->count; index++) {
        const ls_sample sample = ls_subset_sample(frames, index);
        ls_prediction prediction;
        status = ls_evaluate(evaluator, &sample.frame, &prediction);
        if (status != LS_OK) LS_TRY(ls_sample_blame(&sample, LS_COUNT_LINE, status));

        for (size_t k = 0; k < 3 * sample.frame.atom_count; k++) {
            if (isnan(sample.forces[k])) continue;
            sums->labels += sample.forces[k] * sample.forces[k];
            sums->predictions += prediction.forces[k] * prediction.forces[k];
            sums->both += sample.forces[k] * prediction.forces[k];
        }
    }
done:
    ls_evaluator_destroy(evaluator);
    return status;
}

/* The forces of two levels of theory differ by tens of percent, whereas the usual units differ by a factor
 * of at least 4.2. */
ls_status ls_check_parents_forces(const ls_run *run) {
    const double least_cosine = 0.9, least_ratio = 3;
    if (!run->has_described_parent || !run->plan->runs[LS_STAGE_TRAIN] ||
        ls_model_history(run->model)->is_complete)
        return LS_OK;

    ls_pool pool = {0};
    ls_subset frames;
    products sums = {0};
    ls_status status = ls_choose_probes(&run->sets.of[LS_STAGE_TRAIN]->frames, has_forces, MOST_FRAMES,
                                        MOST_ATOMS, &pool, &frames);
    if (status == LS_OK) status = multiply_forces(run, &frames, &sums);
    ls_pool_release(&pool);
    LS_CHECK(status);

    const double cosine = sums.both / sqrt(sums.labels * sums.predictions),
                 ratio = sqrt(sums.labels / sums.predictions);
    if (!(cosine > least_cosine && fmax(ratio, 1 / ratio) > least_ratio)) return LS_OK;
    return ls_fail(
        LS_ERR_INPUT,
        "the forces of %s are %.3g times those that %s predicts, so the two are in different units. "
        "Import the model with its --energy-unit if that is not eV, and convert the data with "
        "--convert-energy and --convert-forces. If both are right, add --trust-labels",
        ls_dataset_path(frames.dataset), ratio, run->request.init_path);
}
