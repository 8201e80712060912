/* Making a trainer, and ending it. */
#include <math.h>

#include "engine/options.h"
#include "engine/step/engine.h"
#include "engine/trainer/runner.h"
#include "engine/trainer/saving.h"

static ls_status check_options(const ls_trainer_model *model, const ls_trainer_options *options) {
    if (!model->run_unit == !model->network)
        return ls_fail(LS_ERR_ARG, "the trainer's model must have either run_unit or a network");
    if (model->network && model->members > 1)
        return ls_fail(LS_ERR_ARG, "a network of layers cannot have %zu members", model->members);
    if (model->replay_batch > (model->network ? 0 : model->replay_samples))
        return ls_fail(LS_ERR_ARG, "a replay_batch of %zu needs run_unit, and as many replay_samples",
                       model->replay_batch);
    if (!options->learning_rate_name) return ls_fail(LS_ERR_ARG, "learning_rate_name is NULL");

    LS_CHECK(ls_option_positive("the batch size", (double)options->global_batch));
    LS_CHECK(ls_option_positive("the number of batches to accumulate", (double)options->accumulation));
    LS_CHECK(ls_option_positive("the number of samples in a unit", (double)options->unit_samples));
    LS_CHECK(ls_option_positive("the most batches in an epoch", (double)options->epoch_batches));
    LS_CHECK(
        ls_option_positive("the number of epochs between best models", (double)options->best_every_n_epochs));
    return ls_option_check(!isnan(options->max_seconds), "the time limit", options->max_seconds, "a number");
}

/* Copies a list of set sizes, and raises *largest to the largest. */
static ls_status copy_sizes(ls_pool *pool, const size_t **sizes, size_t sets, size_t *largest) {
    LS_CHECK(ls_options_copy_list(pool, sizes, sets));
    for (size_t set = 0; set < sets; set++)
        *largest = ls_max_size(*largest, (*sizes)[set]);
    return LS_OK;
}

static ls_status allocate_work(ls_trainer *trainer) {
    ls_pool *pool = &trainer->pool;
    ls_trainer_model *model = &trainer->model;
    size_t largest = 0;
    LS_CHECK(copy_sizes(pool, &model->validation_samples, model->validation_sets, &largest));
    LS_CHECK(copy_sizes(pool, &model->test_samples, model->test_sets, &largest));

    LS_CHECK(LS_POOL_ALLOC(pool, trainer->in_order, largest));
    for (size_t i = 0; i < largest; i++)
        trainer->in_order[i] = i;

    size_t most_units;
    model->members = ls_max_size(model->members, 1);
    if (__builtin_mul_overflow(model->train_samples + model->replay_batch, model->members, &most_units))
        return ls_fail(LS_ERR_ARG, "%zu members are too many", model->members);
    LS_CHECK(LS_POOL_ALLOC(pool, trainer->units, ls_max_size(largest, most_units)));
    return ls_sampler_init(&trainer->sampler, pool, &trainer->options, model);
}

static ls_status allocate_statistics(ls_trainer *trainer) {
    const size_t threads = trainer->threads, bins = trainer->model.statistics_bins;
    LS_CHECK(LS_POOL_ALLOC(&trainer->pool, trainer->tallies, threads));
    for (size_t w = 0; w < threads; w++) {
        LS_CHECK(ls_statistics_create(bins, &trainer->tallies[w].of_epoch));
        LS_CHECK(ls_statistics_create(bins, &trainer->tallies[w].of_report));
    }
    return ls_statistics_create(bins, &trainer->merged);
}

/* Has the model report empty statistics, only to learn the names of its values. */
static void ask_names(ls_trainer *trainer, ls_stage stage, size_t sets, bool is_step) {
    for (size_t set = 0; trainer->model.report && set < sets; set++) {
        const ls_tally empty = {
            .stage = stage, .set = set, .is_step = is_step, .statistics = trainer->merged};
        trainer->model.report(trainer->model.context, &empty, &trainer->values);
    }
}

static ls_status name_rates(ls_trainer *trainer) {
    const size_t count = ls_engine_optimizer_count(trainer->engine);
    LS_CHECK(LS_POOL_ALLOC(&trainer->pool, trainer->monitors.schedules, count));
    trainer->rate_names = count;

    for (size_t k = 0; k < count; k++) {
        const char *name = trainer->options.learning_rate_name;
        if (count > 1) name = ls_pool_format(&trainer->pool, "%s/pg%zu", name, k + 1);
        if (!name) return LS_ERR_MEMORY;
        ls_values_set(&trainer->values, name, 0);
    }
    return trainer->values.status;
}

static ls_status learn_names(ls_trainer *trainer) {
    LS_CHECK(name_rates(trainer));

    ask_names(trainer, LS_STAGE_TRAIN, 1, true);
    trainer->step_names = trainer->values.count;
    ask_names(trainer, LS_STAGE_TRAIN, 1, false);
    trainer->epoch_names = trainer->values.count;
    ask_names(trainer, LS_STAGE_VALIDATE, trainer->model.validation_sets, false);
    trainer->fit_names = trainer->values.count;
    ask_names(trainer, LS_STAGE_TEST, trainer->model.test_sets, false);

    trainer->values.closed = true;
    return trainer->values.status;
}

static ls_status configure(ls_trainer *trainer, ls_engine *engine, const ls_trainer_model *model,
                           const ls_trainer_options *options) {
    *trainer = (ls_trainer){.engine = engine,
                            .world = ls_engine_world(engine),
                            .threads = ls_world_threads(ls_engine_world(engine)),
                            .units_at_once = 1,
                            .model = LS_TRAINER_MODEL_DEFAULTS,
                            .options = LS_TRAINER_DEFAULTS,
                            .progress = {.learning_rate = ls_engine_learning_rate(engine, 0),
                                         .stop_message = trainer->stop_message,
                                         .values = &trainer->values}};

    LS_CHECK(ls_options_read(&trainer->model, model, "ls_trainer_model"));
    LS_CHECK(ls_options_read(&trainer->options, options, "ls_trainer_options"));
    LS_CHECK(check_options(&trainer->model, &trainer->options));

    const ls_strategy_options *strategy = ls_engine_strategy_options(engine);
    if (strategy->placement == LS_STAGED && !trainer->model.network)
        return ls_fail(LS_ERR_INPUT, "the strategy %s needs a model that is a list of layers",
                       strategy->name);

    LS_CHECK(ls_options_copy_text(&trainer->pool, &trainer->options.csv_path));
    LS_CHECK(ls_options_copy_text(&trainer->pool, &trainer->options.learning_rate_name));
    if (ls_world_rank(trainer->world) == 0) trainer->csv.path = trainer->options.csv_path;
    return allocate_work(trainer);
}

static ls_status choose_runner(ls_trainer *trainer) {
    const ls_network *network = trainer->model.network;
    const ls_engine_devices *devices = &trainer->engine->devices;
    const size_t own = devices->model.device_count;
    trainer->runner = network   ? *(const ls_runner *const *)network
                      : own > 0 ? &ls_device_runner
                                : &ls_thread_runner;
    trainer->hands = devices->are_in_job
                         ? (ls_hands){devices->first_hand, ls_max_size(own, 1), devices->hand_count}
                         : (ls_hands){ls_world_rank(trainer->world), 1, ls_world_size(trainer->world)};

    if (devices->are_in_job && network)
        return ls_fail(LS_ERR_INPUT, "devices cannot run a network of layers");
    if (devices->are_in_job && trainer->options.unit_samples != 1)
        return ls_fail(LS_ERR_INPUT, "devices run units of one sample, not %zu",
                       trainer->options.unit_samples);
    LS_CHECK(LS_POOL_ALLOC(&trainer->pool, trainer->device_work, trainer->hands.count));
    return LS_POOL_ALLOC(&trainer->pool, trainer->loads, trainer->hands.total);
}

/* Collective. Calls the observer, and fails on all ranks if it has on one. */
static ls_status run_hook(ls_trainer *trainer, ls_event event) {
    ls_trainer_emit(trainer, event);
    return ls_world_agree(trainer->world, trainer->pending);
}

/* Collective. */
static ls_status set_up(ls_trainer *trainer) {
    trainer->is_set_up = true;
    LS_CHECK(run_hook(trainer, LS_EVENT_SETUP));

    LS_CHECK(ls_world_agree(trainer->world, choose_runner(trainer)));
    if (!trainer->model.report) trainer->model.report = trainer->runner->report;
    if (trainer->runner->start) LS_CHECK(trainer->runner->start(trainer));

    if (trainer->engine->phase == LS_DECLARING) LS_CHECK(ls_engine_start(trainer->engine));
    trainer->pending = ls_engine_expect(trainer->engine, LS_BETWEEN_STEPS, "ls_trainer_create");
    if (trainer->pending == LS_OK) trainer->pending = allocate_statistics(trainer);
    if (trainer->pending == LS_OK) trainer->pending = learn_names(trainer);
    return run_hook(trainer, LS_EVENT_AFTER_OPTIMIZERS);
}

ls_status ls_trainer_create(ls_engine *engine, const ls_trainer_model *model,
                            const ls_trainer_options *options, ls_trainer **out) {
    ls_status status = LS_ALLOC(*out, 1);
    if (status == LS_OK) status = configure(*out, engine, model, options);
    status = ls_world_agree(ls_engine_world(engine), status);
    if (status == LS_OK && *out) status = set_up(*out);
    if (status != LS_OK) {
        ls_trainer_destroy(*out);
        *out = NULL;
    }
    return status;
}

/* The hook must not replace the message of a failure that the caller has yet to read. */
static void tear_down(const ls_trainer *trainer) {
    char message[LS_ERROR_CAPACITY];
    snprintf(message, sizeof message, "%s", ls_last_error());
    trainer->options.observe(trainer->options.observer_context, LS_EVENT_TEARDOWN, &trainer->progress);
    ls_set_error("%s", message);
}

void ls_trainer_destroy(ls_trainer *trainer) {
    if (!trainer) return;
    if (trainer->is_set_up && trainer->options.observe) tear_down(trainer);

    for (size_t w = 0; trainer->tallies && w < trainer->threads; w++) {
        ls_statistics_destroy(trainer->tallies[w].of_epoch);
        ls_statistics_destroy(trainer->tallies[w].of_report);
    }
    ls_statistics_destroy(trainer->merged);

    for (size_t k = 0; k < trainer->rate_names; k++)
        ls_schedule_destroy(trainer->monitors.schedules[k].rule);
    for (size_t d = 0; trainer->device_work && d < trainer->hands.count; d++) {
        free(trainer->device_work[d].now.units);
        free(trainer->device_work[d].next.units);
    }

    free(trainer->monitors.stoppers);
    ls_trainer_release_logs(trainer);
    ls_unit_queue_release(&trainer->queue);
    ls_saving_release(&trainer->saving);
    ls_values_release(&trainer->values);
    ls_pool_release(&trainer->pool);
    free(trainer);
}
