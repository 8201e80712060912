#include "engine/trainer/keeper.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "engine/checkpoint/reader.h"
#include "engine/optim/goal.h"
#include "engine/options.h"
#include "engine/trainer/filename.h"

#define PREFIX "trainer/model_checkpoint/%zu/"

static ls_status check_options(const ls_model_checkpoint_options *options) {
    LS_CHECK(ls_goal_check(options->goal));
    LS_CHECK(ls_option_check(!isnan(options->train_time_interval), "train_time_interval", NAN, "a number"));

    const int triggers = (options->every_n_epochs > 0) + (options->every_n_train_steps > 0) +
                         (options->train_time_interval >= 0);
    if (triggers > 1)
        return ls_fail(LS_ERR_INPUT,
                       "only one of every_n_epochs, every_n_train_steps and train_time_interval may be set");
    if (!options->monitor && options->save_top_k > 1 && options->save_top_k != LS_UNLIMITED)
        return ls_fail(LS_ERR_INPUT, "save_top_k is %zu, but there is no monitor to rank by",
                       options->save_top_k);
    return LS_OK;
}

ls_status ls_keeper_create(ls_pool *pool, const ls_model_checkpoint_options *options,
                           const ls_progress *progress, ls_keeper **out) {
    ls_model_checkpoint_options read = LS_MODEL_CHECKPOINT_DEFAULTS;
    LS_CHECK(ls_options_read(&read, options, "ls_model_checkpoint_options"));
    LS_CHECK(check_options(&read));

    if (!read.filename || !*read.filename) read.filename = "{epoch}-{step}";
    if (read.dirpath && !*read.dirpath) read.dirpath = ".";
    LS_CHECK(ls_options_copy_text(pool, &read.dirpath));
    LS_CHECK(ls_options_copy_text(pool, &read.filename));
    LS_CHECK(ls_options_copy_text(pool, &read.monitor));

    /* A bad template is refused now, and not at the first checkpoint. */
    ls_text trial = {0};
    const ls_status status = ls_format_filename(read.filename, true, progress, &trial);
    ls_text_release(&trial);
    LS_CHECK(status);

    LS_CHECK(LS_POOL_ALLOC(pool, *out, 1));
    (*out)->options = read;
    return LS_OK;
}

void ls_keeper_release(ls_keeper *keeper) {
    for (size_t i = 0; i < keeper->kept_count; i++)
        free(keeper->kept[i].name);
    free(keeper->kept);
    free(keeper->dropped);
}

static const char *path_of(const ls_keeper *keeper, const char *name, ls_text *path) {
    ls_text_clear(path);
    ls_text_printf(path, "%s/%s", keeper->options.dirpath, name);
    return ls_text_string(path);
}

/* Takes a file off the list, and returns its name for free(). */
static char *forget(ls_keeper *keeper, size_t index) {
    char *name = keeper->kept[index].name;
    memmove(keeper->kept + index, keeper->kept + index + 1,
            (--keeper->kept_count - index) * sizeof *keeper->kept);
    return name;
}

static ls_status remember(ls_keeper *keeper, const char *name, double score) {
    LS_CHECK(LS_RESERVE(keeper->kept, keeper->kept_capacity, keeper->kept_count + 1));
    char *copy = strdup(name);
    if (!copy) return ls_fail(LS_ERR_MEMORY, "out of memory");
    keeper->kept[keeper->kept_count++] = (ls_kept_file){copy, score};
    return LS_OK;
}

/* Forgets every file on the list that is not a checkpoint of this run. The list comes from a file, so this
 * is also what keeps us from removing anything else. */
ls_status ls_keeper_begin(ls_keeper *keeper, const char *default_folder, const char *run) {
    if (!keeper->options.dirpath) keeper->options.dirpath = default_folder;
    keeper->run = run;

    ls_text path = {0};
    for (size_t i = keeper->kept_count; i-- > 0;)
        if (!ls_is_checkpoint(path_of(keeper, keeper->kept[i].name, &path), run)) free(forget(keeper, i));
    ls_text_release(&path);
    return ls_make_writable_folder(keeper->options.dirpath) == LS_OK ? LS_OK : LS_ERR_INPUT;
}

bool ls_keeper_is_overdue(const ls_keeper *keeper, double now) {
    return keeper->options.train_time_interval >= 0 &&
           now - keeper->timed_from >= keeper->options.train_time_interval;
}

static size_t index_of(const ls_keeper *keeper, const char *name) {
    size_t index = 0;
    while (index < keeper->kept_count && strcmp(keeper->kept[index].name, name) != 0)
        index++;
    return index;
}

/* Whether a name must be passed over. A checkpoint of this run that is not on the list may be replaced: it
 * is being dropped, or dates from before a resume. Without the version counter any checkpoint of
 * Lockstep's may be replaced, but still no other file. */
static bool is_taken(const ls_keeper *keeper, const char *name) {
    ls_text text = {0};
    const char *path = path_of(keeper, name, &text);
    struct stat info;
    const bool exists = stat(path, &info) == 0;
    const bool taken =
        keeper->options.enable_version_counter
            ? index_of(keeper, name) < keeper->kept_count || (exists && !ls_is_checkpoint(path, keeper->run))
            : exists && S_ISREG(info.st_mode) && !ls_is_checkpoint(path, NULL);
    ls_text_release(&text);
    return taken;
}

/* Turns a stem into a file's name. */
static ls_status complete(const ls_keeper *keeper, ls_text *name) {
    const size_t stem = name->length;
    ls_text_printf(name, ".ckpt");
    for (size_t version = 1; !name->out_of_memory && is_taken(keeper, name->bytes); version++) {
        name->length = stem;
        ls_text_printf(name, "-v%zu.ckpt", version);
    }
    return ls_text_status(name);
}

/* The index of the worst file. Among equals it is the oldest. */
static size_t worst(const ls_keeper *keeper) {
    size_t found = 0;
    for (size_t i = 1; i < keeper->kept_count; i++)
        if (ls_goal_prefers(keeper->options.goal, keeper->kept[found].score, keeper->kept[i].score, 0))
            found = i;
    return found;
}

ls_status ls_keeper_choose(ls_keeper *keeper, const ls_progress *progress) {
    const ls_model_checkpoint_options *options = &keeper->options;
    keeper->timed_from = ls_now();

    double score = 0;
    if (options->save_top_k == 0 ||
        (options->monitor && !ls_values_get(progress->values, options->monitor, &score)))
        return LS_OK;
    if (isnan(score)) score = ls_goal_worst(options->goal);

    if (keeper->kept_count >= options->save_top_k) {
        const size_t last = worst(keeper);
        if (options->monitor && !ls_goal_prefers(options->goal, score, keeper->kept[last].score, 0))
            return LS_OK;
        keeper->dropped = forget(keeper, last);
    }

    ls_text name = {0};
    ls_status status;
    LS_TRY(ls_format_filename(options->filename, options->auto_insert_metric_name, progress, &name));
    LS_TRY(complete(keeper, &name));

    const size_t same = index_of(keeper, name.bytes);
    if (same < keeper->kept_count) free(forget(keeper, same));
    LS_TRY(remember(keeper, name.bytes, score));
    keeper->wanted = keeper->kept[keeper->kept_count - 1].name;
done:
    ls_text_release(&name);
    return status;
}

static ls_status duplicate(const ls_keeper *keeper, const ls_draft *draft, const char *name) {
    ls_text path = {0};
    path_of(keeper, name, &path);
    const ls_status status =
        path.out_of_memory ? ls_text_status(&path) : ls_draft_duplicate(draft, path.bytes);
    ls_text_release(&path);
    return status;
}

ls_status ls_keeper_publish(ls_keeper *keeper, const ls_draft *draft) {
    ls_text text = {0};
    ls_status status = LS_OK;
    if (keeper->wanted) LS_TRY(duplicate(keeper, draft, keeper->wanted));

    if (keeper->options.save_last) {
        ls_text_printf(&text, "last");
        LS_TRY(complete(keeper, &text));
        LS_TRY(duplicate(keeper, draft, text.bytes));
    }

    if (keeper->dropped && index_of(keeper, keeper->dropped) == keeper->kept_count &&
        unlink(path_of(keeper, keeper->dropped, &text)) != 0 && errno != ENOENT)
        status = ls_fail(LS_ERR_IO, "cannot remove %s: %s", ls_text_string(&text), strerror(errno));
done:
    free(keeper->dropped);
    keeper->wanted = keeper->dropped = NULL;
    ls_text_release(&text);
    return status;
}

/* The monitor's name comes first among the names, since the scores mean nothing under another. */
static const char *name_at(const ls_keeper *keeper, size_t index) {
    if (index > 0) return keeper->kept[index - 1].name;
    return keeper->options.monitor ? keeper->options.monitor : "";
}

void ls_keeper_list(const ls_keeper *keeper, ls_manifest *manifest) {
    const char **names = ls_manifest_alloc(manifest, keeper->kept_count + 1, sizeof(const char *));
    double *scores = ls_manifest_alloc(manifest, keeper->kept_count, sizeof *scores);
    if (!names || !scores) return;

    for (size_t i = 0; i <= keeper->kept_count; i++)
        names[i] = name_at(keeper, i);
    for (size_t i = 0; i < keeper->kept_count; i++)
        scores[i] = keeper->kept[i].score;

    ls_manifest_add(manifest, ls_entry_names(manifest, names, keeper->kept_count + 1), PREFIX "names",
                    keeper->number);
    ls_manifest_add(manifest, ls_entry_list(LS_ENTRY_OPTIONAL, LS_F64, keeper->kept_count, scores),
                    PREFIX "scores", keeper->number);
}

ls_status ls_keeper_restore(ls_keeper *keeper, const ls_checkpoint *checkpoint) {
    char prefix[64];
    size_t size, count;
    snprintf(prefix, sizeof prefix, PREFIX, keeper->number);
    const char *names = ls_checkpoint_find(checkpoint, prefix, "names", LS_U8, &size);
    const double *scores = ls_checkpoint_find(checkpoint, prefix, "scores", LS_F64, &count);

    if (!names || strcmp(names, name_at(keeper, 0)) != 0) return LS_OK;
    for (size_t i = 0, at = strlen(names) + 1; i < count && at < size; i++, at += strlen(names + at) + 1)
        LS_CHECK(remember(keeper, names + at, scores[i]));
    return LS_OK;
}
