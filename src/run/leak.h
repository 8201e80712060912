/* Weights that have seen the frames on which they are about to be judged. */
#ifndef LS_RUN_LEAK_H
#define LS_RUN_LEAK_H

#include "run/state.h"

/* Warns if the plan draws validation or test frames by a random split, unless the config.yaml beside
 * `init_path` shows that those weights were trained on the same split. The data paths must be pinned. */
void ls_warn_of_leak(const ls_run *run);

#endif
