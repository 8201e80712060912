#include "fit/errors.h"

#include "base/log.h"
#include "data/meter.h"
#include "fit/check.h"
#include "fit/compare.h"
#include "fit/seen.h"

/* Much data has no stress, so its absence goes unsaid. */
static void announce_left_out(const char *path, const bool is_given[LS_LABEL_COUNT],
                              const bool has_values[LS_LABEL_COUNT]) {
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++) {
        if (has_values[label]) continue;
        if (is_given[label])
            ls_log(LS_LOG_NOTICE, "%s: leaving out the %s, as no frame has a value but NaN", path,
                   ls_label_name(label));
        else if (label != LS_STRESS)
            ls_log(LS_LOG_NOTICE, "%s: leaving out the %s, which no frame has: name another key with --keys",
                   path, ls_label_name(label));
    }
}

/* A label that is NaN throughout stands for none, but NaN among a frame's forces is a failed calculation. */
static ls_status choose_metrics(const ls_subset *frames, ls_terms *metrics) {
    ls_label_choice labels = {.ignore_nan = {true, true, true}};
    bool is_given[LS_LABEL_COUNT] = {0}, has_values[LS_LABEL_COUNT] = {0};
    for (size_t index = 0; index < frames->count; index++) {
        const ls_sample sample = ls_subset_sample(frames, index);
        ls_label_counts counts = {0};
        ls_label_counts_add(&counts, &sample);
        if (counts.of[LS_FORCES] > 0) LS_CHECK(ls_check_finite(&sample, LS_FORCES, false));
        for (ls_label label = 0; label < LS_LABEL_COUNT; label++) {
            is_given[label] |= sample.has[label];
            has_values[label] |= counts.of[label] > 0;
            labels.uses[label] |=
                counts.of[label] > 0 && (label != LS_STRESS || ls_frame_volume(&sample.frame) != 0);
        }
    }

    const char *path = ls_dataset_path(frames->dataset);
    if (has_values[LS_STRESS] && !labels.uses[LS_STRESS])
        ls_log(LS_LOG_NOTICE, "%s: leaving out the stress, as its frames have no cell volume", path);
    *metrics = ls_standard_metrics(labels, false);
    LS_CHECK(ls_check_labelled(frames));
    if (!metrics->count) return ls_fail(LS_ERR_INPUT, "%s: every energy and force is NaN", path);
    announce_left_out(path, is_given, has_values);
    return LS_OK;
}

static ls_status describe_sets(const ls_subset *frames, size_t count, ls_pool *pool, ls_fit_set **sets) {
    ls_terms *metrics;
    LS_CHECK(LS_POOL_ALLOC(pool, metrics, count));
    LS_CHECK(LS_POOL_ALLOC(pool, *sets, count));
    for (size_t k = 0; k < count; k++) {
        LS_CHECK(choose_metrics(&frames[k], &metrics[k]));
        (*sets)[k] = (ls_fit_set){.frames = frames[k], .metrics = &metrics[k]};
    }
    return LS_OK;
}

static ls_status copy_values(const ls_values *from, ls_pool *pool, ls_named_value **values, size_t *count) {
    LS_CHECK(LS_POOL_ALLOC(pool, *values, ls_values_count(from)));
    for (size_t k = 0; k < ls_values_count(from); k++) {
        ls_named_value *next = &(*values)[*count];
        if (!ls_values_get(from, ls_values_name(from, k), &next->value)) continue;
        next->name = ls_pool_format(pool, "%s", ls_values_name(from, k));
        if (!next->name) return LS_ERR_MEMORY;
        ++*count;
    }
    return LS_OK;
}

/* This rank's progress through its share of the set stands for that of all ranks. */
ls_status ls_meter_evaluation(const ls_fit_set *sets, const ls_progress *progress) {
    const ls_subset *frames = &sets[progress->set].frames;
    return ls_meter_report((ls_meter){.doing = progress->stage == LS_STAGE_TEST ? "testing" : "validating",
                                      .path = ls_dataset_path(frames->dataset),
                                      .done = frames->count * progress->done / progress->total,
                                      .total = frames->count});
}

static ls_status report_progress(void *context, ls_event event, const ls_progress *progress) {
    const ls_fit_sets *sets = context;
    if (event != LS_EVENT_EVALUATING) return LS_OK;
    return ls_meter_evaluation(progress->stage == LS_STAGE_TEST ? sets->test : sets->validation, progress);
}

ls_status ls_measure_sets(ls_world *world, ls_model *model, ls_device *const *devices, size_t device_count,
                          ls_fit_sets sets, ls_pool *pool, ls_named_value **values, size_t *value_count) {
    *values = NULL;
    *value_count = 0;
    ls_engine *engine = NULL;
    ls_fit *fit = NULL;
    ls_trainer *trainer = NULL;

    ls_status status = ls_engine_create(world, NULL, &engine);
    if (status == LS_OK) status = ls_fit_create(world, engine, model, sets, &fit);
    LS_TRY(ls_world_agree(world, status));
    LS_TRY(ls_fit_use_devices(fit, world, devices, device_count, 0));
    LS_TRY(ls_engine_start(engine));

    ls_trainer_options options = LS_TRAINER_DEFAULTS;
    options.observe = report_progress;
    options.observer_context = &sets;
    LS_TRY(ls_trainer_create(engine, ls_fit_trainer_model(fit), &options, &trainer));

    if (sets.validation_count) LS_TRY(ls_trainer_validate(trainer));
    if (sets.test_count) LS_TRY(ls_trainer_test(trainer));
    LS_TRY(
        ls_world_agree(world, copy_values(ls_trainer_progress(trainer)->values, pool, values, value_count)));
done:
    ls_trainer_destroy(trainer);
    ls_fit_destroy(fit);
    ls_engine_destroy(engine);
    return status;
}

ls_status ls_model_errors(ls_world *world, ls_model *model, ls_device *const *devices, size_t device_count,
                          const ls_subset *sets, size_t set_count, ls_pool *pool, ls_named_value **values,
                          size_t *value_count) {
    *values = NULL;
    *value_count = 0;
    ls_fit_set *tests = NULL;
    LS_CHECK(ls_world_agree(world, describe_sets(sets, set_count, pool, &tests)));
    for (size_t k = 0; k < set_count; k++) {
        LS_CHECK(ls_survey(world, ls_model_get_spec(model), pool, &tests[k], NULL));
        LS_CHECK(ls_world_agree(world, ls_check_trained(model, &sets[k])));
    }
    return ls_measure_sets(world, model, devices, device_count,
                           (ls_fit_sets){.test = tests, .test_count = set_count}, pool, values, value_count);
}
