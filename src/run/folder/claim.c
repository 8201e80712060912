#include "run/folder/claim.h"

#include <unistd.h>

#include "base/file.h"
#include "run/folder/loggers.h"
#include "run/folder/predictions.h"
#include "run/folder/resume.h"
#include "run/weights_file.h"

enum { KEPT_CHECKPOINTS = 2 }; /* the newest, and one in case that is damaged */

/* The folders that --fresh clears of checkpoints: the run's, then each ModelCheckpoint's. One outside the
 * run's folder may be shared with other runs, and gives NULL. */
static size_t checkpoint_folder_count(const ls_run *run) {
    return 1 + run->plan->checkpoints.keeper_count;
}

static const char *checkpoint_folder(const ls_run *run, size_t index) {
    if (index == 0) return run->folder.checkpoints;
    const char *path = run->plan->checkpoints.keepers[index - 1].options.dirpath;
    return path && ls_folder_is_ours(&run->folder) && ls_is_within(path, run->folder.path) ? path : NULL;
}

/* Refuses a --fresh that would remove `path`, from which `user` starts. */
static ls_status check_spared(const ls_run *run, const char *path, const char *user) {
    if (!path) return LS_OK;
    bool is_removed = ls_same_file(path, run->folder.files[LS_FILE_MODEL]);
    for (size_t i = 0; i < checkpoint_folder_count(run); i++) {
        const char *folder = checkpoint_folder(run, i);
        is_removed |= folder && ls_is_within(path, folder) && (i == 0 || ls_is_checkpoint_file(path));
    }

    if (!is_removed) return LS_OK;
    return ls_fail(LS_ERR_INPUT,
                   "--fresh would remove %s, which %s starts from: choose another folder with --out", path,
                   user);
}

ls_status ls_check_folder(ls_run *run) {
    ls_folder *folder = &run->folder;
    LS_CHECK(ls_folder_check(folder));
    if (!run->request.is_dry && access(folder->files[LS_FILE_CONFIG], F_OK) == 0)
        LS_CHECK(ls_folder_lock(folder));
    /* A run that is over may well be read-only. */
    return access(folder->files[LS_FILE_SUMMARY], F_OK) == 0 ? LS_OK : ls_check_writable(folder->path);
}

static ls_status check_outputs(ls_run *run) {
    const ls_checkpoint_plan *plan = &run->plan->checkpoints;
    if (run->request.fresh) {
        LS_CHECK(check_spared(run, run->request.init_path, run->takes_parent ? "the config" : "--init"));
        LS_CHECK(check_spared(run, plan->path ? plan->path->text : NULL, "ckpt_path"));
    }

    LS_CHECK(ls_check_writable(run->folder.path));
    for (size_t i = 0; i < plan->keeper_count && ls_plan_saves(run->plan); i++) {
        const ls_keeper_plan *keeper = &plan->keepers[i];
        if (keeper->options.dirpath)
            LS_CHECK(ls_blame(keeper->node, ls_check_writable(keeper->options.dirpath)));
    }

    LS_CHECK(ls_outputs_read(&run->outputs, &run->folder, run->request.fresh));
    LS_CHECK(ls_check_prediction_files(run));
    return ls_check_loggers(run->plan, &run->outputs, run->request.fresh);
}

static void keep_as_private_as_inputs(const ls_run *run) {
    const ls_plan *plan = run->plan;
    if (!ls_run_is_automatic(run)) ls_keep_as_private_as(run->request.config.path);
    ls_keep_as_private_as(run->request.init_path);
    if (run->resumption.checkpoint) ls_keep_as_private_as(ls_checkpoint_path(run->resumption.checkpoint));
    if (run->replay.file) ls_keep_as_private_as(plan->replay.file->text);
    for (const ls_source *source = plan->sources; source < plan->sources + plan->source_count; source++)
        if (source->file) ls_keep_as_private_as(source->file->text);
}

/* If the folder had no run when it was first checked, it is locked only now. A run that has appeared since
 * has not been compared with this one, and is refused. */
static ls_status take_folder(ls_run *run) {
    ls_folder *folder = &run->folder;
    LS_CHECK(check_outputs(run));
    keep_as_private_as_inputs(run);

    if (folder->is_open) return LS_OK;
    LS_CHECK(ls_folder_lock(folder));
    if (access(folder->files[LS_FILE_CONFIG], F_OK) != 0) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "another run has just used %s", folder->path);
}

static ls_status keep_checkpoints(ls_run *run) {
    if (!ls_plan_saves(run->plan)) return LS_OK;
    LS_CHECK(
        ls_checkpoint_folder_open(run->world, run->folder.checkpoints, KEPT_CHECKPOINTS, &run->checkpoints));
    return ls_world_agree(run->world, ls_trainer_keep_checkpoints(run->trainer, run->checkpoints,
                                                                  &run->plan->checkpoints.cadence));
}

/* The order is such that a kill at any point leaves a run that can go on. */
static ls_status clear_folder(const ls_run *run) {
    const ls_folder *folder = &run->folder;
    if (ls_is_report(folder->files[LS_FILE_REPORT])) LS_CHECK(ls_folder_remove(folder, LS_FILE_REPORT));
    LS_CHECK(ls_folder_remove(folder, LS_FILE_SUMMARY));
    if (run->request.fresh) LS_CHECK(ls_folder_remove(folder, LS_FILE_MODEL));
    for (size_t i = checkpoint_folder_count(run); run->request.fresh && i-- > 0;)
        if (checkpoint_folder(run, i)) LS_CHECK(ls_checkpoint_remove_all(checkpoint_folder(run, i)));

    if (!run->resumption.is_own) LS_CHECK(ls_folder_remove(folder, LS_FILE_METRICS));
    ls_folder_remove_drafts(folder);
    return LS_OK;
}

/* A run may have been copied as hard links, as by `cp -al`. The copy must not change the original. */
static ls_status detach_files(const ls_folder *folder) {
    for (size_t i = 0; i < LS_FILE_COUNT; i++)
        if (i != LS_FILE_REPORT) LS_CHECK(ls_file_detach(folder->files[i]));
    return LS_OK;
}

static ls_status begin_writing(void *context) {
    ls_run *run = context;
    LS_CHECK(ls_folder_check_held(&run->folder));
    run->spares_earlier_run = false;
    LS_CHECK(clear_folder(run));
    LS_CHECK(detach_files(&run->folder));
    LS_CHECK(
        ls_file_write(run->folder.files[LS_FILE_CONFIG], run->config_text.bytes, run->config_text.length));

    LS_CHECK(ls_claim_prediction_files(run));
    LS_CHECK(ls_outputs_write(&run->outputs));
    if (run->request.note_claim) run->request.note_claim();
    return LS_OK;
}

ls_status ls_claim_folder(ls_run *run) {
    ls_resumption *resumption = &run->resumption;
    ls_world *world = run->world;
    const bool is_first = ls_world_rank(world) == 0;
    LS_CHECK(ls_world_agree(world, is_first ? take_folder(run) : LS_OK));
    LS_CHECK(keep_checkpoints(run));
    LS_CHECK(
        ls_world_agree(world, is_first ? ls_add_loggers(run->plan, &run->outputs, run->trainer) : LS_OK));

    LS_CHECK(ls_trainer_resume(run->trainer, resumption->checkpoint));
    const bool is_fitted = resumption->is_own && ls_trainer_is_finished(run->trainer);
    LS_CHECK(ls_world_any(world, is_first && is_fitted && ls_has_all_results(run), &resumption->is_over));
    if (resumption->is_over) return LS_OK;

    const bool replaces = is_first && run->request.fresh && ls_folder_is_ours(&run->folder);
    LS_CHECK(ls_world_any(world, replaces, &run->spares_earlier_run));
    if (run->spares_earlier_run) return ls_trainer_defer_files(run->trainer, begin_writing, run);
    return ls_world_agree(world, is_first ? begin_writing(run) : LS_OK);
}
