/* The quick check of physics, with which a run from data alone ends. */
#ifndef LS_RUN_QUICK_CHECK_H
#define LS_RUN_QUICK_CHECK_H

#include "run/state.h"

/* Local, on the first rank, once the model has been saved. It sets run->physics, unless the run has a config
 * or was too short to pay for a check. Nothing here fails the run. */
void ls_check_quickly(ls_run *run);

#endif
