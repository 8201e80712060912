/* The trainer's part of a checkpoint. The order of the samples follows from the seed and the epoch, so the
 * only random state to save is the place in the epoch. */
#include <string.h>

#include "base/clock.h"
#include "engine/checkpoint/reader.h"
#include "engine/metrics/statistics.h"
#include "engine/step/engine_state.h"
#include "engine/trainer/runner.h"
#include "engine/trainer/saving.h"

enum { KNOWN = 1, FRESH = 2 }; /* a value's flags */

static void list_sampler(const ls_trainer *trainer, ls_manifest *manifest) {
    const ls_trainer_options *options = &trainer->options;
    const struct {
        const char *name;
        uint64_t value;
    } settings[] = {{"train_samples", trainer->sampler.samples},
                    {"global_batch", options->global_batch},
                    {"accumulation", options->accumulation},
                    {"unit_samples", options->unit_samples},
                    {"epoch_batches", trainer->sampler.batches},
                    {"shuffle", options->shuffle},
                    {"seed", options->seed}};
    for (size_t i = 0; i < LS_COUNT(settings); i++)
        ls_manifest_add(manifest, ls_entry_setting(manifest, settings[i].value), "trainer/%s",
                        settings[i].name);
}

static void list_progress(ls_trainer *trainer, ls_manifest *manifest) {
    ls_progress *progress = &trainer->progress;
    const struct {
        const char *name;
        ls_entry entry;
    } fields[] = {{"epoch", ls_entry_count(&progress->epoch)},
                  {"epochs", ls_entry_count(&progress->epochs)},
                  {"steps", ls_entry_count(&progress->steps)},
                  {"batches", ls_entry_count(&trainer->batches)},
                  {"is_unsettled", ls_entry_flag(&trainer->is_unsettled)},
                  {"skipped_steps", ls_entry_count(&progress->skipped_steps)},
                  {"judged_steps", ls_entry_count(&trainer->monitors.judged_steps)},
                  {"validated", ls_entry_flag(&progress->validated)},
                  {"is_best", ls_entry_flag(&progress->is_best)},
                  {"has_best", ls_entry_flag(&progress->has_best)},
                  {"best_epoch", ls_entry_count(&progress->best_epoch)},
                  {"best_value", ls_entry_real(&progress->best_value)},
                  {"trained_samples", ls_entry_count(&progress->train_samples)},
                  {"train_seconds", ls_entry_amount(&progress->train_seconds)},
                  {"checkpoint_seconds", ls_entry_amount(&progress->checkpoint_seconds)},
                  {"seconds", ls_entry_amount(&progress->seconds)}};
    for (size_t i = 0; i < LS_COUNT(fields); i++)
        ls_manifest_add(manifest, fields[i].entry, "trainer/%s", fields[i].name);
}

/* A stopper that the checkpoint lacks starts afresh. */
static void list_stoppers(ls_monitors *monitors, ls_manifest *manifest) {
    for (size_t i = 0; i < monitors->stopper_count; i++) {
        ls_stopper *stopper = &monitors->stoppers[i];
        const struct {
            const char *name;
            ls_dtype dtype;
            void *value;
        } fields[] = {{"best", LS_F64, &stopper->best},
                      {"latest", LS_F64, &stopper->latest},
                      {"checks", LS_I64, &stopper->checks},
                      {"waited", LS_I64, &stopper->waited}};
        for (size_t k = 0; k < LS_COUNT(fields); k++)
            ls_manifest_add(manifest, ls_entry_scalar(LS_ENTRY_OPTIONAL, fields[k].dtype, fields[k].value),
                            "trainer/early_stopping/%zu/%s/%s/%s", i, stopper->options.monitor,
                            stopper->options.goal == LS_MINIMIZE ? "min" : "max", fields[k].name);
    }
}

/* Lists what has a fixed size. The sampler's settings are left out if there is nothing to train on, so
 * that such a trainer can evaluate any run's checkpoint. */
static void list_fixed(ls_trainer *trainer, ls_manifest *manifest) {
    list_progress(trainer, manifest);
    if (trainer->sampler.samples > 0) list_sampler(trainer, manifest);
    list_stoppers(&trainer->monitors, manifest);
    if (trainer->runner->list_best) trainer->runner->list_best(trainer, manifest);
}

static void list_values(const ls_trainer *trainer, ls_manifest *manifest) {
    const size_t count = trainer->fit_names;
    const char **names = ls_manifest_alloc(manifest, count, sizeof(const char *));
    double *numbers = ls_manifest_alloc(manifest, count, sizeof *numbers);
    uint8_t *flags = ls_manifest_alloc(manifest, count, 1);
    if (!names || !numbers || !flags) return;

    for (size_t i = 0; i < count; i++) {
        const ls_value *value = &trainer->values.entries[i];
        names[i] = value->name;
        numbers[i] = value->value;
        flags[i] = (uint8_t)(value->known * KNOWN + value->fresh * FRESH);
    }

    ls_manifest_add(manifest, ls_entry_names(manifest, names, count), "trainer/values/names");
    ls_manifest_add(manifest, ls_entry_list(LS_ENTRY_OPTIONAL, LS_F64, count, numbers),
                    "trainer/values/numbers");
    ls_manifest_add(manifest, ls_entry_list(LS_ENTRY_OPTIONAL, LS_U8, count, flags), "trainer/values/flags");
}

static ls_status restore_values(ls_trainer *trainer, const ls_checkpoint *checkpoint) {
    ls_values *values = &trainer->values;
    size_t size, count, flag_count;
    const char *names = ls_checkpoint_find(checkpoint, "trainer/values/", "names", LS_U8, &size);
    const double *numbers = ls_checkpoint_find(checkpoint, "trainer/values/", "numbers", LS_F64, &count);
    const uint8_t *flags = ls_checkpoint_find(checkpoint, "trainer/values/", "flags", LS_U8, &flag_count);

    for (size_t i = 0, at = 0; i < count && i < flag_count && at < size; i++, at += strlen(names + at) + 1) {
        const size_t index = ls_values_find(values, names + at);
        if (index < trainer->fit_names)
            values->entries[index] =
                (ls_value){values->entries[index].name, numbers[i], flags[i] & KNOWN, flags[i] & FRESH};
    }

    trainer->progress.learning_rate = values->entries[0].value;
    LS_CHECK(LS_POOL_ALLOC(&trainer->pool, trainer->saving.resumed_values, values->count));
    memcpy(trainer->saving.resumed_values, values->entries, values->count * sizeof *values->entries);
    return LS_OK;
}

/* Collective. The sums are exact, so it does not matter that after a resume one worker has them all. */
static ls_status list_epoch_statistics(ls_trainer *trainer, ls_manifest *manifest) {
    ls_statistics_clear(trainer->merged);
    for (size_t w = 0; w < trainer->threads; w++)
        LS_CHECK(ls_statistics_merge(trainer->merged, trainer->tallies[w].of_epoch));
    LS_CHECK(ls_statistics_merge_ranks(trainer->merged, trainer->world));

    size_t bins = trainer->model.statistics_bins;
    int64_t *words = ls_manifest_alloc(manifest, bins, LS_BIN_WORDS * sizeof *words);
    if (words) ls_statistics_get_state(trainer->merged, words);
    while (bins > 0 && trainer->merged->sums[bins - 1].count == 0)
        bins--;
    ls_manifest_add(manifest, ls_entry_list(LS_ENTRY_OPTIONAL, LS_I64, bins * LS_BIN_WORDS, words),
                    "trainer/epoch_statistics");
    return LS_OK;
}

/* Reads them into `merged`, which is scratch, until the checkpoint is known to fit. */
static ls_status read_epoch_statistics(ls_trainer *trainer, const ls_checkpoint *checkpoint) {
    size_t count;
    const int64_t *words = ls_checkpoint_find(checkpoint, "trainer/", "epoch_statistics", LS_I64, &count);
    if (trainer->sampler.samples == 0) count = 0;
    if (!ls_statistics_take_bins(trainer->merged, words, count))
        return ls_fail(LS_ERR_INPUT, "the statistics of its unfinished epoch are not this model's");
    return LS_OK;
}

static const char *best_monitor(const ls_trainer *trainer) {
    const ls_tracking *best = &trainer->monitors.best;
    return best->tracked ? trainer->values.entries[best->monitor].name : "";
}

ls_status ls_trainer_list_for_saving(ls_trainer *trainer, ls_stop_reason reason, ls_manifest *manifest) {
    LS_CHECK(list_epoch_statistics(trainer, manifest));
    if (!ls_world_is_rank_zero(trainer->world)) return LS_OK;

    trainer->progress.seconds = ls_now() - trainer->began;
    if (reason == LS_STOP_MAX_TIME && trainer->progress.seconds < trainer->options.max_seconds)
        trainer->progress.seconds = trainer->options.max_seconds; /* another rank's clock was ahead */

    list_fixed(trainer, manifest);
    list_values(trainer, manifest);
    ls_manifest_add(manifest, ls_entry_setting(manifest, reason), "trainer/stop_reason");
    ls_manifest_add(manifest, ls_entry_names(manifest, (const char *[]){best_monitor(trainer)}, 1),
                    "trainer/best_monitor");
    ls_manifest_add(manifest, ls_entry_setting(manifest, trainer->monitors.best.goal), "trainer/best_goal");

    for (const ls_keeper *keeper = trainer->saving.keepers; keeper; keeper = keeper->next)
        ls_keeper_list(keeper, manifest);

    ls_log_marks marks = {0};
    if (manifest->status == LS_OK) manifest->status = ls_trainer_mark_logs(trainer, &manifest->pool, &marks);
    ls_manifest_add(manifest, ls_entry_list(LS_ENTRY_OPTIONAL, LS_I64, 2 * marks.count, marks.list),
                    "trainer/logs");
    return LS_OK;
}

static ls_status check_place(const ls_trainer *trainer, const ls_checkpoint *checkpoint) {
    const size_t batches = ls_checkpoint_count(checkpoint, "trainer/", "batches"),
                 length = ls_checkpoint_count(checkpoint, "trainer/", "epoch_batches");
    const size_t epoch = ls_checkpoint_count(checkpoint, "trainer/", "epoch");
    const char *monitor = ls_checkpoint_find(checkpoint, "trainer/", "best_monitor", LS_U8, NULL);
    if (!monitor) return ls_fail(LS_ERR_INPUT, "no trainer saved it; ls_engine_load() takes its weights");
    if (batches == 0 || batches > length || checkpoint->position.epochs != epoch + (batches == length))
        return ls_fail(LS_ERR_INPUT, "its place in the epoch is impossible");

    const ls_tracking *best = &trainer->monitors.best;
    if (best->tracked && *monitor &&
        (strcmp(monitor, best_monitor(trainer)) != 0 ||
         ls_checkpoint_count(checkpoint, "trainer/", "best_goal") != best->goal))
        return ls_fail(LS_ERR_INPUT, "its best model is by '%s', and this run has another monitor or mode",
                       monitor);
    return LS_OK;
}

static ls_status restore_rest(ls_trainer *trainer, const ls_checkpoint *checkpoint) {
    ls_saving *saving = &trainer->saving;
    saving->is_resumed = true;
    saving->resumed_reason = checkpoint->position.stop_reason;
    saving->resumed_seconds = checkpoint->position.seconds;

    LS_CHECK(restore_values(trainer, checkpoint));
    LS_CHECK(ls_trainer_note_checkpoint(trainer, checkpoint->path));
    if (!ls_world_is_rank_zero(trainer->world)) return LS_OK;

    LS_CHECK(ls_statistics_merge(trainer->tallies[0].of_epoch, trainer->merged));
    for (ls_keeper *keeper = saving->keepers; keeper; keeper = keeper->next)
        LS_CHECK(ls_keeper_restore(keeper, checkpoint));

    size_t words;
    const void *marks = ls_checkpoint_find(checkpoint, "trainer/", "logs", LS_I64, &words);
    saving->marks.count = words / 2;
    LS_CHECK(LS_POOL_ALLOC(&trainer->pool, saving->marks.list, saving->marks.count));
    if (marks) memcpy(saving->marks.list, marks, saving->marks.count * sizeof *saving->marks.list);
    return LS_OK;
}

ls_status ls_trainer_resume(ls_trainer *trainer, const ls_checkpoint *checkpoint) {
    if (!checkpoint) return LS_OK;
    ls_status status = trainer->has_run || trainer->saving.is_resumed
                           ? ls_fail(LS_ERR_ARG, "a trainer can be resumed only once, before any stage")
                           : check_place(trainer, checkpoint);
    if (status == LS_OK) status = read_epoch_statistics(trainer, checkpoint);

    ls_manifest manifest = {0};
    list_fixed(trainer, &manifest);
    status = ls_engine_read(trainer->engine, &manifest, checkpoint, status);
    ls_manifest_release(&manifest);
    LS_CHECK(status);

    status = ls_world_agree(trainer->world, restore_rest(trainer, checkpoint));
    trainer->has_failed = status != LS_OK;
    return status;
}
