/* lockstep train --dry-run */
#ifndef LS_CLI_TRAINING_DRY_RUN_H
#define LS_CLI_TRAINING_DRY_RUN_H

#include "run/run.h"

/* Collective. Prints the expected memory, every substitution and the resolved config of a prepared run. */
ls_status ls_print_dry_run(const ls_run *run);

#endif
