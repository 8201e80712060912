#include "run/folder/predictions.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "fit/predict.h"
#include "run/folder/replacing.h"

static const char ADVICE[] = "choose another out_file";

static size_t file_count(const ls_run *run) {
    return run->plan->predictions ? run->sets.counts[LS_STAGE_TEST] : 0;
}

static ls_status name_file(ls_run *run, size_t set, const char **path) {
    *path = ls_pool_format(&run->tree.pool, "%s_dataset%zu.xyz", run->plan->predictions->text, set);
    return *path ? LS_OK : LS_ERR_MEMORY;
}

static const char *folder_of(ls_run *run, const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? ls_pool_format(&run->tree.pool, "%.*s/", (int)(slash - path), path) : ".";
}

static ls_status check_file(ls_run *run, size_t set) {
    const char *path = NULL;
    LS_CHECK(name_file(run, set, &path));
    if (ls_sets_hold_file(&run->sets, path) || (run->replay.file && ls_is_read_from(run->replay.file, path)))
        return ls_fail(LS_ERR_INPUT, "the predictions would overwrite the data in %s", path);
    LS_CHECK(ls_check_replaceable(path, LS_OUTPUT_PREDICTIONS, ADVICE));
    if (!run->request.fresh && access(path, F_OK) == 0 && !ls_outputs_has(&run->outputs, path))
        return ls_fail(LS_ERR_INPUT, "%s is there already: replace it with --fresh, or choose another name",
                       path);

    const char *folder = folder_of(run, path);
    return folder ? ls_check_writable(folder) : LS_ERR_MEMORY;
}

ls_status ls_check_prediction_files(ls_run *run) {
    for (size_t set = 0; set < file_count(run); set++)
        LS_CHECK(ls_blame(run->plan->predictions, check_file(run, set)));
    return LS_OK;
}

ls_status ls_claim_prediction_files(ls_run *run) {
    for (size_t set = 0; set < file_count(run); set++) {
        const char *path = NULL;
        LS_CHECK(name_file(run, set, &path));
        const char *folder = folder_of(run, path);
        LS_CHECK(folder ? ls_make_folders(folder) : LS_ERR_MEMORY);
        LS_CHECK(ls_outputs_add(&run->outputs, path));
        ls_remove_drafts_of(path);
    }
    return LS_OK;
}

bool ls_has_prediction_files(ls_run *run) {
    for (size_t set = 0; set < file_count(run); set++) {
        const char *path = NULL;
        if (name_file(run, set, &path) != LS_OK || access(path, F_OK) != 0) return false;
    }
    return true;
}

static ls_status open_file(ls_run *run, size_t set, ls_draft *draft) {
    const char *path = NULL;
    if (ls_world_rank(run->world) != 0) return LS_OK;
    LS_CHECK(name_file(run, set, &path));
    LS_CHECK(ls_check_replaceable(path, LS_OUTPUT_PREDICTIONS, ADVICE));
    return ls_draft_open(path, draft);
}

ls_status ls_write_prediction_files(ls_run *run) {
    if (file_count(run)) LS_CHECK(ls_trainer_take_files(run->trainer));
    for (size_t set = 0; set < file_count(run); set++) {
        ls_draft draft = {0};
        LS_CHECK(ls_world_agree(run->world, open_file(run, set, &draft)));
        const ls_status status =
            ls_write_predictions(run->world, run->model, ls_fit_feeders(run->fit),
                                 &run->sets.of[LS_STAGE_TEST][set].frames, draft.stream, NULL);
        LS_CHECK(ls_world_agree(run->world, ls_draft_close(&draft, status)));
    }
    return LS_OK;
}
