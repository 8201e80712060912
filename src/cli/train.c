/* lockstep train */
#include <stdio.h>

#include "cli/commands.h"
#include "cli/epochs.h"
#include "cli/launch.h"
#include "cli/terminal.h"
#include "run/summary.h"

static void print_model(const ls_run *run) {
    const ls_model_spec *spec = ls_model_get_spec(run->model);
    printf("  model   %s for", spec->architecture == LS_ALLEGRO ? "Allegro" : "NequIP");
    for (size_t type = 0; type < spec->type_count; type++)
        printf(" %s", spec->type_names[type]);
    printf(": %s, l_max %zu, cutoff %g, %s%s, %s\n", ls_counted(ls_model_spec_layers(spec), "layer").text,
           ls_model_spec_l_max(spec), spec->r_max, spec->zbl.units == LS_ZBL_NONE ? "" : "ZBL, ",
           ls_dtype_name(spec->dtype), ls_counted(ls_run_parameter_count(run), "parameter").text);
    if (run->request.init_path) printf("  init    %s\n", run->request.init_path);
}

static void print_start(const ls_run *run) {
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
}

static ls_status print_stage_errors(const ls_run *run, const ls_progress *progress) {
    ls_named_value *values = NULL;
    size_t count = 0;
    LS_CHECK(ls_list_values(progress->values, &values, &count));
    for (ls_stage stage = LS_STAGE_VALIDATE; stage <= LS_STAGE_TEST; stage++) {
        for (size_t i = 0; run->plan->runs[stage] && i < run->sets.counts[stage]; i++) {
            putchar('\n');
            ls_print_errors(ls_stage_name(stage), i, &run->sets.of[stage][i].frames, values, count,
                            ls_model_get_spec(run->model)->energy_unit);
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
    LS_CHECK(print_stage_errors(run, progress));
    if (trained && progress->has_best)
        printf("\nThe model, of the best epoch (%zu), is %s\n", progress->best_epoch,
               run->folder.files[LS_FILE_MODEL]);
    else if (trained)
        printf("\nThe model, of the last step, is %s\n", run->folder.files[LS_FILE_MODEL]);
    return LS_OK;
}

ls_status ls_command_train(ls_world *world, const ls_arguments *arguments) {
    ls_run run;
    ls_epoch_table table = {.run = &run};
    const ls_run_request request = {.config_path = arguments->operands[0],
                                    .overrides = arguments->operands + 1,
                                    .override_count = arguments->operand_count - 1,
                                    .folder = arguments->out,
                                    .init_path = arguments->init,
                                    .strategy = arguments->strategy,
                                    .keys = arguments->keys,
                                    .fresh = arguments->fresh,
                                    .joined_job = ls_world_size(world) > 1 && !ls_is_launched_rank(),
                                    .observer_context = &table,
                                    .observe = ls_observe_epochs};
    const bool speaks = ls_world_rank(world) == 0;
    ls_hold_messages();
    ls_status status = ls_run_prepare(world, &request, &run);
    ls_release_messages(status == LS_OK);
    if (status != LS_OK) goto done;
    if (speaks) print_start(&run);
    LS_TRY(ls_run_execute(&run));
    ls_bar_clear();
    status = ls_world_agree(world, speaks ? print_ending(&run) : LS_OK);
done:
    ls_run_release(&run);
    return status;
}
