#include "run/run.h"

#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/log.h"
#include "config/secrets.h"
#include "fit/admit.h"
#include "fit/calibrate.h"
#include "plan/read.h"
#include "run/batches.h"
#include "run/folder/claim.h"
#include "run/folder/identity.h"
#include "run/folder/predictions.h"
#include "run/folder/release.h"
#include "run/folder/resume.h"
#include "run/folder/summary.h"
#include "run/labels.h"
#include "run/leak.h"
#include "run/old_config/convert.h"
#include "run/optimizers.h"
#include "run/parent.h"
#include "run/parent_unit.h"
#include "run/quick_check.h"
#include "run/replay.h"
#include "run/shifts.h"

static bool is_first_rank(const ls_run *run) {
    return ls_world_rank(run->world) == 0;
}

/* The plan is made twice: once to find the data, and again when the late values, such as the data's
 * statistics, are known. */
static ls_status make_plan(ls_run *run, const ls_node *statistics) {
    const ls_run_request *request = &run->request;
    const ls_late_values late = {.statistics = statistics,
                                 .output_folder = run->folder.path,
                                 .config_path = request->config.path,
                                 .start = request->start,
                                 .tolerates_unset = true,
                                 .saved_value = ls_saved_model_value,
                                 .context = &run->parents};
    ls_node *resolved = NULL;
    LS_CHECK(ls_config_resolve(&run->tree, run->config, late, &resolved));

    const ls_status status =
        ls_plan_read(&run->tree.pool, resolved, ls_parents_opener(&run->parents), &run->plan);
    /* A missing variable explains more than the faults that it causes. */
    LS_CHECK(ls_check_environment(resolved));
    LS_CHECK(status);

    if (request->strategy) {
        run->plan->engine.strategy = request->strategy;
        run->plan->engine.strategy_options = NULL;
    }
    return request->keys ? ls_label_keys_parse(request->keys, &run->tree.pool, &run->plan->keys) : LS_OK;
}

/* A dry run shows the plan even where the folder would be refused. */
static ls_status unless_dry(const ls_run *run, ls_status status) {
    if (status != LS_ERR_INPUT || !run->request.is_dry) return status;
    ls_log(LS_LOG_WARNING, "%s", ls_last_error());
    return LS_OK;
}

static ls_status choose_folder(ls_run *run) {
    const ls_run_request *request = &run->request;
    const char *path = request->folder ? request->folder : run->plan->folder;
    const uint64_t salt = request->head ? XXH64(request->head, strlen(request->head), 0) : 0;
    if (!path)
        LS_CHECK(ls_default_folder(&run->tree.pool, run->plan, request->config.path, request->init_path, salt,
                                   &path));
    LS_CHECK(ls_folder_name(&run->tree.pool, path, &run->folder));
    return is_first_rank(run) ? unless_dry(run, ls_check_folder(run)) : LS_OK;
}

/* An old config may not load at all by today's rules. */
static ls_status load_config(ls_run *run) {
    const char *path = run->request.config.path;
    ls_node *primary = NULL;
    const char *text = run->request.commented_config;
    const ls_status status = text ? ls_config_parse(&run->tree, path, text, strlen(text), &primary)
                                  : ls_config_load(&run->tree, path, &primary);
    if (status == LS_OK ? ls_is_old_config(primary) : ls_is_old_config_file(path))
        return ls_fail(
            LS_ERR_INPUT,
            "%s is a flat config of nequip 0.6 or earlier: `lockstep convert %s -o new.yaml` writes the "
            "nearest current one",
            path, path);
    return status == LS_OK ? ls_config_compose(&run->tree, &run->request.config, primary, &run->config)
                           : status;
}

ls_status ls_run_read_plan(const ls_run_request *request, const ls_model *trained, ls_run *run) {
    *run = (ls_run){.request = *request, .parents.heir = trained};
    LS_CHECK(load_config(run));
    LS_CHECK(make_plan(run, NULL));
    ls_parents_release(&run->parents);
    return LS_OK;
}

static ls_status read_input(ls_run *run) {
    const ls_run_request *request = &run->request;
    LS_CHECK(ls_isa_choose(&run->isa));
    if (request->strategy) LS_CHECK(ls_check_strategy(request->strategy));
    LS_CHECK(load_config(run));
    LS_CHECK(make_plan(run, NULL));

    const ls_node *checkpoint = run->plan->checkpoints.path;
    if (checkpoint && !run->plan->runs[LS_STAGE_TRAIN] && !request->init_path)
        run->request.init_path = checkpoint->text; /* with no training, only its weights matter */
    run->takes_parent = run->plan->parent && !request->init_path;
    if (run->takes_parent) run->request.init_path = run->plan->parent;
    return choose_folder(run);
}

static ls_status read_data(ls_run *run) {
    LS_CHECK(ls_sets_read(&run->sets, run->plan, run->request.config.path, ls_world_size(run->world)));
    LS_CHECK(ls_sets_vet(&run->sets, run->plan, ls_run_trusts_labels(run)));
    return ls_limit_sets(run->plan, &run->sets);
}

static ls_status build_model(ls_run *run) {
    ls_node *statistics = NULL;
    LS_CHECK(ls_sets_statistics(&run->sets, run->plan, &run->tree, &statistics));
    LS_CHECK(make_plan(run, statistics));
    LS_CHECK(ls_take_shifts(run));

    const ls_plan *plan = run->plan;
    if (run->request.init_path) {
        LS_CHECK(ls_start_from_parent(run));
        ls_note_parents_unit(run);
        if (!plan->parent) LS_CHECK(ls_note_kept_values(&run->tree, plan, ls_model_get_spec(run->model)));
    } else {
        LS_CHECK(ls_model_create(&plan->model, &run->model));
        ls_model_draw(run->model, plan->model_seed);
    }
    return LS_OK;
}

static ls_status spell_config(ls_run *run) {
    LS_CHECK(ls_pin_data_paths(&run->tree.pool, run->plan, run->request.config.path));

    ls_text *text = &run->config_text, bare = {0};
    const char *commented = run->request.commented_config;
    ls_text_clear(text);
    ls_text_printf(text, LS_CONFIG_HEADING);
    ls_status status = ls_config_write(run->plan->root, commented ? &bare : text);
    if (status == LS_OK && commented)
        status = ls_config_restore_comments(ls_text_string(&bare), commented, run->config, text);
    ls_text_release(&bare);
    return status;
}

static ls_status identify(ls_run *run) {
    LS_CHECK(ls_world_agree(run->world, spell_config(run)));
    return ls_record_create(run->world, run->plan, &run->sets, &run->replay.set.frames,
                            run->request.init_path ? run->model : NULL, &run->record);
}

/* This comes after the run's record, which describes the model as it came. So nothing here can keep a run
 * from resuming. */
static ls_status finish_model(ls_run *run) {
    LS_CHECK(ls_settle_tuned_shifts(run));
    LS_CHECK(ls_extend_history(run));
    if (!run->plan->runs[LS_STAGE_TRAIN] || run->request.is_dry) return LS_OK;

    const ls_fit_set *training = run->sets.of[LS_STAGE_TRAIN];
    const ls_trainer_options *limits = &run->plan->training;
    const double visits =
        fmin((double)limits->max_epochs * (double)training->frames.count,
             (double)limits->max_steps * (double)(limits->global_batch * limits->accumulation));
    return ls_make_yardstick(run->model, training, visits, ls_world_threads(run->world), &run->tree.pool,
                             &run->yardstick);
}

static ls_status check_committee(const ls_run *run) {
    const size_t members = ls_model_member_count(run->model);
    if (members == 1 || !run->plan->runs[LS_STAGE_TRAIN] || run->sets.counts[LS_STAGE_VALIDATE]) return LS_OK;
    return ls_fail(
        LS_ERR_INPUT,
        "a committee's spread is calibrated on validation frames, and this run has none: give it a "
        "validation set, as with --val FILE, or more frames to split");
}

/* Clipping sees the gradients of all members together, whose norm grows as the square root of their
 * number. The limit grows with it. */
static ls_status create_engine(ls_run *run) {
    ls_engine_options options = run->plan->engine;
    if (options.clipping == LS_CLIP_NORM)
        options.clip_limit *= sqrt((double)ls_model_member_count(run->model));
    return ls_engine_create(run->world, &options, &run->engine);
}

static ls_status declare_model(ls_run *run) {
    const ls_plan *plan = run->plan;
    const ls_sets *sets = &run->sets;
    const ls_fit_set *training = run->replay.joined ? &run->replay.training : sets->of[LS_STAGE_TRAIN];
    const ls_fit_sets fit_sets = {.train = plan->runs[LS_STAGE_TRAIN] ? training : NULL,
                                  .validation = sets->of[LS_STAGE_VALIDATE],
                                  .validation_count = sets->counts[LS_STAGE_VALIDATE],
                                  .test = sets->of[LS_STAGE_TEST],
                                  .test_count = sets->counts[LS_STAGE_TEST],
                                  .pools_validation = plan->pools_validation};
    if (run->devices.mine.count == 0) LS_CHECK(ls_admit_sets(run->model, &fit_sets));
    LS_CHECK(ls_fit_create(run->world, run->engine, run->model, fit_sets, &run->fit));
    if (plan->runs[LS_STAGE_TRAIN] && !run->resumption.checkpoint)
        LS_CHECK(ls_check_optimizers(plan, run->model));
    return ls_assign_parameters(plan, run->model, run->engine);
}

size_t ls_run_step_frames(const ls_run *run) {
    const ls_trainer_options *training = &run->plan->training;
    const ls_trainer_model *model = ls_fit_trainer_model(run->fit);
    return ls_min_size(training->global_batch * training->accumulation, model->train_samples) +
           model->replay_batch;
}

/* A dry run tries its step on the CPU, so it works even if a device would lack the room. */
static ls_status use_devices(ls_run *run) {
    const ls_devices *mine = &run->devices.mine;
    const size_t count = run->request.is_dry ? 0 : mine->count;
    return ls_fit_use_devices(run->fit, run->world, mine->list, count, ls_run_step_frames(run));
}

/* Once the request's time has cut a run short, the next launch gets as much again. */
static void renew_time_limit(ls_run *run) {
    const double allowance = run->request.time_limit;
    const ls_checkpoint *checkpoint = run->resumption.checkpoint;
    while (allowance > 0 && checkpoint &&
           run->request.time_limit <= ls_checkpoint_get_position(checkpoint)->seconds)
        run->request.time_limit += allowance;
}

static ls_status create_trainer(ls_run *run) {
    ls_trainer_options options = run->plan->training;
    options.csv_path = run->folder.files[LS_FILE_METRICS];
    renew_time_limit(run);
    const double limit = run->request.time_limit;
    if (limit > 0) options.max_seconds = options.max_seconds < 0 ? limit : fmin(limit, options.max_seconds);
    options.observe = run->request.observe;
    options.observer_context = run->request.observer_context;
    LS_CHECK(ls_limit_training(run->plan, ls_fit_trainer_model(run->fit), &options));
    return ls_trainer_create(run->engine, ls_fit_trainer_model(run->fit), &options, &run->trainer);
}

static ls_status add_monitors(ls_run *run) {
    const ls_plan *plan = run->plan;
    if (!plan->runs[LS_STAGE_TRAIN]) return LS_OK;
    LS_CHECK(ls_add_schedules(plan, run->trainer));
    for (const ls_stopping_plan *stop = plan->stoppings; stop < plan->stoppings + plan->stopping_count;
         stop++)
        LS_CHECK(ls_blame(stop->monitor, ls_trainer_add_early_stopping(run->trainer, &stop->options)));
    if (!plan->best_monitor) return LS_OK;
    return ls_blame(plan->best_monitor,
                    ls_trainer_track_best(run->trainer, plan->best_monitor->text, plan->best_goal));
}

static void warn_of_idle_ranks(const ls_run *run) {
    const size_t ranks = ls_world_size(run->world), members = ls_model_member_count(run->model);
    const size_t units = members * ls_run_step_frames(run);
    if (units == 0 || ranks <= units) return;
    ls_log(LS_LOG_WARNING,
           "a step has work for only %zu of the %zu ranks, one for each frame%s: use fewer ranks with more "
           "threads, or a larger batch",
           units, ranks, members > 1 ? " and member" : "");
}

static void make_remarks(const ls_run *run) {
    const ls_plan *plan = run->plan;
    for (const ls_remark *remark = plan->remarks; remark; remark = remark->next)
        ls_log(remark->level, "%s: %s", remark->subject, remark->text);

    const size_t ranks = ls_world_size(run->world);
    if (run->request.joined_job && ranks != plan->configured_ranks && !plan->has_global_batch)
        ls_log(LS_LOG_WARNING,
               "a batch is %zu frames, as the config says; nequip on these %zu ranks would take %zu. "
               "Set lockstep.global_batch to choose",
               plan->training.global_batch, ranks, plan->batch_size * ranks);

    warn_of_idle_ranks(run);
    ls_remark_on_history(run);
    if (!plan->runs[LS_STAGE_TRAIN] && !run->request.init_path)
        ls_log(LS_LOG_WARNING, "with no `train` stage and no --init, the weights are random");
}

ls_status ls_run_prepare(ls_world *world, const ls_run_request *request, ls_run *run) {
    *run = (ls_run){.world = world, .request = *request};
    /* The config and the data. */
    LS_CHECK(ls_world_agree(world, read_input(run)));
    LS_CHECK(ls_run_began_in_0_1(run, &run->sets.as_in_0_1));
    LS_CHECK(ls_world_agree(world, read_data(run)));
    LS_CHECK(ls_take_devices(world, request->device, run->plan, &run->devices));
    LS_CHECK(ls_explain_survey(run, ls_sets_survey(&run->sets, run->plan, world)));

    /* The model, and whether an earlier launch has trained it. */
    LS_CHECK(ls_world_agree(world, build_model(run)));
    LS_CHECK(ls_open_replay(run));
    ls_release_parents(run);
    LS_CHECK(check_committee(run));
    LS_CHECK(identify(run));

    LS_CHECK(unless_dry(run, ls_find_resumption(run)));
    if (run->resumption.is_over && !request->is_dry) return LS_OK;

    LS_CHECK(ls_check_run_labels(run));
    LS_CHECK(ls_world_agree(world, finish_model(run)));
    LS_CHECK(ls_label_replay(run));
    LS_CHECK(ls_measure_parent(run));

    /* The engine and the trainer. */
    LS_CHECK(create_engine(run));
    LS_CHECK(ls_world_agree(world, declare_model(run)));
    LS_CHECK(use_devices(run));
    LS_CHECK(ls_engine_start(run->engine));

    LS_CHECK(create_trainer(run));
    LS_CHECK(ls_trainer_pool_units(run->trainer));
    LS_CHECK(ls_world_agree(world, add_monitors(run)));
    LS_CHECK(ls_world_agree(world, ls_plan_checkpoints(run)));

    if (!request->is_dry) LS_CHECK(ls_claim_folder(run));
    make_remarks(run);
    return LS_OK;
}

bool ls_run_was_stopped(const ls_run *run) {
    return ls_trainer_progress(run->trainer)->stop_reason == LS_STOP_SIGNAL;
}

/* Writes the number of steps into config.yaml if the request's time limit cut the run short, so that the
 * config repeats the run. */
static ls_status record_last_step(ls_run *run) {
    const ls_progress *progress = ls_trainer_progress(run->trainer);
    ls_node *steps = ls_node_child(ls_node_child(run->plan->root, "trainer"), "max_steps");
    if (run->request.time_limit == 0 || progress->stop_reason != LS_STOP_MAX_TIME || !steps) return LS_OK;

    steps->text = ls_pool_format(&run->tree.pool, "%zu", progress->steps);
    if (!steps->text) return LS_ERR_MEMORY;
    LS_CHECK(spell_config(run));
    return ls_file_write(run->folder.files[LS_FILE_CONFIG], run->config_text.bytes, run->config_text.length);
}

static ls_status save_model(ls_run *run) {
    LS_CHECK(record_last_step(run));
    return ls_save_run_model(run, run->folder.files[LS_FILE_MODEL]);
}

static ls_status train(ls_run *run) {
    const ls_status status = ls_trainer_fit(run->trainer);
    if (status == LS_ERR_NUMERIC && ls_trainer_progress(run->trainer)->failed_on_step)
        return ls_fail(status,
                       "%s; if training has diverged, lower the learning rate, and if a few frames are to "
                       "blame, lockstep.on_non_finite=skip leaves their steps out",
                       ls_last_error());
    LS_CHECK(status);
    if (ls_run_was_stopped(run)) return LS_OK;

    const size_t steps = ls_trainer_progress(run->trainer)->steps;
    ls_fit_shrink(run->fit);
    LS_CHECK(ls_check_divergence(run->world, run->engine, run->model, &run->yardstick, steps));
    LS_CHECK(ls_calibrate(run->world, run->model, ls_fit_feeders(run->fit), run->sets.of[LS_STAGE_VALIDATE],
                          run->sets.counts[LS_STAGE_VALIDATE]));
    ls_fit_adopt_weights(run->fit);
    LS_CHECK(ls_trainer_take_files(run->trainer));
    return ls_world_agree(run->world, is_first_rank(run) ? save_model(run) : LS_OK);
}

static ls_status test(ls_run *run) {
    LS_CHECK(ls_trainer_test(run->trainer));
    return ls_run_was_stopped(run) ? LS_OK : ls_write_prediction_files(run);
}

/* The stages before training were over when the first checkpoint was written. */
static size_t first_stage(const ls_run *run) {
    size_t first = 0;
    while (run->resumption.checkpoint && run->plan->stages[first] != LS_STAGE_TRAIN)
        first++;
    return first;
}

ls_status ls_run_execute(ls_run *run) {
    for (size_t i = first_stage(run); i < run->plan->stage_count; i++) {
        switch (run->plan->stages[i]) {
        case LS_STAGE_TRAIN: LS_CHECK(train(run)); break;
        case LS_STAGE_VALIDATE: LS_CHECK(ls_trainer_validate(run->trainer)); break;
        case LS_STAGE_TEST: LS_CHECK(test(run)); break;
        }
        if (ls_run_was_stopped(run)) return LS_OK;
    }

    if (is_first_rank(run)) ls_check_quickly(run);
    LS_CHECK(ls_trainer_take_files(run->trainer));
    return ls_write_summary(run);
}

void ls_run_release(ls_run *run) {
    ls_trainer_destroy(run->trainer);
    ls_fit_destroy(run->fit);
    ls_engine_destroy(run->engine);

    ls_model_destroy(run->model);
    ls_model_destroy(run->whole_start);
    ls_dataset_destroy(run->replay.joined);
    ls_dataset_destroy(run->replay.file);
    ls_dataset_destroy(run->replay.clusters);
    ls_release_devices(&run->devices);
    ls_parents_release(&run->parents);
    ls_checkpoint_folder_close(run->checkpoints);

    ls_checkpoint_close(run->resumption.checkpoint);
    ls_record_destroy(run->record);
    ls_sets_release(&run->sets);
    ls_outputs_release(&run->outputs);
    ls_text_release(&run->config_text);
    ls_folder_release(&run->folder);
    ls_pool_release(&run->tree.pool);
}
