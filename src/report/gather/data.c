#include "report/gather/data.h"

#include <string.h>
#include <sys/stat.h>

#include "data/collection/list.h"
#include "fit/fingerprint.h"
#include "run/batches.h"
#include "run/data_paths.h"
#include "run/folder/record.h"

ls_report_data ls_report_data_of(const ls_sets *sets) {
    ls_report_data data = {0};
    for (size_t stage = 0; stage < LS_STAGE_COUNT; stage++)
        for (size_t i = 0; i < ls_min_size(sets->counts[stage], LS_MOST_SETS_OF_A_STAGE); i++)
            data.of[stage][i] = &sets->of[stage][i].frames;
    return data;
}

/* A pipe would give nothing a second time, or never end. */
static bool is_file(const char *path) {
    struct stat info;
    return path && stat(path, &info) == 0 && (S_ISREG(info.st_mode) || S_ISDIR(info.st_mode));
}

static bool is_newer(const char *path, const char *other) {
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_mtime > b.st_mtime;
}

/* A project is often copied whole, with its runs one or two folders below its data. */
static const char *look_nearby(ls_findings *findings, const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    static const char *const ways[] = {"", "../", "../../"};
    for (size_t i = 0; i < LS_COUNT(ways); i++) {
        const char *near = ls_pool_format(&findings->pool, "%s/%s%s", findings->folder, ways[i], name);
        if (is_file(near)) return near;
    }
    return is_file(name) ? name : NULL;
}

/* Another file of the same name is tried only if the record can tell whether it has the same frames. */
static bool locate(ls_source *source, const char *config_path, bool has_record, ls_findings *findings) {
    const char *written = source->file->text, *path = NULL;
    if (source->name) written = ls_pool_format(&findings->pool, "%s/%s", written, source->name);
    if (!written) return false;

    if (ls_find_data(&findings->pool, written, config_path, &path) == LS_OK &&
        (is_file(path) || ls_names_collection(path))) {
        if (!has_record && is_newer(path, config_path))
            ls_findings_note(
                findings,
                "%s is newer than the run, and no checkpoint tells whether its frames are the same.", path);
        return true;
    }

    path = has_record ? look_nearby(findings, written) : NULL;
    if (!path) {
        ls_findings_note(findings, "The data file %.*s is missing, so its frames are not measured here.",
                         (int)strcspn(written, "\n"), written);
        return false;
    }

    source->file->text = path;
    source->name = NULL;
    return true;
}

static bool locate_all(ls_source *sources, size_t count, const char *config_path, bool has_record,
                       ls_findings *findings) {
    for (size_t i = 0; i < count; i++)
        if (!locate(&sources[i], config_path, has_record, findings)) return false;
    return true;
}

typedef struct {
    size_t counts[LS_STAGE_COUNT], of[LS_STAGE_COUNT][LS_MOST_SETS_OF_A_STAGE];
} set_numbers;

/* Removes the sources whose files are missing, and returns the run's own number for each set that stays. */
static set_numbers drop_missing(ls_plan *plan, const char *config_path, bool has_record,
                                ls_findings *findings) {
    set_numbers numbers = {0};
    size_t kept = 0, seen[LS_STAGE_COUNT] = {0};
    for (size_t first = 0, length; first < plan->source_count; first += length) {
        ls_source *chain = &plan->sources[first];
        length = ls_source_chain_length(chain);
        const ls_source *source = &chain[length - 1];

        bool is_there = false;
        for (size_t part = 0; part < source->part_count; part++) {
            const size_t stage = source->stages[part];
            if (stage == LS_STAGE_COUNT || !ls_plan_uses(plan, (ls_stage)stage)) continue;
            const size_t number = stage == LS_STAGE_TRAIN ? 0 : seen[stage]++;
            is_there = is_there || locate_all(chain, length, config_path, has_record, findings);
            if (is_there && number < LS_MOST_SETS_OF_A_STAGE &&
                numbers.counts[stage] < LS_MOST_SETS_OF_A_STAGE)
                numbers.of[stage][numbers.counts[stage]++] = number;
        }

        for (size_t i = 0; is_there && i < length; i++)
            plan->sources[kept++] = chain[i];
    }
    plan->source_count = kept;
    return numbers;
}

ls_status ls_reopen_data(ls_plan *plan, const char *config_path, const char *record, size_t threads,
                         ls_sets *sets, ls_findings *findings, ls_report_data *data) {
    const set_numbers numbers = drop_missing(plan, config_path, record != NULL, findings);
    sets->as_in_0_1 = ls_record_began_in_0_1(record);
    LS_CHECK(ls_sets_read(sets, plan, config_path, 1));
    LS_CHECK(ls_limit_sets(plan, sets));

    for (ls_stage stage = LS_STAGE_TRAIN; stage <= LS_STAGE_TEST; stage++) {
        for (size_t i = 0; i < ls_min_size(sets->counts[stage], numbers.counts[stage]); i++) {
            const ls_subset *frames = &sets->of[stage][i].frames;
            const size_t number = numbers.of[stage][i];
            uint64_t fingerprint = 0;
            if (record) LS_CHECK(ls_fingerprint_locally(threads, frames, &fingerprint));

            if (!record || ls_record_has_set(record, stage, number, frames, fingerprint))
                data->of[stage][number] = frames;
            else
                ls_findings_note(
                    findings,
                    "The `%s` frames of %s are not those that the run had, so they are not measured here. "
                    "Either the file has changed, or the run's --keys must be given again.",
                    ls_stage_name(stage), ls_dataset_path(frames->dataset));
        }
    }
    return LS_OK;
}
