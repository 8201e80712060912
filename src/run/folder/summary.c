#include "run/folder/summary.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/json.h"
#include "physics/json.h"
#include "run/shifts.h"

ls_status ls_list_values(const ls_values *values, ls_named_value **list, size_t *count) {
    *count = 0;
    LS_CHECK(LS_ALLOC(*list, ls_values_count(values)));
    for (size_t i = 0; i < ls_values_count(values); i++) {
        ls_named_value *entry = &(*list)[*count];
        entry->name = ls_values_name(values, i);
        *count += ls_values_get(values, entry->name, &entry->value);
    }
    return LS_OK;
}

static json_t *values_object(const ls_named_value *values, size_t count) {
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++)
        object = ls_json_with_entry(object, values[i].name, ls_json_number(values[i].value));
    return object;
}

static ls_status append_json(json_t *value, ls_text *text) {
    char *dump = json_dumps(value, JSON_INDENT(2));
    json_decref(value);
    if (!dump) return ls_fail(LS_ERR_MEMORY, "out of memory while building JSON");
    ls_text_printf(text, "%s\n", dump);
    free(dump);
    return ls_text_status(text);
}

ls_status ls_values_json(const ls_named_value *values, size_t count, ls_text *text) {
    return append_json(values_object(values, count), text);
}

/* getrusage() also counts the program that this process ran before exec, such as a large Python, so it is
 * only the fallback. */
double ls_peak_megabytes(void) {
    char *status = NULL;
    size_t size = 0;
    const char *line =
        ls_file_read("/proc/self/status", 1 << 20, &status, &size) == LS_OK ? strstr(status, "VmHWM:") : NULL;
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    const double kilobytes = line ? strtod(line + strlen("VmHWM:"), NULL) : (double)usage.ru_maxrss;
    free(status);
    return kilobytes / 1024;
}

/* Each rank measures these of itself. */
enum { PEAK, COMPUTE, SYNC, OPTIMIZER, WAITING, MEASURES };

static json_t *by_rank(const double *measures, size_t ranks, size_t measure) {
    json_t *array = json_array();
    for (size_t r = 0; r < ranks; r++)
        array = ls_json_with_item(array, ls_json_number(measures[r * MEASURES + measure]));
    return array;
}

static json_t *step_seconds(const double *measures, size_t ranks) {
    return json_pack("{so so so so}", "compute", by_rank(measures, ranks, COMPUTE), "sync",
                     by_rank(measures, ranks, SYNC), "optimizer", by_rank(measures, ranks, OPTIMIZER),
                     "waiting", by_rank(measures, ranks, WAITING));
}

/* For each rank, such as ["cuda:0", "cuda:1"]. */
static json_t *devices_by_rank(const ls_rank_devices *taken, size_t ranks) {
    json_t *all = json_array();
    for (size_t r = 0; r < ranks; r++) {
        json_t *names = json_array();
        for (size_t i = 0; i < LS_MOST_DEVICES; i++)
            if (taken[r].numbers >> i & 1)
                names = ls_json_with_item(names, json_sprintf("%s:%zu", ls_driver_name(taken[r].driver), i));
        all = ls_json_with_item(all, names);
    }
    return all;
}

static double per_step(const ls_progress *progress, double total) {
    return progress->timed_steps > 0 ? total / (double)progress->timed_steps : 0;
}

static json_t *shift_origins(const ls_run *run) {
    const ls_model_spec *spec = ls_model_get_spec(run->model);
    json_t *object = json_object();
    for (size_t type = 0; type < spec->type_count; type++)
        object = ls_json_with_entry(object, spec->type_names[type],
                                    json_string(ls_shift_origin_name(run->shift_origins[type])));
    return object;
}

static json_t *held_out_sets(const ls_run *run) {
    json_t *object = json_object();
    for (ls_stage stage = LS_STAGE_VALIDATE; stage <= LS_STAGE_TEST; stage++) {
        for (size_t i = 0; i < run->sets.counts[stage]; i++) {
            const ls_overlap *overlap = &run->overlaps[stage][i];
            char name[32];
            snprintf(name, sizeof name, "%s%zu", ls_stage_name(stage), i);
            object = ls_json_with_entry(
                object, name,
                json_pack("{sIsIsI}", "frames", (json_int_t)run->sets.of[stage][i].frames.count, "trained_on",
                          (json_int_t)overlap->trained, "validated_on", (json_int_t)overlap->validated));
        }
    }
    return object;
}

static json_t *parent_of(const ls_run *run) {
    if (!run->has_described_parent) return json_null();
    return json_pack("{so}", "metrics", values_object(run->parent_errors, run->parent_error_count));
}

static json_t *summary_object(const ls_run *run, const double *measures, json_t *metrics) {
    const ls_progress *progress = ls_trainer_progress(run->trainer);
    const size_t ranks = ls_world_size(run->world);
    const struct {
        const char *key;
        json_t *value;
    } entries[] = {
        {"version", json_string(LOCKSTEP_VERSION)},
        {"steps", json_integer((json_int_t)progress->steps)},
        {"epochs", json_integer((json_int_t)progress->epochs)},
        {"stop_reason", json_string(ls_stop_reason_name(progress->stop_reason))},
        {"best_epoch", progress->has_best ? json_integer((json_int_t)progress->best_epoch) : json_null()},
        {"skipped_steps", json_integer((json_int_t)progress->skipped_steps)},
        {"fingerprint", json_string(ls_record_fingerprint(run->record).text)},
        {"global_batch", json_integer((json_int_t)run->plan->training.global_batch)},
        {"parameters", json_integer((json_int_t)ls_parameter_count(run->model))},
        {"members", json_integer((json_int_t)ls_model_member_count(run->model))},
        {"energy_unit", json_string(ls_model_get_spec(run->model)->energy_unit)},
        {"ranks", json_integer((json_int_t)ranks)},
        {"nodes", json_integer((json_int_t)ls_world_node_count(run->world))},
        {"threads", json_integer((json_int_t)ls_world_threads(run->world))},
        {"strategy", json_string(ls_engine_strategy(run->engine))},
        {"isa", json_string(ls_isa_name(run->isa))},
        {"device", json_string(run->devices.ranks[0].title)},
        {"devices", devices_by_rank(run->devices.ranks, ranks)},
        {"train_frames_per_second", ls_json_number(ls_frames_per_second(progress))},
        {"fit_seconds", ls_json_number(progress->seconds)},
        {"checkpoint_seconds", ls_json_number(progress->checkpoint_seconds)},
        {"step_seconds", step_seconds(measures, ranks)},
        {"step_gradient_bytes", ls_json_number(per_step(progress, progress->gradient_bytes))},
        {"peak_rss_mb", by_rank(measures, ranks, PEAK)},
        {"shift_origins", shift_origins(run)},
        {"held_out", held_out_sets(run)},
        {"replay_frames", json_integer((json_int_t)run->replay.set.frames.count)},
        {"parent", parent_of(run)},
        {"metrics", metrics},
        {"check", run->physics ? ls_physics_to_json(run->physics) : json_null()},
    };

    json_t *object = json_object();
    for (size_t i = 0; i < LS_COUNT(entries); i++)
        object = ls_json_with_entry(object, entries[i].key, entries[i].value);
    return object;
}

static ls_status write_file(const ls_run *run, const double *measures) {
    ls_named_value *values = NULL;
    size_t count = 0;
    ls_text text = {0};
    ls_status status = LS_OK;

    LS_TRY(ls_list_values(ls_trainer_progress(run->trainer)->values, &values, &count));
    LS_TRY(append_json(summary_object(run, measures, values_object(values, count)), &text));
    status = ls_file_write(run->folder.files[LS_FILE_SUMMARY], text.bytes, text.length);
done:
    ls_text_release(&text);
    free(values);
    return status;
}

bool ls_summary_is_of(const ls_run *run) {
    json_t *summary = json_load_file(run->folder.files[LS_FILE_SUMMARY], 0, NULL);
    const char *fingerprint = json_string_value(json_object_get(summary, "fingerprint"));
    const bool same = fingerprint && strcmp(fingerprint, ls_record_fingerprint(run->record).text) == 0;
    json_decref(summary);
    return same;
}

ls_status ls_write_summary(const ls_run *run) {
    const ls_progress *progress = ls_trainer_progress(run->trainer);
    const double mine[MEASURES] = {
        [PEAK] = ls_peak_megabytes(),
        [COMPUTE] = per_step(progress, progress->compute_seconds),
        [SYNC] = per_step(progress, progress->sync_seconds),
        [OPTIMIZER] = per_step(progress, progress->optimizer_seconds),
        [WAITING] = per_step(progress, progress->waiting_seconds),
    };

    double *measures = NULL;
    ls_status status = LS_OK;
    LS_TRY(ls_world_agree(run->world, LS_ALLOC(measures, ls_world_size(run->world) * MEASURES)));
    LS_TRY(ls_world_all_gather(run->world, mine, sizeof mine, measures));
    status = ls_world_agree(run->world, ls_world_rank(run->world) == 0 ? write_file(run, measures) : LS_OK);
done:
    free(measures);
    return status;
}
