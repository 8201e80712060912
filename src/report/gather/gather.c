#include "report/gather/gather.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "potential/networks/table.h"
#include "report/gather/curves.h"
#include "report/gather/measure.h"
#include "report/gather/settings.h"
#include "report/gather/summary.h"
#include "run/open_model.h"

/* What is open while one run's findings are gathered. */
typedef struct {
    const ls_gathering *how;
    ls_findings *findings;
    ls_folder folder;
    json_t *summary;
    ls_run reopened; /* only its plan and sets */
    const ls_plan *plan;
    ls_checkpoint *checkpoint;
    ls_model *model;
    ls_report_data data;
} sources;

static void note_failure(const sources *s, const char *what, ls_status status) {
    if (status != LS_OK) ls_findings_note(s->findings, "%s: %s.", what, ls_last_error());
}

static bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

static ls_status open_newest_checkpoint(sources *s, bool with_model) {
    enum { ATTEMPTS = 4 }; /* a live run removes its older checkpoints */
    ls_status status = LS_OK;
    for (size_t attempt = 0; attempt < ATTEMPTS && exists(s->folder.checkpoints); attempt++) {
        ls_checkpoint_close(s->checkpoint);
        status = ls_checkpoint_open(NULL, s->folder.checkpoints, &s->checkpoint);
        if (status == LS_OK && s->checkpoint && with_model)
            status = ls_open_model(ls_checkpoint_path(s->checkpoint), NULL, &s->model);
        if (status == LS_OK) break;
    }
    return status;
}

static void take_position(const ls_checkpoint_position *position, ls_findings *findings) {
    findings->weights =
        ls_pool_format(&findings->pool, "those of the newest checkpoint, after step %zu", position->steps);
    if (findings->state == LS_RUN_FINISHED) return;
    if (findings->state == LS_RUN_UNFINISHED && position->stop_reason == LS_STOP_SIGNAL &&
        findings->steps <= position->steps)
        findings->state = LS_RUN_INTERRUPTED;
    findings->steps = ls_max_size(findings->steps, position->steps);
    findings->seconds = position->seconds;
}

/* While a finished run is being extended, its model file is that of the earlier end. */
static ls_status open_model(sources *s) {
    ls_findings *findings = s->findings;
    const char *path = s->folder.files[LS_FILE_MODEL];
    if (exists(path) && (s->summary || !exists(s->folder.checkpoints))) {
        note_failure(s, "The model could not be read", ls_open_model(path, NULL, &s->model));
        findings->weights =
            findings->has_best ? ls_pool_format(&findings->pool, "model.safetensors, of the best epoch (%zu)",
                                                findings->best_epoch)
                               : "model.safetensors";
    }
    if (s->model) return s->how->run ? LS_OK : open_newest_checkpoint(s, false);

    findings->weights = NULL;
    LS_CHECK(open_newest_checkpoint(s, true));
    if (s->checkpoint) take_position(ls_checkpoint_get_position(s->checkpoint), findings);
    return LS_OK;
}

static ls_status reopen_data(sources *s) {
    const char *config_path = s->folder.files[LS_FILE_CONFIG];
    const ls_run_request request = {.config.path = config_path, .keys = s->how->keys};
    LS_CHECK(ls_run_read_plan(&request, s->model, &s->reopened));
    s->plan = s->reopened.plan;
    if (!s->model) return LS_OK;

    const char *record = s->checkpoint ? ls_checkpoint_note(s->checkpoint, LS_RECORD_NOTE) : NULL;
    return ls_reopen_data(s->reopened.plan, config_path, record, s->how->effort.threads, &s->reopened.sets,
                          s->findings, &s->data);
}

static void take_model(const ls_model *model, ls_findings *findings) {
    const ls_model_spec *spec = ls_model_get_spec(model);
    findings->parameters = ls_parameter_count(model);
    findings->model = ls_pool_format(&findings->pool, "%s, %zu layer%s, l_max %zu, cutoff %g Å%s",
                                     ls_network_of(spec)->title, ls_model_spec_layers(spec),
                                     ls_model_spec_layers(spec) == 1 ? "" : "s", ls_model_spec_l_max(spec),
                                     spec->r_max, spec->zbl.units == LS_ZBL_NONE ? "" : ", ZBL");
    if (findings->model && ls_model_member_count(model) > 1)
        findings->model = ls_pool_format(&findings->pool, "%s; a committee of %zu", findings->model,
                                         ls_model_member_count(model));
    findings->energy_unit = ls_pool_format(&findings->pool, "%s", spec->energy_unit);
    findings->has_shifts = spec->shifts.count > 0;
}

static void take_plan(const ls_plan *plan, ls_findings *findings) {
    findings->batch = plan->training.global_batch;
    if (findings->state == LS_RUN_FINISHED && ls_cuts_cycle_short(plan, findings->steps))
        ls_findings_note(
            findings,
            "Training ended before the learning rate had fallen, so the model is worse than it could be.");
    if (!findings->energy_unit)
        findings->energy_unit = ls_pool_format(&findings->pool, "%s", plan->model.energy_unit);

    for (ls_stage stage = LS_STAGE_TRAIN; stage <= LS_STAGE_TEST; stage++) {
        const ls_terms *metrics = &plan->metrics[stage];
        for (const ls_term *term = metrics->terms; term < metrics->terms + metrics->count; term++)
            findings->logs_other_units |= term->factor != 0 && term->factor != 1;
        if (stage != LS_STAGE_TRAIN && plan->set_counts[stage] > LS_MOST_SETS_OF_A_STAGE)
            ls_findings_note(findings, "Only the first %d of the %zu `%s` sets are shown.",
                             LS_MOST_SETS_OF_A_STAGE, plan->set_counts[stage], ls_stage_name(stage));
    }
}

static ls_status list_sets(const sources *s) {
    static const ls_stage stages[] = {LS_STAGE_TEST, LS_STAGE_VALIDATE, LS_STAGE_TRAIN};
    ls_findings *findings = s->findings;
    LS_CHECK(LS_POOL_ALLOC(&findings->pool, findings->sets, LS_COUNT(stages) * LS_MOST_SETS_OF_A_STAGE));
    for (size_t i = 0; i < LS_COUNT(stages) * LS_MOST_SETS_OF_A_STAGE; i++) {
        ls_set_findings *set = &findings->sets[findings->set_count++];
        set->stage = stages[i / LS_MOST_SETS_OF_A_STAGE];
        set->index = i % LS_MOST_SETS_OF_A_STAGE;
        const ls_subset *frames = s->data.of[set->stage][set->index];
        if (!frames) continue;

        set->frames = frames->count;
        const char *path = ls_dataset_path(frames->dataset);
        const bool is_joined =
            frames->count && ls_dataset_origin(frames->dataset, &(size_t){0}) != frames->dataset;
        set->path = is_joined ? "several files" : ls_absolute_path(&findings->pool, path);
    }
    return LS_OK;
}

/* Drops the sets that have no errors to show. If the test came last, its logged errors are of the same
 * weights on all frames, so they replace those of a sample. */
static void settle_sets(const sources *s) {
    ls_findings *findings = s->findings;
    const bool was_tested =
        s->summary && s->plan && s->plan->stages[s->plan->stage_count - 1] == LS_STAGE_TEST;
    size_t kept = 0;
    for (ls_set_findings *set = findings->sets; set < findings->sets + findings->set_count; set++) {
        for (ls_label label = 0; !set->measured && label < LS_LABEL_COUNT; label++)
            set->errors[label] = (ls_errors){NAN, NAN, NAN, NAN};
        if (!set->measured || (set->measured < set->frames && set->stage == LS_STAGE_TEST && was_tested))
            set->is_logged = ls_take_logged_errors(s->summary, findings, set);
        if (set->measured || set->is_logged) findings->sets[kept++] = *set;
    }
    findings->set_count = kept;
}

static ls_status gather(sources *s) {
    ls_findings *findings = s->findings;
    const ls_run *run = s->how->run;
    LS_CHECK(ls_folder_name(&findings->pool, findings->folder, &s->folder));
    const char *const *files = s->folder.files;
    note_failure(s, "The summary could not be read",
                 ls_read_summary(files[LS_FILE_SUMMARY], findings, &s->summary));
    note_failure(s, "The config could not be read", ls_read_settings(files[LS_FILE_CONFIG], findings));
    note_failure(s, "The log could not be read",
                 ls_read_curves(files[LS_FILE_METRICS], s->how->effort.deadline, findings));

    const bool is_hurried = run && (findings->state == LS_RUN_INTERRUPTED || ls_stop_signal());
    const bool is_untrained = run && !run->plan->runs[LS_STAGE_TRAIN];
    if (!is_hurried && !is_untrained) note_failure(s, "The checkpoint could not be read", open_model(s));
    const ls_model *model = is_untrained ? run->model : s->model;

    if (run) {
        s->plan = run->plan;
        s->data = ls_report_data_of(&run->sets);
    } else if (findings->setting_count) {
        note_failure(s, "The data could not be read", reopen_data(s));
    }
    if (model || run) take_model(model ? model : run->model, findings);
    if (s->plan) take_plan(s->plan, findings);

    LS_CHECK(list_sets(s));
    if (model && !is_hurried)
        note_failure(s, "The model could not be run",
                     ls_measure_model(model, &s->data, s->how->effort, findings));

    if (is_hurried || ls_stop_signal())
        ls_findings_note(findings,
                         "A signal cut this report short: `lockstep report` on its folder completes it.");
    else if (!model)
        ls_findings_note(
            findings, "The folder has no model or checkpoint to measure, so there is only what was logged.");
    settle_sets(s);
    return LS_OK;
}

ls_status ls_gather_findings(const ls_gathering *how, ls_findings *findings) {
    sources s = {.how = how, .findings = findings};
    const ls_status status = gather(&s);
    ls_run_release(&s.reopened);
    ls_model_destroy(s.model);
    ls_checkpoint_close(s.checkpoint);
    json_decref(s.summary);
    return status;
}
