#include "run/run.h"

#include "base/log.h"
#include "potential/model_file.h"
#include "run/batches.h"
#include "run/convert.h"
#include "run/identity.h"
#include "run/leak.h"
#include "run/loggers.h"
#include "run/optimizers.h"
#include "run/predictions.h"
#include "run/shifts.h"
#include "run/summary.h"

static bool is_first_rank(const ls_run *run) {
    return ls_world_rank(run->world) == 0;
}

/* The plan is made twice: once to find the data, and again when the late values are known. */
static ls_status make_plan(ls_run *run, const ls_node *statistics) {
    const ls_late_values late = {statistics, run->folder.path, run->request.config.path, run->start};
    const ls_run_request *request = &run->request;
    ls_node *resolved = NULL;
    LS_CHECK(ls_config_resolve(&run->tree, run->config, late, &resolved));
    LS_CHECK(ls_plan_read(&run->tree.pool, resolved, &run->plan));
    if (request->strategy) {
        run->plan->engine.strategy = request->strategy;
        run->plan->engine.strategy_options = NULL;
    }
    return request->keys ? ls_label_keys_parse(request->keys, &run->tree.pool, &run->plan->keys) : LS_OK;
}

static ls_status choose_folder(ls_run *run) {
    const ls_run_request *request = &run->request;
    const char *path = request->folder ? request->folder : run->plan->folder;
    if (!path)
        LS_CHECK(
            ls_default_folder(&run->tree.pool, run->plan, request->config.path, request->init_path, &path));
    LS_CHECK(ls_folder_name(&run->tree.pool, path, &run->folder));
    if (!is_first_rank(run)) return LS_OK;
    const ls_status status = ls_folder_check(&run->folder, request->fresh, request->init_path);
    if (status != LS_OK && request->is_dry) ls_log(LS_LOG_WARNING, "%s", ls_last_error());
    return request->is_dry ? LS_OK : status;
}

/* An old config may not load at all by today's rules. */
static ls_status load_config(ls_run *run) {
    const char *path = run->request.config.path;
    ls_node *primary = NULL;
    const ls_status status = ls_config_load(&run->tree, path, &primary);
    if (status == LS_OK ? ls_is_old_config(primary) : ls_is_old_config_file(path))
        return ls_fail(
            LS_ERR_INPUT,
            "%s is a flat config of nequip 0.6 or earlier: `lockstep convert %s -o new.yaml` writes the "
            "nearest current one",
            path, path);
    return status == LS_OK ? ls_config_compose(&run->tree, &run->request.config, primary, &run->config)
                           : status;
}

static ls_status read_input(ls_run *run) {
    const ls_run_request *request = &run->request;
    LS_CHECK(ls_isa_choose(&run->isa));
    if (request->strategy) LS_CHECK(ls_check_strategy(request->strategy));
    LS_CHECK(load_config(run));
    LS_CHECK(make_plan(run, NULL));
    LS_CHECK(choose_folder(run));
    LS_CHECK(ls_sets_read(&run->sets, run->plan, request->config.path, ls_world_size(run->world)));
    return ls_limit_sets(run->plan, &run->sets);
}

static ls_status build_model(ls_run *run) {
    ls_node *statistics = NULL;
    LS_CHECK(ls_sets_statistics(&run->sets, run->plan, &run->tree, &statistics));
    LS_CHECK(make_plan(run, statistics));
    LS_CHECK(ls_take_shifts(&run->sets, &run->tree, run->plan));
    const ls_plan *plan = run->plan;
    if (run->request.init_path) {
        LS_CHECK(ls_model_create_from(&plan->model, run->request.init_path, &run->model));
        LS_CHECK(ls_check_shifts_taken(plan, ls_model_get_spec(run->model)));
    } else {
        LS_CHECK(ls_model_create(&plan->model, &run->model));
        ls_model_draw(run->model, plan->model_seed);
    }
    return LS_OK;
}

static ls_status declare_model(ls_run *run) {
    const ls_plan *plan = run->plan;
    const ls_sets *sets = &run->sets;
    const ls_fit_sets fit_sets = {.train = plan->runs[LS_STAGE_TRAIN] ? sets->of[LS_STAGE_TRAIN] : NULL,
                                  .validation = sets->of[LS_STAGE_VALIDATE],
                                  .validation_count = sets->counts[LS_STAGE_VALIDATE],
                                  .test = sets->of[LS_STAGE_TEST],
                                  .test_count = sets->counts[LS_STAGE_TEST]};
    LS_CHECK(ls_fit_create(run->world, run->engine, run->model, fit_sets, &run->fit));
    return ls_assign_parameters(plan, run->model, run->engine);
}

static ls_status create_trainer(ls_run *run) {
    ls_trainer_options options = run->plan->training;
    options.csv_path = run->folder.files[LS_FILE_METRICS];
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

static ls_status claim_folder(ls_run *run) {
    const ls_run_request *request = &run->request;
    if (!is_first_rank(run)) return LS_OK;
    LS_CHECK(ls_pin_data_paths(&run->tree.pool, run->plan, request->config.path));
    if (request->is_dry) return LS_OK;
    LS_CHECK(ls_check_prediction_files(run));
    LS_CHECK(ls_add_loggers(run->plan, run->folder.path, request->fresh, run->trainer));
    return ls_folder_claim(&run->folder, request->fresh, request->init_path, run->plan->root);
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
    if (run->request.init_path && is_first_rank(run)) ls_warn_of_leak(plan, run->request.init_path);
    if (!plan->runs[LS_STAGE_TRAIN] && !run->request.init_path)
        ls_log(LS_LOG_WARNING, "with no `train` stage and no --init, the weights are random");
}

ls_status ls_run_prepare(ls_world *world, const ls_run_request *request, ls_run *run) {
    *run = (ls_run){.world = world, .request = *request, .start = time(NULL)};
    LS_CHECK(ls_world_agree(world, read_input(run)));
    LS_CHECK(ls_sets_survey(&run->sets, run->plan, world));
    LS_CHECK(ls_world_agree(world, build_model(run)));
    LS_CHECK(ls_engine_create(world, &run->plan->engine, &run->engine));
    LS_CHECK(ls_world_agree(world, declare_model(run)));
    LS_CHECK(ls_engine_start(run->engine));
    LS_CHECK(create_trainer(run));
    LS_CHECK(ls_world_agree(world, add_monitors(run)));
    LS_CHECK(ls_world_agree(world, claim_folder(run)));
    make_remarks(run);
    return LS_OK;
}

static ls_status train(ls_run *run) {
    LS_CHECK(ls_trainer_fit(run->trainer));
    ls_fit_adopt_weights(run->fit);
    return ls_world_agree(
        run->world, is_first_rank(run) ? ls_model_save(run->model, run->folder.files[LS_FILE_MODEL]) : LS_OK);
}

static ls_status test(ls_run *run) {
    LS_CHECK(ls_trainer_test(run->trainer));
    return ls_write_prediction_files(run);
}

ls_status ls_run_execute(ls_run *run) {
    for (size_t i = 0; i < run->plan->stage_count; i++) {
        switch (run->plan->stages[i]) {
        case LS_STAGE_TRAIN: LS_CHECK(train(run)); break;
        case LS_STAGE_VALIDATE: LS_CHECK(ls_trainer_validate(run->trainer)); break;
        case LS_STAGE_TEST: LS_CHECK(test(run)); break;
        }
    }
    return ls_write_summary(run);
}

void ls_run_release(ls_run *run) {
    ls_trainer_destroy(run->trainer);
    ls_fit_destroy(run->fit);
    ls_engine_destroy(run->engine);
    ls_model_destroy(run->model);
    ls_sets_release(&run->sets);
    ls_folder_release(&run->folder);
    ls_pool_release(&run->tree.pool);
}

size_t ls_run_parameter_count(const ls_run *run) {
    size_t tensor_count = 0, total = 0;
    const ls_named_array *tensors = ls_model_parameters(run->model, &tensor_count);
    for (size_t i = 0; i < tensor_count; i++)
        total += tensors[i].count;
    return total;
}
