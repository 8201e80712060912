#include "toy.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "support/check.h"

static double noise(uint64_t seed, uint64_t index) {
    return (double)(ls_random_derive(seed, index) >> 11) * 0x1p-52 - 1;
}

static void prepare(void *context, size_t group, const void *const *values) {
    toy *run = context;
    const float *weight = values[0], scale = (float)*(const double *)values[1];
    for (size_t i = group * TOY_HALF; i < (group + 1) * TOY_HALF; i++)
        run->working[i] = scale * weight[i];
    run->prepares[group]++;
}

static void pullback(void *context, size_t group, const void *const *values, const void *const *derived,
                     void *const *gradients) {
    const toy *run = context;
    const float *weight = values[0], scale = (float)*(const double *)values[1], *slope = derived[0];
    float *by_weight = memset(gradients[0], 0, sizeof run->raw.weight);
    double by_scale = run->fault == TOY_PULLBACK_IS_NAN || (group == 1 && derived[1]) ? NAN : 0;
    for (size_t i = 0; i < TOY_HALF; i++) {
        by_weight[group * TOY_HALF + i] = scale * slope[i];
        by_scale += (double)weight[group * TOY_HALF + i] * slope[i];
    }
    *(double *)gradients[1] = by_scale;
}

static double cost(void *context, ls_stage stage, size_t set, size_t sample) {
    (void)context, (void)stage, (void)set;
    return (double)(1 + sample % 5);
}

static ls_status begin_step(void *context, const ls_step *step) {
    toy *run = context;
    for (size_t b = 0; b < step->batch_count; b++)
        run->shares[b] = step->batch_weight / (double)(step->batch_starts[b + 1] - step->batch_starts[b]);
    return LS_OK;
}

static double scalar(const ls_unit *unit, size_t parameter) {
    return *(const double *)ls_engine_weights(unit->engine, parameter);
}

static ls_status run_sample(const toy *run, const ls_unit *unit, size_t sample) {
    const bool faulty = unit->stage == run->fault_stage && sample == run->fault_sample,
               is_rare = sample % 7 == 0;
    if (faulty && run->fault == TOY_UNIT_FAILS) return ls_raise(LS_ERR_INPUT, "it is broken");

    float x[TOY_WIDTH];
    double error = scalar(unit, TOY_BIAS) + (is_rare ? scalar(unit, TOY_RARE) : 0) - 1;
    for (size_t i = 0; i < TOY_WIDTH; i++) {
        x[i] = (float)(noise(sample + 100 * unit->set, i) / TOY_WIDTH);
        error += (double)run->working[i] * x[i];
    }
    LS_CHECK(ls_statistics_add(unit->statistics, is_rare, &error, 1, LS_KEEP_NAN));
    if (unit->stage != LS_STAGE_TRAIN) return LS_OK;

    const double slope =
        faulty && run->fault == TOY_GRADIENT_IS_NAN ? NAN : 2 * error * run->shares[unit->batch];
    for (size_t i = 0; i < TOY_WIDTH; i++)
        x[i] *= (float)slope;
    LS_CHECK(ls_engine_add_gradient(unit->engine, unit->worker, TOY_LOW, x));
    if (sample % 3 == 0) LS_CHECK(ls_engine_add_gradient(unit->engine, unit->worker, TOY_HIGH, x + TOY_HALF));
    if (is_rare) LS_CHECK(ls_engine_add_gradient(unit->engine, unit->worker, TOY_RARE, &slope));
    return ls_engine_add_gradient(unit->engine, unit->worker, TOY_BIAS, &slope);
}

static ls_status run_unit(void *context, const ls_unit *unit) {
    for (size_t i = 0; i < unit->sample_count; i++)
        LS_CHECK(run_sample(context, unit, unit->samples[i]));
    return LS_OK;
}

static void report(void *context, const ls_tally *tally, ls_values *values) {
    const toy *run = context;
    char stage[32], name[64];
    if (tally->stage == LS_STAGE_TRAIN)
        snprintf(stage, sizeof stage, "%s", tally->is_step ? "step" : "train");
    else
        snprintf(stage, sizeof stage, "%s%zu", tally->stage == LS_STAGE_TEST ? "test" : "val", tally->set);
    snprintf(name, sizeof name, "%s/loss", stage);
    ls_values_set(values, name, ls_statistics_get(tally->statistics, 0, 2, LS_STAT_MEAN_SQUARE));
    if (run->script && run->trainer && strcmp(stage, "val0") == 0)
        ls_values_set(values, name, run->script[ls_trainer_progress(run->trainer)->epoch]);
    snprintf(name, sizeof name, "%s/count", stage);
    ls_values_set(values, name, ls_statistics_get(tally->statistics, 0, 2, LS_STAT_COUNT));
}

static ls_status observe(void *context, ls_event event, const ls_progress *progress) {
    toy *run = context;
    if (run->fault == TOY_OBSERVER_FAILS && event == LS_EVENT_STEP_END)
        return ls_raise(LS_ERR_IO, "the observer is broken");
    if (event == LS_EVENT_EPOCH_END && progress->epoch < TOY_MOST_EPOCHS)
        run->epochs[progress->epoch] = *progress;
    return LS_OK;
}

toy *toy_create(void) {
    static const size_t validation_samples[] = {5, 2}, test_samples[] = {3};
    toy *run;
    assert_ok(LS_ALLOC(run, 1));
    for (size_t i = 0; i < TOY_WIDTH; i++)
        run->raw.weight[i] = (float)noise(999, i);
    run->raw.scale[0] = run->raw.never[0] = 1.5;

    run->optimizer = (ls_optimizer_options)LS_OPTIMIZER_DEFAULTS;
    run->optimizer.learning_rate = 0.02;
    run->engine_options = (ls_engine_options)LS_ENGINE_DEFAULTS;
    run->engine_options.optimizer = &run->optimizer;
    run->engine_options.ema_decay = 0.9;
    run->model = (ls_trainer_model){.size = sizeof run->model,
                                    .context = run,
                                    .train_samples = TOY_SAMPLES,
                                    .validation_samples = validation_samples,
                                    .validation_sets = LS_COUNT(validation_samples),
                                    .test_samples = test_samples,
                                    .test_sets = LS_COUNT(test_samples),
                                    .statistics_bins = 2,
                                    .cost = cost,
                                    .begin_step = begin_step,
                                    .run_unit = run_unit,
                                    .report = report};
    run->options = (ls_trainer_options)LS_TRAINER_DEFAULTS;
    run->options.global_batch = 4;
    run->options.max_epochs = 3;
    run->options.observer_context = run;
    run->options.observe = observe;
    return run;
}

static void declare(toy *run) {
    ls_engine *engine = run->engine;
    toy_weights *raw = &run->raw;
    assert_ok(
        ls_engine_declare_parameter(engine, "weight", LS_F32, 2, (size_t[]){2, TOY_HALF}, raw->weight, NULL));
    assert_ok(ls_engine_declare_parameter(engine, "scale", LS_F64, 0, NULL, raw->scale, NULL));
    assert_ok(ls_engine_declare_parameter(engine, "bias", LS_F64, 0, NULL, raw->bias, NULL));
    assert_ok(ls_engine_declare_parameter(engine, "rare", LS_F64, 0, NULL, raw->rare, NULL));
    assert_ok(ls_engine_declare_parameter(engine, "never", LS_F64, 0, NULL, raw->never, NULL));

    assert_ok(ls_engine_declare_derived(engine, "low", LS_F32, TOY_HALF, NULL));
    assert_ok(ls_engine_declare_derived(engine, "high", LS_F32, TOY_HALF, NULL));
    assert_ok(ls_engine_declare_derived(engine, "idle", LS_F32, 100000, NULL));

    for (size_t half = 0; half < 2; half++)
        assert_ok(ls_engine_declare_group(engine,
                                          &(ls_group_options){.size = sizeof(ls_group_options),
                                                              .parameters = (size_t[]){TOY_WEIGHT, TOY_SCALE},
                                                              .parameter_count = 2,
                                                              .derived = (size_t[]){TOY_LOW + half, TOY_IDLE},
                                                              .derived_count = 1 + half,
                                                              .context = run,
                                                              .prepare = prepare,
                                                              .pullback = pullback}));
}

void toy_start(toy *run, ls_world *world) {
    assert_ok(ls_engine_create(world, &run->engine_options, &run->engine));
    declare(run);
    assert_ok(ls_engine_start(run->engine));
    ls_trainer *trainer;
    assert_ok(ls_trainer_create(run->engine, &run->model, &run->options, &trainer));
    run->trainer = trainer;
}

void toy_destroy(toy *run) {
    ls_trainer_destroy(run->trainer);
    ls_engine_destroy(run->engine);
    free(run);
}

toy_weights toy_weights_in_use(const toy *run) {
    toy_weights weights;
    memcpy(weights.weight, ls_engine_weights(run->engine, TOY_WEIGHT), sizeof weights.weight);
    double *const scalars[] = {weights.scale, weights.bias, weights.rare, weights.never};
    for (size_t i = 0; i < LS_COUNT(scalars); i++)
        *scalars[i] = *(const double *)ls_engine_weights(run->engine, TOY_SCALE + i);
    return weights;
}

double toy_value(const toy *run, const char *name) {
    double value = NAN;
    assert_true(ls_values_get(ls_trainer_progress(run->trainer)->values, name, &value));
    return value;
}

ls_world *world_with_threads(size_t threads) {
    ls_world_options options = LS_WORLD_DEFAULTS;
    options.threads = threads;
    ls_world *world;
    assert_ok(ls_world_create(&options, &world));
    return world;
}

bool ranks_share_memory(const ls_world *world) {
    const char *sharing = getenv("LS_SHARED_MEMORY");
    return ls_world_size(world) > 1 && ls_world_node_count(world) == 1 &&
           !(sharing && strcmp(sharing, "0") == 0);
}
