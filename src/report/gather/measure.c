#include "report/gather/measure.h"

#include "report/gather/dimers.h"
#include "report/gather/errors.h"

/* Of a set. The training set says less about the model. */
enum { MOST_FRAMES = 10000, MOST_ATOMS = 500000, MOST_TRAINING_ATOMS = 100000 };

static ls_status measure_set(const ls_evaluators *evaluators, const ls_report_data *data, ls_effort effort,
                             ls_pool *pool, ls_set_findings *set) {
    const ls_subset *frames = data->of[set->stage][set->index], *training = data->of[LS_STAGE_TRAIN][0];
    const bool is_held_out = set->stage != LS_STAGE_TRAIN;
    ls_pool scratch = {0};
    ls_predicted_set predicted = {0};
    ls_status status = LS_OK;
    LS_TRY(ls_predict_sample(
        evaluators, frames, is_held_out ? MOST_FRAMES : ls_min_size(effort.training_frames, MOST_FRAMES),
        is_held_out ? MOST_ATOMS : MOST_TRAINING_ATOMS, ls_effort_share(effort, 0.6), &scratch, &predicted));
    if (training && is_held_out)
        LS_TRY(ls_count_repeats(&predicted, training, ls_effort_share(effort, 0.2), &set->repeated));
    LS_TRY(ls_find_errors(evaluators->spec, &predicted, pool, set));
    set->measured = predicted.count;
done:
    ls_pool_release(&scratch);
    return status;
}

ls_status ls_measure_model(const ls_model *model, const ls_report_data *data, ls_effort effort,
                           ls_findings *findings) {
    ls_evaluators evaluators;
    ls_status status = LS_OK;
    LS_TRY(ls_evaluators_create(model, effort, &evaluators));
    for (ls_set_findings *set = findings->sets; set < findings->sets + findings->set_count; set++)
        if (set->path && measure_set(&evaluators, data, effort, &findings->pool, set) != LS_OK)
            ls_findings_note(findings, "A set could not be measured: %s.", ls_last_error());
    if (!ls_stop_signal())
        status = ls_find_dimers(&evaluators, data->of[LS_STAGE_TRAIN][0], effort, findings);
done:
    ls_evaluators_release(&evaluators);
    return status;
}
