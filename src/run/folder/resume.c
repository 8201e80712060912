#include "run/folder/resume.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "run/folder/predictions.h"
#include "run/folder/summary.h"
#include "run/parent.h"
#include "run/weights_file.h"

static bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

ls_status ls_plan_checkpoints(ls_run *run) {
    const ls_checkpoint_plan *plan = &run->plan->checkpoints;
    if (!ls_plan_saves(run->plan)) return LS_OK;
    LS_CHECK(ls_engine_set_note(run->engine, "config", ls_text_string(&run->config_text)));
    LS_CHECK(ls_engine_set_note(run->engine, LS_RECORD_NOTE, ls_record_text(run->record)));
    LS_CHECK(ls_note_model(run->engine, run->model));

    for (const ls_keeper_plan *keeper = plan->keepers; keeper < plan->keepers + plan->keeper_count; keeper++)
        LS_CHECK(ls_blame(keeper->node, ls_trainer_add_model_checkpoint(run->trainer, &keeper->options)));
    return LS_OK;
}

bool ls_has_all_results(ls_run *run) {
    const ls_folder *folder = &run->folder;
    return exists(folder->files[LS_FILE_SUMMARY]) &&
           (!run->plan->runs[LS_STAGE_TRAIN] || exists(folder->files[LS_FILE_MODEL])) &&
           ls_has_prediction_files(run);
}

static bool has_same_config(const ls_run *run) {
    char *config = NULL;
    size_t size = 0;
    const bool same =
        ls_file_read(run->folder.files[LS_FILE_CONFIG], run->config_text.length, &config, &size) == LS_OK &&
        strcmp(config, ls_text_string(&run->config_text)) == 0;
    free(config);
    return same;
}

/* The same config and data have run to their end here. This needs no checkpoint, and no right to write. */
static bool has_run_before(ls_run *run) {
    return ls_has_all_results(run) && has_same_config(run) && ls_summary_is_of(run);
}

/* Finds out whether --init would work, so that only a working command is offered. */
static void try_weights(ls_run *run, const ls_checkpoint *checkpoint, bool is_own) {
    const ls_folder *folder = &run->folder;
    ls_resumption *resumption = &run->resumption;
    const bool has_ended =
        is_own && exists(folder->files[LS_FILE_SUMMARY]) && exists(folder->files[LS_FILE_MODEL]);
    resumption->weights = has_ended ? folder->files[LS_FILE_MODEL]
                                    : ls_pool_format(&run->tree.pool, "%s", ls_checkpoint_path(checkpoint));
    if (!resumption->weights) return;

    ls_model *model = NULL, *whole = NULL;
    ls_log_mute(true);
    if (ls_open_start(run->plan, resumption->weights, NULL, &model, &whole) != LS_OK)
        resumption->misfit = ls_pool_format(&run->tree.pool, "%s", ls_last_error());
    ls_log_mute(false);
    ls_model_destroy(model);
    ls_model_destroy(whole);
}

static ls_status check_same_run(ls_run *run, const ls_checkpoint *checkpoint, bool is_own) {
    const char *path = ls_checkpoint_path(checkpoint);
    ls_text differences = {0};
    ls_status status =
        ls_record_compare(run->record, ls_checkpoint_note(checkpoint, LS_RECORD_NOTE), &differences);
    if (status != LS_OK) ls_prefix_error("cannot go on from %s", path);

    if (differences.length) {
        if (ls_world_rank(run->world) == 0) try_weights(run, checkpoint, is_own);
        status = ls_fail(LS_ERR_INPUT, "%s holds a run that this one cannot continue, since they differ:%s",
                         is_own ? run->folder.path : path, ls_text_string(&differences));
    }
    ls_text_release(&differences);
    return status;
}

/* Only the first rank need see the files. */
static ls_status open_if_there(const ls_run *run, const char *path, ls_checkpoint **out) {
    bool is_there = false;
    LS_CHECK(ls_world_any(run->world, ls_world_rank(run->world) == 0 && exists(path), &is_there));
    return is_there ? ls_checkpoint_open(run->world, path, out) : LS_OK;
}

static size_t steps_of(const ls_checkpoint *checkpoint) {
    return ls_checkpoint_get_position(checkpoint)->steps;
}

/* Checkpoints with the same record belong to one course of training, so the later is the better. If
 * ckpt_path were always taken, a job that is requeued would never get past it. */
static ls_status consider_named(ls_run *run, const ls_node *path) {
    ls_resumption *resumption = &run->resumption;
    ls_checkpoint *own = resumption->checkpoint, *named = NULL;
    ls_status status = ls_blame(path, open_if_there(run, path->text, &named));
    if (status == LS_ERR_INPUT && !ls_is_checkpoint_file(path->text))
        ls_set_error("%s; a model, or a checkpoint of nequip's, can start a new run with --init",
                     ls_last_error());
    if (status != LS_OK) goto done;

    if (!named && !own) LS_TRY(ls_fail_on(path, "there is no checkpoint at %s", path->text));
    if (named) LS_TRY(ls_world_agree(run->world, check_same_run(run, named, false)));

    if (named && (!own || steps_of(named) > steps_of(own))) {
        *resumption = (ls_resumption){.checkpoint = named};
        named = own;
    } else if (!named || steps_of(named) < steps_of(own)) {
        ls_log(LS_LOG_NOTICE,
               "ckpt_path is not used, since %s has got further; to go back to it, choose another folder "
               "with --out",
               run->folder.path);
    }
done:
    ls_checkpoint_close(named);
    return status;
}

/* A run with no checkpoint of its own replaces the folder's results. It may do so if it will make the same
 * ones, or goes on with them from ckpt_path. */
static ls_status check_nothing_to_lose(const ls_run *run) {
    const ls_folder *folder = &run->folder;
    const bool is_safe = exists(folder->files[LS_FILE_SUMMARY])
                             ? ls_summary_is_of(run) && (run->plan->checkpoints.path || has_same_config(run))
                             : !exists(folder->files[LS_FILE_MODEL]) || has_same_config(run);
    if (is_safe) return LS_OK;
    return ls_fail(LS_ERR_INPUT,
                   "%s already holds a run, with no checkpoint to go on from: replace it with --fresh, or "
                   "choose another folder with --out",
                   folder->path);
}

static ls_status look_in_folder(ls_run *run) {
    ls_resumption *resumption = &run->resumption;
    const bool is_first = ls_world_rank(run->world) == 0;
    LS_CHECK(ls_world_any(run->world, is_first && has_run_before(run), &resumption->is_over));
    if (resumption->is_over) return LS_OK;

    const ls_status status = open_if_there(run, run->folder.checkpoints, &resumption->checkpoint);
    if (status == LS_ERR_INPUT) ls_set_error("%s; --fresh starts the run again", ls_last_error());
    LS_CHECK(status);

    resumption->is_own = resumption->checkpoint != NULL;
    if (resumption->is_own)
        return ls_world_agree(run->world, check_same_run(run, resumption->checkpoint, true));
    return ls_world_agree(run->world, is_first ? check_nothing_to_lose(run) : LS_OK);
}

static void warn_if_past_limits(const ls_run *run) {
    const ls_checkpoint_position *position = ls_checkpoint_get_position(run->resumption.checkpoint);
    const ls_trainer_options *limits = &run->plan->training;
    if (position->steps > limits->max_steps ||
        position->epochs + (position->batches > 0) > limits->max_epochs)
        ls_log(LS_LOG_WARNING, "the run is past this limit already, at step %zu, and does not go back",
               position->steps);
}

ls_status ls_find_resumption(ls_run *run) {
    const ls_node *named = run->plan->runs[LS_STAGE_TRAIN] ? run->plan->checkpoints.path : NULL;
    if (!run->request.fresh) LS_CHECK(look_in_folder(run));
    if (named && !run->resumption.is_over) LS_CHECK(consider_named(run, named));
    if (run->resumption.checkpoint) warn_if_past_limits(run);
    return LS_OK;
}
