#include "cli/training/announce.h"

#include "cli/errors.h"
#include "cli/launch/rank.h"
#include "cli/phrases.h"
#include "cli/physics.h"
#include "cli/terminal.h"
#include "cli/training/advice.h"
#include "cli/training/parent.h"
#include "cli/training/shifts.h"
#include "potential/networks/table.h"
#include "run/folder/summary.h"

static void print_model(const ls_run *run) {
    const ls_model_spec *spec = ls_model_get_spec(run->model);
    ls_text types = {0};
    for (size_t type = 0; type < spec->type_count; type++)
        ls_text_printf(&types, " %s", spec->type_names[type]);
    ls_print_field("model", "%s for%s: %s, l_max %zu, cutoff %g, %s%s, %s", ls_network_of(spec)->title,
                   ls_text_string(&types), ls_counted(ls_model_spec_layers(spec), "layer").text,
                   ls_model_spec_l_max(spec), spec->r_max, spec->zbl.units == LS_ZBL_NONE ? "" : "ZBL, ",
                   ls_dtype_name(spec->dtype), ls_counted(ls_parameter_count(run->model), "parameter").text);
    ls_text_release(&types);

    if (ls_model_member_count(run->model) > 1)
        ls_print_field(
            "members", "a committee of %zu, each with %s", ls_model_member_count(run->model),
            ls_counted(ls_parameter_count(run->model) / ls_model_member_count(run->model), "parameter").text);

    ls_print_field("units", "%s and Å, as the model will record (%s)", spec->energy_unit,
                   ls_run_is_automatic(run) ? "--energy-unit" : "lockstep.energy_unit");
    ls_print_parent(run);
    ls_print_shifts(run);
}

static void print_sets(const ls_sets *sets) {
    for (ls_stage stage = LS_STAGE_TRAIN; stage <= LS_STAGE_TEST; stage++) {
        for (size_t i = 0; i < sets->counts[stage]; i++) {
            const ls_subset *frames = &sets->of[stage][i].frames;
            ls_print_field(ls_stage_name(stage), "%s of %s", ls_counted(frames->count, "frame").text,
                           ls_dataset_path(frames->dataset));
        }
    }
}

static void print_batch(const ls_plan *plan) {
    const ls_trainer_options *training = &plan->training;
    const ls_phrase epochs = ls_counted(training->max_epochs, "epoch"),
                    steps = ls_counted(training->max_steps, "step"),
                    time = ls_duration(training->max_seconds);
    const char *limits[3];
    size_t count = 0;
    if (training->max_epochs != LS_UNLIMITED) limits[count++] = epochs.text;
    if (training->max_steps != LS_UNLIMITED) limits[count++] = steps.text;
    if (training->max_seconds >= 0) limits[count++] = time.text;

    const bool is_planned = count == 1 && limits[0] == steps.text && !plan->stopping_count;
    ls_text rest = {0};
    if (training->accumulation > 1) ls_text_printf(&rest, ", %zu batches a step", training->accumulation);
    if (count)
        ls_text_printf(&rest, ", for %s%s", is_planned ? "" : "up to ",
                       ls_phrase_list(limits, count, "or").text);
    ls_print_field("batch", "%s%s", ls_counted(training->global_batch, "frame").text, ls_text_string(&rest));
    ls_text_release(&rest);
}

static void print_devices(const ls_run *run) {
    ls_text text = {0};
    ls_describe_devices(run->world, &run->devices, &text);
    ls_print_field("device", "%s", ls_text_string(&text));
    ls_text_release(&text);
}

/* A dry run prints its summary even with --quiet, since that is its result. */
void ls_announce_start(const ls_run *run) {
    if (ls_is_quiet() && !run->request.is_dry) return;
    ls_print_line(LS_STRONG, "Lockstep %s", LOCKSTEP_VERSION);

    print_model(run);
    print_sets(&run->sets);
    ls_print_replay(run);
    if (run->plan->runs[LS_STAGE_TRAIN]) print_batch(run->plan);

    ls_print_field("launch", "%s of %s, ISA %s, strategy %s",
                   ls_counted(ls_world_size(run->world), "rank").text,
                   ls_counted(ls_world_threads(run->world), "thread").text, ls_isa_name(run->isa),
                   ls_engine_strategy(run->engine));
    print_devices(run);

    ls_print_field("folder", "%s", run->folder.path);
    if (ls_run_is_automatic(run))
        ls_print_field("config", "chosen from the data%s%s", run->request.is_dry ? "" : ", and written to ",
                       run->request.is_dry ? "" : run->folder.files[LS_FILE_CONFIG]);

    const ls_checkpoint *checkpoint = run->resumption.checkpoint;
    if (checkpoint)
        ls_print_field("resume", "after step %zu, from %s", ls_checkpoint_get_position(checkpoint)->steps,
                       ls_checkpoint_path(checkpoint));
}

static void print_report_and_advice(const ls_run *run, const ls_arguments *arguments) {
    const char *report = run->folder.files[LS_FILE_REPORT];
    if (ls_is_report(report)) ls_print_line(LS_PLAIN, "The report is %s", report);
    if (run->plan->runs[LS_STAGE_TRAIN] && !ls_is_quiet())
        ls_suggest_predicting(run, *arguments->argv, arguments->keys);
}

void ls_announce_over(const ls_run *run, const ls_arguments *arguments, bool wrote_report) {
    if (!ls_is_quiet()) {
        ls_print_line(LS_STRONG, "Lockstep %s", LOCKSTEP_VERSION);
        ls_print_field("folder", "%s", run->folder.path);
        ls_print_lines("\n");
    }

    ls_print_sentence("This run has finished, and %s.",
                      wrote_report ? "only its missing report was written" : "nothing was changed");
    const char *further = ls_run_is_automatic(run) ? "--init with its model goes on in a new run, and "
                          : ls_plan_saves(run->plan)
                              ? "A higher limit, such as trainer.max_epochs, extends it, and "
                              : "";
    ls_print_sentence("%s--fresh starts it again.", further);

    ls_print_lines("\n");
    if (run->plan->runs[LS_STAGE_TRAIN])
        ls_print_line(LS_PLAIN, "The model is %s", run->folder.files[LS_FILE_MODEL]);
    print_report_and_advice(run, arguments);
}

static void print_training(const ls_run *run, const ls_progress *progress) {
    if (!ls_is_quiet()) ls_print_lines("\n");

    const size_t planned = run->plan->training.max_steps;
    const double limit = run->request.time_limit, configured = run->plan->training.max_seconds;
    const bool ran_out =
        progress->stop_reason == LS_STOP_MAX_TIME && limit > 0 && (configured < 0 || limit < configured);
    if (ran_out && planned != LS_UNLIMITED)
        ls_print_sentence("Training stopped: --time ran out after %zu of the %zu steps that were planned.",
                          progress->steps, planned);
    else
        ls_print_sentence("Training stopped: %s.", progress->stop_message);

    if (ls_run_is_automatic(run) && ls_cuts_cycle_short(run->plan, progress->steps))
        ls_print_sentence("The learning rate had not yet fallen, so the model is worse than it could be: %s.",
                          ran_out && ls_plan_saves(run->plan) ? "the same command goes on with it"
                                                              : "go on from it with --init");

    ls_print_sentence("It took %s for %s and %s, at %s frames a second.", ls_duration(progress->seconds).text,
                      ls_counted(progress->epochs, "epoch").text, ls_counted(progress->steps, "step").text,
                      ls_rate(ls_frames_per_second(progress)).text);
    if (progress->skipped_steps)
        ls_print_sentence("Skipped, as not finite: %s.", ls_counted(progress->skipped_steps, "step").text);
}

static ls_status print_stage_errors(const ls_run *run, const ls_progress *progress) {
    ls_named_value *values = NULL;
    size_t count = 0;
    LS_CHECK(ls_list_values(progress->values, &values, &count));

    const ls_value_list parents = {run->parent_errors, run->parent_error_count};
    for (ls_stage stage = LS_STAGE_VALIDATE; stage <= LS_STAGE_TEST; stage++) {
        /* The name of a term of the user's own does not tell its unit. */
        const ls_terms *metrics = &run->plan->metrics[stage];
        const char *unit =
            metrics->count == metrics->standard_count ? ls_model_get_spec(run->model)->energy_unit : NULL;
        for (size_t i = 0; run->plan->runs[stage] && i < run->sets.counts[stage]; i++) {
            ls_print_lines("\n");
            const ls_subset *frames = &run->sets.of[stage][i].frames;
            if (unit && ls_run_is_automatic(run)) {
                ls_print_main_errors(stage, i, frames, progress->values, parents, unit);
            } else {
                ls_print_errors(ls_stage_name(stage), i, frames, values, count, unit);
                if (unit) ls_print_parents_errors(stage, i, parents, unit);
            }
            ls_print_overlap(run->overlaps[stage][i].trained, run->overlaps[stage][i].validated);
        }
    }

    if (ls_run_is_automatic(run) && run->sets.counts[LS_STAGE_VALIDATE] == 1 &&
        run->sets.counts[LS_STAGE_TEST] == 1 &&
        run->sets.of[LS_STAGE_VALIDATE]->frames.dataset == run->sets.of[LS_STAGE_TEST]->frames.dataset)
        ls_doubt_unlike_errors(progress->values);
    free(values);
    return LS_OK;
}

static ls_status print_ending(const ls_run *run, const ls_arguments *arguments) {
    const ls_progress *progress = ls_trainer_progress(run->trainer);
    const bool trained = run->plan->runs[LS_STAGE_TRAIN];
    const char *model = run->folder.files[LS_FILE_MODEL];
    if (trained) print_training(run, progress);
    LS_CHECK(print_stage_errors(run, progress));
    if (run->physics) ls_print_quick_check(run->physics, run->folder.path);

    ls_print_lines("\n");
    if (trained && progress->has_best)
        ls_print_line(LS_PLAIN, "The model, of the best epoch (%zu), is %s", progress->best_epoch, model);
    else if (trained)
        ls_print_line(LS_PLAIN, "The model, of the last step, is %s", model);
    print_report_and_advice(run, arguments);
    return LS_OK;
}

ls_status ls_announce_end(const ls_run *run, const ls_arguments *arguments) {
    if (!ls_run_was_stopped(run))
        return ls_world_agree(run->world,
                              ls_world_rank(run->world) == 0 ? print_ending(run, arguments) : LS_OK);
    ls_rank_note_stop();
    return ls_explain_stop(run, arguments->argv);
}
