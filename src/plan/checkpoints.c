/* ModelCheckpoint, and the other keys about checkpoints */
#include <string.h>

#include "fit/set.h"
#include "plan/sections.h"

/* Lightning expands a leading ~. The folder of the run, which dirpath often is, is known only later. */
static const char *read_folder(ls_section *callback) {
    ls_reader *reader = callback->reader;
    const ls_node *node = ls_key(callback, "dirpath");
    if (!node || node->kind == LS_NODE_PENDING) return NULL;
    const char *path = ls_as_text(reader, node, "."), *home = getenv("HOME");
    if (strstr(path, "://")) ls_refuse(reader, node, "expected a folder of this machine, but found a URL");
    if (!home || path[0] != '~' || (path[1] && path[1] != '/')) return path;
    path = ls_pool_format(reader->pool, "%s%s", home, path + 1);
    if (!path) ls_reader_keep(reader, node, LS_ERR_MEMORY);
    return path;
}

static void read_files(ls_section *callback, ls_model_checkpoint_options *options) {
    static const ls_lacked_key lacked[] = {
        {"save_weights_only", "false", "every checkpoint is a whole one, from which the run can go on"},
        {"save_on_exception", LS_ANY_VALUE, NULL}, /* a signal always saves */
        {"save_on_train_epoch_end", LS_ANY_VALUE, NULL},
        {"verbose", LS_ANY_VALUE, NULL}};

    const ls_node *last = ls_key(callback, "save_last");
    options->dirpath = read_folder(callback);
    options->filename = ls_as_text(callback->reader, ls_key(callback, "filename"), NULL);
    options->save_last =
        (last && strcmp(last->text, "link") == 0) || ls_read_flag(callback, "save_last", false);
    options->auto_insert_metric_name = ls_read_flag(callback, "auto_insert_metric_name", true);
    options->enable_version_counter = ls_read_flag(callback, "enable_version_counter", true);

    const ls_node *kept = ls_key(callback, "save_top_k");
    options->save_top_k = ls_as_limit(callback->reader, kept, 1);
    if (!options->monitor && options->save_top_k > 1 && options->save_top_k != LS_UNLIMITED)
        ls_refuse_mismatch(callback->reader, kept, "keeping the best %zu needs a `monitor`; -1 keeps all",
                           options->save_top_k);

    ls_read_lacked(callback, lacked, LS_COUNT(lacked));
}

/* As in Lightning, it saves after every epoch only if none of the three periods is given. */
static void read_timing(ls_section *callback, ls_model_checkpoint_options *options) {
    ls_reader *reader = callback->reader;
    const ls_node *steps = ls_key(callback, "every_n_train_steps");
    ls_node *time = ls_key(callback, "train_time_interval");
    options->every_n_train_steps = ls_as_count(reader, steps, 0, LS_LARGEST_COUNT, 0);
    options->train_time_interval = time ? ls_as_seconds(reader, time) : -1;
    options->every_n_epochs = ls_read_count(callback, "every_n_epochs", 0, LS_LARGEST_COUNT, !steps && !time);

    if ((options->every_n_epochs > 0) + (options->every_n_train_steps > 0) + (time != NULL) > 1)
        ls_refuse_mismatch(reader, callback->map,
                           "give only one of every_n_epochs, every_n_train_steps and train_time_interval");
}

/* Has this callback choose the final weights. Only the keys that decide that choice bear on the result,
 * and the others are marked as incidental. */
static void choose_best(ls_section *callback, const ls_model_checkpoint_options *options, ls_plan *plan) {
    const bool is_timed = options->every_n_train_steps > 0 || options->train_time_interval >= 0;
    if (options->save_top_k == 0 || (options->every_n_epochs == 0 && !is_timed)) return;

    plan->training.best_every_n_epochs = ls_max_size(options->every_n_epochs, 1);
    plan->best_monitor = ls_key(callback, "monitor");
    plan->best_goal = options->goal;
    plan->pools_validation = ls_starts_with(options->monitor, LS_POOLED_VALIDATION "/");

    callback->map->incidental = false;
    LS_EACH_CHILD(entry, callback->map) {
        const bool is_period = options->every_n_epochs > 1 && strcmp(entry->key, "every_n_epochs") == 0;
        entry->incidental = !is_period && !ls_is_among(entry->key, " _target_ monitor mode ");
    }

    if (is_timed)
        ls_remark_on(callback->reader, LS_LOG_NOTICE, plan->best_monitor,
                     "the final weights are the best at any validation, whenever the files are saved");
}

/* As in Lightning, the first such callback says which epoch is the best. */
void ls_read_model_checkpoint(ls_section *callback, ls_plan *plan) {
    ls_checkpoint_plan *checkpoints = &plan->checkpoints;
    ls_keeper_plan *keeper = &checkpoints->keepers[checkpoints->keeper_count++];
    *keeper = (ls_keeper_plan){.node = callback->map, .options = LS_MODEL_CHECKPOINT_DEFAULTS};
    ls_model_checkpoint_options *options = &keeper->options;
    options->monitor = ls_as_text(callback->reader, ls_key(callback, "monitor"), NULL);
    options->goal = ls_read_goal(callback);
    read_files(callback, options);
    read_timing(callback, options);

    if (options->monitor && checkpoints->keeper_count == 1)
        choose_best(callback, options, plan);
    else if (options->monitor && !plan->best_monitor)
        ls_remark_on(callback->reader, LS_LOG_WARNING, ls_key(callback, "monitor"),
                     "only ranks this callback's files: as in Lightning, the first ModelCheckpoint chooses "
                     "the final weights");
    if (!checkpoints->is_on)
        ls_remark_on(callback->reader, LS_LOG_NOTICE, callback->map,
                     "writes no files, since enable_checkpointing is false");
    ls_section_close(callback);
}

void ls_read_own_checkpoint_keys(ls_section *own, ls_plan *plan) {
    static const char *const answers[] = {"stop", "skip"};
    ls_reader *reader = own->reader;
    ls_cadence_options *cadence = &plan->checkpoints.cadence;
    *cadence = (ls_cadence_options)LS_CADENCE_DEFAULTS;

    ls_node *interval = ls_incidental_key(own, "checkpoint_interval");
    if (interval && (interval->kind == LS_NODE_INT || interval->kind == LS_NODE_FLOAT))
        cadence->every_seconds = ls_as_number(reader, interval, LS_NOT_NEGATIVE, 0);
    else if (interval)
        cadence->every_seconds = ls_as_seconds(reader, interval);
    plan->training.skip_non_finite =
        ls_as_choice(reader, ls_incidental_key(own, "on_non_finite"), answers, LS_COUNT(answers), 0);
}
