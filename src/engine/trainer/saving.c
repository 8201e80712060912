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

/* On the first rank. */
static ls_status prepare_folder(ls_trainer *trainer) {
    const ls_saving *saving = &trainer->saving;
    if (!saving->is_resumed) LS_CHECK(ls_checkpoint_folder_check_empty(saving->folder));
    if (!saving->is_resumed && saving->keepers)
        LS_CHECK(ls_checkpoint_folder_inherit_run(saving->folder, trainer->engine->extras.run));

    for (ls_keeper *keeper = saving->keepers; keeper; keeper = keeper->next)
        LS_CHECK(ls_keeper_begin(keeper, saving->folder->path, trainer->engine->extras.run));

    /* Checkpoints of later steps must go before the logs are cut back. Otherwise a kill could lead to a
     * resume from one whose rows are gone. */
    return saving->is_resumed ? ls_checkpoint_folder_tidy(saving->folder, trainer->progress.steps, SIZE_MAX)
                              : LS_OK;
}

ls_status ls_trainer_begin_saving(ls_trainer *trainer) {
    ls_saving *saving = &trainer->saving;
    if (!saving->folder)
        return saving->keepers
                   ? ls_fail(LS_ERR_ARG, "a model checkpoint needs ls_trainer_keep_checkpoints() too")
                   : LS_OK;

    saving->last_end = ls_now();
    for (ls_keeper *keeper = saving->keepers; keeper; keeper = keeper->next)
        keeper->timed_from = saving->last_end;
    return ls_world_is_rank_zero(trainer->world) && !saving->make_room ? prepare_folder(trainer) : LS_OK;
}

ls_status ls_trainer_defer_files(ls_trainer *trainer, ls_status (*make_room)(void *context), void *context) {
    if (trainer->has_run) return ls_fail(LS_ERR_ARG, "%s() must come before any stage", __func__);
    if (!make_room) return ls_fail(LS_ERR_ARG, "make_room is NULL");
    trainer->saving.make_room = make_room;
    trainer->saving.room_context = context;
    return LS_OK;
}

static ls_status take_files(ls_trainer *trainer) {
    const ls_saving *saving = &trainer->saving;
    LS_CHECK(saving->make_room(saving->room_context));
    if (saving->folder && trainer->has_fitted) LS_CHECK(prepare_folder(trainer));
    return ls_trainer_stop_holding_logs(trainer);
}

ls_status ls_trainer_take_files(ls_trainer *trainer) {
    if (!trainer->saving.make_room) return LS_OK;
    const ls_status status = ls_world_is_rank_zero(trainer->world) ? take_files(trainer) : LS_OK;
    trainer->saving.make_room = NULL;
    return ls_world_agree(trainer->world, status);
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

/* On the first rank. The end of an epoch calls for a checkpoint only if saving takes at most its share of
 * the time. */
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

/* The file that a resume looks for is renamed last. If a kill comes before that, the resumed run does all
 * of this again. */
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

/* Removes an earlier run's files, but only once a trial checkpoint has shown that there is room, and that
 * the weights are finite. The trial is thrown away, since the names that ModelCheckpoints give a
 * checkpoint depend on which files remain. */
static ls_status replace_earlier_run(ls_trainer *trainer, ls_stop_reason reason) {
    LS_CHECK(ls_world_agree(trainer->world, trainer->pending));

    const char *path = ls_checkpoint_folder_name(trainer->saving.folder, trainer->progress.steps);
    ls_manifest manifest = {0};
    ls_draft draft = {0};
    ls_status status = ls_trainer_list_for_saving(trainer, reason, &manifest);
    if (status == LS_OK) status = ls_engine_write(trainer->engine, &manifest, path, &draft);

    ls_manifest_release(&manifest);
    ls_draft_close(&draft, LS_ERR_IO);
    return status == LS_OK ? ls_trainer_take_files(trainer) : status;
}

/* After a stop for weights that are not finite, the best model still stands. */
static ls_status excuse_not_finite(ls_status status, ls_moment moment) {
    if (status != LS_ERR_NUMERIC || moment.stop_reason != LS_STOP_NOT_FINITE) return status;
    ls_log(LS_LOG_WARNING, "%s", ls_last_error());
    return LS_OK;
}

ls_status ls_trainer_save_if_due(ls_trainer *trainer, ls_moment moment) {
    ls_saving *saving = &trainer->saving;
    if (!saving->folder || !may_be_due(trainer, moment)) return LS_OK;
    const bool replaces = saving->make_room != NULL;
    const ls_status replaced = replaces ? replace_earlier_run(trainer, moment.stop_reason) : LS_OK;
    if (replaced != LS_OK) return excuse_not_finite(replaced, moment);

    bool due = true; /* a failure is shared by trying to save */
    if (ls_world_is_rank_zero(trainer->world) && trainer->pending == LS_OK)
        trainer->pending = decide(trainer, moment, &due);
    due |= replaces || (trainer->pending != LS_OK && ls_world_is_rank_zero(trainer->world));

    LS_CHECK(ls_world_broadcast(trainer->world, &due, sizeof due, 0));
    if (!due) return LS_OK;
    LS_CHECK(ls_world_agree(trainer->world, trainer->pending));

    const double began = ls_now();
    const ls_status status = save(trainer, moment.stop_reason);
    saving->last_end = ls_now();
    saving->last_seconds = saving->last_end - began;
    trainer->progress.checkpoint_seconds += saving->last_seconds;
    return excuse_not_finite(status, moment);
}
