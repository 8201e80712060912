/* Where the energies of a run's free atoms come from, in words. */
#ifndef LS_CLI_TRAINING_SHIFTS_H
#define LS_CLI_TRAINING_SHIFTS_H

#include "run/state.h"

/* A field of the start-up summary for each origin. It says nothing of shifts that came with the model. */
void ls_print_shifts(const ls_run *run);

#endif
