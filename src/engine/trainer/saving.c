#include "engine/trainer/saving.h"

#include <math.h>

#include "base/clock.h"
#include "base/log.h"
#include "engine/checkpoint/folder.h"
#include "engine/options.h"
#include "engine/step/engine.h"
#include "engine/step/engine_state.h"

static ls_status check_early(const ls_trainer *trainer, const char *call) {
    if (!trainer->has_fitted && !trainer->saving.is_resumed) return LS_OK;
    return ls_fail(LS_ERR_ARG, "%s() must come before ls_trainer_resume() and ls_trainer_fit()", call);
}

ls_status ls_trainer_keep_checkpoints(ls_trainer *trainer, ls_checkpoint_folder *folder,
                                      const ls_cadence_options *cadence) {
    LS_CHECK(check_early(trainer, __func__));
    if (!folder) return ls_fail(LS_ERR_ARG, "the folder of checkpoints is NULL");
    ls_cadence_options read = LS_CADENCE_DEFAULTS;
    LS_CHECK(ls_options_read(&read, cadence, "ls_cadence_options"));
    LS_CHECK(ls_option_check(read.epoch_share >= 0 && read.epoch_share <= 1,
                             "the share of time for checkpoints", read.epoch_share, "from 0 to 1"));
    LS_CHECK(ls_option_check(!isnan(read.every_seconds), "the time between checkpoints", NAN, "a number"));
    trainer->saving.folder = folder;
    trainer->saving.cadence = read;
    return LS_OK;
}

ls_status ls_trainer_add_model_checkpoint(ls_trainer *trainer, const ls_model_checkpoint_options *options) {
    LS_CHECK(check_early(trainer, __func__));
    ls_keeper *keeper, **end = &trainer->saving.keepers;
    size_t monitor;
    LS_CHECK(ls_keeper_create(&trainer->pool, options, &trainer->progress, &keeper));
    if (keeper->options.monitor)
        LS_CHECK(ls_trainer_watch(trainer, keeper->options.monitor, "a model checkpoint", &monitor));
    for (; *end; end = &(*end)->next)
        keeper->number++;
    *end = keeper;
    return LS_OK;
}

void ls_saving_release(ls_saving *saving) {
    for (ls_keeper *keeper = saving->keepers; keeper; keeper = keeper->next)
        ls_keeper_release(keeper);
    ls_text_release(&saving->path);
}

ls_status ls_trainer_note_checkpoint(ls_trainer *trainer, const char *path) {
    ls_text *text = &trainer->saving.path;
    ls_text_clear(text);
    ls_text_printf(text, "%s", path);
    trainer->progress.checkpoint_path = ls_text_string(text);
    return ls_text_status(text);
}

ls_status ls_trainer_begin_saving(ls_trainer *trainer) {
    ls_saving *saving = &trainer->saving;
    if (!saving->folder)
        return saving->keepers
                   ? ls_fail(LS_ERR_ARG, "a model checkpoint needs ls_trainer_keep_checkpoints() too")
                   : LS_OK;
    saving->last_end = ls_now();
    if (!ls_world_is_rank_zero(trainer->world)) return LS_OK;
    if (!saving->is_resumed) LS_CHECK(ls_checkpoint_folder_check_empty(saving->folder));
    if (!saving->is_resumed && saving->keepers)
        LS_CHECK(ls_checkpoint_folder_inherit_run(saving->folder, trainer->engine->carried.run));
    for (ls_keeper *keeper = saving->keepers; keeper; keeper = keeper->next)
        LS_CHECK(ls_keeper_begin(keeper, saving->folder->path, trainer->engine->carried.run));
    /* Later ones must go before the logs are cut, or a kill would resume from one whose rows are gone. */
    return saving->is_resumed ? ls_checkpoint_folder_tidy(saving->folder, trainer->progress.steps, SIZE_MAX)
                              : LS_OK;
}

static bool interval_has_passed(const ls_saving *saving, double now) {
    return saving->cadence.every_seconds >= 0 && now - saving->last_end >= saving->cadence.every_seconds;
}

bool ls_trainer_save_is_overdue(const ls_trainer *trainer) {
    const ls_saving *saving = &trainer->saving;
    if (!saving->folder || !ls_world_is_rank_zero(trainer->world)) return false;
    const double now = ls_now();
    bool overdue = interval_has_passed(saving, now);
    for (const ls_keeper *keeper = saving->keepers; keeper; keeper = keeper->next)
        overdue |= ls_keeper_is_overdue(keeper, now);
    return overdue;
}

static bool divides(size_t period, size_t count) {
    return period > 0 && count % period == 0;
}

static bool count_is_due(const ls_keeper *keeper, const ls_progress *progress, ls_moment moment) {
    return (moment.stepped && divides(keeper->options.every_n_train_steps, progress->steps)) ||
           (moment.judged && divides(keeper->options.every_n_epochs, progress->epoch + 1));
}

static bool is_demanded(const ls_trainer *trainer, ls_moment moment) {
    return moment.stop_reason != LS_STOP_NONE ||
           (moment.stepped && divides(trainer->saving.cadence.every_n_steps, trainer->progress.steps));
}

/* All ranks find the same, so most steps pass with no message. */
static bool may_be_due(const ls_trainer *trainer, ls_moment moment) {
    bool due = is_demanded(trainer, moment) || moment.ends_epoch || moment.is_overdue;
    for (const ls_keeper *keeper = trainer->saving.keepers; keeper; keeper = keeper->next)
        due |= count_is_due(keeper, &trainer->progress, moment);
    return due;
}

/* On the first rank. */
static ls_status decide(ls_trainer *trainer, ls_moment moment, bool *due) {
    const ls_saving *saving = &trainer->saving;
    const double now = ls_now(), share = saving->cadence.epoch_share;
    const bool is_cheap = share > 0 && saving->last_seconds * (1 - share) <= (now - saving->last_end) * share;
    *due =
        is_demanded(trainer, moment) || (moment.ends_epoch && is_cheap) || interval_has_passed(saving, now);
    for (ls_keeper *keeper = saving->keepers; keeper; keeper = keeper->next) {
        if (count_is_due(keeper, &trainer->progress, moment) ||
            (moment.stepped && ls_keeper_is_overdue(keeper, now)))
            LS_CHECK(ls_keeper_choose(keeper, &trainer->progress));
        *due |= keeper->wanted != NULL;
    }
    return LS_OK;
}

/* The file that a resume looks for comes last. A kill before it is made good by doing all of this again. */
static ls_status publish(ls_trainer *trainer, ls_draft *draft) {
    const ls_saving *saving = &trainer->saving;
    ls_status status = LS_OK;
    for (ls_keeper *keeper = saving->keepers; keeper && status == LS_OK; keeper = keeper->next)
        status = ls_keeper_publish(keeper, draft);
    LS_CHECK(ls_draft_close(draft, status));
    return ls_checkpoint_folder_tidy(saving->folder, trainer->progress.steps, saving->folder->keep);
}

static ls_status save(ls_trainer *trainer, ls_stop_reason reason) {
    const char *path = ls_checkpoint_folder_name(trainer->saving.folder, trainer->progress.steps);
    ls_manifest manifest = {0};
    ls_draft draft = {0};
    ls_status status;
    LS_TRY(ls_trainer_list_for_saving(trainer, reason, &manifest));
    LS_TRY(ls_engine_write(trainer->engine, &manifest, path, &draft));
    if (ls_world_is_rank_zero(trainer->world)) status = publish(trainer, &draft);
    if (status == LS_OK) status = ls_trainer_note_checkpoint(trainer, path);
    status = ls_world_agree(trainer->world, status);
done:
    ls_manifest_release(&manifest);
    return ls_draft_close(&draft, status);
}

ls_status ls_trainer_save_if_due(ls_trainer *trainer, ls_moment moment) {
    ls_saving *saving = &trainer->saving;
    if (!saving->folder || !may_be_due(trainer, moment)) return LS_OK;
    bool due = true; /* a failure is shared by trying to save */
    if (ls_world_is_rank_zero(trainer->world) && trainer->pending == LS_OK)
        trainer->pending = decide(trainer, moment, &due);
    due |= trainer->pending != LS_OK && ls_world_is_rank_zero(trainer->world);
    LS_CHECK(ls_world_broadcast(trainer->world, &due, sizeof due, 0));
    if (!due) return LS_OK;
    LS_CHECK(ls_world_agree(trainer->world, trainer->pending));

    const double began = ls_now();
    ls_status status = save(trainer, moment.stop_reason);
    saving->last_end = ls_now();
    saving->last_seconds = saving->last_end - began;
    trainer->progress.checkpoint_seconds += saving->last_seconds;
    if (status == LS_ERR_NUMERIC &&
        moment.stop_reason == LS_STOP_NOT_FINITE) { /* the best model still stands */
        ls_log(LS_LOG_WARNING, "%s", ls_last_error());
        status = LS_OK;
    }
    return status;
}
