#include "run/leak.h"

#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "config/config.h"
#include "run/weights_file.h"

static const ls_source *find_held_out_split(const ls_plan *plan) {
    for (const ls_source *source = plan->sources; source < plan->sources + plan->source_count; source++)
        for (size_t part = 0; source->split && part < source->part_count; part++) {
            const size_t stage = source->stages[part];
            if ((stage == LS_STAGE_VALIDATE || stage == LS_STAGE_TEST) && ls_plan_uses(plan, (ls_stage)stage))
                return source;
        }
    return NULL;
}

/* As text, since the order of a split's keys matters. */
static bool same_entry(const ls_node *data, const ls_node *earlier, const char *key) {
    const ls_node *now = ls_node_child(data, key), *then = ls_node_child(earlier, key);
    ls_text a = {0}, b = {0};
    const bool same = now && then && ls_config_write(now, &a) == LS_OK &&
                      ls_config_write(then, &b) == LS_OK &&
                      strcmp(ls_text_string(&a), ls_text_string(&b)) == 0;
    ls_text_release(&a);
    ls_text_release(&b);
    return same;
}

/* A random split deals a file that has grown anew, whatever the seed. */
static bool is_older(const char *path, const char *other) {
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 &&
           (a.st_mtim.tv_sec != b.st_mtim.tv_sec ? a.st_mtim.tv_sec < b.st_mtim.tv_sec
                                                 : a.st_mtim.tv_nsec <= b.st_mtim.tv_nsec);
}

/* The config of the run whose model this is, or NULL. */
static const ls_node *config_beside(ls_tree *tree, const char *init_path) {
    const char *slash = strrchr(init_path, '/');
    ls_folder folder = {0};
    ls_node *config = NULL;
    const char *path =
        slash ? ls_pool_format(&tree->pool, "%.*s/", (int)(slash - init_path), init_path) : ".";
    const bool is_there = path && ls_folder_name(&tree->pool, path, &folder) == LS_OK &&
                          ls_same_file(init_path, folder.files[LS_FILE_MODEL]) &&
                          ls_config_load(tree, folder.files[LS_FILE_CONFIG], &config) == LS_OK;
    return is_there ? config : NULL;
}

static bool had_the_same_split(const ls_plan *plan, const ls_node *split, const ls_node *earlier) {
    const ls_node *data = ls_node_child(plan->root, "data"), *earlier_data = ls_node_child(earlier, "data");
    while (split->parent && split->parent != data)
        split = split->parent;
    const ls_node *kind = ls_node_child(ls_node_child(earlier, "lockstep"), "split");
    const bool was_by_hash = kind && strcmp(kind->text, "hash") == 0;
    return was_by_hash == plan->splits_by_hash && split->key && same_entry(data, earlier_data, "seed") &&
           same_entry(data, earlier_data, split->key);
}

static bool is_checkpoint_of_the_same_frames(const ls_run *run, const char *path) {
    ls_checkpoint *checkpoint = NULL;
    const bool same =
        ls_is_checkpoint_file(path) && ls_checkpoint_open(NULL, path, &checkpoint) == LS_OK &&
        ls_record_shares_training_set(run->record, ls_checkpoint_note(checkpoint, LS_RECORD_NOTE));
    ls_checkpoint_close(checkpoint);
    return same;
}

void ls_warn_of_leak(const ls_run *run) {
    const ls_plan *plan = run->plan;
    const char *init_path = run->request.init_path;
    const ls_source *source = find_held_out_split(plan);
    if (!source || is_checkpoint_of_the_same_frames(run, init_path)) return;
    const ls_node *split = source->split;
    ls_tree tree = {0};
    const ls_node *earlier = config_beside(&tree, init_path);
    const bool is_safe = had_the_same_split(plan, split, earlier) &&
                         (plan->splits_by_hash || is_older(source->file->text, init_path));
    ls_pool_release(&tree.pool);
    if (is_safe) return;
    ls_log(LS_LOG_WARNING,
           "%s: %s: a saved model meets a fresh %s. If it was trained on this file, frames that "
           "it has seen now leak into the validation and test sets: keep the earlier file, seed and shares, "
           "or use separate files",
           ls_place_name(split->place).text, ls_node_path(split).text,
           plan->splits_by_hash ? "split" : "random split");
}
