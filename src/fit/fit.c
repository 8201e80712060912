#include "fit/fit.h"

#include <stdio.h>
#include <string.h>

#include "base/team.h"
#include "engine/deferral.h"
#include "fit/compare.h"
#include "fit/device/units.h"
#include "fit/pairs.h"
#include "fit/report.h"
#include "fit/schedule.h"

typedef struct {
    ls_evaluator *evaluator;
    ls_neighbours neighbours;
    ls_comparison comparison;
} fit_worker;

/* The engine numbers the model's parameters first, and its derived tensors after them. */
struct ls_fit {
    ls_engine *engine;
    ls_model *model;
    ls_fit_sets sets;
    ls_trainer_model callbacks;
    ls_pool pool;
    size_t parameter_count, derived_count, worker_count;
    fit_worker *workers;
    ls_fit_pairs pairs;
    ls_device_units *on_devices;
    ls_statistics *validated; /* of the sets of this validation so far, if they are pooled */

    /* The current step. */
    ls_scheduled_loss scheduled;
    ls_fit_step step;
    size_t batch_capacity;
};

static const ls_fit_set *set_of(const ls_fit *fit, ls_stage stage, size_t set) {
    return ls_fit_set_of(&fit->sets, stage, set);
}

/* The shared bins come first, then those that the set's loss owns, then those of its metrics. */
static size_t first_loss_bin(const ls_fit *fit) {
    return ls_shared_bins(ls_model_get_spec(fit->model)->type_count);
}

static size_t first_metric_bin(const ls_fit *fit, const ls_fit_set *set) {
    return first_loss_bin(fit) + ls_terms_own_bins(set->loss, ls_model_get_spec(fit->model)->type_count);
}

static double cost(void *context, ls_stage stage, size_t set, size_t sample) {
    return set_of(context, stage, set)->costs[sample];
}

static void describe(void *context, ls_stage stage, size_t set, size_t index, char *text, size_t capacity) {
    const ls_sample sample = ls_subset_sample(&set_of(context, stage, set)->frames, index);
    if (sample.line)
        snprintf(text, capacity, "%s: frame %zu, line %zu", sample.path, sample.number, sample.line);
    else
        snprintf(text, capacity, "%s: frame %zu", sample.path, sample.number);
}

static ls_status begin_step(void *context, const ls_step *step) {
    ls_fit *fit = context;
    LS_CHECK(LS_RESERVE(fit->step.batch_counts, fit->batch_capacity, step->batch_count));
    fit->step.batch_weight = step->batch_weight;
    ls_scheduled_loss_advance(&fit->scheduled, step->epoch);

    for (size_t batch = 0; batch < step->batch_count; batch++) {
        const bool is_replay = ls_is_replayed(fit->sets.train, step->samples[step->batch_starts[batch]]);
        fit->step.batch_counts[batch] =
            (ls_batch_counts){.replay_weight = is_replay ? fit->sets.train->replay.weight : 0};
        for (size_t k = step->batch_starts[batch]; k < step->batch_starts[batch + 1]; k++) {
            const ls_sample sample = ls_subset_sample(&fit->sets.train->frames, step->samples[k]);
            ls_batch_counts_add(&fit->step.batch_counts[batch], ls_model_get_spec(fit->model), &sample);
        }
    }
    return LS_OK;
}

/* A frame's terms. */
typedef struct {
    ls_engine *engine;
    size_t first_tensor;
    const void *const *derived;
} frame_terms;

static ls_status add_term(void *context, size_t index, size_t seat) {
    (void)seat;
    const frame_terms *terms = context;
    if (!terms->derived[index]) return LS_OK;
    return ls_engine_add_gradient(terms->engine, ls_team_worker(), terms->first_tensor + index,
                                  terms->derived[index]);
}

static ls_status add_gradient(const ls_fit *fit, const ls_unit *unit, size_t sample) {
    fit_worker *worker = &fit->workers[unit->worker];
    LS_CHECK(ls_comparison_check_finite(&worker->comparison, &fit->scheduled.loss));
    const ls_loss_slopes slopes =
        ls_comparison_slopes(&worker->comparison, &fit->scheduled.loss, &fit->step.batch_counts[unit->batch],
                             ls_fit_step_weight(&fit->step, unit, sample));
    const void *const *derived;
    LS_CHECK(ls_evaluate_gradient(worker->evaluator, &slopes, &derived));

    const size_t count = fit->derived_count / fit->callbacks.members;
    frame_terms terms = {unit->engine, fit->parameter_count + unit->member * count, derived};
    return ls_team_try(count, add_term, &terms);
}

static ls_status tally_frame(const ls_fit *fit, const ls_fit_set *set, const ls_comparison *comparison,
                             ls_statistics *statistics) {
    if (set->loss) LS_CHECK(ls_comparison_tally_own(comparison, set->loss, first_loss_bin(fit), statistics));
    if (set->metrics)
        LS_CHECK(ls_comparison_tally_own(comparison, set->metrics, first_metric_bin(fit, set), statistics));
    return ls_comparison_tally(comparison, statistics);
}

static ls_status compare_and_tally(void *context, const ls_unit *unit, const ls_sample *sample,
                                   const ls_prediction *prediction) {
    const ls_fit *fit = context;
    ls_comparison *comparison = &fit->workers[unit->worker].comparison;
    LS_CHECK(ls_compare(comparison, ls_model_get_spec(fit->model), sample, prediction));
    return tally_frame(fit, set_of(fit, unit->stage, unit->set), comparison, unit->statistics);
}

static ls_status run_unit(void *context, const ls_unit *unit) {
    const ls_fit *fit = context;
    fit_worker *worker = &fit->workers[unit->worker];
    const ls_fit_set *set = set_of(fit, unit->stage, unit->set);
    ls_evaluator_keep_for_gradient(worker->evaluator, unit->stage == LS_STAGE_TRAIN);
    ls_evaluator_choose_member(worker->evaluator,
                               unit->stage == LS_STAGE_TRAIN ? unit->member : LS_ALL_MEMBERS);

    for (size_t k = 0; k < unit->sample_count; k++) {
        const ls_sample sample = ls_subset_sample(&set->frames, unit->samples[k]);
        ls_prediction prediction;
        LS_CHECK(ls_fit_pairs_find(&fit->pairs, unit, unit->samples[k], &sample.frame, &worker->neighbours));
        LS_CHECK(ls_evaluate_pairs(worker->evaluator, &sample.frame, &worker->neighbours, &prediction));
        LS_CHECK(ls_compare(&worker->comparison, ls_model_get_spec(fit->model), &sample, &prediction));
        if (!ls_is_replayed(set, unit->samples[k]))
            LS_CHECK(tally_frame(fit, set, &worker->comparison, unit->statistics));
        if (unit->stage == LS_STAGE_TRAIN) LS_CHECK(add_gradient(fit, unit, unit->samples[k]));
    }
    return LS_OK;
}

static const bool *replayed_types(const ls_fit *fit) {
    return fit->sets.train ? fit->sets.train->replay.has_type_alone : NULL;
}

static void report_loss(ls_fit *fit, const ls_tally *tally, ls_values *values) {
    ls_scheduled_loss_advance(&fit->scheduled, tally->epoch); /* a resumed run may have taken no step yet */
    const ls_terms *loss = &fit->scheduled.loss;
    ls_terms_report(loss, first_loss_bin(fit), ls_model_get_spec(fit->model), replayed_types(fit), tally,
                    tally->is_step ? "train_loss_step" : "train_loss_epoch", values);
    const size_t every =
        tally->is_step ? loss->logs_coefficients_every_steps : loss->logs_coefficients_every_epochs;
    if (every && (tally->is_step ? tally->steps : tally->epoch) % every == 0)
        ls_coefficients_report(loss, tally->steps == 0, values);
}

/* The trainer reports the sets of a validation in order. */
static void report_pooled(const ls_fit *fit, const ls_fit_set *set, ls_tally tally, ls_values *values) {
    if (tally.set == 0) ls_statistics_clear(fit->validated);
    (void)ls_statistics_merge(fit->validated, tally.statistics); /* they have as many bins */
    if (tally.set + 1 < fit->sets.validation_count) return;

    tally.statistics = fit->validated;
    ls_terms_report(set->metrics, first_metric_bin(fit, set), ls_model_get_spec(fit->model),
                    replayed_types(fit), &tally, LS_POOLED_VALIDATION, values);
}

static void report(void *context, const ls_tally *tally, ls_values *values) {
    ls_fit *fit = context;
    const ls_model_spec *spec = ls_model_get_spec(fit->model);
    const ls_fit_set *set = set_of(fit, tally->stage, tally->set);
    if (!set) return;

    char prefix[LS_TERM_NAME_CAPACITY];
    if (tally->stage == LS_STAGE_TRAIN) {
        report_loss(fit, tally, values);
        snprintf(prefix, sizeof prefix, "train_metric_%s", tally->is_step ? "step" : "epoch");
    } else {
        snprintf(prefix, sizeof prefix, "%s%zu_epoch", tally->stage == LS_STAGE_VALIDATE ? "val" : "test",
                 tally->set);
    }

    if (!set->metrics) return;
    ls_terms_report(set->metrics, first_metric_bin(fit, set), spec, replayed_types(fit), tally, prefix,
                    values);
    if (tally->stage == LS_STAGE_VALIDATE && fit->validated) report_pooled(fit, set, *tally, values);
}

static void prepare(void *model, size_t group, const void *const *values) {
    ls_model_prepare(model, group, values);
}

static void pullback(void *model, size_t group, const void *const *values, const void *const *derived,
                     void *const *gradients) {
    ls_model_pullback(model, group, values, derived, gradients);
}

static double bound_deferred(void *model, size_t group) {
    return ls_model_bound_deferred(model, group);
}

static void write_deferred(void *model, size_t group, size_t first, size_t count, void *out) {
    ls_model_write_deferred(model, group, first, count, out);
}

static void save_prepared(void *model, size_t group, void *bytes) {
    ls_model_save_prepared(model, group, bytes);
}

static void load_prepared(void *model, size_t group, const void *bytes) {
    ls_model_load_prepared(model, group, bytes);
}

static ls_status declare_tensors(ls_fit *fit) {
    const ls_named_array *parameters = ls_model_parameters(fit->model, &fit->parameter_count);
    const ls_derived_tensor *derived = ls_model_derived(fit->model, &fit->derived_count);
    for (const ls_named_array *p = parameters; p < parameters + fit->parameter_count; p++)
        LS_CHECK(
            ls_engine_declare_parameter(fit->engine, p->name, p->dtype, p->rank, p->shape, p->values, NULL));

    size_t *numbers, group_count;
    LS_CHECK(LS_POOL_ALLOC(&fit->pool, numbers, fit->derived_count));
    for (size_t k = 0; k < fit->derived_count; k++)
        LS_CHECK(ls_engine_declare_derived(fit->engine, derived[k].name, derived[k].dtype, derived[k].count,
                                           &numbers[k]));

    const ls_weight_group *groups = ls_model_groups(fit->model, &group_count);
    for (const ls_weight_group *group = groups; group < groups + group_count; group++) {
        ls_group_options options = LS_GROUP_DEFAULTS;
        options.parameters = group->parameters;
        options.parameter_count = group->parameter_count;
        options.derived = numbers + group->first_derived;
        options.derived_count = group->derived_count;
        options.context = fit->model;
        options.prepare = prepare;
        options.pullback = pullback;
        LS_CHECK(ls_engine_declare_group(fit->engine, &options));

        const size_t number = (size_t)(group - groups);
        if (group->prepared_bytes)
            LS_CHECK(ls_engine_share_prepared(fit->engine, number, group->prepared_bytes, save_prepared,
                                              load_prepared));
        if (ls_model_can_defer(fit->model, number))
            LS_CHECK(
                ls_engine_defer_gradient(fit->engine, number, (ls_deferral){bound_deferred, write_deferred}));
    }
    return LS_OK;
}

/* Checks the sets' terms, makes room for their bins, and lists their sizes. */
static ls_status list_sets(ls_fit *fit, ls_stage stage, size_t count, const size_t **out) {
    size_t *sizes;
    LS_CHECK(LS_POOL_ALLOC(&fit->pool, sizes, count));
    for (size_t k = 0; k < count; k++) {
        const ls_fit_set *set = set_of(fit, stage, k);
        if (!set->costs || (stage == LS_STAGE_TRAIN && !set->loss))
            return ls_fail(LS_ERR_ARG, "every set needs a survey, and the training set a loss");
        if (set->loss) LS_CHECK(ls_terms_check(set->loss, true));
        if (set->metrics) LS_CHECK(ls_terms_check(set->metrics, false));

        const size_t bins = first_metric_bin(fit, set) +
                            ls_terms_own_bins(set->metrics, ls_model_get_spec(fit->model)->type_count);
        fit->callbacks.statistics_bins = ls_max_size(fit->callbacks.statistics_bins, bins);
        sizes[k] = set->frames.count - set->replay.frames;
    }
    *out = sizes;
    return LS_OK;
}

static ls_status fill_callbacks(ls_fit *fit) {
    ls_trainer_model *callbacks = &fit->callbacks;
    *callbacks = (ls_trainer_model)LS_TRAINER_MODEL_DEFAULTS;
    const size_t *train_sizes;
    LS_CHECK(list_sets(fit, LS_STAGE_TRAIN, fit->sets.train != NULL, &train_sizes));
    LS_CHECK(list_sets(fit, LS_STAGE_VALIDATE, fit->sets.validation_count, &callbacks->validation_samples));
    LS_CHECK(list_sets(fit, LS_STAGE_TEST, fit->sets.test_count, &callbacks->test_samples));

    callbacks->context = fit;
    if (fit->sets.train) {
        callbacks->train_samples = train_sizes[0];
        callbacks->replay_samples = fit->sets.train->replay.frames;
        callbacks->replay_batch = fit->sets.train->replay.batch;
    }
    callbacks->validation_sets = fit->sets.validation_count;
    callbacks->test_sets = fit->sets.test_count;

    callbacks->cost = cost;
    callbacks->begin_step = begin_step;
    callbacks->run_unit = run_unit;
    callbacks->report = report;
    callbacks->describe = describe;
    callbacks->members = ls_model_member_count(fit->model);
    return LS_OK;
}

/* Such members need a bootstrap, or they would stay alike: see ls_bootstrap_weight(). */
static bool members_start_alike(const ls_model *model) {
    size_t count = 0;
    bool are_alike = ls_model_member_count(model) > 1;
    const ls_named_array *first = ls_model_parameters(ls_model_member(model, 0), &count);
    for (size_t k = 0; are_alike && k < count; k++) {
        const ls_named_array *second = ls_model_parameters(ls_model_member(model, 1), &count) + k;
        are_alike =
            memcmp(first[k].values, second->values, second->count * ls_dtype_size(second->dtype)) == 0;
    }
    return are_alike;
}

ls_status ls_fit_create(const ls_world *world, ls_engine *engine, ls_model *model, ls_fit_sets sets,
                        ls_fit **out) {
    *out = NULL;
    ls_status status = LS_OK;
    ls_fit *fit = NULL;
    LS_TRY(LS_ALLOC(fit, 1));
    *fit = (ls_fit){.engine = engine, .model = model, .sets = sets, .step.loss = &fit->scheduled.loss};
    fit->step.bootstraps = members_start_alike(model);

    LS_TRY(LS_POOL_ALLOC(&fit->pool, fit->workers, ls_world_threads(world)));
    fit->worker_count = ls_world_threads(world);
    for (size_t k = 0; k < fit->worker_count; k++)
        LS_TRY(ls_evaluator_create(model, &fit->workers[k].evaluator));

    LS_TRY(ls_fit_pairs_start(&fit->pairs, sets, ls_model_get_spec(model)->r_max));
    LS_TRY(fill_callbacks(fit));
    if (sets.pools_validation) LS_TRY(ls_statistics_create(fit->callbacks.statistics_bins, &fit->validated));
    if (sets.train) LS_TRY(ls_scheduled_loss_init(&fit->scheduled, &fit->pool, sets.train->loss));
    LS_TRY(declare_tensors(fit));

    *out = fit;
    fit = NULL;
done:
    ls_fit_destroy(fit);
    return status;
}

void ls_fit_destroy(ls_fit *fit) {
    if (!fit) return;
    ls_device_units_destroy(fit->on_devices);
    for (size_t k = 0; k < fit->worker_count; k++) {
        ls_evaluator_destroy(fit->workers[k].evaluator);
        ls_neighbours_release(&fit->workers[k].neighbours);
        ls_comparison_release(&fit->workers[k].comparison);
    }

    ls_pair_cache_destroy(fit->pairs.cache);
    ls_statistics_destroy(fit->validated);
    free(fit->step.batch_counts);
    ls_pool_release(&fit->pool);
    free(fit);
}

static ls_fit_parts parts_of(const ls_fit *fit) {
    return (ls_fit_parts){fit->engine,     fit->model, &fit->sets,       &fit->pairs,
                          &fit->callbacks, &fit->step, compare_and_tally};
}

ls_status ls_fit_use_devices(ls_fit *fit, ls_world *world, ls_device *const *devices, size_t count,
                             size_t step_frames) {
    const ls_fit_parts parts = parts_of(fit);
    return ls_device_units_create(world, &parts, devices, count, step_frames, &fit->on_devices);
}

const ls_feeders *ls_fit_feeders(const ls_fit *fit) {
    static const ls_feeders none;
    return fit->on_devices ? ls_device_units_feeders(fit->on_devices) : &none;
}

ls_status ls_fit_device_needs(const ls_fit *fit, size_t step_frames, ls_device_needs *needs) {
    const ls_fit_parts parts = parts_of(fit);
    return ls_device_units_needs(&parts, step_frames, needs);
}

const ls_trainer_model *ls_fit_trainer_model(const ls_fit *fit) {
    return &fit->callbacks;
}

double ls_fit_cache_megabytes(const ls_fit *fit) {
    return (double)fit->pairs.budget / (1 << 20);
}

void ls_fit_shrink(const ls_fit *fit) {
    for (size_t k = 0; k < fit->worker_count; k++)
        ls_evaluator_shrink(fit->workers[k].evaluator);
}

void ls_fit_adopt_weights(const ls_fit *fit) {
    size_t count;
    const ls_named_array *parameters = ls_model_parameters(fit->model, &count);
    for (size_t k = 0; k < count; k++)
        memmove(parameters[k].values, ls_engine_weights(fit->engine, k),
                parameters[k].count * ls_dtype_size(parameters[k].dtype));
}
