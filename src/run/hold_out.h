/* lockstep.hold_out: frames that a split holds out, and that belong in training. */
#ifndef LS_RUN_HOLD_OUT_H
#define LS_RUN_HOLD_OUT_H

#include "plan/plan.h"
#include "potential/file/history.h"

/* Where the parts of one file are kept, by stage. NULL stands for a stage that the file does not serve. */
typedef struct {
    ls_subset *of[LS_STAGE_COUNT];
    bool is_whole; /* it is not split, so the user has said where its frames go */
} ls_file_parts;

/* Local. First each frame that is in a whole file is dropped from the splits. A frame of a whole held-out
 * file is also dropped from the whole training files.
 * Then each held-out frame of a split moves to its file's training part, if it is among those `seen` or
 * has an element that no file trains on. The new indices live in `pool`. */
ls_status ls_hold_out_fairly(const ls_file_parts *files, size_t count, const ls_mark_set *seen,
                             ls_pool *pool);

#endif
