#include "cli/training/announce.h"

#include <stdio.h>

#include "cli/launch/rank.h"
#include "cli/terminal.h"
#include "cli/training/advice.h"
#include "run/folder/summary.h"

static void print_model(const ls_run *run) {
    const ls_model_spec *spec = ls_model_get_spec(run->model);
    printf("  model   %s for", spec->architecture == LS_ALLEGRO ? "Allegro" : "NequIP");
    for (size_t type = 0; type < spec->type_count; type++)
        printf(" %s", spec->type_names[type]);
    printf(": %s, l_max %zu, cutoff %g, %s%s, %s\n", ls_counted(ls_model_spec_layers(spec), "layer").text,
           ls_model_spec_l_max(spec), spec->r_max, spec->zbl.units == LS_ZBL_NONE ? "" : "ZBL, ",
           ls_dtype_name(spec->dtype), ls_counted(ls_run_parameter_count(run), "parameter").text);
    printf("  units   %s and Å, as the model will record (lockstep.energy_unit)\n", spec->energy_unit);
    if (run->request.init_path) printf("  init    %s\n", run->request.init_path);
}

void ls_announce_start(const ls_run *run) {
    const ls_trainer_options *training = &run->plan->training;
    printf("Lockstep %s\n", LOCKSTEP_VERSION);
    print_model(run);
    for (size_t stage = 0; stage < LS_STAGE_COUNT; stage++) {
        for (size_t i = 0; i < run->sets.counts[stage]; i++) {
            const ls_subset *frames = &run->sets.of[stage][i].frames;
            printf("  %-7s %s of %s\n", ls_stage_name((ls_stage)stage),
                   ls_counted(frames->count, "frame").text, ls_dataset_path(frames->dataset));
        }
    }
    if (run->plan->runs[LS_STAGE_TRAIN]) {
        printf("  batch   %s", ls_counted(training->global_batch, "frame").text);
        if (training->accumulation > 1) printf(", %zu batches a step", training->accumulation);
        if (training->max_epochs != LS_UNLIMITED)
            printf(", for up to %s", ls_counted(training->max_epochs, "epoch").text);
        putchar('\n');
    }
    printf("  launch  %s of %s, %s, %s\n", ls_counted(ls_world_size(run->world), "rank").text,
           ls_counted(ls_world_threads(run->world), "thread").text, ls_isa_name(run->isa),
           ls_engine_strategy(run->engine));
    printf("  folder  %s\n", run->folder.path);
    const ls_checkpoint *checkpoint = run->resumption.checkpoint;
    if (checkpoint)
        printf("  resume  after step %zu, from %s\n", ls_checkpoint_get_position(checkpoint)->steps,
               ls_checkpoint_path(checkpoint));
}

void ls_announce_over(const ls_run *run, const ls_arguments *arguments) {
    (void)arguments;
    printf("Lockstep %s\n  folder  %s\n\nThis run has finished, and nothing was changed.\n", LOCKSTEP_VERSION,
           run->folder.path);
    if (run->plan->runs[LS_STAGE_TRAIN]) printf("The model is %s\n", run->folder.files[LS_FILE_MODEL]);
    printf("%s--fresh starts it again.\n",
           ls_plan_saves(run->plan) ? "A higher limit, such as trainer.max_epochs, extends it, and " : "");
}

static ls_status print_stage_errors(const ls_run *run, const ls_progress *progress) {
    ls_named_value *values = NULL;
    size_t count = 0;
    LS_CHECK(ls_list_values(progress->values, &values, &count));
    for (ls_stage stage = LS_STAGE_VALIDATE; stage <= LS_STAGE_TEST; stage++) {
        /* The name of a term of the user's own does not tell its unit. */
        const ls_terms *metrics = &run->plan->metrics[stage];
        const char *unit =
            metrics->count == metrics->standard_count ? ls_model_get_spec(run->model)->energy_unit : NULL;
        for (size_t i = 0; run->plan->runs[stage] && i < run->sets.counts[stage]; i++) {
            putchar('\n');
            ls_print_errors(ls_stage_name(stage), i, &run->sets.of[stage][i].frames, values, count, unit);
        }
    }
    free(values);
    return LS_OK;
}

static ls_status print_ending(const ls_run *run) {
    const ls_progress *progress = ls_trainer_progress(run->trainer);
    const bool trained = run->plan->runs[LS_STAGE_TRAIN];
    if (trained)
        printf("\nTraining stopped: %s.\nIt took %s for %s and %s, at %.0f frames a second.\n",
               progress->stop_message, ls_duration(progress->seconds).text,
               ls_counted(progress->epochs, "epoch").text, ls_counted(progress->steps, "step").text,
               ls_frames_per_second(progress));
    if (progress->skipped_steps)
        printf("Skipped, as not finite: %s.\n", ls_counted(progress->skipped_steps, "step").text);
    LS_CHECK(print_stage_errors(run, progress));
    if (trained && progress->has_best)
        printf("\nThe model, of the best epoch (%zu), is %s\n", progress->best_epoch,
               run->folder.files[LS_FILE_MODEL]);
    else if (trained)
        printf("\nThe model, of the last step, is %s\n", run->folder.files[LS_FILE_MODEL]);
    return LS_OK;
}

ls_status ls_announce_end(const ls_run *run, const ls_arguments *arguments) {
    ls_bar_clear();
    if (!ls_run_was_stopped(run))
        return ls_world_agree(run->world, ls_world_rank(run->world) == 0 ? print_ending(run) : LS_OK);
    ls_rank_note_stop();
    return ls_explain_stop(run, arguments->argv);
}
