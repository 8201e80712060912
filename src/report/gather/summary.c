#include "report/gather/summary.h"

#include <math.h>
#include <unistd.h>

#include "physics/json.h"

static size_t count_of(const json_t *summary, const char *key) {
    const json_int_t value = json_integer_value(json_object_get(summary, key));
    return value > 0 ? (size_t)value : 0;
}

static const char *text_of(const json_t *summary, const char *key, ls_pool *pool) {
    const char *text = json_string_value(json_object_get(summary, key));
    return text ? ls_pool_format(pool, "%s", text) : NULL;
}

static double of_rank(const json_t *object, const char *key, size_t rank) {
    return fmax(json_number_value(json_array_get(json_object_get(object, key), rank)), 0);
}

static ls_status read_ranks(const json_t *summary, ls_findings *findings) {
    static const char *const parts[LS_STEP_PARTS] = {"compute", "sync", "optimizer", "waiting"};
    const json_t *seconds = json_object_get(summary, "step_seconds");
    const size_t count = json_array_size(json_object_get(summary, "peak_rss_mb"));
    LS_CHECK(LS_POOL_ALLOC(&findings->pool, findings->ranks, count));
    findings->rank_count = count;
    for (size_t rank = 0; rank < count; rank++) {
        findings->ranks[rank].peak_megabytes = of_rank(summary, "peak_rss_mb", rank);
        for (size_t part = 0; part < LS_STEP_PARTS; part++)
            findings->ranks[rank].seconds[part] = of_rank(seconds, parts[part], rank);
    }
    return LS_OK;
}

static double number_at(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static void read_parent(const json_t *summary, ls_findings *findings) {
    const json_t *metrics = json_object_get(json_object_get(summary, "parent"), "metrics");
    findings->has_parent = metrics != NULL;
    for (ls_stage stage = LS_STAGE_TRAIN; stage <= LS_STAGE_TEST; stage++)
        for (size_t set = 0; set < LS_MOST_SETS_OF_A_STAGE; set++)
            for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
                findings->parent_errors[stage][set][label] =
                    (ls_errors){number_at(metrics, ls_error_name(stage, set, label, "mae").text),
                                number_at(metrics, ls_error_name(stage, set, label, "rmse").text), NAN, NAN};
}

static ls_status read_physics(const json_t *check, ls_findings *findings) {
    if (!json_is_object(check)) return LS_OK;
    LS_CHECK(LS_POOL_ALLOC(&findings->pool, findings->physics, 1));
    ls_physics_from_json(check, findings->physics);
    return LS_OK;
}

ls_status ls_read_summary(const char *path, ls_findings *findings, json_t **out) {
    *out = NULL;
    if (access(path, F_OK) != 0) return LS_OK;
    json_error_t error;
    const json_t *summary = *out = json_load_file(path, 0, &error);
    if (!summary) return ls_fail(LS_ERR_INPUT, "%s: %s", path, error.text);

    ls_pool *pool = &findings->pool;
    findings->state = LS_RUN_FINISHED;
    findings->stop_reason = text_of(summary, "stop_reason", pool);
    findings->strategy = text_of(summary, "strategy", pool);
    findings->isa = text_of(summary, "isa", pool);
    findings->version = text_of(summary, "version", pool);
    findings->energy_unit = text_of(summary, "energy_unit", pool);

    findings->steps = count_of(summary, "steps");
    findings->epochs = count_of(summary, "epochs");
    findings->skipped_steps = count_of(summary, "skipped_steps");
    findings->batch = count_of(summary, "global_batch");
    findings->nodes = count_of(summary, "nodes");
    findings->threads = count_of(summary, "threads");

    findings->has_best = json_is_integer(json_object_get(summary, "best_epoch"));
    findings->best_epoch = count_of(summary, "best_epoch");
    findings->seconds = json_number_value(json_object_get(summary, "fit_seconds"));
    findings->frames_per_second = json_number_value(json_object_get(summary, "train_frames_per_second"));

    read_parent(summary, findings);
    LS_CHECK(read_physics(json_object_get(summary, "check"), findings));
    return read_ranks(summary, findings);
}

static double logged(const json_t *summary, const ls_findings *findings, const ls_set_findings *set,
                     ls_label label, const char *measure) {
    const ls_metric_name name = ls_error_name(set->stage, set->index, label, measure);
    const json_t *value = json_object_get(json_object_get(summary, "metrics"), name.text);
    const ls_curve *curve = ls_findings_curve(findings, name.text);
    return json_is_number(value) ? json_number_value(value) : curve ? curve->last : NAN;
}

bool ls_take_logged_errors(const json_t *summary, const ls_findings *findings, ls_set_findings *set) {
    if (findings->logs_other_units) return false;
    ls_errors errors[LS_LABEL_COUNT];
    bool has_any = false;
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++) {
        errors[label] = (ls_errors){
            logged(summary, findings, set, label, "mae"), logged(summary, findings, set, label, "rmse"),
            logged(summary, findings, set, label, "maxabserr"), set->errors[label].spread};
        const bool is_whole = !isnan(errors[label].mae) && !isnan(errors[label].rmse);
        if (!is_whole && !isnan(set->errors[label].mae)) return false; /* the two kinds are never mixed */
        has_any |= !isnan(errors[label].mae) || !isnan(errors[label].rmse);
    }

    for (ls_label label = 0; has_any && label < LS_LABEL_COUNT; label++)
        set->errors[label] = errors[label];
    return has_any;
}
