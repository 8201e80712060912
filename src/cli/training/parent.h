/* What the summary at the start says of a run that fine-tunes a model. */
#ifndef LS_CLI_TRAINING_PARENT_H
#define LS_CLI_TRAINING_PARENT_H

#include "run/state.h"

/* Prints the file that the run starts from, the elements that it adds, and what becomes of the other
 * types. */
void ls_print_parent(const ls_run *run);

void ls_print_replay(const ls_run *run);

#endif
