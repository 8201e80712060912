#include "report/gather/measure.h"

#include "fit/calibrate.h"
#include "fit/seen.h"
#include "report/gather/dimers.h"
#include "report/gather/errors.h"
#include "report/gather/uncertainty.h"

/* Limits for one set. The training set gets less, since it says less about the model. */
enum { MOST_FRAMES = 10000, MOST_ATOMS = 500000, MOST_TRAINING_ATOMS = 100000 };

static ls_status measure_set(const ls_evaluators *evaluators, const ls_report_data *data, ls_effort effort,
                             ls_pool *pool, ls_set_findings *set) {
    const ls_subset *frames = data->of[set->stage][set->index];
    const bool is_held_out = set->stage != LS_STAGE_TRAIN;
    ls_pool scratch = {0};
    ls_predicted_set predicted = {0};
    ls_status status = LS_OK;

    LS_TRY(ls_predict_sample(
        evaluators, frames, is_held_out ? MOST_FRAMES : ls_min_size(effort.training_frames, MOST_FRAMES),
        is_held_out ? MOST_ATOMS : MOST_TRAINING_ATOMS, ls_effort_share(effort, 0.6), &scratch, &predicted));
    LS_TRY(ls_find_errors(evaluators->spec, &predicted, pool, set));
    LS_TRY(ls_find_expectations(&predicted, pool, set));
    set->measured = predicted.count;
done:
    ls_pool_release(&scratch);
    return status;
}

/* A model with no whole record of its frames has at least seen the run's training set. */
static ls_status count_repeats(const ls_model *model, const ls_report_data *data, size_t threads,
                               ls_findings *findings) {
    const ls_subset *training = data->of[LS_STAGE_TRAIN][0];
    ls_history history = {0};
    ls_status status = LS_OK;
    LS_TRY(ls_history_copy(ls_model_history(model), &history));
    if (training && !history.is_complete && findings->steps)
        LS_TRY(ls_mark_frames(threads, training, &history.frames));

    for (ls_set_findings *set = findings->sets; set < findings->sets + findings->set_count; set++)
        if (set->path && set->stage != LS_STAGE_TRAIN)
            set->repeated = ls_count_marked(data->of[set->stage][set->index], &history.frames);
done:
    ls_history_release(&history);
    return status;
}

ls_status ls_measure_model(const ls_model *model, const ls_report_data *data, ls_effort effort,
                           ls_findings *findings) {
    ls_evaluators evaluators;
    ls_status status = LS_OK;
    LS_TRY(ls_evaluators_create(model, effort, &evaluators));
    const char *gap = ls_calibration_gap(model);
    if (gap) ls_findings_note(findings, "The expected errors are only a ranking: %s.", gap);

    LS_TRY(count_repeats(model, data, effort.threads, findings));
    for (ls_set_findings *set = findings->sets; set < findings->sets + findings->set_count; set++)
        if (set->path && measure_set(&evaluators, data, effort, &findings->pool, set) != LS_OK)
            ls_findings_note(findings, "A set could not be measured: %s.", ls_last_error());

    if (!ls_stop_signal())
        status = ls_find_dimers(&evaluators, data->of[LS_STAGE_TRAIN][0], effort, findings);
done:
    ls_evaluators_release(&evaluators);
    return status;
}
