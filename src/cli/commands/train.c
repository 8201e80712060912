/* lockstep train */
#include <float.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/commands/advice.h"
#include "cli/commands/commands.h"
#include "cli/commands/dry_run.h"
#include "cli/epochs.h"
#include "cli/launch/launch.h"
#include "cli/terminal.h"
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
    const ls_checkpoint *checkpoint = run->resumption.checkpoint;
    if (checkpoint)
        printf("  resume  after step %zu, from %s\n", ls_checkpoint_get_position(checkpoint)->steps,
               ls_checkpoint_path(checkpoint));
}

static void print_over(const ls_run *run) {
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

/* With no checkpoint a stop loses the work, and so is a failure. */
static ls_status explain_stop(const ls_run *run, char *const *argv) {
    const ls_progress *progress = ls_trainer_progress(run->trainer);
    if (run->plan->runs[LS_STAGE_TRAIN] && !ls_plan_saves(run->plan))
        return ls_fail(LS_ERR_IO,
                       "stopped by a signal, and nothing was saved, since enable_checkpointing is false");
    ls_text command = {0};
    ls_advise_resuming(run, argv, &command);
    if (progress->checkpoint_path)
        ls_log(LS_LOG_NOTICE, "stopped by a signal after step %zu, and saved in %s. To go on:%s",
               progress->steps, progress->checkpoint_path, ls_text_string(&command));
    else
        ls_log(LS_LOG_NOTICE, "stopped by a signal, with nothing to save. To start again:%s",
               ls_text_string(&command));
    ls_text_release(&command);
    return LS_OK;
}

static void explain_refusal(const ls_run *run, char *const *argv) {
    if (!run->resumption.weights || run->request.is_dry) return;
    ls_text advice = {0};
    ls_advise_on_difference(run, argv, &advice);
    ls_set_error("%s%s", ls_last_error(), ls_text_string(&advice));
    ls_text_release(&advice);
}

static bool is_override(const char *word) {
    return (*word == '~' || strchr(word, '=')) && access(word, F_OK) != 0;
}

/* The config is the first operand, or else as in Hydra NAME.yaml in the folder of -cp. */
static ls_status find_config(const ls_arguments *arguments, ls_pool *pool, ls_config_request *config) {
    *config = (ls_config_request){.extra_folder = arguments->config_dir,
                                  .overrides = arguments->operands,
                                  .override_count = arguments->operand_count};
    if (arguments->operand_count && !is_override(arguments->operands[0])) {
        if (arguments->config_name || arguments->config_folder)
            return ls_fail(LS_ERR_INPUT, "name the config either as '%s' or with -cp and -cn",
                           arguments->operands[0]);
        config->path = *config->overrides++;
        config->override_count--;
        return LS_OK;
    }
    const char *name = arguments->config_name ? arguments->config_name : "config", *dot = strrchr(name, '.');
    const char *ending = dot && ls_is_among(dot, " .yaml .yml ") ? "" : ".yaml", *first = NULL;
    const char *const folders[] = {arguments->config_folder, arguments->config_dir};
    for (size_t i = 0; i < LS_COUNT(folders); i++) {
        const bool is_inside = folders[i] && *name != '/';
        if (i > 0 && !is_inside) break;
        config->path =
            ls_pool_format(pool, "%s%s%s%s", is_inside ? folders[i] : "", is_inside ? "/" : "", name, ending);
        if (!config->path) return LS_ERR_MEMORY;
        if (access(config->path, F_OK) == 0) return LS_OK;
        if (!first) first = config->path;
    }
    return ls_fail(LS_ERR_INPUT,
                   "there is no config %s; usage: lockstep train CONFIG, or -cp FOLDER -cn NAME", first);
}

static ls_status train(ls_world *world, const ls_arguments *arguments, ls_config_request config,
                       bool *stopped) {
    ls_run run;
    ls_epoch_table table = {.run = &run, .lowest = DBL_MAX};
    const ls_run_request request = {.config = config,
                                    .is_dry = arguments->dry_run,
                                    .folder = arguments->out,
                                    .init_path = arguments->init,
                                    .strategy = arguments->strategy,
                                    .keys = arguments->keys,
                                    .start = ls_launch_time(),
                                    .fresh = arguments->fresh,
                                    .joined_job = ls_world_size(world) > 1 && !ls_is_launched_rank(),
                                    .observer_context = &table,
                                    .observe = ls_observe_epochs};
    const bool speaks = ls_world_rank(world) == 0;
    ls_hold_messages();
    ls_status status = ls_run_prepare(world, &request, &run);
    ls_release_messages(status == LS_OK);
    const bool is_over = status == LS_OK && run.resumption.is_over && !request.is_dry;
    if (status != LS_OK) explain_refusal(&run, arguments->argv);
    if (is_over && speaks) print_over(&run);
    if (status != LS_OK || is_over) goto done;
    if (speaks) print_start(&run);
    if (request.is_dry) {
        status = ls_print_dry_run(&run);
        goto done;
    }
    if (speaks) ls_report_folder_claimed();
    LS_TRY(ls_run_execute(&run));
    ls_bar_clear();
    *stopped = ls_run_was_stopped(&run);
    status = *stopped ? explain_stop(&run, arguments->argv)
                      : ls_world_agree(world, speaks ? print_ending(&run) : LS_OK);
done:
    ls_run_release(&run);
    return status;
}

ls_status ls_command_train(ls_world *world, const ls_arguments *arguments, bool *stopped) {
    *stopped = false;
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then an error like a full disk */
    if (arguments->multirun)
        return ls_fail(LS_ERR_INPUT,
                       "--multirun is not supported: start one run for each value, as from a shell's loop");
    ls_pool pool = {0};
    ls_config_request config;
    ls_status status = ls_world_agree(world, find_config(arguments, &pool, &config));
    if (status == LS_OK) status = train(world, arguments, config, stopped);
    ls_pool_release(&pool);
    return status;
}
