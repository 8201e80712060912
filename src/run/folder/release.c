#include "run/folder/release.h"

#include <unistd.h>

#include "base/log.h"

/* The record of the checkpoint that `path` leads to decides. Without one, the answer is `otherwise`. */
static bool is_old(const char *path, bool otherwise) {
    if (access(path, F_OK) != 0) return otherwise;
    ls_checkpoint *checkpoint = NULL;
    ls_log_mute(true); /* resuming opens it again, and says then what it has to */
    if (ls_checkpoint_open(NULL, path, &checkpoint) == LS_OK && checkpoint)
        otherwise = ls_record_began_in_0_1(ls_checkpoint_note(checkpoint, LS_RECORD_NOTE));
    ls_log_mute(false);
    ls_checkpoint_close(checkpoint);
    return otherwise;
}

bool ls_folder_began_in_0_1(const char *path) {
    ls_pool pool = {0};
    ls_folder folder = {0};
    const bool found = ls_folder_name(&pool, path, &folder) == LS_OK && is_old(folder.checkpoints, false);
    ls_pool_release(&pool);
    return found;
}

ls_status ls_run_began_in_0_1(const ls_run *run, bool *found) {
    const ls_node *named = run->plan->runs[LS_STAGE_TRAIN] ? run->plan->checkpoints.path : NULL;
    bool mine = false;
    if (ls_world_rank(run->world) == 0) {
        mine = named && is_old(named->text, false);
        if (!run->request.fresh) mine = is_old(run->folder.checkpoints, mine);
    }
    return ls_world_any(run->world, mine, found);
}
